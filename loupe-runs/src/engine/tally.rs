//! Tallies a chunk of requests: what each part of their cost was, and what of it could have been saved.
//!
//! A request's *lane* is what it was for, such as the main conversation or a subagent, and its *thread* tells two
//! subagents apart. A *conversation* is one lane and thread, and a *stretch* is a part of it with no pause in which a
//! cache could expire. A *finding* is a cost that could have been saved.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::cache_rebuild::{CACHE_LIFE, Gap};
use crate::{
    PriceTable,
    record::{
        CacheUse, ChunkTally, FindingKind, GroupFinding, Lane, ModelUsage, PROMPT_SIZES, Payment, PricedRequest,
        Request, RequestChunk, RequestGroup, Stretch, TokenCounts,
    },
    value::{Count, MicroUsd, Timestamp, UsageModel},
};

/// Where a conversation is cut into [stretches](Stretch).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    /// At each pause in which a cache could expire. Tallies are stored this way.
    AtPauses,
    /// At each request. This is for a run whose requests interleave with those of another run of its session.
    AtEachRequest,
}

/// One request's cost, taken apart by its model's rates.
pub(crate) struct Breakdown {
    /// The cost of the request's input, output, cache reads and cache writes.
    parts: [MicroUsd; 4],
    /// What the request cost above its model's base tier, for the size of its prompt.
    long_context: MicroUsd,
    /// What the request cost above the standard service tier.
    fast_tier: MicroUsd,
    /// What the request's input cost above the price of reading as many tokens from the cache.
    input_surcharge: MicroUsd,
    /// What the request's cache writes cost above the price of reading as many tokens from the cache.
    write_surcharge: MicroUsd,
}

impl Breakdown {
    /// Takes a request's cost apart. It is `None` if the request has no cost, or its model has no rates.
    ///
    /// A cost that the sender stated is split in the proportions of the table's price.
    pub(crate) fn of(priced: &PricedRequest, prices: &dyn PriceTable) -> Option<Self> {
        let request = &priced.request;
        let cost = priced.cost?;
        let rates = prices.rates(request)?;
        let scale = CostScale::new(cost, prices.price(request)?.dollars);
        let dollars_by_part = rates.dollars_by_part(request.tokens, request.cache_write_1h);

        // Rounding the running sum keeps the parts from adding up to more than the cost.
        let mut parts = [MicroUsd::ZERO; 4];
        let mut dollars = 0.0;
        for (part, part_dollars) in parts.iter_mut().zip(dollars_by_part) {
            *part = scale.paid_for(dollars + part_dollars).saturating_sub(scale.paid_for(dollars));
            dollars += part_dollars;
        }

        // What the request cost above the same tokens at the rates of a `cheaper` request.
        let surcharge_over = |cheaper: Request| match prices.rates(&cheaper) {
            Some(lower_rates) => scale.paid_for(dollars - lower_rates.dollars(request.tokens, request.cache_write_1h)),
            None => MicroUsd::ZERO,
        };
        // An empty prompt has the rates of the base tier.
        let long_context = surcharge_over(Request { tokens: TokenCounts::default(), ..request.clone() });
        let fast_tier = match request.tier {
            Some(_) => surcharge_over(Request { tier: None, ..request.clone() }),
            None => MicroUsd::ZERO,
        };

        let [input_dollars, _, _, write_dollars] = dollars_by_part;
        let dollars_if_read = |tokens: Count| tokens.get() as f64 * rates.cache_read;
        Some(Self {
            parts,
            long_context,
            fast_tier,
            input_surcharge: scale.paid_for(input_dollars - dollars_if_read(request.tokens.input)),
            write_surcharge: scale.paid_for(write_dollars - dollars_if_read(request.tokens.cache_write)),
        })
    }
}

