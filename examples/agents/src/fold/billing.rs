//! Sharing a session's totals out among its turns.
//!
//! A process states totals as it ends, for all of its turns together and for all before it. They are the better count:
//! only they have compactions and broken streams, and they have a cost. Each turn keeps its own requests, at their own
//! prices. What is in the totals and in no request is the *rest*, and goes to [one turn](turn_of_the_rest).

use std::collections::BTreeMap;

use loupe_runs::value::Timestamp;

use crate::{
    Charge, Request, Tokens, Totals,
    prices::{Prices, plain_name},
};

/// Totals, and their place in the session.
#[derive(Debug, Clone)]
pub(crate) struct Stated {
    /// How many turns had begun.
    pub(super) turns: usize,
    /// The time of the last work before them.
    pub(super) at: Timestamp,
    pub(crate) totals: Totals,
    /// They hold turns whose lines are gone, so they serve only as the start of the next.
    pub(super) lacks_turns: bool,
    pub(crate) is_new: bool,
}

/// One turn's side of the bill.
pub(super) struct Account<'a> {
    pub(super) started_at: Timestamp,
    /// Without those that a fork has copied, which its parent's totals have.
    pub(super) requests: Vec<&'a Request>,
    pub(super) copies: Vec<&'a Request>,
    pub(super) has_compaction: bool,
    pub(super) has_subagents: bool,
    pub(super) has_background_subagents: bool,
    pub(super) lacks_work: bool,
    /// Whether totals have been found that hold its requests.
    pub(super) is_billed: bool,
    pub(super) is_exact: bool,
    /// Each request's part of the stated cost.
    pub(super) shares: Vec<Option<f64>>,
    pub(super) rest: Vec<Charge>,
}

/// What one model's totals grew by.
#[derive(Debug, Clone, Copy)]
struct Grown {
    tokens: Tokens,
    /// `None` where the agent states none, or may have made it up.
    cost: Option<f64>,
}

type Growth = BTreeMap<String, Grown>;

