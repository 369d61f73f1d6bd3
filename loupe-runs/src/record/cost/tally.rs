//! The tallies that a run's facts keep of its requests. They answer every question about a period, and outlive the
//! requests. A request's *lane* is what it was for, such as the main conversation or a subagent.
//!
//! A run can have many groups and stretches, so each is stored as a list, without the names of its fields.

use serde::{Deserialize, Serialize};

use crate::{
    record::{Lane, Payment, is_default},
    value::{Count, MicroUsd, Timestamp, UsageModel, named_enum},
};

/// The sizes of prompt, in tokens, above which some model's prices rise. Requests are counted apart by how many of
/// these their prompt exceeds, so that their tokens can be priced as another model's.
pub(crate) const PROMPT_SIZES: [u64; 5] = [128_000, 200_000, 256_000, 272_000, 512_000];

named_enum! {
    /// A way in which money was spent that could have been saved.
    pub enum FindingKind {
        /// The cache was paid for again, since the model had changed.
        ModelSwitch = "model-switch",
        /// The cache was paid for again, after a pause of more than its life.
        CacheExpired = "cache-expired",
        /// The cache was paid for again, with no switch and no such pause.
        CacheBroken = "cache-broken",
        /// What requests cost above their model's base tier, for the size of their prompts.
        LongContext = "long-context",
        /// What requests cost above the standard service tier.
        FastTier = "fast-tier",
        /// The cost of runs that [ended badly](crate::record::Facts::has_ended_badly).
        FailedRuns = "failed-runs",
    }
}

impl FindingKind {
    /// Whether this kind of finding is about requests that paid for a cache again.
    pub(crate) fn is_rebuild(self) -> bool {
        matches!(self, Self::ModelSwitch | Self::CacheExpired | Self::CacheBroken)
    }
}

/// What one [chunk](crate::record::RequestChunk) of a run's requests adds up to. It is counted anew whenever the chunk
/// changes, so the order in which requests arrive makes no difference.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ChunkTally {
    /// The number of the chunk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) chunk: u32,
    /// Whether a request has no price, no rates or only an estimated price, so that a newer table may know better.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) awaits_prices: bool,
    /// The tokens of the largest prompt in the main lane.
    pub(crate) peak: Count,
    pub(crate) groups: Vec<RequestGroup>,
    pub(crate) stretches: Vec<Stretch>,
}

/// The requests of one quarter hour that have the same model, lane and class of size.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "GroupRow", into = "GroupRow")]
pub(crate) struct RequestGroup {
    /// What the requests spent together.
    pub(crate) payment: Payment,
    pub(crate) lane: Lane,
    /// How many of [`PROMPT_SIZES`] the requests' prompts exceed.
    pub(crate) size_class: u8,
    pub(crate) requests: u32,
    pub(crate) cache_write_1h: Count,
    /// What the requests' input, output, cache reads and cache writes cost. It is `None` if their rates are unknown.
    pub(crate) parts: Option<[MicroUsd; 4]>,
    /// The findings about the requests. A rebuild by the first request of a [`Stretch`] is not among them.
    pub(crate) findings: Vec<GroupFinding>,
}

/// One kind of finding in a group: how many requests it applies to, and what it cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct GroupFinding {
    pub(crate) kind: FindingKind,
    pub(crate) requests: u32,
    pub(crate) cost: MicroUsd,
}

/// Requests of one conversation that follow each other with no pause in which a cache could expire.
///
/// Only the first request can have its predecessor elsewhere, such as in another run. So whether that one rebuilds the
/// cache is decided when a question is asked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StretchRow", into = "StretchRow")]
pub(crate) struct Stretch {
    /// A number that stands for the requests' lane and thread.
    pub(crate) conversation: u64,
    pub(crate) first_seq: u32,
    pub(crate) first_at: Timestamp,
    /// When the first request arrived, if it claimed a time over an hour later.
    pub(crate) first_arrived_at: Option<Timestamp>,
    pub(crate) first_model: UsageModel,
    pub(crate) first_prompt: CacheUse,
    pub(crate) last_at: Timestamp,
    pub(crate) last_model: UsageModel,
    /// The tokens of the last request's prompt.
    pub(crate) last_prompt: u64,
    /// Whether any of the requests reads from the cache.
    pub(crate) reads_cache: bool,
    /// Whether any of the requests writes cache entries that live for an hour.
    pub(crate) writes_for_an_hour: bool,
}

