//! The measurable side of a run, which outlives it.

use serde::{Deserialize, Serialize};

use super::{
    Assignment, CallTally, ChunkTally, Estimates, Harness, Identity, Payment, Reading, Reporter, SentUsage, Timing,
    ToolTallies, Usage, Work, is_default,
};
use crate::value::{
    AccountId, BridgeId, Count, Labels, MicroUsd, ProjectId, RunId, RunKind, SessionId, Slug, State, Subject, Timestamp,
};

/// What spend and experiments are computed from: the part of a [`Run`](super::Run) that the retention sweep keeps.
///
/// Its serde form is how it is stored, which may change with each [format](crate::store::FORMAT).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// The server's id of the run.
    pub id: RunId,
    /// The project that it belongs to.
    pub project: ProjectId,
    /// The account that owned the project when the run was last reported.
    pub owner: AccountId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reporter: Reporter,
    /// The bridge that reported it. An interactive run that the host opened has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bridge: Option<BridgeId>,
    /// What kind of process it is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: RunKind,
    /// Where it stands.
    pub state: State,
    /// The card or other subject that it is about.
    pub subject: Subject,
    /// What it was asked to do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub work: Work,
    /// What its reports were tagged with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// The kind of its [cause](super::Run::cause).
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause_kind: Option<Slug>,
    /// The session that it runs as.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<SessionId>,
    /// When its first report arrived, on the server's clock.
    pub received_at: Timestamp,
    /// When the process started, on the bridge's clock.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started_at: Option<Timestamp>,
    /// When it ended. Only an outcome, `stopped` and `closed` set this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_at: Option<Timestamp>,
    /// When the report of its end arrived, if that claimed a time over an hour later.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) end_arrived_at: Option<Timestamp>,
    /// What runs the worker.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harness: Harness,
    /// Its place in an experiment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub experiment: Option<Assignment>,
    /// What it spent, by its reports, its progress and its requests; `None` is unknown, not nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sent_usage: Option<SentUsage>,
    /// In the order of their chunks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) requests: Vec<ChunkTally>,
    /// When it spent what, by its progress. Only a run with no requests goes by these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) progress_payments: Vec<Payment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) estimates: Estimates,
    /// The time of the progress that `usage` is from, unless it is from a report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) progress_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) peak_context_tokens: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) timing: Timing,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) calls: Option<CallTally>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) tools: ToolTallies,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host: Option<HostLoad>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) concurrent_runs: Option<Count>,
    /// Of an imported run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reading: Reading,
    /// It was imported, and turned out to be no run. It is in no answer, and stays so that it is not imported again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_withdrawn: bool,
}

impl Facts {
    /// The model that the run reported, else the dearest in its usage.
    pub fn model(&self) -> Option<&str> {
        self.harness.model.as_deref().or_else(|| self.usage.as_ref()?.dearest_model())
    }

    /// The id of the session that it is a part of: its harness's own, else its `sessionId`.
    pub fn session_name(&self) -> Option<String> {
        self.harness.session_name(self.session)
    }

    /// Whether an agent ran and nobody said what it spent.
    pub fn has_unknown_usage(&self) -> bool {
        self.usage.is_none() && agent_has_run(self.kind, self.state, self.started_at)
    }

    /// When the run counts as spend: once it is closed or has usage, at its end, else at its latest request or the
    /// progress that its usage is from, else at its arrival. What it is known to have spent earlier counts then.
    pub fn spent_at(&self) -> Option<Timestamp> {
        if self.is_withdrawn || (self.state.is_open() && self.usage.is_none()) {
            return None;
        }
        let end = self.end_arrived_at.or(self.ended_at);
        Some(end.or_else(|| self.progress_at.max(self.last_request_at())).unwrap_or(self.received_at))
    }

    /// Its whole cost; `None` where its usage or a model's price is unknown.
    pub(crate) fn cost(&self) -> Option<MicroUsd> {
        self.usage.as_ref()?.cost()
    }

    /// What it takes from a budget.
    pub(crate) fn counted_cost(&self) -> MicroUsd {
        let mut counted = MicroUsd::ZERO;
        for (model, spent) in self.usage.iter().flat_map(Usage::by_model) {
            counted += spent.cost.or(self.estimates.get(model).copied()).unwrap_or_default();
        }
        counted
    }

    /// The start and the end, once both are known.
    pub(crate) fn span(&self) -> Option<(Timestamp, Timestamp)> {
        self.started_at.zip(self.ended_at)
    }

    /// The end less the start, never below 0.
    pub(crate) fn duration_ms(&self) -> Option<Count> {
        let (start, end) = self.span()?;
        Some(Count::millis(end.since(start)))
    }

    /// Whether it is an agent's run, and so can have a session, a result and a usage.
    pub(crate) fn has_agent(&self) -> bool {
        self.kind != RunKind::Command
    }

    /// Whether its process has started, and is not known or thought to have ended.
    pub(crate) fn is_under_way(&self) -> bool {
        self.started_at.is_some() && matches!(self.state, State::Preparing | State::Running | State::Stopping)
    }

    /// Whether it ended in a way that a person should look at: in such a [state](State::needs_attention), or stopped or
    /// held back by a limit and not by a person. It then needs attention, until it is dismissed or a later run takes over.
    pub fn has_ended_badly(&self) -> bool {
        const LIMITS: [&str; 4] = ["timeout", "budget", "stalled", "terminated"];

        let has_met_a_limit = self.cause_kind.as_deref().is_some_and(|kind| LIMITS.contains(&kind));
        self.state.needs_attention() || (matches!(self.state, State::Stopped | State::Skipped) && has_met_a_limit)
    }

    /// Whether it ends the need for attention of its subject's earlier runs. One that closed without ever starting, or
    /// that a limit stopped, has done nothing about them.
    pub(crate) fn takes_over(&self) -> bool {
        match self.state {
            State::Dropped | State::Replaced | State::Skipped => false,
            State::Stopped => self.started_at.is_some() && !self.has_ended_badly(),
            _ => true,
        }
    }
}

/// An outcome shows that the process ran, also where the report of its start was lost.
pub(crate) fn agent_has_run(kind: RunKind, state: State, start: Option<Timestamp>) -> bool {
    kind != RunKind::Command && state != State::NotStarted && (start.is_some() || state.is_outcome())
}

/// What the sweep leaves under a run's identity, so that a report which comes months later is known as a repeat.
/// Under a [covered](Identity::covered) identity, it names the run that has recorded an import's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SweptKey {
    pub(crate) of: Identity,
    pub(crate) run: RunId,
}

/// The load of a bridge's machine over the host samples within a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostLoad {
    pub(crate) samples: Count,
    /// The mean of each sample's mean over its cores, in percent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) mean_cpu_pct: Option<f64>,
    pub(crate) peak_mem_bytes: Count,
    pub(crate) peak_swap_bytes: Count,
    /// Whether any sample was on battery; `None` where none knew the power source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) on_battery: Option<bool>,
}
