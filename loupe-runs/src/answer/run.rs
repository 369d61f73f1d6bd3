//! Runs as the API shows them, and the pages of what they hold.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{CommandStatus, Metrics};
use crate::{
    query::Cursor,
    record::{Harness, HistoryEntry, Outcome, Placement, PricedRequest, Run, ToolCall, Usage, Work, agent_has_run},
    value::*,
};

/// A run as a list shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedRun {
    /// The server's id of the run.
    pub id: RunId,
    /// The run's project.
    #[serde(rename = "projectId")]
    pub project: ProjectId,
    /// The bridge's id of the run. An interactive run has none.
    #[serde(rename = "runKey")]
    pub key: Option<RunKey>,
    /// The bridge that reported the run.
    #[serde(rename = "bridgeId")]
    pub bridge: Option<BridgeId>,
    /// What kind of process the run is.
    pub kind: RunKind,
    /// Where the run stands. The first five states are open. `timed-out` is a guess, and `lost` a fact.
    pub state: State,
    /// What the run is about, in a line.
    pub title: Option<Title>,
    /// What the run's reports were tagged with.
    pub labels: Labels,
    /// The card or other subject that the run is about.
    #[serde(flatten)]
    pub subject: Subject,
    /// What the run was asked to do.
    #[serde(flatten)]
    pub work: Work,
    /// What runs the worker.
    #[serde(flatten)]
    pub harness: Harness,
    /// The run's place in an experiment.
    #[serde(flatten)]
    pub placement: Placement,
    /// The worker pool that the last report named.
    #[serde(rename = "workerPool")]
    pub pool: Option<Slug>,
    /// The session that the run runs as.
    #[serde(rename = "sessionId")]
    pub session: Option<SessionId>,
    /// The server's id of the run that this one resumes.
    pub continues: Option<RunId>,
    /// When the run's first report arrived, on the server's clock.
    pub received_at: Timestamp,
    /// When the process started, on the bridge's clock.
    pub started_at: Option<Timestamp>,
    /// When the run ended.
    pub ended_at: Option<Timestamp>,
    /// How the process ended.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The further fields of the worker's result.
    pub result_fields: Option<ResultFields>,
    /// Why the run failed or was stopped, as the report that closed it said.
    pub cause: Option<Cause>,
    /// The cause's message, else the failure reason, else the output's last line.
    pub reason: Option<String>,
    /// What an open run is doing, as its latest progress says.
    pub activity: Option<Title>,
    /// What the run spent. Null means unknown, not nothing.
    pub usage: Option<Usage>,
    /// The run's numbers.
    pub metrics: Metrics,
    /// Whether a person has said that the run's present state needs no attention.
    #[serde(rename = "dismissed")]
    pub is_dismissed: bool,
    /// The stop, resume or rerun that waits on it.
    pub pending_command: Option<CommandStatus>,
}

impl ListedRun {
    /// The id of the session that the run is a part of: its harness's own, else its `sessionId`.
    pub fn session_name(&self) -> Option<String> {
        self.harness.session_name(self.session)
    }

    /// Whether an agent ran and nobody said what the run spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.usage.is_none() && agent_has_run(self.kind, self.state, self.started_at)
    }
}

/// The listed run has no pending command, since that is a record of its own.
impl From<Run> for ListedRun {
    fn from(run: Run) -> Self {
        let cause = run.cause();
        let reason = run.reason();
        let metrics = run.metrics();
        let Run { facts, detail } = run;
        Self {
            id: facts.id,
            project: facts.project,
            key: detail.key,
            bridge: facts.bridge,
            kind: facts.kind,
            state: facts.state,
            title: detail.title,
            labels: facts.labels,
            subject: facts.subject,
            work: facts.work,
            harness: facts.harness,
            placement: facts.experiment.into(),
            pool: detail.pool,
            session: facts.session,
            continues: detail.continues,
            received_at: facts.received_at,
            started_at: facts.started_at,
            ended_at: facts.ended_at,
            outcome: detail.outcome,
            result_fields: detail.result_fields,
            cause,
            reason,
            activity: detail.activity,
            usage: facts.usage,
            metrics,
            is_dismissed: detail.is_dismissed,
            pending_command: None,
        }
    }
}

impl Serialize for Run {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ListedRun::from(self.clone()).serialize(serializer)
    }
}

/// A run with everything around it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunDetail {
    /// All that a list shows of the run.
    #[serde(flatten)]
    pub run: ListedRun,
    /// The end of what the worker printed, ANSI escapes included. It may hold anything that the agent chose to say.
    pub output: Output,
    /// Every state that the run was said to reach, in the order written.
    pub history: Vec<HistoryEntry>,
    /// The run's whole tree of resumes, itself included, in order of arrival.
    pub series: Vec<RunId>,
    /// The milliseconds that the run's tool calls took in each of the project's buckets. Empty where it has no call.
    pub bucket_times: BTreeMap<String, Count>,
    /// Every command about the run, oldest first.
    pub commands: Vec<CommandStatus>,
}

/// One page of a project's runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunPage {
    /// The runs. Only the last page has fewer than were asked for.
    #[serde(rename = "runs")]
    pub items: Vec<ListedRun>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<Cursor>,
}

/// One page of a run's tool calls.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCallPage {
    /// The calls, by `seq`. Only the last page has fewer than were asked for.
    #[serde(rename = "calls")]
    pub items: Vec<ToolCall>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<Cursor>,
}

/// One page of a run's paid requests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestPage {
    /// The requests, by `seq`. Only the last page has fewer than were asked for.
    #[serde(rename = "requests")]
    pub items: Vec<PricedRequest>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<Cursor>,
    /// How many requests there are on all pages.
    pub count: u32,
    /// The part of the run's cost that no request explains. It is unknown if a price is.
    #[serde(rename = "restMicroUsd")]
    pub rest: Option<MicroUsd>,
}

/// A stretch of what a run has printed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OutputPage {
    /// The text.
    pub text: String,
    /// The offset to ask for next.
    pub next: u64,
    /// How many bytes are stored. If `next` is less, there is more to read already.
    pub length: u64,
    /// Whether the output has reached the most that is kept.
    #[serde(rename = "capped")]
    pub is_capped: bool,
    /// Whether the run is closed, so that as a rule nothing more is added.
    #[serde(rename = "closed")]
    pub is_closed: bool,
}

impl OutputPage {
    /// The most bytes of text on one page.
    pub const MAX_BYTES: usize = 256 << 10;
}

/// How many of a project's runs are under way, and how many need a person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// How many runs are open.
    pub open: u64,
    /// How many runs died, with no later run of their subject that has taken over.
    pub needs_attention: u64,
    /// How many expected jobs are missed.
    pub missed_jobs: u64,
    /// The runs that are open or need attention, counted by state, the commonest first. It is not in the JSON.
    #[serde(skip)]
    pub by_state: Vec<(State, u64)>,
}
