//! Counting a chunk of requests: what each part of their cost was, and what of it could have been saved.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::rebuild::{CACHE_LIFE, Gap};
use crate::{
    PriceTable,
    record::{
        CacheUse, ChunkTally, FindingKind, Found, Lane, ModelUsage, PROMPT_SIZES, Payment, PricedRequest, Request,
        RequestChunk, RequestGroup, Stretch, TokenCounts,
    },
    value::{Count, MicroUsd, UsageModel},
};

/// Where a conversation is cut into [stretches](Stretch).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    /// As it is stored.
    AtPauses,
    /// For a run that another run of its session has requests in the midst of.
    AtEachRequest,
}

/// One request's cost, taken apart by its model's rates.
pub(crate) struct Breakdown {
    /// Of input, output, cache reads and cache writes.
    parts: [MicroUsd; 4],
    long_context: MicroUsd,
    fast_tier: MicroUsd,
    input_surcharge: MicroUsd,
    write_surcharge: MicroUsd,
}

impl Breakdown {
    /// `None` where the request has no cost, or its model no rates. A stated cost is split as the table's would be.
    pub(crate) fn of(priced: &PricedRequest, prices: &dyn PriceTable) -> Option<Self> {
        let request = &priced.request;
        let cost = priced.cost?;
        let rates = prices.rates(request)?;
        let listed = prices.price(request)?.dollars;
        let micros_for_a_dollar = if listed > 0.0 { cost.get() as f64 / listed } else { 0.0 };
        let paid = |dollars: f64| MicroUsd::new((dollars * micros_for_a_dollar).round() as u64).min(cost);

        // Rounding the running sum keeps the parts from adding up to more than the cost.
        let dollars_by_part = rates.dollars_by_part(request.tokens, request.cache_write_1h);
        let mut parts = [MicroUsd::ZERO; 4];
        let mut dollars = 0.0;
        for (part, more) in parts.iter_mut().zip(dollars_by_part) {
            *part = paid(dollars + more).saturating_sub(paid(dollars));
            dollars += more;
        }

        let above = |other: Request| match prices.rates(&other) {
            Some(lower) => paid(dollars - lower.dollars(request.tokens, request.cache_write_1h)),
            None => MicroUsd::ZERO,
        };
        let [of_input, _, _, of_writes] = dollars_by_part;
        let as_reads = |count: Count| count.get() as f64 * rates.cache_read;
        Some(Self {
            parts,
            long_context: above(Request { tokens: TokenCounts::default(), ..request.clone() }),
            fast_tier: match request.tier {
                Some(_) => above(Request { tier: None, ..request.clone() }),
                None => MicroUsd::ZERO,
            },
            input_surcharge: paid(of_input - as_reads(request.tokens.input)),
            write_surcharge: paid(of_writes - as_reads(request.tokens.cache_write)),
        })
    }
}

