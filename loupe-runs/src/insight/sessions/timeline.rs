//! A session's context and cost, request by request, with what happened on the way.
//!
//! A request's *lane* is what it was for, such as the main conversation or a compaction, which summarizes that. A
//! request *rebuilds* the cache when it pays again for most of the prompt before it.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    PriceTable,
    engine::{cache_rebuild::Gap, tally::Breakdown},
    record::{CacheUse, FindingKind, Lane, PricedRequest, Request},
    value::{Count, MicroUsd, RunId, ThreadId, Timestamp, UsageModel, named_enum},
};

const MAX_POINTS: usize = 200;
const MAX_MARKS: usize = 100;
/// If the prompt of the main conversation falls below this percentage of the one before, it was compacted. Not every
/// agent reports the request that compacts it.
const COMPACTED_PERCENT: u64 = 70;

/// The requests of a session in the order of their times, as far as retention has left them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// How many requests it has: those of the latest runs, up to about 100000.
    pub requests: u64,
    /// One for each request. With more than 200 requests, each point stands for several in a row.
    pub points: Vec<Point>,
    /// What happened, in order. If more than 100 things did, these are the costliest.
    pub marks: Vec<Mark>,
}

/// One request of a session, or several in a row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Point {
    /// The position of the first request among the session's requests, from 1.
    pub request: u64,
    /// How many requests the point stands for.
    pub requests: u64,
    /// When the first was answered.
    pub at: Timestamp,
    /// How many of them begin a run, as each prompt does.
    pub prompts: u64,
    /// The largest prompt of those in the main conversation.
    pub context_tokens: Option<Count>,
    /// What they cost; null where one has no price.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
    /// The part of the cost that was spent outside the main conversation.
    #[serde(rename = "asideMicroUsd")]
    pub aside: MicroUsd,
}

/// Something that happened at one request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Mark {
    /// What happened.
    pub kind: MarkKind,
    /// The request's position among the session's, from 1.
    pub request: u64,
    /// When it was answered.
    pub at: Timestamp,
    /// Its run.
    #[serde(rename = "runId")]
    pub run: RunId,
    /// Its model.
    pub model: UsageModel,
    /// Its lane.
    pub lane: Lane,
    /// The time since the request before it in its conversation.
    pub pause_ms: Count,
    /// The prompt of that request.
    pub previous_context_tokens: Count,
    /// What it cost to rebuild the cache; null where it rebuilt none, or its model has no known rates.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
}

named_enum! {
    /// What a [`Mark`] says.
    pub enum MarkKind {
        /// The conversation was summarized, or shrank by over 30%.
        Compaction = "compaction",
        /// The model changed.
        ModelSwitch = "model-switch",
        /// The cache was rebuilt after a pause of more than its life.
        CacheExpired = "cache-expired",
        /// The cache was rebuilt with no switch and no such pause.
        CacheBroken = "cache-broken",
    }
}

/// A request and its run.
pub(crate) struct RunRequest {
    pub(crate) run: RunId,
    pub(crate) priced: PricedRequest,
}

impl Timeline {
    pub(crate) fn of(mut requests: Vec<RunRequest>, prices: &dyn PriceTable) -> Self {
        requests.sort_by_key(|RunRequest { priced, .. }| {
            (priced.request.at, priced.request.seq, priced.request.prompt_tokens())
        });

        let mut marks = MarkFinder::find_all(&requests, prices);
        if marks.len() > MAX_MARKS {
            // The marks that have no cost are kept first. They are rare, and could never compete by cost.
            marks.sort_by_key(|mark| (mark.cost.is_some(), Reverse(mark.cost)));
            marks.truncate(MAX_MARKS);
            marks.sort_by_key(|mark| mark.request);
        }
        Self { requests: requests.len() as u64, points: points(&requests), marks }
    }
}

/// Shares the sorted `requests` out among at most [`MAX_POINTS`] points.
fn points(requests: &[RunRequest]) -> Vec<Point> {
    let requests_per_point = requests.len().div_ceil(MAX_POINTS).max(1);
    let mut seen_runs = HashSet::new();
    let mut points = Vec::new();
    for (index, chunk) in requests.chunks(requests_per_point).enumerate() {
        let mut point = Point {
            request: (index * requests_per_point + 1) as u64,
            requests: chunk.len() as u64,
            at: chunk[0].priced.request.at,
            prompts: 0,
            context_tokens: None,
            cost: chunk.iter().map(|request| request.priced.cost).sum(),
            aside: MicroUsd::ZERO,
        };
        for RunRequest { run, priced } in chunk {
            let begins_its_run = seen_runs.insert(run);
            if begins_its_run {
                point.prompts += 1;
            }
            if priced.request.lane == Lane::Main {
                point.context_tokens = point.context_tokens.max(Some(priced.request.prompt_tokens()));
            } else {
                point.aside += priced.cost.unwrap_or_default();
            }
        }
        points.push(point);
    }
    points
}

