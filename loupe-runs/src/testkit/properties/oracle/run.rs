//! One run, as the specification describes it.
//!
//! A report *moves* a run if it changes its state. A run is *swept* once its detail has been removed for its age.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{as_list, as_text};
use crate::{
    testkit::properties::step::{OPEN_STATES, OUTCOMES, RunIdentity, json_time, uuid},
    value::Timestamp,
};

/// The fields that only the report which creates the run sets.
const SET_AT_CREATION: [&str; 6] = ["bridgeId", "subjectType", "subjectId", "cardNumber", "workRequestId", "workKind"];
/// The fields that are each set by the first report that has them.
const FIRST_VALUE_WINS: [&str; 2] = ["sessionId", "startedAt"];
/// The fields that are set together, by the first report that names an experiment.
const EXPERIMENT_FIELDS: [&str; 3] = ["experiment", "variant", "switchedFrom"];
/// The fields that each report which has them overwrites.
const LAST_VALUE_WINS: [&str; 3] = ["workerPool", "harness", "model"];
/// The fields that are set by the outcome that closes the run.
const SET_BY_THE_OUTCOME: [&str; 6] = ["endedAt", "output", "exitCode", "hasResult", "failureReason", "resumeSkipped"];
/// The fields that a command run never has.
const ABSENT_FROM_A_COMMAND: [&str; 5] = ["hasResult", "sessionId", "usage", "harness", "model"];

/// The states that the server gives a run whose end no bridge has reported.
const SERVER_STATES: [&str; 2] = ["timed-out", "lost"];

pub(crate) struct Run {
    pub(super) identity: RunIdentity,
    /// The name of its state, which is empty until the first report is applied.
    pub(crate) state: String,
    /// The run that it continues.
    pub(super) parent: Option<RunIdentity>,
    pub(super) received_at: i64,
    /// What its reports have said, under the names of the API.
    pub(super) fields: Value,
    pub(super) peak_context: Value,
    /// The `timing` of the last batch of tool calls that had one.
    pub(super) timing: Value,
    /// Its tool calls, by their `seq`.
    pub(super) calls: BTreeMap<Option<i64>, Value>,
    pub(super) concurrent_runs: Option<usize>,
    history: Vec<Value>,
}

