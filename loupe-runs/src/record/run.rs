//! A run and its parts.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Assignment, Estimates, HostLoad, Timing, ToolTallies, Usage, is_default};
use crate::{
    Project,
    value::{
        AccountId, BridgeId, CallSeq, Cause, CommandId, Count, ExitCode, HarnessAccount, HarnessSessionId, Labels,
        ModelName, Output, ProjectId, Reason, ResultFields, ResultReason, ResultStatus, RuleId, RunId, RunKey, RunKind,
        SessionId, SkipReason, Slug, State, Subject, Timestamp, Title, WorkRequestId, without_escapes,
    },
};

/// One attempt of a worker, a command or an interactive session: all that the server was told of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The server's id.
    pub id: RunId,
    /// The project that it belongs to.
    pub project: ProjectId,
    /// The account that owned the project and the bridge when the run was last reported.
    pub owner: AccountId,
    /// The bridge's id of the run. An interactive run has none.
    pub key: Option<RunKey>,
    /// The bridge that reported it. An interactive run that the host opened has none.
    pub bridge: Option<BridgeId>,
    /// What kind of process it is.
    pub kind: RunKind,
    /// Where it stands.
    pub state: State,
    /// What it works on.
    pub work: Work,
    /// What it is about, in a line.
    pub title: Option<Title>,
    /// What its reports were tagged with.
    pub labels: Labels,
    /// What it is doing, as its latest progress says. Only an open run has this.
    pub activity: Option<Title>,
    /// The run that it resumes.
    pub continues: Option<RunId>,
    /// The session that it runs as.
    pub session: Option<SessionId>,
    /// When its first report arrived, on the server's clock.
    pub received_at: Timestamp,
    /// When the process started, on the bridge's clock.
    pub started_at: Option<Timestamp>,
    /// When it ended. Only an outcome, `stopped` and `closed` set this.
    pub ended_at: Option<Timestamp>,
    /// How the process ended.
    pub outcome: Option<Outcome>,
    /// Why it failed or was stopped, as the report that closed it said.
    pub cause: Option<Cause>,
    /// What the worker printed, ANSI escapes included. It may hold anything that the agent chose to say.
    pub output: Output,
    /// The worker pool that the last report named.
    pub pool: Option<Slug>,
    /// What runs the worker.
    pub harness: Harness,
    /// Its place in an experiment.
    pub experiment: Option<Assignment>,
    /// What it spent; `None` is unknown, not nothing.
    pub usage: Option<Usage>,
    /// Every state that it was said to reach, in the order written.
    pub history: Vec<HistoryEntry>,
    /// Whether a person has said that its present state needs no attention.
    pub is_dismissed: bool,
    pub(crate) estimates: Estimates,
    /// The time of the progress that `usage` is from, unless it is from a report.
    pub(crate) progress_at: Option<Timestamp>,
    pub(crate) peak_context_tokens: Option<Count>,
    pub(crate) timing: Timing,
    pub(crate) calls: Option<CallTally>,
    /// Empty beside some `calls` where format 1 stored those.
    pub(crate) tools: ToolTallies,
    pub(crate) buckets: Option<BucketCache>,
    pub(crate) host: Option<HostLoad>,
    pub(crate) concurrent_runs: Option<Count>,
    /// The stop, resume or rerun that waits. Because the run points at it, the run's version decides between two
    /// controls.
    pub(crate) pending_command: Option<CommandId>,
    /// How many commands and how many other runs were ever made to point at this run. Counting them changes the
    /// run's version, so none can be added unseen while the sweep takes the run.
    pub(crate) dependents: Count,
    /// Format 1 wrote it last, so it has the places in the indexes that format 1 gave it.
    pub(crate) is_filed_as_in_format_1: bool,
}

impl Run {
    pub(crate) const BRIEF_SECONDS: i64 = 3600;

    /// A run of which nothing else is known yet. Its history is still empty.
    pub(crate) fn new(project: &Project, kind: RunKind, work: Work, state: State, now: Timestamp) -> Self {
        Self {
            id: RunId::received_at(now),
            project: project.id,
            owner: project.owner,
            key: None,
            bridge: None,
            kind,
            state,
            work,
            title: None,
            labels: Labels::new(),
            activity: None,
            continues: None,
            session: None,
            received_at: now,
            started_at: None,
            ended_at: None,
            outcome: None,
            cause: None,
            output: Output::default(),
            pool: None,
            harness: Harness::default(),
            experiment: None,
            usage: None,
            history: Vec::new(),
            is_dismissed: false,
            estimates: Estimates::new(),
            progress_at: None,
            peak_context_tokens: None,
            timing: Timing::default(),
            calls: None,
            tools: ToolTallies::new(),
            buckets: None,
            host: None,
            concurrent_runs: None,
            pending_command: None,
            dependents: Count::ZERO,
            is_filed_as_in_format_1: false,
        }
    }