/// The requests that build on each other: those of one lane and one thread.
type Conversation<'a> = (Lane, Option<&'a ThreadId>);

fn conversation_of(request: &Request) -> Conversation<'_> {
    (request.lane, request.thread.as_ref())
}

/// Goes through a session's requests in order, and marks what happened at each.
struct MarkFinder<'a> {
    prices: &'a dyn PriceTable,
    /// Whether any request of the session reads a cache. If none does, there is no cache to rebuild.
    reads_cache: bool,
    /// The conversations that write to the cache for an hour.
    with_long_cache: HashSet<Conversation<'a>>,
    /// The latest request so far of each conversation.
    latest: HashMap<Conversation<'a>, &'a Request>,
    /// Whether a compaction was marked whose effect the main conversation has not shown yet.
    has_pending_compaction: bool,
    marks: Vec<Mark>,
}

impl<'a> MarkFinder<'a> {
    fn find_all(requests: &'a [RunRequest], prices: &'a dyn PriceTable) -> Vec<Mark> {
        let mut finder = Self {
            prices,
            reads_cache: false,
            with_long_cache: HashSet::new(),
            latest: HashMap::new(),
            has_pending_compaction: false,
            marks: Vec::new(),
        };
        for RunRequest { priced: PricedRequest { request, .. }, .. } in requests {
            finder.reads_cache |= request.tokens.cache_read > Count::ZERO;
            if request.cache_write_1h > Count::ZERO {
                finder.with_long_cache.insert(conversation_of(request));
            }
        }

        for (position, current) in (1..).zip(requests) {
            let request = &current.priced.request;
            let previous = finder.latest.insert(conversation_of(request), request);
            finder.mark_compaction(position, current, previous);
            if let Some(previous) = previous {
                finder.mark_rebuild_or_switch(position, current, previous);
            }
        }
        finder.marks
    }

    /// Marks a request that compacts, or a main prompt that has shrunk without such a request before it.
    fn mark_compaction(&mut self, position: u64, current: &RunRequest, previous: Option<&Request>) {
        let request = &current.priced.request;
        match request.lane {
            Lane::Compaction if !self.has_pending_compaction => {
                let compacted = self.latest.get(&(Lane::Main, None)).copied();
                self.marks.push(Mark::new(MarkKind::Compaction, position, current, compacted));
                self.has_pending_compaction = true;
            }
            // This prompt has shrunk by the compaction that is marked already.
            Lane::Main if self.has_pending_compaction => self.has_pending_compaction = false,
            Lane::Main => {
                if let Some(previous) = previous
                    && request.prompt_tokens().get() < previous.prompt_tokens().get() / 100 * COMPACTED_PERCENT
                {
                    self.marks.push(Mark::new(MarkKind::Compaction, position, current, Some(previous)));
                }
            }
            _ => {}
        }
    }

    /// Marks a rebuild of the cache by its cause, or else a switch of model in the main conversation.
    fn mark_rebuild_or_switch(&mut self, position: u64, current: &RunRequest, previous: &Request) {
        let request = &current.priced.request;
        let previous_prompt = previous.prompt_tokens().get();
        let gap = Gap {
            has_switched_model: request.model != previous.model,
            pause: request.at.since(previous.at),
            has_long_cache: self.with_long_cache.contains(&conversation_of(request)),
        };

        // The tokens alone tell a rebuild. Only its cost needs the model's rates, which may be unknown.
        let is_rebuild = self.reads_cache && CacheUse::of(request, None).rebuild_cost(previous_prompt).is_some();
        if is_rebuild {
            let kind = match gap.cause() {
                FindingKind::ModelSwitch => MarkKind::ModelSwitch,
                FindingKind::CacheExpired => MarkKind::CacheExpired,
                _ => MarkKind::CacheBroken,
            };
            let cost = Breakdown::of(&current.priced, self.prices)
                .and_then(|breakdown| CacheUse::of(request, Some(&breakdown)).rebuild_cost(previous_prompt));
            self.marks.push(Mark { cost, ..Mark::new(kind, position, current, Some(previous)) });
        } else if gap.has_switched_model && request.lane == Lane::Main {
            self.marks.push(Mark::new(MarkKind::ModelSwitch, position, current, Some(previous)));
        }
    }
}

impl Mark {
    /// A mark with no cost at `current`, which is the session's request number `position`.
    fn new(kind: MarkKind, position: u64, current: &RunRequest, previous: Option<&Request>) -> Self {
        let request = &current.priced.request;
        Self {
            kind,
            request: position,
            at: request.at,
            run: current.run,
            model: request.model.clone(),
            lane: request.lane,
            pause_ms: previous.map_or(Count::ZERO, |previous| Count::millis(request.at.since(previous.at))),
            previous_context_tokens: previous.map_or(Count::ZERO, Request::prompt_tokens),
            cost: None,
        }
    }
}

#[cfg(test)]
mod tests;
