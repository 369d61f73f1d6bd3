//! The measurable side of a run, which outlives it.

use serde::{Deserialize, Serialize};

use super::{Assignment, Estimates, Harness, Identity, Run, TokenCounts, ToolTallies, Usage, Work, is_default};
use crate::value::{AccountId, BridgeId, Count, Labels, MicroUsd, ProjectId, RunId, RunKind, Slug, State, Timestamp};

/// What spend and experiments are computed from. A live run yields them; the retention sweep stores them in its place.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Facts {
    /// The run that they are of.
    pub run: RunId,
    /// Its project.
    pub project: ProjectId,
    /// Its bridge.
    pub bridge: Option<BridgeId>,
    /// Its kind.
    pub kind: RunKind,
    /// Its latest state.
    pub state: State,
    /// What it worked on.
    pub work: Work,
    /// Its labels.
    pub labels: Labels,
    /// The kind of its cause.
    pub cause: Option<Slug>,
    /// When its first report arrived.
    pub received_at: Timestamp,
    /// When it started.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// What ran the worker, without the harness's session id.
    pub harness: Harness,
    /// Its place in an experiment.
    pub experiment: Option<Assignment>,
    /// What it spent; `None` is unknown.
    pub usage: Option<Usage>,
    /// Its metrics.
    pub metrics: Metrics,
    pub(crate) tools: ToolTallies,
    pub(crate) estimates: Estimates,
    /// The time of the progress that `usage` is from, unless it is from a report.
    pub(crate) progress_at: Option<Timestamp>,
    /// The account that reported it. Format 1 did not keep that.
    pub(crate) owner: Option<AccountId>,
}

impl Facts {
    /// The model that the run reported, else the dearest in its usage.
    pub fn model(&self) -> Option<&str> {
        self.harness.model.as_deref().or_else(|| self.usage.as_ref()?.dearest_model())
    }

    /// Whether an agent ran and nobody said what it spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.usage.is_none() && had_agent(self.kind, self.state, self.started_at)
    }

    /// When the run counts as spend: once it is closed or has usage, at its end, else at the progress that its usage
    /// is from, else at its arrival.
    pub fn spent_at(&self) -> Option<Timestamp> {
        let date = self.ended_at.or(self.progress_at).unwrap_or(self.received_at);
        (self.state.is_closed() || self.usage.is_some()).then_some(date)
    }

    /// What it takes from a budget.
    pub(crate) fn counted_cost(&self) -> MicroUsd {
        self.usage.iter().map(Usage::known_cost).chain(self.estimates.values().copied()).sum()
    }

    /// Whether it ends the need for attention of its subject's earlier runs. One that closed without ever starting has
    /// done nothing about them.
    pub(crate) fn takes_over(&self) -> bool {
        match self.state {
            State::Dropped | State::Replaced | State::Skipped => false,
            State::Stopped => self.started_at.is_some(),
            _ => true,
        }
    }
}

/// What the sweep leaves under a run's identity, so that a report which comes months later is known as a repeat.
/// Under a [covered](Identity::covered) identity, it names the run that has recorded an import's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SweptKey {
    pub(crate) of: Identity,
    pub(crate) run: RunId,
}

impl From<Run> for Facts {
    fn from(run: Run) -> Self {
        Self {
            metrics: run.metrics(),
            run: run.id,
            project: run.project,
            bridge: run.bridge,
            kind: run.kind,
            state: run.state,
            work: run.work,
            labels: run.labels,
            cause: run.cause.map(|cause| cause.kind),
            received_at: run.received_at,
            started_at: run.started_at,
            ended_at: run.ended_at,
            harness: Harness { session: None, ..run.harness },
            experiment: run.experiment,
            usage: run.usage,
            tools: run.tools,
            estimates: run.estimates,
            progress_at: run.progress_at,
            owner: Some(run.owner),
        }
    }
}

/// The numbers of one run. `None` is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The end less the start, never below 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duration_ms: Option<Count>,
    /// The sum over its models; unknown when any of them has no price.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost: Option<MicroUsd>,
    /// The sums over its models.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tokens: Option<TokenCounts>,
    /// The time that the main session spent in tool calls, as the bridge measured it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_time_ms: Option<Count>,
    /// The sum of the pauses of more than 300 seconds, as the bridge measured it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_gap_ms: Option<Count>,
    /// The duration less tool time and idle gaps, never below 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model_time_ms: Option<Count>,
    /// How many tool calls it made, its subagents' included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_calls: Option<Count>,
    /// How many of them answered with an error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_calls: Option<Count>,
    /// The longest of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub longest_call_ms: Option<Count>,
    /// The summed duration of the main session's calls that start a subagent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subagent_ms: Option<Count>,
    /// The largest context of the main session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peak_context_tokens: Option<Count>,
    /// The load of the bridge's machine while it ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host: Option<HostLoad>,
    /// How many runs of its bridge overlapped it when it ended, itself included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrent_runs: Option<Count>,
}

/// The load of a bridge's machine over the host samples within a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostLoad {
    /// How many samples there were.
    pub samples: Count,
    /// The mean of each sample's mean over its cores, in percent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mean_cpu_pct: Option<f64>,
    /// The most memory in use.
    pub peak_mem_bytes: Count,
    /// The most swap in use.
    pub peak_swap_bytes: Count,
    /// Whether any sample was on battery; `None` where none knew the power source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_battery: Option<bool>,
}

impl Metrics {
    /// Sets the numbers that follow from a run's start and end, and from its usage.
    pub(crate) fn derive(self, span: Option<(Timestamp, Timestamp)>, usage: Option<&Usage>) -> Self {
        let duration_ms = span.map(|(start, end)| Count::millis(end.since(start)));
        let outside_the_model = self.tool_time_ms.zip(self.idle_gap_ms).map(|(tools, idle)| tools + idle);
        Self {
            duration_ms,
            cost: usage.and_then(Usage::cost),
            tokens: usage.map(Usage::tokens),
            model_time_ms: duration_ms.zip(outside_the_model).map(|(whole, part)| whole.saturating_sub(part)),
            ..self
        }
    }
}

impl Run {
    /// The run's numbers.
    pub fn metrics(&self) -> Metrics {
        let held = Metrics {
            tool_time_ms: self.timing.tool_time_ms,
            idle_gap_ms: self.timing.idle_gap_ms,
            tool_calls: self.calls.map(|calls| calls.count),
            failed_calls: self.calls.map(|calls| calls.failed),
            longest_call_ms: self.calls.and_then(|calls| calls.longest_ms),
            subagent_ms: self.calls.and_then(|calls| calls.subagent_ms),
            peak_context_tokens: self.peak_context_tokens,
            host: self.host,
            concurrent_runs: self.concurrent_runs,
            ..Metrics::default()
        };
        held.derive(self.span(), self.usage.as_ref())
    }

    /// Whether an agent ran and nobody said what it spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.usage.is_none() && had_agent(self.kind, self.state, self.started_at)
    }
}

/// An outcome shows that the process ran, also where the report of its start was lost.
fn had_agent(kind: RunKind, state: State, start: Option<Timestamp>) -> bool {
    kind != RunKind::Command && state != State::NotStarted && (start.is_some() || state.is_outcome())
}