impl CacheUse {
    /// How a request's prompt was paid for. Without a `breakdown` a rebuild is still detected, but has no cost.
    pub(crate) fn of(request: &Request, breakdown: Option<&Breakdown>) -> Self {
        let mut cache_use = Self {
            input: request.tokens.input.get(),
            read: request.tokens.cache_read.get(),
            written: request.tokens.cache_write.get(),
            ..Self::default()
        };
        if let Some(breakdown) = breakdown {
            cache_use.input_surcharge = breakdown.input_surcharge;
            cache_use.write_surcharge = breakdown.write_surcharge;
        }
        cache_use
    }
}

impl ChunkTally {
    /// Counts the requests of `chunk` into groups and stretches.
    pub(crate) fn of(chunk: &RequestChunk, prices: &dyn PriceTable, cut: Cut) -> Self {
        // In this order, each request directly follows the one before it in its conversation.
        let mut requests: Vec<_> = chunk.requests.iter().collect();
        requests.sort_by_key(|&PricedRequest { request, .. }| (request.lane as u8, &request.thread, request.at));

        let mut tally = Self { chunk: chunk.number, ..Self::default() };
        let mut groups = BTreeMap::new();
        let mut previous: Option<&Request> = None;
        for priced in requests {
            let request = &priced.request;
            let breakdown = Breakdown::of(priced, prices);
            tally.awaits_prices |= priced.is_estimate || breakdown.is_none();
            if request.lane == Lane::Main {
                tally.peak = tally.peak.max(request.prompt_tokens());
            }

            let group = group_of(&mut groups, priced, breakdown.as_ref());
            group.add(priced, breakdown.as_ref());

            let cache_use = CacheUse::of(request, breakdown.as_ref());
            // The first request of a stretch may follow one in another run, so its rebuild is judged at each question.
            if let Some(predecessor) = previous
                && cut == Cut::AtPauses
                && is_in_same_stretch(predecessor, request)
            {
                group.add_finding_if_rebuild(predecessor, request, &cache_use);
            } else {
                tally.stretches.push(Stretch::starting_with(priced, cache_use));
            }
            if let Some(stretch) = tally.stretches.last_mut() {
                stretch.extend_to(request);
            }
            previous = Some(request);
        }
        tally.groups = groups.into_values().collect();
        tally
    }
}

/// Converts dollars at the table's prices into a part of what a request really cost.
struct CostScale {
    cost: MicroUsd,
    micros_per_listed_dollar: f64,
}

impl CostScale {
    fn new(cost: MicroUsd, listed_dollars: f64) -> Self {
        let micros_per_listed_dollar = if listed_dollars > 0.0 { cost.get() as f64 / listed_dollars } else { 0.0 };
        Self { cost, micros_per_listed_dollar }
    }

    /// What was paid for a part that the table lists at `listed_dollars`. It is from zero to the whole cost.
    fn paid_for(&self, listed_dollars: f64) -> MicroUsd {
        MicroUsd::new((listed_dollars * self.micros_per_listed_dollar).round() as u64).min(self.cost)
    }
}

/// What the requests of one [`RequestGroup`] have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey<'a> {
    quarter_hour: i64,
    model: &'a UsageModel,
    lane: u8,
    size_class: u8,
    has_cost: bool,
    has_rates: bool,
}

/// The group that a request belongs to. An empty one is added to `groups` if there is none yet.
fn group_of<'a, 'g>(
    groups: &'g mut BTreeMap<GroupKey<'a>, RequestGroup>,
    priced: &'a PricedRequest,
    breakdown: Option<&Breakdown>,
) -> &'g mut RequestGroup {
    let request = &priced.request;
    let at = date_of(priced);
    // The class is how many of the sizes at which prices rise the prompt exceeds.
    let size_class = PROMPT_SIZES.partition_point(|&size| size < request.prompt_tokens().get()) as u8;
    let key = GroupKey {
        quarter_hour: at.quarter_hour(),
        model: &request.model,
        lane: request.lane as u8,
        size_class,
        has_cost: priced.cost.is_some(),
        has_rates: breakdown.is_some(),
    };
    groups.entry(key).or_insert_with(|| RequestGroup {
        payment: Payment { at, model: request.model.clone(), spent: ModelUsage::NOTHING },
        lane: request.lane,
        size_class,
        requests: 0,
        cache_write_1h: Count::ZERO,
        parts: None,
        findings: Vec::new(),
    })
}

