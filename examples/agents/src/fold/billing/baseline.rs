//! Finding the earlier totals that a statement continues from.
//!
//! A *statement* is the running totals that an agent writes as a process ends. An *account* is one turn's requests.

use super::{Account, Statement, rough_price};
use crate::Totals;

/// What had been spent when the process that made a statement began. The default is nothing.
#[derive(Default)]
pub(super) struct Baseline {
    pub(super) totals: Totals,
    /// The [rough price](rough_price) of the requests that a fork copied and that are later than `totals`. If the
    /// parent's file is cut short, the fork's totals include these requests.
    pub(super) doubtful_copies_price: f64,
}

impl Baseline {
    /// The baseline of `statement`, or `None` if it is unknown.
    ///
    /// `previous` is the session's own statement before it, and `inherited` are the statements of a fork's parent.
    pub(super) fn of(
        statement: &Statement,
        previous: Option<&Statement>,
        inherited: &[Statement],
        accounts: &[Account<'_>],
    ) -> Option<Self> {
        if let Some(previous) = previous
            && continues(statement, previous)
        {
            return Some(Self { totals: previous.totals.clone(), doubtful_copies_price: 0.0 });
        }
        // The totals include turns whose lines are gone, so it is not known what those had spent.
        if statement.lacks_turns {
            return None;
        }

        // The count starts from zero in a session that is no fork, and in a fork that began counting after its copies.
        let copies = || accounts.iter().flat_map(|account| &account.copies);
        let Some(last_copy_at) = copies().map(|copy| copy.at).max() else {
            return Some(Self::default());
        };
        if let Some(counted_since) = statement.totals.counted_since
            && counted_since > last_copy_at.unix_millis()
        {
            return Some(Self::default());
        }

        // Any other fork continues from its parent's totals, as they were at the fork.
        let forked_at = match accounts.iter().find_map(|account| account.requests.first()) {
            Some(first_own_request) => first_own_request.at,
            None => last_copy_at,
        };
        let parent = inherited.iter().rfind(|parent| continues(statement, parent) && parent.at <= forked_at)?;
        let later_copies = copies().filter(|copy| copy.at > parent.at);
        let doubtful_copies_price = later_copies.map(|copy| rough_price(copy.tokens)).sum();
        Some(Self { totals: parent.totals.clone(), doubtful_copies_price })
    }
}

/// Whether `later` may carry on the count of `earlier`. Totals that do not say when their count began may carry on any.
fn continues(later: &Statement, earlier: &Statement) -> bool {
    later.totals.counted_since.is_none() || later.totals.counted_since == earlier.totals.counted_since
}
