//! What one session of Claude Code spent in one run.
//!
//! Its totals are the better count: only they have compactions and broken streams, and they have a cost. But they reach
//! back before the run, and a killed process writes none. Its messages are always there.

use std::collections::BTreeMap;

use loupe_runs::value::Timestamp;

use super::format::Totals;
use crate::agents::{Charge, Cost, Spend, Tokens};

/// One message of the model.
#[derive(Debug, Clone)]
pub(super) struct Request {
    pub(super) model: String,
    pub(super) tokens: Tokens,
    pub(super) at: Timestamp,
}

/// The totals of a session before the run and after it.
pub(super) struct Span<'a> {
    pub(super) before: &'a Totals,
    pub(super) after: &'a Totals,
    /// Printed totals, which say of each model whether its cost is a price.
    pub(super) printed: Option<&'a Totals>,
    /// When a process began that wrote no totals.
    pub(super) uncounted_from: Option<Timestamp>,
}

pub(super) fn of(requests: &[&Request], span: Option<Span<'_>>) -> Spend {
    let by_totals = span.and_then(|span| {
        let is_counted = |request: &&Request| span.uncounted_from.is_none_or(|from| request.at < from);
        let (counted, uncounted): (Vec<_>, Vec<_>) = requests.iter().copied().partition(is_counted);
        let charges = difference(&span, &counted)?.into_iter().chain(uncounted.into_iter().map(charge)).collect();
        Some(Spend { charges, is_exact: span.uncounted_from.is_none() })
    });
    by_totals.unwrap_or_else(|| Spend { charges: requests.iter().copied().map(charge).collect(), is_exact: false })
}

/// What the totals grew by; `None` where that cannot be right, being less than `requests`.
fn difference(span: &Span<'_>, requests: &[&Request]) -> Option<Vec<Charge>> {
    let mut grown = BTreeMap::<&str, (Tokens, Option<f64>)>::new();
    for (key, after) in &span.after.model_usage {
        let before = span.before.model_usage.get(key);
        let tokens = after.tokens().checked_sub(before.map(|before| before.tokens()).unwrap_or_default())?;
        let is_price = [span.printed, Some(span.after)].into_iter().flatten().find_map(|it| it.knows_price_of(key));
        let cost =
            after.cost.0.zip(before.map_or(Some(0.0), |before| before.cost.0)).filter(|_| is_price != Some(false));
        // A suffix such as `[1m]` names the size of the context, and no other model.
        let (all_tokens, all_cost) =
            grown.entry(key.split('[').next().unwrap_or(key)).or_insert((Tokens::default(), Some(0.0)));
        *all_tokens = *all_tokens + tokens;
        *all_cost = all_cost.zip(cost).map(|(sum, (after, before))| sum + (after - before).max(0.0));
    }
    let whole: Tokens = grown.values().map(|&(tokens, _)| tokens).sum();
    whole.checked_sub(requests.iter().map(|request| request.tokens).sum())?;

    let charges = grown.into_iter().flat_map(|(model, (tokens, cost))| {
        let one = |tokens, cost| Charge { model: model.to_owned(), tokens, cost };
        if let Some(dollars) = cost {
            return vec![one(tokens, Cost::Stated(dollars))];
        }
        let known = || requests.iter().copied().filter(|request| request.model == model);
        match tokens.checked_sub(known().map(|request| request.tokens).sum()) {
            Some(rest) => known().map(charge).chain([one(rest, Cost::OfSeveralRequests)]).collect(),
            None => vec![one(tokens, Cost::OfSeveralRequests)],
        }
    });
    Some(charges.collect())
}

fn charge(request: &Request) -> Charge {
    Charge { model: request.model.clone(), tokens: request.tokens, cost: Cost::OfOneRequest }
}
