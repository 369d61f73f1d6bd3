//! What requests add to a run, and what a newer table of prices changes.

use std::collections::BTreeMap;

use super::{dating::arrival_if_misdated, tally::Cut};
use crate::{
    PriceTable,
    record::{
        ChunkTally, Facts, ModelUsage, Payment, PricedRequest, Request, RequestChunk, RequestGroup, Usage, UsageSource,
    },
    value::{MicroUsd, Timestamp, UsageModel},
};

/// The requests that a run keeps of those that were sent, by the number of their chunk.
pub(crate) fn by_chunk(sent: &[Request]) -> BTreeMap<u32, Vec<&Request>> {
    let mut chunks = BTreeMap::<u32, Vec<_>>::new();
    for request in sent.iter().filter(|request| request.seq.get() <= Request::MOST_IN_A_RUN) {
        chunks.entry(RequestChunk::number_of(request.seq)).or_default().push(request);
    }
    chunks
}

/// Puts a request into its chunk, in place of an earlier one with its `seq`. Returns whether that was news.
pub(crate) fn put(chunk: &mut RequestChunk, sent: &Request, prices: &dyn PriceTable, now: Timestamp) -> bool {
    let mut request = sent.clone();
    request.cost = request.cost.map(|cost| cost.min(MicroUsd::MAX_STATED));
    request.cache_write_1h = request.cache_write_1h.min(request.tokens.cache_write);
    let arrived_at = arrival_if_misdated(request.at, now);
    let mut new = PricedRequest { cost: request.cost, is_estimate: false, arrived_at, request };
    if new.cost.is_none() {
        take_price(&mut new, prices);
    }

    match chunk.requests.binary_search_by_key(&sent.seq, |held| held.request.seq) {
        Ok(place) => {
            let held = &mut chunk.requests[place];
            if held.request == new.request {
                return false;
            }
            if held.request.at == new.request.at {
                new.arrived_at = held.arrived_at;
            }
            *held = new;
        }
        Err(place) => chunk.requests.insert(place, new),
    }
    true
}

/// Prices again each request of a run that has no price or an estimate. `chunks` are those that hold any. Returns
/// whether a price, or the split of a cost, has changed.
pub(crate) fn reprice(facts: &mut Facts, chunks: &mut [RequestChunk], prices: &dyn PriceTable) -> bool {
    let before = facts.spent_on_requests();
    let tallies = facts.requests.clone();
    let mut has_changed = false;
    for chunk in chunks {
        for request in chunk.requests.iter_mut().filter(|request| awaits_price(request)) {
            has_changed |= take_price(request, prices);
        }
        facts.count_requests(chunk, prices);
    }
    has_changed |= facts.requests != tallies;

    // The sender has estimated with the same stand-in, also for what no request explains.
    let mut sent = facts.sent_usage().cloned();
    if let Some(estimate) = sent.as_mut().filter(|usage| usage.source() == UsageSource::Estimated) {
        let mut models = estimate.by_model().clone();
        for (model, after) in facts.spent_on_requests() {
            if let (Some(spent), Some(before)) = (models.get_mut(&model), before.get(&model))
                && let (Some(cost), Some(old), Some(new)) = (spent.cost, before.cost, after.cost)
                && old > MicroUsd::ZERO
            {
                spent.cost = Some(MicroUsd::new(super::dating::scale(cost.get(), new.get(), old.get())));
            }
        }
        *estimate = Usage::estimate_of(models);
    }
    facts.set_sent_usage(sent);
    has_changed
}

fn awaits_price(request: &PricedRequest) -> bool {
    request.cost.is_none() || request.is_estimate
}

/// Returns whether its price has changed. A table that has none leaves the one that it has.
fn take_price(priced: &mut PricedRequest, prices: &dyn PriceTable) -> bool {
    let Some(price) = prices.price(&priced.request) else { return false };
    let Ok(cost) = MicroUsd::from_dollars(price.dollars) else { return false };
    let has_changed = priced.cost != Some(cost) || priced.is_estimate != price.is_estimate;
    priced.cost = Some(cost);
    priced.is_estimate = price.is_estimate;
    has_changed
}

impl Facts {
    /// Counts a chunk as it is now, in place of how it was. [`settle_usage`](Self::settle_usage) must follow.
    pub(crate) fn count_requests(&mut self, chunk: &RequestChunk, prices: &dyn PriceTable) {
        let tally = ChunkTally::of(chunk, prices, Cut::AtPauses);
        match self.requests.binary_search_by_key(&chunk.number, |held| held.chunk) {
            Ok(place) => self.requests[place] = tally,
            Err(place) => self.requests.insert(place, tally),
        }
        self.progress_payments.clear();
    }

    /// How many paid requests the run was sent, and has kept.
    pub fn request_count(&self) -> u32 {
        self.request_groups().map(|group| group.requests).fold(0, u32::saturating_add)
    }

    /// The part of its cost that no request explains; `None` where either is unknown.
    pub(crate) fn unexplained_cost(&self) -> Option<MicroUsd> {
        let of_requests: Option<MicroUsd> = self.request_payments().map(|payment| payment.spent.cost).sum();
        Some(self.cost()?.saturating_sub(of_requests?))
    }

    /// Whether a newer table may know a better price for one of its requests.
    pub(crate) fn awaits_prices(&self) -> bool {
        self.requests.iter().any(|tally| tally.awaits_prices)
    }

    pub(crate) fn last_request_at(&self) -> Option<Timestamp> {
        self.request_payments().map(|payment| payment.at).max()
    }

    pub(super) fn request_payments(&self) -> impl Iterator<Item = &Payment> {
        self.request_groups().map(|group| &group.payment)
    }

    pub(super) fn request_groups(&self) -> impl Iterator<Item = &RequestGroup> {
        self.requests.iter().flat_map(|tally| &tally.groups)
    }

    pub(super) fn spent_on_requests(&self) -> BTreeMap<UsageModel, ModelUsage> {
        let mut models = BTreeMap::new();
        for payment in self.request_payments() {
            models.entry(payment.model.clone()).or_insert(ModelUsage::NOTHING).add(payment.spent);
        }
        models
    }
}
