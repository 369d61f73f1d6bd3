//! The answers about sessions and savings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::timeline::Timeline;
use crate::{
    answer::ListedRun,
    insight::GroupCursor,
    record::FindingKind,
    value::{Count, Labels, MicroUsd, Slug, Timestamp},
};

/// A page of sessions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionPage {
    /// The sessions, in the order that was asked for.
    pub sessions: Vec<Session>,
    /// How many sessions there are on all pages.
    pub session_count: usize,
    /// What the sessions of all pages cost. Runs that are in no session are left out.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// The runs of all pages that used a model with no price.
    pub unpriced_runs: u64,
    /// The runs of all pages in which an agent started, and that have no usage.
    pub unknown_runs: u64,
    /// Where the next page begins; null on the last.
    pub next: Option<GroupCursor>,
}

impl SessionPage {
    /// Whether the true cost may be higher than [`cost`](Self::cost), since that of some runs is unknown.
    pub fn is_lower_bound(&self) -> bool {
        self.unpriced_runs > 0 || self.unknown_runs > 0
    }
}

/// The runs of one `harnessSessionId`, else of one `sessionId`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Session {
    /// The id that its runs share.
    pub id: String,
    /// The title of its first run that has one, else its repo, its branch and its start.
    pub title: String,
    /// The labels of its latest run, such as `user`, `repo` and `branch`.
    pub labels: Labels,
    /// The harness of its latest run.
    pub harness: Option<Slug>,
    /// When its first run started.
    pub started_at: Timestamp,
    /// When its last run ended; null while one is open.
    pub ended_at: Option<Timestamp>,
    /// How many runs it has.
    pub runs: u64,
    /// How many paid requests the runs have reported.
    pub requests: u64,
    /// The sum of every known price. It is a lower bound where some runs are unpriced or unknown.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// The runs that used a model with no price.
    pub unpriced_runs: u64,
    /// The runs in which an agent started, and that have no usage.
    pub unknown_runs: u64,
    /// The largest prompt of its main conversation.
    pub peak_context_tokens: Option<Count>,
    /// One sentence on where its cost went, made from its figures.
    pub diagnosis: String,
}

impl Session {
    /// Whether more may have been spent than [`cost`](Self::cost) says.
    pub fn is_lower_bound(&self) -> bool {
        self.unpriced_runs > 0 || self.unknown_runs > 0
    }
}

/// One session, and why it cost what it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionDetail {
    /// What a list shows of it.
    #[serde(flatten)]
    pub session: Session,
    /// Its cost by the kind of token.
    pub parts: CostParts,
    /// Its cost by what the requests were for.
    pub lanes: LaneCosts,
    /// What could have been saved, the costliest first.
    pub findings: Vec<Finding>,
    /// Its context and its cost, request by request.
    pub timeline: Timeline,
    /// Its runs, in the order of their starts: the latest 1000 that retention has left.
    pub run_list: Vec<ListedRun>,
}

/// Where some spend went, and what of it could have been saved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Savings {
    /// The sum of every known price. It is a lower bound where some runs are unpriced or unknown.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// How many runs have spent it.
    pub runs: u64,
    /// How many paid requests the runs have reported.
    pub requests: u64,
    /// The runs that used a model with no price.
    pub unpriced_runs: u64,
    /// The runs in which an agent started, and that have no usage.
    pub unknown_runs: u64,
    /// The requests whose model has no known rates. They add no cost to a part or to a finding.
    pub unrated_requests: u64,
    /// The cost by the kind of token.
    pub parts: CostParts,
    /// The cost by what the requests were for.
    pub lanes: LaneCosts,
    /// What could have been saved, the costliest first. The findings overlap, so their sum means nothing.
    pub findings: Vec<Finding>,
    /// With `asModel`: the whole cost with the one model's tokens at the other's standard prices. It is arithmetic, and
    /// no promise of equal work.
    #[serde(rename = "repricedMicroUsd")]
    pub repriced: Option<MicroUsd>,
    /// With `asModel`: what the replaced model has cost.
    #[serde(rename = "replacedMicroUsd")]
    pub replaced: Option<MicroUsd>,
}

impl Savings {
    /// Whether more may have been spent than [`cost`](Self::cost) says.
    pub fn is_lower_bound(&self) -> bool {
        self.unpriced_runs > 0 || self.unknown_runs > 0
    }
}

/// Micro-dollars by the kind of token. They add up to the cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CostParts {
    /// Input that was read afresh.
    pub input: MicroUsd,
    /// Output.
    pub output: MicroUsd,
    /// Input that was read from the cache.
    pub cache_read: MicroUsd,
    /// Input that was written to the cache.
    pub cache_write: MicroUsd,
    /// What no request's tokens explain: runs with no requests, models with no known rates, and searches.
    pub rest: MicroUsd,
}

impl CostParts {
    /// Each part, with its name for people.
    pub fn named(&self) -> [(&'static str, MicroUsd); 5] {
        [
            ("Cache reads", self.cache_read),
            ("Cache writes", self.cache_write),
            ("Output", self.output),
            ("Input", self.input),
            ("Not broken down", self.rest),
        ]
    }
}

/// Micro-dollars by what the requests were for. They add up to the cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LaneCosts {
    /// The main conversation.
    pub main: MicroUsd,
    /// Subagents.
    pub subagent: MicroUsd,
    /// Summaries of a conversation.
    pub compaction: MicroUsd,
    /// Other requests.
    pub other: MicroUsd,
    /// What no request explains.
    pub rest: MicroUsd,
}

impl LaneCosts {
    /// Each lane, with its name for people.
    pub fn named(&self) -> [(&'static str, MicroUsd); 5] {
        [
            ("Main conversation", self.main),
            ("Subagents", self.subagent),
            ("Compaction", self.compaction),
            ("Other requests", self.other),
            ("In no request", self.rest),
        ]
    }
}

/// Money that was spent in one avoidable way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// The way in which it was spent.
    pub kind: FindingKind,
    /// What it cost.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// How many requests it is about.
    pub requests: u64,
    /// What the figures show, and what a person can do about it.
    pub advice: String,
    /// The ten sessions in which it cost the most.
    pub sessions: Vec<FindingSession>,
}

/// One session's share of a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FindingSession {
    /// The session's id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// The labels of its latest run.
    pub labels: Labels,
    /// What the finding cost in it.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// How many of its requests the finding is about.
    pub requests: u64,
}
