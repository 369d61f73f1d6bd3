//! What requests add to a run, and what a newer table of prices changes.
//!
//! A run's requests are stored in *chunks* of 500. The run itself keeps a *tally* of each chunk: its sums.

use std::collections::BTreeMap;

use super::{dating::arrival_if_misdated, tally::Cut};
use crate::{
    PriceTable,
    record::{ChunkTally, Facts, ModelUsage, PricedRequest, Request, RequestChunk, Usage, UsageSource},
    value::{MicroUsd, Timestamp, UsageModel, mul_div},
};

/// Groups requests by the number of their chunk. Those beyond the most that a run keeps are left out.
pub(crate) fn by_chunk(sent: &[Request]) -> BTreeMap<u32, Vec<&Request>> {
    let mut chunks = BTreeMap::<u32, Vec<_>>::new();
    for request in sent {
        if request.seq.get() <= Request::MAX_PER_RUN {
            chunks.entry(RequestChunk::number_of(request.seq)).or_default().push(request);
        }
    }
    chunks
}

/// Puts a request into its chunk, in place of an earlier one with the same `seq`. Returns whether the chunk changed.
pub(crate) fn put(chunk: &mut RequestChunk, sent: &Request, prices: &dyn PriceTable, now: Timestamp) -> bool {
    let mut new = to_stored_form(sent, prices, now);
    match chunk.requests.binary_search_by_key(&sent.seq, |stored| stored.request.seq) {
        Ok(index) => {
            let stored = &mut chunk.requests[index];
            if stored.request == new.request {
                return false;
            }
            // A later send that claims the same time must not move the request to another date.
            if stored.request.at == new.request.at {
                new.arrived_at = stored.arrived_at;
            }
            *stored = new;
        }
        Err(index) => chunk.requests.insert(index, new),
    }
    true
}

/// Prices again each request of a run that has no price, or only an estimated one. `chunks` are the run's chunks that
/// await prices.
///
/// Returns whether a price, or the split of a cost into its parts, has changed.
pub(crate) fn reprice(facts: &mut Facts, chunks: &mut [RequestChunk], prices: &dyn PriceTable) -> bool {
    let spent_before = facts.spent_on_requests();
    let tallies_before = facts.requests.clone();

    let mut has_changed = false;
    for chunk in chunks {
        for request in &mut chunk.requests {
            if request.cost.is_none() || request.is_estimate {
                has_changed |= update_price(request, prices);
            }
        }
        facts.count_requests(chunk, prices);
    }
    has_changed |= facts.requests != tallies_before;

    let sent_usage = match facts.sent_usage() {
        Some(usage) if usage.source() == UsageSource::Estimated => {
            Some(rescale_estimate(usage, &spent_before, &facts.spent_on_requests()))
        }
        other => other.cloned(),
    };
    facts.set_sent_usage(sent_usage);
    has_changed
}

impl Facts {
    /// Replaces the tally of `chunk` with a fresh count. The caller must then call
    /// [`recompute_usage`](Self::recompute_usage).
    pub(crate) fn count_requests(&mut self, chunk: &RequestChunk, prices: &dyn PriceTable) {
        let tally = ChunkTally::of(chunk, prices, Cut::AtPauses);
        match self.requests.binary_search_by_key(&chunk.number, |stored| stored.chunk) {
            Ok(index) => self.requests[index] = tally,
            Err(index) => self.requests.insert(index, tally),
        }
        // From now on the requests tell when the run spent.
        self.progress_payments.clear();
    }
}

/// Brings a request's figures into range, and prices it unless it states its cost.
fn to_stored_form(sent: &Request, prices: &dyn PriceTable, now: Timestamp) -> PricedRequest {
    let mut request = sent.clone();
    request.cost = request.cost.map(|cost| cost.min(MicroUsd::MAX_STATED));
    request.cache_write_1h = request.cache_write_1h.min(request.tokens.cache_write);

    let arrived_at = arrival_if_misdated(request.at, now);
    let mut priced = PricedRequest { cost: request.cost, is_estimate: false, arrived_at, request };
    if priced.cost.is_none() {
        update_price(&mut priced, prices);
    }
    priced
}

/// Gives a request the table's price, and returns whether that changed it. If the table has no price, the request keeps
/// its own.
fn update_price(priced: &mut PricedRequest, prices: &dyn PriceTable) -> bool {
    let Some(price) = prices.price(&priced.request) else { return false };
    let Ok(cost) = MicroUsd::from_dollars(price.dollars) else { return false };
    let has_changed = priced.cost != Some(cost) || priced.is_estimate != price.is_estimate;
    priced.cost = Some(cost);
    priced.is_estimate = price.is_estimate;
    has_changed
}

/// Scales each model's cost in a sender's `estimate` by as much as the cost of that model's requests has changed.
///
/// The sender estimated with the same stand-in prices as the server did, also for the part that no request explains.
fn rescale_estimate(
    estimate: &Usage,
    requests_before: &BTreeMap<UsageModel, ModelUsage>,
    requests_after: &BTreeMap<UsageModel, ModelUsage>,
) -> Usage {
    let mut models = estimate.by_model().clone();
    for (model, spent) in &mut models {
        if let Some(cost) = spent.cost
            && let Some(old_cost) = requests_before.get(model).and_then(|requests| requests.cost)
            && let Some(new_cost) = requests_after.get(model).and_then(|requests| requests.cost)
            && old_cost > MicroUsd::ZERO
        {
            spent.cost = Some(MicroUsd::new(mul_div(cost.get(), new_cost.get(), old_cost.get())));
        }
    }
    Usage::estimate_of(models)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Price,
        engine::fixtures::{FlatPrice, chunk_of, request, run_through, usage},
        record::TokenCounts,
        value::State,
    };

    /// Reprices a run whose one request had the price `old`, and whose usage of 10 dollars has more tokens than that
    /// request. Returns whether anything changed, and the run's cost in micro-dollars.
    fn repriced(source: UsageSource, old: Price, new: Price) -> (bool, u64) {
        let mut facts = run_through(&[State::Stopped]).facts;
        let chunk = chunk_of([request(0, TokenCounts::new(1, 1))], &FlatPrice(old));
        facts.count_requests(&chunk, &FlatPrice(old));
        facts.set_sent_usage(Some(usage(source, TokenCounts::new(9, 9), Some(10_000_000))));

        let has_changed = reprice(&mut facts, &mut [chunk], &FlatPrice(new));
        (has_changed, facts.cost().unwrap().get())
    }

    #[test]
    fn repricing_changes_a_run_if_an_estimate_moves_or_becomes_a_listed_price() {
        let has_changed = |new| repriced(UsageSource::Reported, Price::estimated(1.0), new).0;
        assert_eq!(
            [Price::estimated(1.0), Price::estimated(2.0), Price::listed(1.0)].map(has_changed),
            [false, true, true]
        );
    }

    #[test]
    fn repricing_scales_an_estimated_usage_as_its_requests_and_never_a_reported_one() {
        let cost = |source, old_dollars| repriced(source, Price::estimated(old_dollars), Price::listed(3.0)).1;
        // The request's price goes from $1 to $3, so the estimate of $10 triples too.
        assert_eq!(cost(UsageSource::Estimated, 1.0), 30_000_000);
        assert_eq!(cost(UsageSource::Estimated, 0.0), 10_000_000, "requests that cost nothing give no ratio");
        assert_eq!(cost(UsageSource::Reported, 1.0), 10_000_000);
    }
}