/// `inherited` are the totals of the session that this one is a fork of.
pub(super) fn share_out(all: &[Stated], inherited: &[Stated], accounts: &mut [Account<'_>], prices: &Prices) {
    let mut last: Option<&Stated> = None;
    for (nth, stated) in all.iter().enumerate() {
        // Without a prompt between two totals, it is not known which of them a request belongs to.
        let has_sequel = all.get(nth + 1).is_some_and(|next| next.turns == stated.turns);
        let mut is_billed = false;
        if let Some(before) = totals_before(stated, last, inherited, accounts)
            && let Some(growth) = growth(&before.totals, &stated.totals)
        {
            let first = last.map_or(0, |last| last.turns);
            let bill = Bill { stated, growth, first, has_sequel, copies_in_doubt: before.copies_in_doubt };
            is_billed = bill.pay(&mut accounts[..stated.turns], prices);
        }
        if is_billed || !has_sequel {
            last = Some(stated);
        }
    }
}

/// The totals that others went on from.
#[derive(Default)]
struct Before {
    totals: Totals,
    /// The [rough price](rough_price) of the copied requests that came after them. Where the parent's file is cut short,
    /// these are in the fork's totals.
    copies_in_doubt: f64,
}

/// `None` where they are unknown.
fn totals_before(
    stated: &Stated,
    last: Option<&Stated>,
    inherited: &[Stated],
    accounts: &[Account<'_>],
) -> Option<Before> {
    let since = stated.totals.counted_since;
    let goes_on_from = |before: &&Stated| since.is_none() || before.totals.counted_since == since;
    if let Some(last) = last.filter(goes_on_from) {
        return Some(Before { totals: last.totals.clone(), copies_in_doubt: 0.0 });
    }
    if stated.lacks_turns {
        return None;
    }
    let copies = || accounts.iter().flat_map(|account| &account.copies);
    match copies().map(|copy| copy.at).max() {
        // A fork goes on from its parent's totals, as they were at the fork.
        Some(last_copy) if since.is_none_or(|since| since <= last_copy.unix_millis()) => {
            let first_own = accounts.iter().find_map(|account| account.requests.first());
            let forked_at = first_own.map_or(last_copy, |request| request.at);
            let before = inherited.iter().filter(goes_on_from).rfind(|before| before.at <= forked_at)?;
            let copies_in_doubt =
                copies().filter(|copy| copy.at > before.at).map(|copy| rough_price(copy.tokens)).sum();
            Some(Before { totals: before.totals.clone(), copies_in_doubt })
        }
        _ => Some(Before::default()),
    }
}

/// `None` where the totals shrank.
fn growth(before: &Totals, after: &Totals) -> Option<Growth> {
    let mut growth = Growth::new();
    for (name, now) in &after.models {
        let then = before.models.get(name);
        let tokens = now.tokens.checked_sub(then.map(|then| then.tokens).unwrap_or_default())?;
        let cost = match (now.cost, then.map_or(Some(0.0), |then| then.cost)) {
            (Some(cost), Some(cost_before)) if !now.is_cost_in_doubt => Some((cost - cost_before).max(0.0)),
            _ => None,
        };
        // A suffix such as `[1m]` names the size of the context, and no other model.
        add(&mut growth, name.split('[').next().unwrap_or(name), Grown { tokens, cost });
    }
    Some(growth)
}

fn add(growth: &mut Growth, model: &str, more: Grown) {
    let sum = growth.entry(model.to_owned()).or_insert(Grown { tokens: Tokens::default(), cost: Some(0.0) });
    sum.tokens = sum.tokens + more.tokens;
    sum.cost = sum.cost.zip(more.cost).map(|(sum, more)| sum + more);
}

/// What a process has spent, by its totals.
struct Bill<'a> {
    stated: &'a Stated,
    growth: Growth,
    /// The first turn that no earlier totals hold.
    first: usize,
    has_sequel: bool,
    copies_in_doubt: f64,
}

impl Bill<'_> {
    /// Bills the turns from the first on, or as many of the last of them as it holds. Returns whether it holds any.
    fn pay(&self, accounts: &mut [Account<'_>], prices: &Prices) -> bool {
        // The turns of a process that was killed come first, and are in no totals.
        let since = self.stated.totals.counted_since;
        let is_counted = |account: &Account<'_>| since.is_none_or(|since| since <= account.started_at.unix_millis());
        let first = self.first + accounts[self.first..].iter().position(is_counted).unwrap_or(0);
        let latest_start = if self.has_sequel { first } else { accounts.len().saturating_sub(1).max(first) };

        for start in first..=latest_start {
            let spent = tokens_by_model(&accounts[start..]);
            let growth = under_names_of_requests(&self.growth, &spent);
            let Some(rest) = rest_of(&growth, &spent) else { continue };
            // A rest this large is most likely the work that was left out, which would count twice.
            let left_out: f64 = tokens_by_model(&accounts[first..start]).into_values().map(rough_price).sum();
            let in_doubt = left_out + self.copies_in_doubt;
            if in_doubt > 0.0 && 2.0 * rest.values().copied().map(rough_price).sum::<f64>() >= in_doubt {
                continue;
            }
            settle(accounts, start, &growth, rest, self.stated.is_new, prices);
            return true;
        }
        false
    }
}

fn tokens_by_model<'a>(accounts: &[Account<'a>]) -> BTreeMap<&'a str, Tokens> {
    let mut spent = BTreeMap::<_, Tokens>::new();
    for request in accounts.iter().filter(|account| !account.is_billed).flat_map(|account| &account.requests) {
        let sum = spent.entry(request.model.as_str()).or_default();
        *sum = *sum + request.tokens;
    }
    spent
}

/// Totals name a model as it was asked for, by an alias or a cloud's id, and requests as the API answered.
fn under_names_of_requests(growth: &Growth, spent: &BTreeMap<&str, Tokens>) -> Growth {
    let mut renamed = Growth::new();
    let mut unmatched = Vec::new();
    for (name, &grown) in growth {
        let exact = spent.keys().find(|&&model| model == name);
        match exact.or_else(|| spent.keys().find(|model| plain_name(model) == plain_name(name))) {
            Some(model) => add(&mut renamed, model, grown),
            None => unmatched.push((name, grown)),
        }
    }
    // A name that tells nothing is that of the model whose tokens it holds most closely.
    for (&model, &tokens) in spent {
        let holding = unmatched.iter().enumerate().filter(|(_, (_, grown))| grown.tokens.checked_sub(tokens).is_some());
        let closest = holding.min_by_key(|(_, (_, grown))| grown.tokens.context()).map(|(place, _)| place);
        if !renamed.contains_key(model)
            && let Some(place) = closest
        {
            add(&mut renamed, model, unmatched.remove(place).1);
        }
    }
    for (name, grown) in unmatched {
        add(&mut renamed, name, grown);
    }
    renamed
}

