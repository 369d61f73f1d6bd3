//! Dividing a bill among the turns that it pays for.
//!
//! A *bill* is what one process spent, by the totals that it stated. Its *remainder* is the tokens that are in no
//! request, such as those of a compaction.

use super::{
    Account,
    growth::{Growth, TokensByModel},
    rough_price,
};
use crate::{Charge, prices::Prices};

/// A bill, and the turns that were found to fit into it.
pub(super) struct Settlement<'a> {
    /// The index of the first turn that the bill pays for. It also pays for all later turns up to its statement.
    pub(super) first_turn: usize,
    /// What was spent, under the names that the requests have for their models.
    pub(super) growth: &'a Growth,
    /// The part of `growth` that is in no request.
    pub(super) remainder: TokensByModel<'a>,
    /// False for a bill from before the watched run. Its remainder is not that run's spend.
    pub(super) is_new: bool,
}

impl Settlement<'_> {
    /// Gives each request its part of the stated cost, and one turn the remainder. `accounts` are all turns up to the
    /// statement.
    pub(super) fn apply(&self, accounts: &mut [Account<'_>], prices: &Prices) {
        let recipient = match recipient_of_remainder(&accounts[self.first_turn..]) {
            Some(offset) => self.first_turn + offset,
            None => accounts.len().saturating_sub(1),
        };
        // Work that is missing from an earlier turn is in the remainder too, and would count twice once its file turns
        // up.
        let has_work_of_earlier_turn = (self.first_turn..recipient).any(|turn| accounts[turn].lacks_work);

        let billed = &mut accounts[self.first_turn..];
        let mut remainder = self.share_costs(billed, prices);
        for account in billed {
            account.share.is_exact = !(has_work_of_earlier_turn && account.lacks_work);
        }

        if self.is_new
            && !has_work_of_earlier_turn
            && let Some(account) = accounts.get_mut(recipient)
        {
            account.share.remainder.append(&mut remainder);
        }
    }

    /// Divides the stated cost of each model that has one. Returns the remainder as charges, with their part of the
    /// cost.
    fn share_costs(&self, billed: &mut [Account<'_>], prices: &Prices) -> Vec<Charge> {
        let mut charges = Vec::new();
        for (model, growth) in &self.growth.models {
            let tokens = self.remainder.get(model.as_str());
            let mut remainder = tokens.map(|&tokens| Charge::sum(model.clone(), tokens));
            if let Some(stated_cost) = growth.cost {
                share_cost_of_model(model, stated_cost, billed, remainder.as_mut(), prices);
            }
            charges.extend(remainder);
        }
        charges
    }
}

/// What a charge counts for when a stated cost is divided.
#[derive(Clone, Copy)]
struct Weight {
    /// The charge's price in dollars, or its [rough price](rough_price) if the table has none.
    value: f64,
    /// Whether `value` is a list price, and no estimate.
    is_listed: bool,
}

impl Weight {
    fn of(charge: &Charge, prices: &Prices) -> Self {
        match prices.list_price(charge) {
            Some(price) => Self { value: price.dollars, is_listed: !price.is_estimate },
            None => Self { value: rough_price(charge.tokens), is_listed: false },
        }
    }
}

/// Divides the `stated_cost` of one model among its requests and its remainder.
///
/// If possible, each request costs its list price and the remainder costs what is left. That takes a remainder, a list
/// price for everything, and a stated cost above that of the requests. Otherwise all share in proportion to their
/// weights.
fn share_cost_of_model(
    model: &str,
    stated_cost: f64,
    billed: &mut [Account<'_>],
    remainder: Option<&mut Charge>,
    prices: &Prices,
) {
    // The weight of each request of the model, with the slot for its cost.
    let mut requests = Vec::new();
    for account in billed {
        for (&request, cost) in account.requests.iter().zip(&mut account.share.request_costs) {
            if request.model == model {
                requests.push((Weight::of(&Charge::from(request), prices), cost));
            }
        }
    }
    let requests_weight: f64 = requests.iter().map(|(weight, _)| weight.value).sum();
    let are_requests_listed = requests.iter().all(|(weight, _)| weight.is_listed);

    let remainder_weight = remainder.as_deref().map(|charge| Weight::of(charge, prices));
    // With list prices a weight is in dollars already. The least divisor prevents a division by zero.
    let dollars_per_weight = match remainder_weight {
        Some(weight) if weight.is_listed && are_requests_listed && requests_weight < stated_cost => 1.0,
        Some(weight) => stated_cost / (requests_weight + weight.value).max(f64::MIN_POSITIVE),
        None => stated_cost / requests_weight.max(f64::MIN_POSITIVE),
    };

    for (weight, cost) in requests {
        *cost = Some(weight.value * dollars_per_weight);
    }
    if let Some(remainder) = remainder {
        remainder.cost = Some((stated_cost - requests_weight * dollars_per_weight).max(0.0));
    }
}

/// The index of the turn that gets the remainder, or `None` if no turn has a request.
///
/// It is the last turn in which a subagent may have worked, else the last that was compacted, else the last with a
/// request. So the choice is the same in a copy of the session that lacks a subagent's file.
fn recipient_of_remainder(accounts: &[Account<'_>]) -> Option<usize> {
    let has_requests = |account: &Account<'_>| !account.requests.is_empty();
    let last_with_requests = accounts.iter().rposition(has_requests);

    // A subagent in the background may work during any later turn.
    if accounts.iter().any(|account| account.has_background_subagents && has_requests(account)) {
        return last_with_requests;
    }
    if let Some(turn) = accounts.iter().rposition(|account| account.has_subagents && has_requests(account)) {
        return Some(turn);
    }
    // A compaction on command has a turn of its own, which is part of the turn before it.
    if let Some(compacted) = accounts.iter().rposition(|account| account.has_compaction)
        && let Some(turn) = accounts[..=compacted].iter().rposition(has_requests)
    {
        return Some(turn);
    }
    last_with_requests
}