impl Run {
    /// A run that its first report is about to give a state.
    pub(super) fn new(identity: RunIdentity, parent: Option<RunIdentity>, report: &Value, now: i64) -> Self {
        // A field that is left out is not compared, so those that nothing has set yet are null.
        let mut fields = json!({ "usage": null });
        for field in [&FIRST_VALUE_WINS[..], &EXPERIMENT_FIELDS, &LAST_VALUE_WINS, &SET_BY_THE_OUTCOME].concat() {
            fields[field] = Value::Null;
        }
        fields["output"] = json!("");
        fields["kind"] = json!(report["kind"].as_str().unwrap_or("worker"));
        for field in SET_AT_CREATION {
            fields[field] = report[field].clone();
        }

        Self {
            identity,
            state: String::new(),
            parent,
            received_at: now,
            fields,
            peak_context: Value::Null,
            timing: Value::Null,
            calls: BTreeMap::new(),
            concurrent_runs: None,
            history: Vec::new(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        OPEN_STATES.contains(&self.state.as_str())
    }

    pub(super) fn has_usage(&self) -> bool {
        !self.fields["usage"].is_null()
    }

    pub(crate) fn has_in_history(&self, state: &str) -> bool {
        self.history.iter().any(|row| row["state"] == state)
    }

    pub(super) fn started_at(&self) -> Option<i64> {
        unix_seconds(&self.fields["startedAt"])
    }

    pub(super) fn ended_at(&self) -> Option<i64> {
        unix_seconds(&self.fields["endedAt"])
    }

    /// Applies a state report. Returns whether it wrote a row of history.
    pub(super) fn apply_report(&mut self, report: &Value, now: i64) -> bool {
        let state = as_text(&report["state"]);
        let moves = self.is_moved_by(state);
        let is_repeat = self.has_in_history(state);

        // A repeat gets a row only if it moves the run, as after a time-out, and that row has the server's time.
        let writes_history = moves || !is_repeat;
        if writes_history {
            let at = if is_repeat { json_time(now) } else { report["at"].clone() };
            self.history.push(json!({ "state": state, "at": at, "receivedAt": json_time(now) }));
        }

        self.apply_common_fields(report);
        if moves {
            self.state = state.to_owned();
            if OUTCOMES.contains(&state) || state == "stopped" {
                self.apply_ending(report);
            }
        }
        if self.fields["kind"] == "command" {
            for field in ABSENT_FROM_A_COMMAND {
                self.fields[field] = Value::Null;
            }
        }
        writes_history
    }

    /// Applies a report to a swept run, which takes only the closing report that it never had.
    pub(super) fn apply_report_after_the_sweep(&mut self, report: &Value, now: i64) {
        let lacks_closing_report = self.is_open() || SERVER_STATES.contains(&self.state.as_str());
        let is_closing_report = !OPEN_STATES.contains(&as_text(&report["state"]));
        if lacks_closing_report && is_closing_report {
            self.apply_report(report, now);
        }
    }

    /// Applies an inventory, in which the run's own bridge lists its open runs. Returns whether the run changed.
    pub(super) fn apply_inventory(&mut self, inventory: &Value, now: i64) -> bool {
        let project = json!(uuid(self.identity.project));
        let key = json!(uuid(self.identity.key));
        let entries = as_list(&inventory["runs"]);
        let last_entry = entries.iter().rfind(|entry| entry["projectId"] == project && entry["runId"] == key);

        // A run that the list lacks is lost. One that it has changes only if it had timed out.
        let is_timed_out = self.state == "timed-out";
        let new_state = match last_entry {
            None if self.is_open() || is_timed_out => "lost",
            Some(entry) if is_timed_out => as_text(&entry["state"]),
            _ => return false,
        };
        self.set_state_by_server(new_state, now);
        true
    }

    /// Moves the run to `state` without a report, as a time-out or an inventory does.
    pub(super) fn set_state_by_server(&mut self, state: &str, now: i64) {
        self.state = state.to_owned();
        self.history.push(json!({ "state": state, "at": json_time(now), "receivedAt": json_time(now) }));
    }

    /// Keeps `usage` if its source is better than that of the run's. Returns whether it did.
    pub(super) fn upgrade_usage(&mut self, usage: &Value) -> bool {
        let old_source = self.fields["usage"]["source"].as_str();
        let is_better = match usage["source"].as_str() {
            Some("estimated") => old_source.is_none(),
            Some("reported") => old_source != Some("reported"),
            _ => false,
        };
        if is_better {
            self.fields["usage"] = usage.clone();
        }
        is_better
    }

    /// Adds a batch of tool calls. Returns how many of them were new.
    pub(super) fn add_tool_calls(&mut self, batch: &Value) -> usize {
        let count_before = self.calls.len();
        for call in as_list(&batch["calls"]) {
            self.calls.entry(call["seq"].as_i64()).or_insert_with(|| call.clone());
        }
        if !batch["timing"].is_null() {
            self.timing = batch["timing"].clone();
        }
        self.calls.len() - count_before
    }

    /// The run as the API shows it, without the figures that are derived from it.
    pub(super) fn stored_json(&self) -> Value {
        let mut run = self.fields.clone();
        run["runKey"] = json!(uuid(self.identity.key));
        run["state"] = json!(self.state);
        run["receivedAt"] = json_time(self.received_at);
        run["history"] = json!(self.history);
        run["parentKey"] = json!(self.parent.map(|parent| uuid(parent.key)));
        run["calls"] = self.calls.values().cloned().collect();
        run
    }

    /// Whether a report of the state `reported` moves this run.
    fn is_moved_by(&self, reported: &str) -> bool {
        match self.state.as_str() {
            "" => true,
            // A time-out is a guess, so a report overrides it, unless the run had already got further.
            "timed-out" => {
                let history = self.history.iter().map(|row| as_text(&row["state"]));
                history.filter(|state| !SERVER_STATES.contains(state)).all(|state| rank(reported) >= rank(state))
            }
            "lost" => !OPEN_STATES.contains(&reported),
            current => rank(reported) > rank(current),
        }
    }

    /// Copies the fields that a report sets whether it moves the run or not.
    fn apply_common_fields(&mut self, report: &Value) {
        for field in FIRST_VALUE_WINS {
            if self.fields[field].is_null() && report["state"] != "not-started" {
                self.copy_fields(report, &[field]);
            }
        }
        if self.fields["experiment"].is_null() {
            self.copy_fields(report, &EXPERIMENT_FIELDS);
        }
        self.copy_fields(report, &LAST_VALUE_WINS);
    }

    /// Copies the fields of the outcome or the stop that closes the run.
    fn apply_ending(&mut self, report: &Value) {
        if report["state"] == "stopped" {
            // A stop that names no end has ended at the time of its report.
            self.fields["endedAt"] = report["at"].clone();
            self.copy_fields(report, &["endedAt", "output"]);
        } else {
            self.copy_fields(report, &SET_BY_THE_OUTCOME);
        }
        if report["kind"] == "command" {
            self.fields["hasResult"] = Value::Null;
        }
        self.peak_context = report["peakContextTokens"].clone();
        self.upgrade_usage(&report["usage"]);
    }

    /// Copies those of `fields` that the report has.
    fn copy_fields(&mut self, report: &Value, fields: &[&str]) {
        for &field in fields {
            if !report[field].is_null() {
                self.fields[field] = report[field].clone();
            }
        }
    }
}

/// How far a run in `state` has got. All closed states share the highest rank.
fn rank(state: &str) -> usize {
    OPEN_STATES.iter().position(|open| *open == state).unwrap_or(OPEN_STATES.len())
}

fn unix_seconds(time: &Value) -> Option<i64> {
    as_text(time).parse().ok().map(Timestamp::unix_seconds)
}
