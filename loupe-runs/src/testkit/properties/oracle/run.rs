//! One run, as the specification describes it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{figures, list, text};
use crate::{
    testkit::properties::step::{Name, OPEN, OUTCOMES, time, uuid},
    value::Timestamp,
};

const FROM_THE_CREATOR: [&str; 6] = ["bridgeId", "subjectType", "subjectId", "cardNumber", "workRequestId", "workKind"];
const FROM_THE_FIRST: [&str; 2] = ["sessionId", "startedAt"];
const FROM_THE_FIRST_TOGETHER: [&str; 3] = ["experiment", "variant", "switchedFrom"];
const FROM_THE_LAST: [&str; 3] = ["workerPool", "harness", "model"];
const FROM_THE_OUTCOME: [&str; 6] = ["endedAt", "output", "exitCode", "hasResult", "failureReason", "resumeSkipped"];
const NOT_OF_A_COMMAND: [&str; 5] = ["hasResult", "sessionId", "usage", "harness", "model"];

fn rank(state: &str) -> usize {
    OPEN.iter().position(|open| *open == state).unwrap_or(OPEN.len())
}

pub(crate) struct Run {
    pub(crate) name: Name,
    pub(crate) state: String,
    pub(super) parent: Option<Name>,
    pub(super) received: i64,
    /// Under their names in the API.
    pub(super) fields: Value,
    pub(super) peak_context: Value,
    pub(super) timing: Value,
    pub(super) calls: BTreeMap<Option<i64>, Value>,
    pub(super) concurrent_runs: Option<usize>,
    history: Vec<Value>,
}

impl Run {
    /// A run that its first report is about to give a state.
    pub(super) fn new(name: Name, parent: Option<Name>, report: &Value, now: i64) -> Self {
        let mut fields = json!({"kind": report["kind"].as_str().unwrap_or("worker"), "output": "", "usage": null});
        for field in [&FROM_THE_FIRST[..], &FROM_THE_FIRST_TOGETHER, &FROM_THE_LAST, &FROM_THE_OUTCOME].concat() {
            fields[field] = fields[field].take();
        }
        for field in FROM_THE_CREATOR {
            fields[field] = report[field].clone();
        }
        Self {
            name,
            state: String::new(),
            parent,
            received: now,
            fields,
            peak_context: Value::Null,
            timing: Value::Null,
            calls: BTreeMap::new(),
            concurrent_runs: None,
            history: Vec::new(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        OPEN.contains(&self.state.as_str())
    }

    pub(crate) fn has_seen(&self, state: &str) -> bool {
        self.history.iter().any(|row| row["state"] == state)
    }

    pub(super) fn second(&self, field: &str) -> Option<i64> {
        text(&self.fields[field]).parse().ok().map(Timestamp::unix_seconds)
    }

    /// Takes a state on the server's word.
    pub(super) fn enter(&mut self, state: &str, now: i64) {
        self.state = state.to_owned();
        self.history.push(json!({"state": state, "at": time(now), "receivedAt": time(now)}));
    }

    fn is_moved_by(&self, state: &str) -> bool {
        match self.state.as_str() {
            "" => true,
            "timed-out" => {
                let reached = self.history.iter().map(|row| text(&row["state"]));
                reached.filter(|held| !["timed-out", "lost"].contains(held)).all(|held| rank(state) >= rank(held))
            }
            "lost" => !OPEN.contains(&state),
            held => rank(state) > rank(held),
        }
    }

    /// Says whether the report wrote a history row.
    pub(super) fn take_report(&mut self, report: &Value, now: i64) -> bool {
        let state = text(&report["state"]);
        let (moves, seen) = (self.is_moved_by(state), self.has_seen(state));
        if moves || !seen {
            let at = if seen { time(now) } else { report["at"].clone() };
            self.history.push(json!({"state": state, "at": at, "receivedAt": time(now)}));
        }
        self.take_fields(report);
        if moves {
            self.state = state.to_owned();
            if OUTCOMES.contains(&state) || state == "stopped" {
                self.take_ending(report);
            }
        }
        if self.fields["kind"] == "command" {
            for field in NOT_OF_A_COMMAND {
                self.fields[field] = Value::Null;
            }
        }
        moves || !seen
    }

    /// Only the closing report that the run never had counts.
    pub(super) fn take_report_after_the_sweep(&mut self, report: &Value, now: i64) {
        let is_unclosed = self.is_open() || ["timed-out", "lost"].contains(&self.state.as_str());
        if is_unclosed && !OPEN.contains(&text(&report["state"])) {
            self.take_report(report, now);
        }
    }

    fn take_fields(&mut self, report: &Value) {
        for field in FROM_THE_FIRST {
            if self.fields[field].is_null() && report["state"] != "not-started" {
                self.copy(report, &[field]);
            }
        }
        if self.fields["experiment"].is_null() {
            self.copy(report, &FROM_THE_FIRST_TOGETHER);
        }
        self.copy(report, &FROM_THE_LAST);
    }

    fn take_ending(&mut self, report: &Value) {
        if report["state"] == "stopped" {
            self.fields["endedAt"] = report["at"].clone();
            self.copy(report, &["endedAt", "output"]);
        } else {
            self.copy(report, &FROM_THE_OUTCOME);
        }
        if report["kind"] == "command" {
            self.fields["hasResult"] = Value::Null;
        }
        self.peak_context = report["peakContextTokens"].clone();
        self.take_usage(&report["usage"]);
    }

    /// Takes those of `fields` that the report has.
    fn copy(&mut self, report: &Value, fields: &[&str]) {
        for &field in fields.iter().filter(|&field| !report[field].is_null()) {
            self.fields[field] = report[field].clone();
        }
    }

    /// Says whether the usage changed.
    pub(super) fn take_usage(&mut self, usage: &Value) -> bool {
        let sources = (text(&self.fields["usage"]["source"]), text(&usage["source"]));
        let is_better = matches!(sources, ("", "estimated" | "reported") | ("estimated", "reported"));
        if is_better {
            self.fields["usage"] = usage.clone();
        }
        is_better
    }

    /// Says how many calls were new.
    pub(super) fn take_tool_calls(&mut self, batch: &Value) -> usize {
        let before = self.calls.len();
        for call in list(&batch["calls"]) {
            self.calls.entry(call["seq"].as_i64()).or_insert_with(|| call.clone());
        }
        if !batch["timing"].is_null() {
            self.timing = batch["timing"].clone();
        }
        self.calls.len() - before
    }

    /// What reading the run must give. The API's answer may have more keys.
    pub(crate) fn to_json(&self) -> Value {
        let mut run = self.fields.clone();
        run["runKey"] = json!(uuid(self.name.key));
        run["state"] = json!(self.state);
        run["receivedAt"] = time(self.received);
        run["history"] = json!(self.history);
        run["parentKey"] = json!(self.parent.map(|parent| uuid(parent.key)));
        run["metrics"] = figures::metrics(self);
        run["bucketTimes"] = figures::bucket_times(self);
        run["calls"] = self.calls.values().cloned().collect();
        run
    }
}