/// What is in the totals and in no request; `None` where the requests have more.
fn rest_of(growth: &Growth, spent: &BTreeMap<&str, Tokens>) -> Option<BTreeMap<String, Tokens>> {
    let mut rest: BTreeMap<_, _> = growth.iter().map(|(model, grown)| (model.clone(), grown.tokens)).collect();
    for (&model, &tokens) in spent {
        let left = rest.get_mut(model)?;
        *left = left.checked_sub(tokens)?;
    }
    rest.retain(|_, tokens| *tokens != Tokens::default());
    Some(rest)
}

/// Gives each request from the turn `start` on its part of the stated cost, and one turn the rest.
fn settle(
    accounts: &mut [Account<'_>],
    start: usize,
    growth: &Growth,
    rest: BTreeMap<String, Tokens>,
    is_new: bool,
    prices: &Prices,
) {
    let taker = turn_of_the_rest(&accounts[start..]).map_or(accounts.len().saturating_sub(1), |nth| start + nth);
    // The lost work of an earlier turn is in the rest too, and would count twice once its file turns up.
    let has_others_work = accounts.iter().take(taker).skip(start).any(|account| account.lacks_work);

    let mut charges_of_rest = Vec::new();
    for (model, grown) in growth {
        let mut rest =
            rest.get(model).map(|&tokens| Charge { model: model.clone(), tokens, is_sum: true, ..Charge::default() });
        if let Some(stated_cost) = grown.cost {
            share_cost(&mut accounts[start..], model, stated_cost, rest.as_mut(), prices);
        }
        charges_of_rest.extend(rest);
    }
    for account in accounts[start..].iter_mut().filter(|account| !account.is_billed) {
        account.is_billed = true;
        account.is_exact = !(has_others_work && account.lacks_work);
    }
    if let Some(account) = accounts.get_mut(taker)
        && is_new
        && !has_others_work
    {
        account.rest.append(&mut charges_of_rest);
    }
}

/// Each request costs its list price, and the rest what is left. Where that cannot be, all share by their prices.
fn share_cost(accounts: &mut [Account<'_>], model: &str, stated_cost: f64, rest: Option<&mut Charge>, prices: &Prices) {
    let mut is_all_listed = true;
    let mut weight_of = |charge: &Charge| match prices.list_price(charge) {
        Some(price) => {
            is_all_listed &= !price.is_estimate;
            price.dollars
        }
        None => {
            is_all_listed = false;
            rough_price(charge.tokens)
        }
    };
    let mut weights = Vec::new();
    for account in accounts.iter_mut().filter(|account| !account.is_billed) {
        for (request, share) in account.requests.iter().zip(&mut account.shares) {
            if request.model == model {
                weights.push((weight_of(&Charge::from(*request)), share));
            }
        }
    }
    let of_requests: f64 = weights.iter().map(|(weight, _)| weight).sum();
    let of_rest = rest.as_deref().map(&mut weight_of);
    let scale = match of_rest {
        Some(_) if is_all_listed && of_requests < stated_cost => 1.0,
        _ => stated_cost / (of_requests + of_rest.unwrap_or(0.0)).max(f64::MIN_POSITIVE),
    };
    for (weight, share) in weights {
        *share = Some(weight * scale);
    }
    if let Some(rest) = rest {
        rest.cost = Some((stated_cost - of_requests * scale).max(0.0));
    }
}

/// The last turn in which a subagent may have worked, else the last that was compacted, else the last that did work. So
/// it is the same in a copy of the session that lacks a subagent's file.
fn turn_of_the_rest(accounts: &[Account<'_>]) -> Option<usize> {
    let last_that = |holds: fn(&Account<'_>) -> bool| {
        accounts.iter().rposition(|account| holds(account) && !account.requests.is_empty())
    };
    if last_that(|account| account.has_background_subagents).is_some() {
        return last_that(|_| true);
    }
    // A compaction on command has a turn of its own, which is part of the one before it.
    let compacted = accounts.iter().rposition(|account| account.has_compaction);
    let compacted = compacted.and_then(|place| accounts[..=place].iter().rposition(|it| !it.requests.is_empty()));
    last_that(|account| account.has_subagents).or(compacted).or_else(|| last_that(|_| true))
}

/// The prices of most models stand in about these proportions.
fn rough_price(tokens: Tokens) -> f64 {
    let Tokens { input, output, cache_read, cache_write, cache_write_1h } = tokens;
    let parts = [(input, 1.0), (output, 5.0), (cache_read, 0.1), (cache_write, 1.25), (cache_write_1h, 2.0)];
    parts.into_iter().map(|(count, weight)| count as f64 * weight).sum()
}
