//! The measurable part of a run, which outlives the retention sweep.

use serde::{Deserialize, Serialize};

use crate::{
    record::{
        Assignment, CallTally, ChunkTally, Estimates, Harness, Payment, Reading, Reporter, SentUsage, Timing,
        ToolTallies, Usage, Work, is_default,
    },
    value::{
        AccountId, BridgeId, Count, Labels, ProjectId, RunId, RunKind, SessionId, Slug, State, Subject, Timestamp,
    },
};

/// What spend and experiments are computed from: the part of a [`Run`](super::Run) that the retention sweep keeps.
///
/// Its serde form is how it is stored, which may change with each [format](crate::store::FORMAT).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// The server's id of the run.
    pub id: RunId,
    /// The project that the run belongs to.
    pub project: ProjectId,
    /// The account that owned the project when the run was last reported.
    pub owner: AccountId,
    /// The person who first reported the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reporter: Reporter,
    /// The bridge that reported the run. An interactive run that the host opened has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bridge: Option<BridgeId>,
    /// What kind of process the run is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: RunKind,
    /// Where the run stands.
    pub state: State,
    /// The card or other subject that the run is about.
    pub subject: Subject,
    /// What the run was asked to do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub work: Work,
    /// What the run's reports were tagged with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// The kind of the run's [cause](crate::record::Run::cause).
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause_kind: Option<Slug>,
    /// The session that the run runs as.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<SessionId>,
    /// When the run's first report arrived, on the server's clock.
    pub received_at: Timestamp,
    /// When the process started, on the bridge's clock.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started_at: Option<Timestamp>,
    /// When the run ended. Only an outcome, `stopped` and `closed` set this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_at: Option<Timestamp>,
    /// When the report of the run's end arrived, if it claimed an end over an hour after that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) end_arrived_at: Option<Timestamp>,
    /// What runs the worker.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harness: Harness,
    /// The run's place in an experiment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub experiment: Option<Assignment>,
    /// What the run spent, by its reports, its progress and its requests. `None` means unknown, not nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// The usage by reports and progress alone, if the requests have made `usage` differ from that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sent_usage: Option<SentUsage>,
    /// The tally of each chunk of the run's requests, in the order of the chunks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) requests: Vec<ChunkTally>,
    /// When the run spent what, by its progress. Only a run with no requests is dated by these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) progress_payments: Vec<Payment>,
    /// The last estimated cost of each model that `usage` has no price for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) estimates: Estimates,
    /// The time of the progress that `usage` is from. It is `None` if the usage is from a report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) progress_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) peak_context_tokens: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) timing: Timing,
    /// The totals of the run's tool calls. It is `None` for a run with no stored call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) calls: Option<CallTally>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) tools: ToolTallies,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host: Option<HostLoad>,
    /// How many runs of its bridge overlapped the run, itself included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) concurrent_runs: Option<Count>,
    /// How the run was read from its source, if it was imported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reading: Reading,
    /// Whether the run was imported and turned out to be no run. It is then in no answer, and stays only so that it is
    /// not imported again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_withdrawn: bool,
}

impl Facts {
    /// The model that the run reported, else the one that cost most in its usage.
    pub fn model(&self) -> Option<&str> {
        match &self.harness.model {
            Some(reported) => Some(reported.as_str()),
            None => self.usage.as_ref()?.dearest_model(),
        }
    }

    /// The id of the session that the run is a part of: its harness's own, else its `sessionId`.
    pub fn session_name(&self) -> Option<String> {
        self.harness.session_name(self.session)
    }

    /// The start and the end, once both are known.
    pub(crate) fn span(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.started_at?, self.ended_at?))
    }

    /// The end less the start, never below 0.
    pub(crate) fn duration_ms(&self) -> Option<Count> {
        let (start, end) = self.span()?;
        Some(Count::millis(end.since(start)))
    }

    /// Whether this is an agent's run, and so can have a session, a result and a usage.
    pub(crate) fn has_agent(&self) -> bool {
        self.kind != RunKind::Command
    }

    /// Whether the run's process has started, and is not known or thought to have ended.
    pub(crate) fn is_under_way(&self) -> bool {
        self.started_at.is_some() && matches!(self.state, State::Preparing | State::Running | State::Stopping)
    }

    /// Whether the run ended in a way that a person should look at: in a [state that says so](State::needs_attention),
    /// or stopped or skipped by a limit and not by a person.
    ///
    /// Such a run needs attention until it is dismissed, or a later run of its subject takes over.
    pub fn has_ended_badly(&self) -> bool {
        match self.state {
            State::Stopped | State::Skipped => self.has_met_a_limit(),
            state => state.needs_attention(),
        }
    }

    /// Whether the run ends the need for attention of its subject's earlier runs. A run that closed without ever
    /// starting, or that a limit stopped, has done nothing about them.
    pub(crate) fn takes_over(&self) -> bool {
        match self.state {
            State::Dropped | State::Replaced | State::Skipped => false,
            State::Stopped => self.started_at.is_some() && !self.has_ended_badly(),
            _ => true,
        }
    }

    fn has_met_a_limit(&self) -> bool {
        matches!(self.cause_kind.as_deref(), Some("timeout" | "budget" | "stalled" | "terminated"))
    }
}

/// The load of a bridge's machine over the host samples within a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostLoad {
    /// How many samples the values come from.
    pub(crate) samples: Count,
    /// The mean of each sample's mean over its cores, in percent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) mean_cpu_pct: Option<f64>,
    pub(crate) peak_mem_bytes: Count,
    pub(crate) peak_swap_bytes: Count,
    /// Whether any sample was on battery. It is `None` if none knew the power source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) on_battery: Option<bool>,
}
