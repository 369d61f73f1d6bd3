//! A session's context and cost, request by request, with what happened on the way.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    PriceTable,
    engine::{rebuild::Gap, tally::Breakdown},
    record::{CacheUse, FindingKind, Lane, PricedRequest, Request},
    value::{Count, MicroUsd, RunId, ThreadId, Timestamp, UsageModel, named_enum},
};

const MOST_POINTS: usize = 200;
const MOST_MARKS: usize = 100;
/// A main conversation whose prompt falls below this percentage of the one before was compacted. Not every agent reports
/// the request that did so.
const COMPACTED_PERCENT: u64 = 70;

/// The requests of a session in the order of their times, as far as retention has left them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// How many requests it has: those of the latest runs, up to about 100000.
    pub requests: u64,
    /// One for each request. Of more than 200 requests, each point stands for several in a row.
    pub points: Vec<Point>,
    /// What happened, in order. Of more than 100, the dearest.
    pub marks: Vec<Mark>,
}

/// One request of a session, or several in a row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Point {
    /// The place of the first among the session's requests, from 1.
    pub request: u64,
    /// How many there are.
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
    /// The part of that which was spent outside the main conversation.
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
    /// The request's place among the session's, from 1.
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

type Conversation<'a> = (Lane, Option<&'a ThreadId>);

impl Timeline {
    pub(crate) fn of(mut requests: Vec<RunRequest>, prices: &dyn PriceTable) -> Self {
        requests.sort_by_key(|it| (it.priced.request.at, it.priced.request.seq, it.priced.request.prompt_tokens()));
        let mut marks = marks(&requests, prices);
        if marks.len() > MOST_MARKS {
            // What rebuilt no cache has no cost to compete with, and is rare.
            marks.sort_by_key(|mark| (mark.cost.is_some(), Reverse(mark.cost)));
            marks.truncate(MOST_MARKS);
            marks.sort_by_key(|mark| mark.request);
        }
        Self { requests: requests.len() as u64, points: points(&requests), marks }
    }
}

fn points(requests: &[RunRequest]) -> Vec<Point> {
    let each = requests.len().div_ceil(MOST_POINTS).max(1);
    let mut begun = HashSet::new();
    let mut points = Vec::new();
    for (nth, some) in requests.chunks(each).enumerate() {
        let mut point = Point {
            request: (nth * each + 1) as u64,
            requests: some.len() as u64,
            at: some[0].priced.request.at,
            prompts: 0,
            context_tokens: None,
            cost: some.iter().map(|it| it.priced.cost).sum(),
            aside: MicroUsd::ZERO,
        };
        for RunRequest { run, priced } in some {
            point.prompts += u64::from(begun.insert(run));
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

fn marks(requests: &[RunRequest], prices: &dyn PriceTable) -> Vec<Mark> {
    let all = || requests.iter().map(|it| &it.priced.request);
    let reads_cache = all().any(|request| request.tokens.cache_read > Count::ZERO);
    let with_long_cache: HashSet<_> = all().filter(|it| it.cache_write_1h > Count::ZERO).map(conversation_of).collect();

    let mut marks = Vec::new();
    let mut latest = HashMap::<Conversation<'_>, &Request>::new();
    // Whether a compaction was marked that the main conversation has not shown the effect of yet.
    let mut is_compacted = false;
    for (place, RunRequest { run, priced }) in (1..).zip(requests) {
        let request = &priced.request;
        let mut mark = |kind, previous: Option<&Request>, cost| {
            marks.push(Mark {
                kind,
                request: place,
                at: request.at,
                run: *run,
                model: request.model.clone(),
                lane: request.lane,
                pause_ms: previous.map_or(Count::ZERO, |previous| Count::millis(request.at.since(previous.at))),
                previous_context_tokens: previous.map_or(Count::ZERO, Request::prompt_tokens),
                cost,
            });
        };
        if request.lane == Lane::Compaction && !is_compacted {
            mark(MarkKind::Compaction, latest.get(&(Lane::Main, None)).copied(), None);
            is_compacted = true;
        }
        let conversation = conversation_of(request);
        let previous = latest.insert(conversation, request);
        let was_compacted = request.lane == Lane::Main && std::mem::take(&mut is_compacted);
        let Some(previous) = previous else { continue };

        let before = previous.prompt_tokens().get();
        let has_shrunk = request.prompt_tokens().get() < before / 100 * COMPACTED_PERCENT;
        if request.lane == Lane::Main && has_shrunk && !was_compacted {
            mark(MarkKind::Compaction, Some(previous), None);
        }
        let gap = Gap {
            has_switched_model: request.model != previous.model,
            pause: request.at.since(previous.at),
            has_long_cache: with_long_cache.contains(&conversation),
        };
        if reads_cache && CacheUse::of(request, None).rebuild_cost(before).is_some() {
            let cost =
                Breakdown::of(priced, prices).and_then(|it| CacheUse::of(request, Some(&it)).rebuild_cost(before));
            let kind = match gap.cause() {
                FindingKind::ModelSwitch => MarkKind::ModelSwitch,
                FindingKind::CacheExpired => MarkKind::CacheExpired,
                _ => MarkKind::CacheBroken,
            };
            mark(kind, Some(previous), cost);
        } else if gap.has_switched_model && request.lane == Lane::Main {
            mark(MarkKind::ModelSwitch, Some(previous), None);
        }
    }
    marks
}

fn conversation_of(request: &Request) -> Conversation<'_> {
    (request.lane, request.thread.as_ref())
}
