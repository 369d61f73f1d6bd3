//! The old forms of a run, of its facts and of its progress.

use serde::{Deserialize, Serialize};

use super::parts::{OldAssignment, OldHarness, OldLabels, OldUsage, OldWork};
use crate::{
    record::{stored::FactsAndDetail, *},
    value::*,
};

/// A run that format 1 has left in a state which no later format writes, and that the migration must rewrite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unmigrated {
    /// The run. It has no tallies by tool, even if it has calls.
    #[serde(with = "FactsAndDetail")]
    pub(crate) run: Run,
    /// Whether format 1 wrote the run last, so that it still has that format's entries in the indexes.
    pub(crate) has_old_places: bool,
}

#[derive(Deserialize)]
pub(crate) struct OldRun {
    id: RunId,
    project: ProjectId,
    owner: AccountId,
    key: Option<RunKey>,
    bridge: Option<BridgeId>,
    #[serde(default)]
    kind: RunKind,
    state: State,
    work: OldWork,
    title: Option<Title>,
    #[serde(default)]
    labels: OldLabels,
    continues: Option<RunId>,
    session: Option<SessionId>,
    received_at: Timestamp,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    #[serde(default)]
    outcome: OldOutcome,
    cause: Option<Cause>,
    #[serde(default)]
    output: Output,
    pool: Option<Slug>,
    #[serde(default)]
    harness: OldHarness,
    experiment: Option<OldAssignment>,
    usage: Option<OldUsage>,
    history: Vec<OldHistoryEntry>,
    #[serde(default)]
    is_dismissed: bool,
    #[serde(default)]
    estimates: Estimates,
    progress_at: Option<Timestamp>,
    peak_context_tokens: Option<Count>,
    #[serde(default)]
    timing: OldTiming,
    calls: Option<OldCallTally>,
    #[serde(default)]
    tools: ToolTallies,
    buckets: Option<BucketCache>,
    host: Option<HostLoad>,
    concurrent_runs: Option<Count>,
    pending_command: Option<CommandId>,
    #[serde(default)]
    dependents: Count,
    /// Format 2 wrote `false` here, and format 1 nothing.
    v1: Option<bool>,
}

#[derive(Default, Deserialize)]
struct OldOutcome {
    exit_code: Option<ExitCode>,
    has_result: Option<bool>,
    result_status: Option<ResultStatus>,
    result_reason: Option<ResultReason>,
    result_fields: Option<String>,
    failure_reason: Option<Reason>,
    resume_skipped: Option<SkipReason>,
}

impl OldOutcome {
    /// The result's fields, which were stored as the text of their JSON.
    fn result_fields(&self) -> Option<ResultFields> {
        serde_json::from_str(self.result_fields.as_deref()?).ok()
    }
}

impl From<OldOutcome> for Outcome {
    fn from(old: OldOutcome) -> Self {
        Self {
            exit_code: old.exit_code,
            has_result: old.has_result,
            result_status: old.result_status,
            result_reason: old.result_reason,
            failure_reason: old.failure_reason,
            resume_skipped: old.resume_skipped,
        }
    }
}

#[derive(Deserialize)]
struct OldHistoryEntry {
    state: State,
    at: Timestamp,
    received_at: Timestamp,
}

impl From<OldHistoryEntry> for HistoryEntry {
    fn from(OldHistoryEntry { state, at, received_at }: OldHistoryEntry) -> Self {
        Self { state, at, received_at }
    }
}

#[derive(Default, Deserialize)]
struct OldTiming {
    tool_time_ms: Option<Count>,
    idle_gap_ms: Option<Count>,
}

impl From<OldTiming> for Timing {
    fn from(OldTiming { tool_time_ms, idle_gap_ms }: OldTiming) -> Self {
        Self { tool_time_ms, idle_gap_ms }
    }
}

#[derive(Clone, Copy, Deserialize)]
struct OldCallTally {
    count: Count,
    failed: Count,
    highest_seq: CallSeq,
    longest_ms: Option<Count>,
    subagent_ms: Option<Count>,
    #[serde(default)]
    is_sealed: bool,
}

impl From<OldCallTally> for CallTally {
    fn from(OldCallTally { count, failed, longest_ms, subagent_ms, .. }: OldCallTally) -> Self {
        Self { count, failed, longest_ms, subagent_ms }
    }
}

