//! The specification as a small program, against which the service is compared.
//!
//! It must share nothing with the engine, or both would have the same faults. So it knows states only by name, reads
//! request bodies as plain JSON, keeps a list, and searches that from the top. Its times are Unix seconds.
//!
//! A run is *live* until the *sweep* takes it for its age. A swept run still counts in spend, and is in no list.

mod figures;
mod run;

use std::collections::BTreeMap;

pub(super) use figures::GIT_BUCKET;
use run::Run;
use serde_json::{Value, json};

use super::step::{BridgeIdentity, DAY, Id, RunIdentity, Step, uuid};

/// All that the specification says a server knows.
pub(super) struct Oracle {
    /// The runs that are not swept, in order of arrival.
    live_runs: Vec<Run>,
    swept_runs: Vec<Run>,
    /// The time of each bridge's last heartbeat.
    last_heartbeats: BTreeMap<BridgeIdentity, i64>,
    heartbeat_seconds: i64,
    retention_days: i64,
}

impl Oracle {
    pub(super) fn new() -> Self {
        Self {
            live_runs: Vec::new(),
            swept_runs: Vec::new(),
            last_heartbeats: BTreeMap::new(),
            heartbeat_seconds: 60,
            retention_days: 180,
        }
    }

    /// Applies a step at the second `now`, and returns what the service must answer.
    pub(super) fn apply(&mut self, step: &Step, now: i64) -> Value {
        match *step {
            Step::Report { run, ref body } => json!(self.apply_report(run, body, now)),
            Step::SessionUsage { project, session, ref body } => self.apply_session_usage(project, session, body),
            Step::ToolCalls { project, key, ref body } => self.apply_tool_calls(project, key, body),
            Step::Inventory { .. } | Step::TimeOut | Step::Sweep => {
                let mut changed_count = 0;
                for run in self.live_identities() {
                    if self.apply_to_run(step, run, now) {
                        changed_count += 1;
                    }
                }
                json!(changed_count)
            }
            Step::Heartbeat { bridge } => {
                self.last_heartbeats.insert(bridge, now);
                Value::Null
            }
            Step::SetFlags { heartbeat_seconds, retention_days } => {
                self.heartbeat_seconds = heartbeat_seconds;
                self.retention_days = retention_days;
                Value::Null
            }
            Step::Wait { .. } | Step::Fold => Value::Null,
        }
    }

    /// Does to one run what an inventory, a time-out pass or a sweep does to each. Returns whether the run changed.
    pub(super) fn apply_to_run(&mut self, step: &Step, run: RunIdentity, now: i64) -> bool {
        let Some(index) = self.index_of(run) else { return false };
        match step {
            Step::Inventory { bridge, body } if *bridge == run.bridge_identity() => {
                self.live_runs[index].apply_inventory(body, now)
            }
            Step::TimeOut => self.time_out_if_quiet(index, now),
            Step::Sweep => self.sweep_if_expired(index, now),
            _ => false,
        }
    }

    /// The runs that are not swept, in order of arrival.
    pub(super) fn live_identities(&self) -> Vec<RunIdentity> {
        self.live_runs.iter().map(|run| run.identity).collect()
    }

    /// Finds a run, whether it is swept or not.
    pub(super) fn find_run(&self, identity: RunIdentity) -> Option<&Run> {
        self.all_runs().find(|run| run.identity == identity)
    }

    /// The JSON of each run of a project that is not swept, in order of arrival.
    pub(super) fn runs_of(&self, project: Id) -> Value {
        self.live_runs.iter().filter(|run| run.identity.project == project).map(to_json).collect()
    }

    /// What each card of a project has cost, by the card's id.
    pub(super) fn spend_of(&self, project: Id) -> Value {
        figures::spend(self.all_runs().filter(|run| run.identity.project == project))
    }

