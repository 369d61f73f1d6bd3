//! Reports as the bodies that their `from_json` reads.

use serde_json::{Value, json};

use super::{bridge, merged, run as part};
use crate::{
    record::ToolCall,
    report::{
        CommandAnswer, CoverReport, Heartbeat, ImportBatch, ImportedRun, Inventory, OutputReport, ProgressReport,
        StateReport, ToolCallBatch,
    },
};

impl StateReport {
    /// The body that [`from_json`](Self::from_json) reads as this report.
    pub fn to_json(&self) -> Value {
        let own = json!({
            "bridgeId": self.bridge,
            "state": self.state,
            "at": self.at,
            "kind": self.kind,
            "title": self.title,
            "labels": self.labels,
            "cause": self.cause,
            "workRequestId": self.work.request,
            "continues": self.continues,
            "sessionId": self.session,
            "startedAt": self.started_at,
            "workerPool": self.pool,
            "harnessSessionId": self.harness.session,
        });
        let ending = self.ending.as_ref().map(|ending| {
            let own = json!({
                "endedAt": ending.at,
                "output": ending.output,
                "usage": ending.usage.as_ref().map(part::usage),
                "peakContextTokens": ending.peak_context_tokens,
            });
            merged([own, part::outcome(ending.outcome.as_ref())])
        });
        let (work, harness) = (part::work(&self.work), part::harness(&self.harness));
        without_nulls(merged([own, work, harness, part::assignment(self.experiment.as_ref()), ending.into()]))
    }
}

impl ImportBatch {
    /// The body that [`from_json`](Self::from_json) reads as this batch, if it has at most 500 runs.
    pub fn to_json(&self) -> Value {
        let item = |run: &ImportedRun| {
            without_nulls(merged([run.report.to_json(), json!({ "runId": run.key, "bridgeId": null })]))
        };
        json!({ "runs": self.runs.iter().flatten().map(item).collect::<Value>() })
    }
}

impl CoverReport {
    /// The body that [`from_json`](Self::from_json) reads as this report, if it has at most 500 keys.
    pub fn to_json(&self) -> Value {
        json!({ "bridgeId": self.bridge, "runIds": self.keys })
    }
}

impl ProgressReport {
    /// The body that [`from_json`](Self::from_json) reads as this report.
    pub fn to_json(&self) -> Value {
        without_nulls(json!({
            "bridgeId": self.bridge,
            "seq": self.seq,
            "usage": self.usage.as_ref().map(part::usage),
            "peakContextTokens": self.peak_context_tokens,
            "activity": self.activity,
        }))
    }
}

impl OutputReport {
    /// The body that [`from_json`](Self::from_json) reads as this report.
    pub fn to_json(&self) -> Value {
        json!({ "bridgeId": self.bridge, "offset": self.offset, "text": self.text })
    }
}

impl ToolCallBatch {
    /// The body that [`from_json`](Self::from_json) reads as this batch, if it has at most 500 calls.
    pub fn to_json(&self) -> Value {
        let timing =
            self.timing.map(|timing| json!({ "toolTimeMs": timing.tool_time_ms, "idleGapMs": timing.idle_gap_ms }));
        let calls: Value = self.calls.iter().map(ToolCall::to_json).map(without_nulls).collect();
        without_nulls(json!({ "calls": calls, "timing": timing }))
    }
}

impl Heartbeat {
    /// The body that [`from_json`](Self::from_json) reads as this heartbeat.
    pub fn to_json(&self) -> Value {
        without_nulls(json!({
            "projects": self.projects,
            "cliVersion": self.cli_version,
            "name": self.name.as_ref().map(|name| name.as_deref().unwrap_or_default()),
            "paused": self.paused,
            "capabilities": self.capabilities,
            "workerPools": self.pools.as_deref().map(bridge::pools),
            "hostSamples": self.samples.iter().map(bridge::sample).collect::<Value>(),
        }))
    }
}

impl Inventory {
    /// The body that [`from_json`](Self::from_json) reads as this inventory, if it has at most 1000 runs.
    pub fn to_json(&self) -> Value {
        let entry = |(project, key, state)| json!({ "projectId": project, "runId": key, "state": state });
        json!({ "runs": self.entries().map(entry).collect::<Value>() })
    }
}

impl CommandAnswer {
    /// The body that [`from_json`](Self::from_json) reads as this answer.
    pub fn to_json(&self) -> Value {
        without_nulls(json!({ "state": self.state, "reason": self.reason }))
    }
}