impl From<OldRun> for Record {
    fn from(old: OldRun) -> Self {
        let (subject, work) = old.work.split();
        let labels: Labels = old.labels.into();
        let facts = Facts {
            id: old.id,
            project: old.project,
            owner: old.owner,
            bridge: old.bridge,
            kind: old.kind,
            state: old.state,
            subject,
            work,
            reporter: Reporter::guessed_from(&labels),
            labels,
            cause_kind: old.cause.as_ref().map(|cause| cause.kind.clone()),
            session: old.session,
            received_at: old.received_at,
            started_at: old.started_at,
            ended_at: old.ended_at,
            harness: old.harness.into(),
            experiment: old.experiment.map(Into::into),
            usage: old.usage.map(|usage| usage.0),
            estimates: old.estimates,
            progress_at: old.progress_at,
            end_arrived_at: None,
            sent_usage: None,
            requests: Vec::new(),
            progress_payments: Vec::new(),
            peak_context_tokens: old.peak_context_tokens,
            timing: old.timing.into(),
            calls: old.calls.map(CallTally::from),
            tools: old.tools,
            host: old.host,
            concurrent_runs: old.concurrent_runs,
            reading: Default::default(),
            is_withdrawn: false,
        };

        let result_fields = old.outcome.result_fields();
        let detail = Detail {
            key: old.key,
            title: old.title,
            activity: None,
            continues: old.continues,
            outcome: old.outcome.into(),
            result_fields,
            cause_message: old.cause.and_then(|cause| cause.message),
            output: old.output,
            pool: old.pool,
            history: old.history.into_iter().map(HistoryEntry::from).collect(),
            is_dismissed: old.is_dismissed,
            last_call: old.calls.map(|calls| calls.highest_seq),
            calls_are_sealed: old.calls.is_some_and(|calls| calls.is_sealed),
            buckets: old.buckets,
            recorded_sessions: Default::default(),
            last_heard: None,
            pending_command: old.pending_command,
            dependents: old.dependents,
        };

        // Two things cannot be mended from the record alone: the index entries of format 1, and the tallies by tool,
        // which need the run's calls.
        let has_old_places = old.v1 != Some(false);
        let lacks_tallies = facts.calls.is_some() && facts.tools.is_empty();
        let run = Run { facts, detail };
        if has_old_places || lacks_tallies {
            Unmigrated { run, has_old_places }.into_record()
        } else {
            run.into_record()
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct OldFacts {
    run: RunId,
    project: ProjectId,
    /// Format 1 did not store the owner.
    owner: Option<AccountId>,
    bridge: Option<BridgeId>,
    #[serde(default)]
    kind: RunKind,
    state: State,
    work: OldWork,
    #[serde(default)]
    labels: OldLabels,
    cause: Option<Slug>,
    received_at: Timestamp,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    #[serde(default)]
    harness: OldHarness,
    experiment: Option<OldAssignment>,
    usage: Option<OldUsage>,
    metrics: OldMetrics,
    #[serde(default)]
    estimates: Estimates,
    #[serde(default)]
    tools: ToolTallies,
    progress_at: Option<Timestamp>,
}

/// The stored metrics, without those that follow from other fields.
#[derive(Deserialize)]
struct OldMetrics {
    tool_time_ms: Option<Count>,
    idle_gap_ms: Option<Count>,
    tool_calls: Option<Count>,
    failed_calls: Option<Count>,
    longest_call_ms: Option<Count>,
    subagent_ms: Option<Count>,
    peak_context_tokens: Option<Count>,
    host: Option<HostLoad>,
    concurrent_runs: Option<Count>,
}

impl From<OldFacts> for Record {
    fn from(old: OldFacts) -> Self {
        let (subject, work) = old.work.split();
        let labels: Labels = old.labels.into();
        let metrics = old.metrics;
        let facts = Facts {
            id: old.run,
            project: old.project,
            owner: old.owner.unwrap_or_else(|| AccountId::named("an owner that was not stored")),
            bridge: old.bridge,
            kind: old.kind,
            state: old.state,
            subject,
            work,
            reporter: Reporter::guessed_from(&labels),
            labels,
            cause_kind: old.cause,
            session: None,
            received_at: old.received_at,
            started_at: old.started_at,
            ended_at: old.ended_at,
            harness: old.harness.into(),
            experiment: old.experiment.map(Into::into),
            usage: old.usage.map(|usage| usage.0),
            estimates: old.estimates,
            progress_at: old.progress_at,
            end_arrived_at: None,
            sent_usage: None,
            requests: Vec::new(),
            progress_payments: Vec::new(),
            peak_context_tokens: metrics.peak_context_tokens,
            timing: Timing { tool_time_ms: metrics.tool_time_ms, idle_gap_ms: metrics.idle_gap_ms },
            calls: metrics.tool_calls.map(|count| CallTally {
                count,
                failed: metrics.failed_calls.unwrap_or_default(),
                longest_ms: metrics.longest_call_ms,
                subagent_ms: metrics.subagent_ms,
            }),
            tools: old.tools,
            host: metrics.host,
            concurrent_runs: metrics.concurrent_runs,
            reading: Default::default(),
            is_withdrawn: false,
        };
        facts.into_record()
    }
}

#[derive(Deserialize)]
pub(crate) struct OldProgress {
    of: Identity,
    seq: Count,
    at: Timestamp,
    usage: Option<OldUsage>,
    peak_context_tokens: Option<Count>,
    activity: Option<Title>,
}

impl From<OldProgress> for Record {
    fn from(OldProgress { of, seq, at, usage, peak_context_tokens, activity }: OldProgress) -> Self {
        Progress { of, seq, at, usage: usage.map(|usage| usage.0), payments: Vec::new(), peak_context_tokens, activity }
            .into_record()
    }
}