    /// Applies a state report, and returns its HTTP status.
    fn apply_report(&mut self, identity: RunIdentity, report: &Value, now: i64) -> u16 {
        if let Some(swept) = self.swept_runs.iter_mut().find(|run| run.identity == identity) {
            // A swept run has no history to add to, so no report of it is news.
            swept.apply_report_after_the_sweep(report, now);
            return 200;
        }

        let index = match self.index_of(identity) {
            Some(index) => index,
            None => self.create_run(identity, report, now),
        };
        let wrote_history = self.live_runs[index].apply_report(report, now);
        // The concurrent runs are counted once, as soon as the run has both a start and an end.
        if self.live_runs[index].concurrent_runs.is_none() {
            self.live_runs[index].concurrent_runs = figures::concurrent_runs(&self.live_runs[index], &self.live_runs);
        }
        if wrote_history { 201 } else { 200 }
    }

    /// Adds a run for its first report, and returns its index.
    fn create_run(&mut self, identity: RunIdentity, report: &Value, now: i64) -> usize {
        let parent = self.live_identities().into_iter().find(|other| {
            other.project == identity.project
                && other.bridge == identity.bridge
                && report["continues"] == json!(uuid(other.key))
        });
        self.live_runs.push(Run::new(identity, parent, report, now));
        self.live_runs.len() - 1
    }

    /// Gives each started run of a session, in order of start, the usage of one process. Returns the answer.
    fn apply_session_usage(&mut self, project: Id, session: Id, body: &Value) -> Value {
        let mut runs = Vec::new();
        for run in &mut self.live_runs {
            let is_in_session = run.identity.project == project && run.fields["sessionId"] == json!(uuid(session));
            if is_in_session && run.started_at().is_some() {
                runs.push(run);
            }
        }
        runs.sort_by_key(|run| run.started_at());

        let processes = as_list(&body["processes"]);
        if runs.len() != processes.len() {
            return json!("process_count_mismatch");
        }
        if runs.windows(2).any(|pair| pair[0].started_at() == pair[1].started_at()) {
            return json!("ambiguous_start_order");
        }

        let mut updated = 0;
        for (run, usage) in runs.into_iter().zip(processes) {
            if run.upgrade_usage(usage) {
                updated += 1;
            }
        }
        json!({ "runs": processes.len(), "updated": updated })
    }

    /// Adds a batch of calls to the run with `key`, if the project has exactly one. Returns the answer.
    fn apply_tool_calls(&mut self, project: Id, key: Id, batch: &Value) -> Value {
        let runs = self.live_runs.iter_mut().filter(|run| run.identity.project == project && run.identity.key == key);
        match &mut runs.collect::<Vec<_>>()[..] {
            [run] => json!(run.add_tool_calls(batch)),
            _ => json!("run_not_found"),
        }
    }

    /// Times an open run out if its bridge has missed three heartbeats. Returns whether it did.
    ///
    /// An interval below 60 seconds counts as 60. With no heartbeat at all, the run's first report counts.
    fn time_out_if_quiet(&mut self, index: usize, now: i64) -> bool {
        let run = &mut self.live_runs[index];
        let last_heartbeat = self.last_heartbeats.get(&run.identity.bridge_identity());
        let quiet_since = last_heartbeat.copied().unwrap_or(run.received_at);
        if !run.is_open() || now - quiet_since <= 3 * self.heartbeat_seconds.max(60) {
            return false;
        }
        run.set_state_by_server("timed-out", now);
        true
    }

    /// Sweeps a run if it is past its retention, which is at least a day. Returns whether it did.
    fn sweep_if_expired(&mut self, index: usize, now: i64) -> bool {
        if now - self.live_runs[index].received_at <= self.retention_days.max(1) * DAY {
            return false;
        }
        let swept = self.live_runs.remove(index);
        for run in &mut self.live_runs {
            if run.parent == Some(swept.identity) {
                run.parent = None;
            }
        }
        self.swept_runs.push(swept);
        true
    }

    fn index_of(&self, identity: RunIdentity) -> Option<usize> {
        self.live_runs.iter().position(|run| run.identity == identity)
    }

    fn all_runs(&self) -> impl Iterator<Item = &Run> {
        self.live_runs.iter().chain(&self.swept_runs)
    }
}

/// What reading a run must give. The API's answer may have more keys.
fn to_json(run: &Run) -> Value {
    let mut json = run.stored_json();
    json["metrics"] = figures::metrics(run);
    json["bucketTimes"] = figures::bucket_times(run);
    json
}

/// The items of a JSON array. Any other value has none.
fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// The text of a JSON string. That of any other value is empty.
fn as_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