impl CacheUse {
    /// Without a `breakdown`, a rebuild is seen and has no cost.
    pub(crate) fn of(request: &Request, breakdown: Option<&Breakdown>) -> Self {
        Self {
            input: request.tokens.input.get(),
            read: request.tokens.cache_read.get(),
            written: request.tokens.cache_write.get(),
            input_surcharge: breakdown.map_or(MicroUsd::ZERO, |it| it.input_surcharge),
            write_surcharge: breakdown.map_or(MicroUsd::ZERO, |it| it.write_surcharge),
        }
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

impl ChunkTally {
    pub(crate) fn of(chunk: &RequestChunk, prices: &dyn PriceTable, cut: Cut) -> Self {
        let mut tally = Self { chunk: chunk.number, ..Self::default() };
        let mut groups = BTreeMap::new();
        let mut in_order: Vec<_> = chunk.requests.iter().collect();
        in_order.sort_by_key(|&PricedRequest { request, .. }| (request.lane as u8, &request.thread, request.at));

        let mut previous: Option<&Request> = None;
        for priced in in_order {
            let request = &priced.request;
            let breakdown = Breakdown::of(priced, prices);
            tally.awaits_prices |= priced.is_estimate || breakdown.is_none();
            if request.lane == Lane::Main {
                tally.peak = tally.peak.max(request.prompt_tokens());
            }
            let group = add_to_its_group(&mut groups, priced, breakdown.as_ref());

            let cache_use = CacheUse::of(request, breakdown.as_ref());
            match previous.filter(|previous| cut == Cut::AtPauses && follows_at_once(request, previous)) {
                Some(previous) => note_rebuild(group, previous, request, &cache_use),
                None => tally.stretches.push(stretch_from(priced, cache_use)),
            }
            if let Some(stretch) = tally.stretches.last_mut() {
                stretch.last_at = request.at;
                stretch.last_model.clone_from(&request.model);
                stretch.last_prompt = request.prompt_tokens().get();
                stretch.reads_cache |= request.tokens.cache_read > Count::ZERO;
                stretch.writes_for_an_hour |= request.cache_write_1h > Count::ZERO;
            }
            previous = Some(request);
        }
        tally.groups = groups.into_values().collect();
        tally
    }
}

fn follows_at_once(request: &Request, previous: &Request) -> bool {
    request.lane == previous.lane && request.thread == previous.thread && request.at.since(previous.at) <= CACHE_LIFE
}

fn note_rebuild(group: &mut RequestGroup, previous: &Request, request: &Request, cache_use: &CacheUse) {
    if let Some(cost) = cache_use.rebuild_cost(previous.prompt_tokens().get()) {
        let gap = Gap {
            has_switched_model: request.model != previous.model,
            pause: request.at.since(previous.at),
            // Within a stretch no cache expires, however long it lives.
            has_long_cache: false,
        };
        group.note(gap.cause(), cost);
    }
}

fn add_to_its_group<'a, 'g>(
    groups: &'g mut BTreeMap<GroupKey<'a>, RequestGroup>,
    priced: &'a PricedRequest,
    breakdown: Option<&Breakdown>,
) -> &'g mut RequestGroup {
    let request = &priced.request;
    let at = priced.arrived_at.unwrap_or(request.at).whole_second();
    let size_class = PROMPT_SIZES.partition_point(|&size| size < request.prompt_tokens().get()) as u8;
    let key = GroupKey {
        quarter_hour: at.quarter_hour(),
        model: &request.model,
        lane: request.lane as u8,
        size_class,
        has_cost: priced.cost.is_some(),
        has_rates: breakdown.is_some(),
    };
    let group = groups.entry(key).or_insert_with(|| RequestGroup {
        payment: Payment { at, model: request.model.clone(), spent: ModelUsage::NOTHING },
        lane: request.lane,
        size_class,
        requests: 0,
        cache_write_1h: Count::ZERO,
        parts: None,
        findings: Vec::new(),
    });
    group.payment.at = group.payment.at.max(at);
    group.payment.spent.add(ModelUsage::new(request.tokens, priced.cost));
    group.requests += 1;
    group.cache_write_1h += request.cache_write_1h;
    if let Some(breakdown) = breakdown {
        for (sum, part) in group.parts.get_or_insert_default().iter_mut().zip(breakdown.parts) {
            *sum += part;
        }
        if breakdown.long_context > MicroUsd::ZERO {
            group.note(FindingKind::LongContext, breakdown.long_context);
        }
        if breakdown.fast_tier > MicroUsd::ZERO {
            group.note(FindingKind::FastTier, breakdown.fast_tier);
        }
    }
    group
}

impl RequestGroup {
    fn note(&mut self, kind: FindingKind, cost: MicroUsd) {
        match self.findings.iter_mut().find(|found| found.kind == kind) {
            Some(found) => {
                found.requests += 1;
                found.cost += cost;
            }
            None => self.findings.push(Found { kind, requests: 1, cost }),
        }
    }
}

fn stretch_from(first: &PricedRequest, first_prompt: CacheUse) -> Stretch {
    let request = &first.request;
    Stretch {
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

/// A number for a request's lane and thread. It is stored, so it must stay the same in every release.
fn conversation_of(request: &Request) -> u64 {
    if request.lane == Lane::Main && request.thread.is_none() {
        return 0;
    }
    let name = format!("{} {}", request.lane, request.thread.as_deref().unwrap_or_default());
    // 48 bits tell the threads of one session apart, and are exact in any JSON.
    Uuid::new_v5(&Uuid::nil(), name.as_bytes()).as_u64_pair().0 >> 16
}
