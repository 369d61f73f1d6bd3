//! The measurable side of a run, which outlives it.

use serde::{Deserialize, Serialize};

use super::{Assignment, Harness, Run, TokenCounts, Usage, Work, is_default};
use crate::value::{BridgeId, Count, MicroUsd, ProjectId, RunId, RunKind, State, Timestamp};

/// What spend and experiments are computed from. A live run yields them; the retention sweep stores them in its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// The run that they are of.
    pub run: RunId,
    /// Its project.
    pub project: ProjectId,
    /// Its bridge.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bridge: Option<BridgeId>,
    /// Its kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: RunKind,
    /// Its latest state.
    pub state: State,
    /// What it worked on.
    pub work: Work,
    /// When its first report arrived.
    pub received_at: Timestamp,
    /// When it started.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started_at: Option<Timestamp>,
    /// When it ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_at: Option<Timestamp>,
    /// What ran the worker, without the harness's session id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harness: Harness,
    /// Its place in an experiment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub experiment: Option<Assignment>,
    /// What it spent; `None` is unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// Its metrics.
    pub metrics: Metrics,
}

impl Facts {
    /// The model that the run reported, else the dearest in its usage.
    pub fn model(&self) -> Option<&str> {
        self.harness.model.as_deref().or_else(|| self.usage.as_ref()?.dearest_model())
    }

    /// Whether an agent ran and nobody said what it spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.started_at.is_some() && self.kind != RunKind::Command && self.usage.is_none()
    }

    /// When the run counts as spend: once it is closed or has usage, at its end, else its arrival.
    pub fn spent_at(&self) -> Option<Timestamp> {
        spent_at(self.state, self.usage.as_ref(), self.ended_at, self.received_at)
    }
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
            received_at: run.received_at,
            started_at: run.started_at,
            ended_at: run.ended_at,
            harness: Harness { session: None, ..run.harness },
            experiment: run.experiment,
            usage: run.usage,
        }
    }
}

/// The numbers of one run. `None` is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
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

impl Run {
    /// The run's numbers.
    pub fn metrics(&self) -> Metrics {
        let duration_ms = self.span().map(|(start, end)| Count::millis(end.since(start)));
        let outside_the_model = self.timing.tool_time_ms.zip(self.timing.idle_gap_ms).map(|(tools, idle)| tools + idle);
        Metrics {
            duration_ms,
            cost: self.usage.as_ref().and_then(Usage::cost),
            tokens: self.usage.as_ref().map(Usage::tokens),
            tool_time_ms: self.timing.tool_time_ms,
            idle_gap_ms: self.timing.idle_gap_ms,
            model_time_ms: duration_ms.zip(outside_the_model).map(|(whole, part)| whole.saturating_sub(part)),
            tool_calls: self.calls.map(|calls| calls.count),
            failed_calls: self.calls.map(|calls| calls.failed),
            longest_call_ms: self.calls.and_then(|calls| calls.longest_ms),
            subagent_ms: self.calls.and_then(|calls| calls.subagent_ms),
            peak_context_tokens: self.peak_context_tokens,
            host: self.host,
            concurrent_runs: self.concurrent_runs,
        }
    }

    pub(crate) fn spent_at(&self) -> Option<Timestamp> {
        spent_at(self.state, self.usage.as_ref(), self.ended_at, self.received_at)
    }
}

fn spent_at(state: State, usage: Option<&Usage>, end: Option<Timestamp>, arrival: Timestamp) -> Option<Timestamp> {
    (state.is_closed() || usage.is_some()).then(|| end.unwrap_or(arrival))
}