    /// The output without ANSI escapes.
    pub fn plain_output(&self) -> Cow<'_, str> {
        without_escapes(&self.output)
    }

    /// Why it ended, in a line: the cause's message, else the failure reason, else the last line of the output that is
    /// not blank, cut to 300 characters.
    pub fn reason(&self) -> Option<String> {
        let cut = |line: &str| line.trim().chars().take(300).collect();
        match self.cause_message().or(self.failure_reason()) {
            Some(reason) => Some(cut(&without_escapes(reason))),
            // A progress bar draws each state over the last, behind a carriage return.
            None => self.plain_output().split(['\n', '\r']).rfind(|line| !line.trim().is_empty()).map(cut),
        }
    }

    /// The same, for people. Of a process that failed and gave no cause, it is the last line of the output that reads
    /// as an error, since a harmless one often follows that.
    pub fn likeliest_reason(&self) -> Option<String> {
        const STATES_AN_ERROR: [&str; 6] = ["error:", "error[", "fatal", "exception:", "panicked at", "err!"];
        const HINTS_AT_ONE: [&str; 7] = ["error", "fail", "denied", "not found", "cannot", "refused", "no such"];
        const DENIES_ONE: [&str; 4] = [" 0 error", " 0 fail", " no error", " no fail"];
        let output = self.plain_output();
        let last_with = |marks: &[&str]| {
            output.split(['\n', '\r']).rfind(|line| {
                let line = format!(" {}", line.to_lowercase());
                marks.iter().any(|mark| line.contains(mark)) && !DENIES_ONE.iter().any(|mark| line.contains(mark))
            })
        };
        let is_unexplained = self.state == State::Failed && self.cause_message().is_none();
        let error = is_unexplained.then(|| last_with(&STATES_AN_ERROR).or_else(|| last_with(&HINTS_AT_ONE))).flatten();
        error.map(|line| line.trim().chars().take(300).collect()).or_else(|| self.reason())
    }

    pub(crate) fn cause_message(&self) -> Option<&str> {
        self.cause.as_ref()?.message.as_deref()
    }

    pub(crate) fn failure_reason(&self) -> Option<&str> {
        self.outcome.as_ref()?.failure_reason.as_deref()
    }

    /// Whether it needs attention, unless a later run of its subject [takes over](super::Facts::takes_over).
    pub(crate) fn calls_for_attention(&self) -> bool {
        self.state.needs_attention() && !self.is_dismissed
    }

    /// Whether its process has started, and is not known or thought to have ended.
    pub(crate) fn is_under_way(&self) -> bool {
        self.started_at.is_some() && matches!(self.state, State::Preparing | State::Running | State::Stopping)
    }

    /// Whether it has ended, at most [`BRIEF_SECONDS`](Self::BRIEF_SECONDS) after its start. Stored indexes depend on this.
    pub(crate) fn is_brief(&self) -> bool {
        self.ended_at
            .is_some_and(|end| self.started_at.is_none_or(|start| end <= start.plus_seconds(Self::BRIEF_SECONDS)))
    }

    /// The start and the end, once both are known.
    pub(crate) fn span(&self) -> Option<(Timestamp, Timestamp)> {
        self.started_at.zip(self.ended_at)
    }
}

/// What a run works on, as its first report said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// The card or other subject.
    pub subject: Subject,
    /// The kind of work, such as `implement`. It is a [`Slug`], except on an interactive run, where it is free text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// The host's work request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: Option<WorkRequestId>,
    /// The rule that opened the request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<RuleId>,
}

/// How a process ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The exit code; `None` where the process never started.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<ExitCode>,
    /// Whether the worker gave a structured result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_result: Option<bool>,
    /// The result's status.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result_status: Option<ResultStatus>,
    /// The result's reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result_reason: Option<ResultReason>,
    /// The result's further fields.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result_fields: Option<ResultFields>,
    /// Why the process never started.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure_reason: Option<Reason>,
    /// Why the bridge did not resume a run that did not finish.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resume_skipped: Option<SkipReason>,
}

/// What runs a worker. Each part can become known late.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Harness {
    /// The harness, such as `claude-code` or `codex`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<Slug>,
    /// The harness account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub account: Option<HarnessAccount>,
    /// The model that it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<ModelName>,
    /// Its own id of the session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<HarnessSessionId>,
}

/// One row of a run's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The state.
    pub state: State,
    /// When the run reached it: on the bridge's clock for a state's first report, else on the server's.
    pub at: Timestamp,
    /// When the row was written, on the server's clock.
    pub received_at: Timestamp,
}

/// Running totals over a run's tool calls, so that a batch never rereads the earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CallTally {
    pub(crate) count: Count,
    pub(crate) failed: Count,
    pub(crate) highest_seq: CallSeq,
    pub(crate) longest_ms: Option<Count>,
    /// `None` once a call of the main session has no kind.
    pub(crate) subagent_ms: Option<Count>,
    /// The sweep has begun to delete the calls, so one that is sent again could not be told from a new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_sealed: bool,
}

/// Bucket times as a rebuild has computed them. A new call clears them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BucketCache {
    /// A digest of the rules that they were computed under.
    pub(crate) rules: Uuid,
    pub(crate) ms: BTreeMap<String, Count>,
}
