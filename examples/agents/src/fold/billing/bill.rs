//! Finding the turns that a statement pays for.
//!
//! A *statement* is the running totals that an agent writes as a process ends, and their *growth* is what that process
//! spent. The *remainder* is the part of the growth that is in no request.

use super::{
    Account, Statement,
    growth::{Growth, TokensByModel},
    rough_price,
    settlement::Settlement,
};
use crate::prices::Prices;

/// What one process spent, according to its statement.
pub(super) struct Bill<'a> {
    pub(super) statement: &'a Statement,
    pub(super) growth: Growth,
    /// The index of the first turn after the previous statement.
    pub(super) first_unbilled_turn: usize,
    /// Whether another statement follows with no turn between the two.
    pub(super) is_restated: bool,
    /// See [`Baseline::doubtful_copies_price`](super::Baseline::doubtful_copies_price).
    pub(super) doubtful_copies_price: f64,
}

impl Bill<'_> {
    /// Settles the bill with the unbilled turns, or with as many of the last of them as fit into it. Returns whether it
    /// found turns that fit. `accounts` are all turns up to the statement.
    ///
    /// Not all turns need fit: those of a process that was killed come first, and are in no totals.
    pub(super) fn settle(&self, accounts: &mut [Account<'_>], prices: &Prices) -> bool {
        let earliest_start = self.first_counted_turn(accounts);
        // A bill that is restated leaves no turn out, since the next statement may cover them all.
        let latest_start =
            if self.is_restated { earliest_start } else { accounts.len().saturating_sub(1).max(earliest_start) };

        for start in earliest_start..=latest_start {
            let requested = requested_tokens(&accounts[start..]);
            let growth = self.growth.renamed_to_match(&requested);
            let Some(remainder) = growth.remainder_after(&requested) else { continue };
            if self.may_count_twice(&remainder, &accounts[earliest_start..start]) {
                continue;
            }

            let settlement =
                Settlement { first_turn: start, growth: &growth, remainder, is_new: self.statement.is_new };
            settlement.apply(accounts, prices);
            return true;
        }
        false
    }

    /// The index of the first unbilled turn that began after the totals started counting. If there is no such turn, it
    /// is that of the first unbilled turn.
    fn first_counted_turn(&self, accounts: &[Account<'_>]) -> usize {
        let Some(counted_since) = self.statement.totals.counted_since else {
            return self.first_unbilled_turn;
        };
        let unbilled = &accounts[self.first_unbilled_turn..];
        let uncounted_turn_count =
            unbilled.iter().position(|account| account.started_at.unix_millis() >= counted_since);
        self.first_unbilled_turn + uncounted_turn_count.unwrap_or(0)
    }

    /// Whether the remainder is most likely work that is counted elsewhere: that of the turns which are `left_out`, or
    /// of a fork's doubtful copies. It is taken for that work if it is at least half as large.
    fn may_count_twice(&self, remainder: &TokensByModel<'_>, left_out: &[Account<'_>]) -> bool {
        let counted_elsewhere = total_rough_price(&requested_tokens(left_out)) + self.doubtful_copies_price;
        counted_elsewhere > 0.0 && 2.0 * total_rough_price(remainder) >= counted_elsewhere
    }
}

/// The tokens of all requests of these turns, without the copies.
fn requested_tokens<'a>(accounts: &[Account<'a>]) -> TokensByModel<'a> {
    let mut sums = TokensByModel::new();
    for request in accounts.iter().flat_map(|account| &account.requests) {
        let sum = sums.entry(request.model.as_str()).or_default();
        *sum = *sum + request.tokens;
    }
    sums
}

fn total_rough_price(tokens: &TokensByModel<'_>) -> f64 {
    tokens.values().copied().map(rough_price).sum()
}