/// How one request's prompt was paid for: its tokens that were read afresh, read from the cache and written to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct CacheUse {
    pub(crate) input: u64,
    pub(crate) read: u64,
    pub(crate) written: u64,
    /// What the input cost above the price of reading as many tokens from the cache.
    pub(crate) input_surcharge: MicroUsd,
    /// What the cache writes cost above the price of reading as many tokens from the cache.
    pub(crate) write_surcharge: MicroUsd,
}

/// The stored form of a [`RequestGroup`]: its fields, in their order.
type GroupRow = (Payment, Lane, u8, u32, Count, Option<[MicroUsd; 4]>, Vec<(FindingKind, u32, MicroUsd)>);

impl From<GroupRow> for RequestGroup {
    fn from((payment, lane, size_class, requests, cache_write_1h, parts, findings): GroupRow) -> Self {
        let findings =
            findings.into_iter().map(|(kind, requests, cost)| GroupFinding { kind, requests, cost }).collect();
        Self { payment, lane, size_class, requests, cache_write_1h, parts, findings }
    }
}

impl From<RequestGroup> for GroupRow {
    fn from(group: RequestGroup) -> Self {
        let findings = group.findings.iter().map(|found| (found.kind, found.requests, found.cost)).collect();
        (group.payment, group.lane, group.size_class, group.requests, group.cache_write_1h, group.parts, findings)
    }
}

/// The stored form of a [`Stretch`]: its conversation, its first request, its last request, and its two flags.
type StretchRow = (u64, FirstRow, LastRow, bool, bool);
/// A stretch's first request: its `seq`, Unix milliseconds, arrival, model, three token counts and two surcharges.
type FirstRow = (u32, i64, Option<Timestamp>, UsageModel, [u64; 3], [MicroUsd; 2]);
/// A stretch's last request: the milliseconds since the first, its model if that differs, and the size of its prompt.
type LastRow = (i64, Option<UsageModel>, u64);

impl From<StretchRow> for Stretch {
    fn from((conversation, first, last, reads_cache, writes_for_an_hour): StretchRow) -> Self {
        let (first_seq, millis, first_arrived_at, first_model, counts, surcharges) = first;
        let [input, read, written] = counts;
        let [input_surcharge, write_surcharge] = surcharges;
        let (millis_since_first, last_model, last_prompt) = last;
        Self {
            conversation,
            first_seq,
            first_at: Timestamp::from_unix_millis(millis),
            first_arrived_at,
            first_prompt: CacheUse { input, read, written, input_surcharge, write_surcharge },
            last_at: Timestamp::from_unix_millis(millis.saturating_add(millis_since_first)),
            last_model: last_model.unwrap_or_else(|| first_model.clone()),
            first_model,
            last_prompt,
            reads_cache,
            writes_for_an_hour,
        }
    }
}

impl From<Stretch> for StretchRow {
    fn from(stretch: Stretch) -> Self {
        let CacheUse { input, read, written, input_surcharge, write_surcharge } = stretch.first_prompt;
        let millis = stretch.first_at.unix_millis();
        let other_model = if stretch.last_model == stretch.first_model { None } else { Some(stretch.last_model) };
        let last = (stretch.last_at.unix_millis() - millis, other_model, stretch.last_prompt);
        let first = (
            stretch.first_seq,
            millis,
            stretch.first_arrived_at,
            stretch.first_model,
            [input, read, written],
            [input_surcharge, write_surcharge],
        );
        (stretch.conversation, first, last, stretch.reads_cache, stretch.writes_for_an_hour)
    }
}
