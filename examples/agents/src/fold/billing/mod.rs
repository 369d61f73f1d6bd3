//! Sharing a session's totals out among its turns.
//!
//! Some agents state totals as a process ends. These cover all turns of that process and of the processes before it.
//! They are a better count than the sum of the requests: only they include compactions and broken streams, and they
//! come with a cost. But they do not say which turn spent what. So each [`Statement`] of totals takes four steps:
//!
//! 1. [`baseline`] finds the earlier totals that it continues from.
//! 2. [`growth`] subtracts those, which leaves what this process spent on each model.
//! 3. [`bill`] finds the turns whose requests fit into that growth. The tokens that are left over are the *remainder*.
//! 4. [`settlement`] divides the stated cost among those requests, and gives the remainder to one turn.
//!
//! Every turn keeps its own requests. A turn that no statement covers gets nothing here, and is not marked as exact.

mod baseline;
mod bill;
mod growth;
mod settlement;

use baseline::Baseline;
use bill::Bill;
use growth::Growth;
use loupe_runs::value::Timestamp;

use crate::{Charge, Request, Tokens, Totals, prices::Prices};

/// The totals that an agent stated at one point of a session.
#[derive(Debug, Clone)]
pub(crate) struct Statement {
    /// The number of turns that had begun by then.
    pub(super) turn_count: usize,
    /// The time of the last work before the statement.
    pub(super) at: Timestamp,
    pub(crate) totals: Totals,
    /// Whether the totals include turns whose lines are gone. They then serve only as a baseline for later totals.
    pub(super) lacks_turns: bool,
    /// False for a statement from before the watched run.
    pub(crate) is_new: bool,
}

/// What billing needs to know of one turn, and what it has assigned to that turn.
pub(super) struct Account<'a> {
    pub(super) started_at: Timestamp,
    /// The requests that were made in this session.
    pub(super) requests: Vec<&'a Request>,
    /// The requests that a fork copied from its parent. The parent's totals include them.
    pub(super) copies: Vec<&'a Request>,
    pub(super) has_compaction: bool,
    pub(super) has_subagents: bool,
    pub(super) has_background_subagents: bool,
    /// Whether lines of the turn, or of one of its subagents, are missing.
    pub(super) lacks_work: bool,
    pub(super) share: Share,
}

/// One turn's share of the totals.
pub(super) struct Share {
    /// Whether totals confirm that the turn's charges are complete.
    pub(super) is_exact: bool,
    /// For each of [`Account::requests`], its part of the stated cost in dollars.
    pub(super) request_costs: Vec<Option<f64>>,
    /// The tokens that are in the totals and in no request, as one charge for each model.
    pub(super) remainder: Vec<Charge>,
}

impl Share {
    /// The share of a turn that no totals cover.
    pub(super) fn none(request_count: usize) -> Self {
        Self { is_exact: false, request_costs: vec![None; request_count], remainder: Vec::new() }
    }
}

/// Fills in the [`Share`] of each turn that one of the `statements` covers.
///
/// `statements` and `accounts` are in the session's order. If the session is a fork, `inherited` are the statements of
/// its parent.
pub(super) fn share_out(
    statements: &[Statement],
    inherited: &[Statement],
    accounts: &mut [Account<'_>],
    prices: &Prices,
) {
    // A bill begins after the turns of this statement, so no turn is billed twice.
    let mut previous: Option<&Statement> = None;

    for (index, statement) in statements.iter().enumerate() {
        let is_restated = statements.get(index + 1).is_some_and(|next| next.turn_count == statement.turn_count);

        let mut is_settled = false;
        if let Some(baseline) = Baseline::of(statement, previous, inherited, accounts)
            && let Some(growth) = Growth::between(&baseline.totals, &statement.totals)
        {
            let bill = Bill {
                statement,
                growth,
                first_unbilled_turn: previous.map_or(0, |previous| previous.turn_count),
                is_restated,
                doubtful_copies_price: baseline.doubtful_copies_price,
            };
            is_settled = bill.settle(&mut accounts[..statement.turn_count], prices);
        }

        // Without a prompt between two statements, it is not known which of them a request belongs to. So if the first
        // does not fit its turns, the second is tried on the same turns.
        if is_settled || !is_restated {
            previous = Some(statement);
        }
    }
}

/// A price in units of one input token, for comparing amounts of work. Most models' prices have about these
/// proportions.
fn rough_price(tokens: Tokens) -> f64 {
    tokens.input as f64
        + tokens.output as f64 * 5.0
        + tokens.cache_read as f64 * 0.1
        + tokens.cache_write as f64 * 1.25
        + tokens.cache_write_1h as f64 * 2.0
}
