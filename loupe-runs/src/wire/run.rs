//! Runs and their parts as JSON.

use serde_json::{Value, json};

use super::merged;
use crate::{
    query::{ListedRun, OutputPage, RunDetail},
    record::{Assignment, Command, Harness, HistoryEntry, Metrics, Outcome, Run, TokenCounts, ToolCall, Usage, Work},
    value::{MicroUsd, ResultFields},
};

impl ListedRun {
    /// The run as `GET …/worker-runs` shows it.
    pub fn to_json(&self) -> Value {
        listed(&self.run, self.pending_command.as_ref())
    }
}

impl RunDetail {
    /// The run as `GET …/worker-runs/{id}` shows it.
    pub fn to_json(&self) -> Value {
        let details = json!({
            "output": self.run.output,
            "history": history(&self.run.history),
            "series": self.series,
            "bucketTimes": self.bucket_times,
            "commands": self.commands.iter().map(Command::to_status_json).collect::<Value>(),
        });
        merged([listed(&self.run, self.pending_command.as_ref()), details])
    }
}

impl OutputPage {
    /// As `GET …/output` shows it.
    pub fn to_json(&self) -> Value {
        let Self { text, next, length, is_capped, is_closed } = self;
        json!({ "text": text, "next": next, "length": length, "capped": is_capped, "closed": is_closed })
    }
}

impl ToolCall {
    /// The call as it is reported, and as `GET …/tool-calls` shows it.
    pub fn to_json(&self) -> Value {
        json!({
            "seq": self.seq,
            "tool": self.tool,
            "kind": self.kind,
            "startedAt": format!("{:#}", self.started_at),
            "durationMs": self.duration_ms,
            "isError": self.is_error,
            "inSubagent": self.in_subagent,
            "backgroundId": self.background_id,
            "waitsOn": self.waits_on,
            "signatures": self.signatures,
            "fullText": self.full_text,
        })
    }
}

fn listed(run: &Run, pending_command: Option<&Command>) -> Value {
    let derived = json!({
        "projectId": run.project,
        "continues": run.continues,
        "usage": run.usage.as_ref().map(usage),
        "metrics": metrics(&run.metrics()),
        "reason": run.reason(),
        "activity": run.activity,
        "dismissed": run.is_dismissed,
        "pendingCommand": pending_command.map(Command::to_status_json),
    });
    merged([reported(run), derived])
}

/// The keys that a run has in the API and in the export alike.
pub(super) fn reported(run: &Run) -> Value {
    let own = json!({
        "id": run.id,
        "runKey": run.key,
        "bridgeId": run.bridge,
        "kind": run.kind,
        "state": run.state,
        "workRequestId": run.work.request,
        "sessionId": run.session,
        "startedAt": run.started_at,
        "endedAt": run.ended_at,
        "receivedAt": run.received_at,
        "title": run.title,
        "labels": run.labels,
        "cause": run.cause,
        "workerPool": run.pool,
        "harnessSessionId": run.harness.session,
    });
    merged([
        own,
        work(&run.work),
        harness(&run.harness),
        outcome(run.outcome.as_ref()),
        assignment(run.experiment.as_ref()),
    ])
}

pub(super) fn outcome(outcome: Option<&Outcome>) -> Value {
    let unknown = Outcome::default();
    let outcome = outcome.unwrap_or(&unknown);
    json!({
        "exitCode": outcome.exit_code,
        "hasResult": outcome.has_result,
        "failureReason": outcome.failure_reason,
        "resultStatus": outcome.result_status,
        "resultReason": outcome.result_reason,
        "resultFields": outcome.result_fields.as_ref().map(ResultFields::to_json),
        "resumeSkipped": outcome.resume_skipped,
    })
}

pub(super) fn assignment(experiment: Option<&Assignment>) -> Value {
    json!({
        "experiment": experiment.map(|experiment| &experiment.name),
        "variant": experiment.map(|experiment| &experiment.variant),
        "requestedModel": experiment.map(|experiment| &experiment.requested_model),
        "switchedFrom": experiment.map(|experiment| &experiment.switched_from),
    })
}

pub(super) fn work(work: &Work) -> Value {
    json!({
        "subjectType": work.subject.kind(),
        "subjectId": work.subject.id(),
        "cardNumber": work.subject.card_number(),
        "workKind": work.kind,
        "ruleId": work.rule,
    })
}

pub(super) fn harness(harness: &Harness) -> Value {
    json!({ "harness": harness.name, "account": harness.account, "model": harness.model })
}

pub(super) fn history(rows: &[HistoryEntry]) -> Value {
    rows.iter().map(|row| json!({ "state": row.state, "at": row.at, "receivedAt": row.received_at })).collect()
}

pub(super) fn usage(usage: &Usage) -> Value {
    let models = usage.models().map(|(name, spent)| {
        (name, merged([model_tokens(&spent.tokens), json!({ "costUsd": spent.cost.map(MicroUsd::to_dollars) })]))
    });
    json!({ "source": usage.source(), "models": models.collect::<Value>() })
}

pub(super) fn model_tokens(tokens: &TokenCounts) -> Value {
    json!({
        "inputTokens": tokens.input,
        "outputTokens": tokens.output,
        "cacheReadTokens": tokens.cache_read,
        "cacheWriteTokens": tokens.cache_write,
    })
}

pub(super) fn token_sums(tokens: Option<TokenCounts>) -> Value {
    json!({
        "tokensIn": tokens.map(|tokens| tokens.input),
        "tokensOut": tokens.map(|tokens| tokens.output),
        "tokensCacheRead": tokens.map(|tokens| tokens.cache_read),
        "tokensCacheWrite": tokens.map(|tokens| tokens.cache_write),
    })
}

pub(super) fn metrics(metrics: &Metrics) -> Value {
    let own = json!({
        "durationMs": metrics.duration_ms,
        "costMicroUsd": metrics.cost,
        "toolTimeMs": metrics.tool_time_ms,
        "idleGapMs": metrics.idle_gap_ms,
        "modelTimeMs": metrics.model_time_ms,
        "toolCalls": metrics.tool_calls,
        "failedCalls": metrics.failed_calls,
        "longestCallMs": metrics.longest_call_ms,
        "subagentMs": metrics.subagent_ms,
        "peakContextTokens": metrics.peak_context_tokens,
        "meanCpuPct": metrics.host.map(|host| host.mean_cpu_pct),
        "peakMemBytes": metrics.host.map(|host| host.peak_mem_bytes),
        "peakSwapBytes": metrics.host.map(|host| host.peak_swap_bytes),
        "concurrentRuns": metrics.concurrent_runs,
        "onBattery": metrics.host.map(|host| host.on_battery),
    });
    merged([own, token_sums(metrics.tokens)])
}
