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

/// Each model's tokens, with their cost where that is a price.
pub(super) type Growth<'a> = BTreeMap<&'a str, (Tokens, Option<f64>)>;

/// What the totals grew by; `None` where they shrank.
pub(super) fn growth<'a>(before: &Totals, after: &'a Totals, printed: Option<&Totals>) -> Option<Growth<'a>> {
    let mut grown = Growth::new();
    for (key, now) in &after.model_usage {
        let then = before.model_usage.get(key);
        let tokens = now.tokens().checked_sub(then.map(|then| then.tokens()).unwrap_or_default())?;
        let is_price = [printed, Some(after)].into_iter().flatten().find_map(|it| it.knows_price_of(key));
        let cost = now.cost.0.zip(then.map_or(Some(0.0), |then| then.cost.0)).filter(|_| is_price != Some(false));
        // A suffix such as `[1m]` names the size of the context, and no other model.
        let (all_tokens, all_cost) =
            grown.entry(key.split('[').next().unwrap_or(key)).or_insert((Tokens::default(), Some(0.0)));
        *all_tokens = *all_tokens + tokens;
        *all_cost = all_cost.zip(cost).map(|(sum, (now, then))| sum + (now - then).max(0.0));
    }
    Some(grown)
}

/// The growth as charges; `None` where that cannot be right, being less than `requests`.
fn difference(span: &Span<'_>, requests: &[&Request]) -> Option<Vec<Charge>> {
    let grown = growth(span.before, span.after, span.printed)?;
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

pub(super) fn charge(request: &Request) -> Charge {
    Charge { model: request.model.clone(), tokens: request.tokens, cost: Cost::OfOneRequest }
}