/// The second at which a request counts as spend.
fn date_of(priced: &PricedRequest) -> Timestamp {
    priced.arrived_at.unwrap_or(priced.request.at).whole_second()
}

impl RequestGroup {
    fn add(&mut self, priced: &PricedRequest, breakdown: Option<&Breakdown>) {
        self.payment.at = self.payment.at.max(date_of(priced));
        self.payment.spent.add(ModelUsage::new(priced.request.tokens, priced.cost));
        self.requests += 1;
        self.cache_write_1h += priced.request.cache_write_1h;

        let Some(breakdown) = breakdown else { return };
        for (sum, part) in self.parts.get_or_insert_default().iter_mut().zip(breakdown.parts) {
            *sum += part;
        }
        if breakdown.long_context > MicroUsd::ZERO {
            self.add_finding(FindingKind::LongContext, breakdown.long_context);
        }
        if breakdown.fast_tier > MicroUsd::ZERO {
            self.add_finding(FindingKind::FastTier, breakdown.fast_tier);
        }
    }

    /// Adds a finding if `request` rebuilds the cache of its `predecessor`, which is in the same stretch.
    fn add_finding_if_rebuild(&mut self, predecessor: &Request, request: &Request, cache_use: &CacheUse) {
        let Some(cost) = cache_use.rebuild_cost(predecessor.prompt_tokens().get()) else { return };
        let gap = Gap {
            has_switched_model: request.model != predecessor.model,
            pause: request.at.since(predecessor.at),
            // Within a stretch no cache expires, however long it lives.
            has_long_cache: false,
        };
        self.add_finding(gap.cause(), cost);
    }

    fn add_finding(&mut self, kind: FindingKind, cost: MicroUsd) {
        match self.findings.iter_mut().find(|finding| finding.kind == kind) {
            Some(finding) => {
                finding.requests += 1;
                finding.cost += cost;
            }
            None => self.findings.push(GroupFinding { kind, requests: 1, cost }),
        }
    }
}

impl Stretch {
    /// A stretch that begins with `first`. [`extend_to`](Self::extend_to) must follow, for that request too.
    fn starting_with(first: &PricedRequest, first_prompt: CacheUse) -> Self {
        let request = &first.request;
        Self {
            conversation: conversation_of(request),
            first_seq: request.seq.get(),
            first_at: request.at,
            first_arrived_at: first.arrived_at,
            first_model: request.model.clone(),
            first_prompt,
            last_at: request.at,
            last_model: request.model.clone(),
            last_prompt: 0,
            reads_cache: false,
            writes_for_an_hour: false,
        }
    }

    /// Makes `request` the last of the stretch.
    fn extend_to(&mut self, request: &Request) {
        self.last_at = request.at;
        self.last_model.clone_from(&request.model);
        self.last_prompt = request.prompt_tokens().get();
        self.reads_cache |= request.tokens.cache_read > Count::ZERO;
        self.writes_for_an_hour |= request.cache_write_1h > Count::ZERO;
    }
}

/// Whether `request` follows `previous` in the same conversation, before any cache could expire.
fn is_in_same_stretch(previous: &Request, request: &Request) -> bool {
    request.lane == previous.lane && request.thread == previous.thread && request.at.since(previous.at) <= CACHE_LIFE
}

/// A number for a request's lane and thread. It is stored, so it must stay the same in every release.
fn conversation_of(request: &Request) -> u64 {
    if request.lane == Lane::Main && request.thread.is_none() {
        return 0;
    }
    let name = format!("{} {}", request.lane, request.thread.as_deref().unwrap_or_default());
    // 48 bits tell the threads of one session apart, and are exact in any JSON.
    let (high_bits, _) = Uuid::new_v5(&Uuid::nil(), name.as_bytes()).as_u64_pair();
    high_bits >> 16
}

#[cfg(test)]
mod tests;