/// In a request `null` is the same as missing.
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use super::*;
    use crate::{report::ReportError, value::State};

    const ID: &str = "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90";
    const NOON: &str = "2026-09-13T12:00:00+00:00";

    /// Every key of `body` comes back, so neither direction can forget one.
    #[track_caller]
    fn assert_round_trip<T: Debug>(read: fn(&[u8]) -> Result<T, ReportError>, write: fn(&T) -> Value, body: Value) {
        assert_eq!(write(&read(body.to_string().as_bytes()).unwrap()), body);
    }

    fn usage() -> Value {
        let opus = json!({
            "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 4, "costUsd": 999_999.999_999,
        });
        json!({ "source": "reported", "models": { "opus": opus, "local": merged([opus, json!({ "costUsd": null })]) } })
    }

    #[test]
    fn a_state_report_is_written_as_it_is_read() {
        let common = json!({
            "bridgeId": ID, "at": NOON, "kind": "worker", "subjectType": "card", "subjectId": ID, "cardNumber": 7,
            "title": "Fix it", "labels": { "repo": "site" }, "workRequestId": ID, "workKind": "fix", "ruleId": "on-red",
            "continues": ID, "sessionId": ID, "startedAt": NOON, "workerPool": "default", "harness": "codex",
            "account": "work", "model": "opus", "harnessSessionId": "t:1", "experiment": "e", "variant": "a",
            "requestedModel": "opus", "switchedFrom": "b",
        });
        let ended = json!({
            "endedAt": NOON, "output": "", "usage": usage(), "peakContextTokens": 9,
            "cause": { "kind": "auth", "message": "The key is wrong" },
        });
        let result = json!({
            "exitCode": 1, "hasResult": true, "resultStatus": "finished", "resultReason": "done",
            "resultFields": { "pr": null }, "resumeSkipped": "reload",
        });
        for (state, own) in [
            (State::Running, json!({})),
            (State::Stopped, ended.clone()),
            (State::Failed, merged([ended.clone(), result])),
            (State::NotStarted, merged([ended, json!({ "failureReason": "No such program" })])),
        ] {
            let body = merged([common.clone(), own, json!({ "state": state })]);
            assert_round_trip(StateReport::from_json, StateReport::to_json, body);
        }
    }

    #[test]
    fn so_is_each_other_report() {
        let progress = json!({ "bridgeId": ID, "seq": 3, "usage": usage(), "peakContextTokens": 9, "activity": "ls" });
        assert_round_trip(ProgressReport::from_json, ProgressReport::to_json, progress);

        let call = json!({
            "seq": 1, "tool": "Bash", "kind": "shell", "startedAt": "2026-09-13T12:00:00.250+00:00", "durationMs": 5,
            "isError": false, "inSubagent": true, "backgroundId": "b2", "waitsOn": "b1", "signatures": ["ls"],
            "fullText": "ls -l",
        });
        let batch = json!({ "calls": [call], "timing": { "toolTimeMs": 5, "idleGapMs": null } });
        assert_round_trip(ToolCallBatch::from_json, ToolCallBatch::to_json, batch);

        let sample = json!({
            "sampledAt": NOON, "cpuPct": [1.5], "memUsed": 1, "memTotal": 2, "swapUsed": 0, "batteryPct": 50.0, "onAc": true,
        });
        let beat = json!({
            "projects": [ID], "cliVersion": "1", "name": "", "paused": true, "capabilities": ["commands"],
            "workerPools": [{ "name": "default", "size": 3, "inUse": 2, "queued": 1 }], "hostSamples": [sample],
        });
        assert_round_trip(Heartbeat::from_json, Heartbeat::to_json, beat);

        let run = json!({
            "runId": ID, "state": "stopped", "at": NOON, "endedAt": NOON, "kind": "worker", "labels": {},
            "subjectType": "session", "subjectId": ID, "usage": usage(),
        });
        assert_round_trip(ImportBatch::from_json, ImportBatch::to_json, json!({ "runs": [run] }));
        assert_round_trip(CoverReport::from_json, CoverReport::to_json, json!({ "bridgeId": ID, "runIds": [ID] }));

        let inventory = json!({ "runs": [{ "projectId": ID, "runId": ID, "state": "running" }] });
        assert_round_trip(Inventory::from_json, Inventory::to_json, inventory);
        assert_round_trip(
            CommandAnswer::from_json,
            CommandAnswer::to_json,
            json!({ "state": "refused", "reason": "No" }),
        );
    }
}
