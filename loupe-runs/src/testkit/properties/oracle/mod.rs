//! The specification as a small program, against which the service is compared.
//!
//! It must share nothing with the engine, or both would have the same faults. So it knows states only by name, reads
//! request bodies as plain JSON, keeps a list, and searches that from the top.

mod figures;
mod run;

use std::collections::BTreeMap;

pub(super) use figures::GIT_BUCKET;
pub(super) use run::Run;
use serde_json::{Value, json};

use super::step::{DAY, Id, Name, Step, owner_of, uuid};

pub(super) struct Oracle {
    /// In order of arrival.
    pub(super) runs: Vec<Run>,
    swept: Vec<Run>,
    last_heartbeats: BTreeMap<(Id, Id), i64>,
    heartbeat_seconds: i64,
    retention_days: i64,
}

impl Oracle {
    pub(super) fn new() -> Self {
        let last_heartbeats = BTreeMap::new();
        Self { runs: Vec::new(), swept: Vec::new(), last_heartbeats, heartbeat_seconds: 60, retention_days: 180 }
    }

    /// Takes a step at the second `now`, and says what the service must answer.
    pub(super) fn take(&mut self, step: &Step, now: i64) -> Value {
        match *step {
            Step::Report { run, ref body } => json!(self.report(run, body, now)),
            Step::Fold => Value::Null,
            Step::Inventory { .. } | Step::TimeOut | Step::Sweep => {
                let names: Vec<_> = self.runs.iter().map(|run| run.name).collect();
                json!(names.into_iter().filter(|&name| self.visit(step, name, now)).count())
            }
            Step::Heartbeat { account, bridge } => {
                self.last_heartbeats.insert((account, bridge), now);
                Value::Null
            }
            Step::SessionUsage { project, session, ref body } => self.session_usage(project, session, body),
            Step::ToolCalls { project, key, ref body } => {
                let mut named = self.runs.iter_mut().filter(|run| (run.name.project, run.name.key) == (project, key));
                match (named.next(), named.next()) {
                    (Some(run), None) => json!(run.take_tool_calls(body)),
                    _ => json!("run_not_found"),
                }
            }
            Step::SetFlags { heartbeat_seconds, retention_days } => {
                (self.heartbeat_seconds, self.retention_days) = (heartbeat_seconds, retention_days);
                Value::Null
            }
            Step::Wait { .. } => Value::Null,
        }
    }

    /// Does to one run what an inventory, a time-out pass or a sweep does to each. Says whether the run changed.
    pub(super) fn visit(&mut self, step: &Step, name: Name, now: i64) -> bool {
        let Some(place) = self.place_of(name) else { return false };
        let (run, its_bridge) = (&mut self.runs[place], (owner_of(name.project), name.bridge));
        match *step {
            Step::Inventory { account, bridge, ref body } if (account, bridge) == its_bridge => {
                let (project, key) = (json!(uuid(name.project)), json!(uuid(name.key)));
                let entry = list(&body["runs"]).iter().rfind(|run| run["projectId"] == project && run["runId"] == key);
                match entry {
                    None if run.is_open() || run.state == "timed-out" => run.enter("lost", now),
                    Some(entry) if run.state == "timed-out" => run.enter(text(&entry["state"]), now),
                    _ => return false,
                }
            }
            Step::TimeOut if run.is_open() => {
                let last_heard = self.last_heartbeats.get(&its_bridge).copied().unwrap_or(run.received);
                if now - last_heard <= 3 * self.heartbeat_seconds.max(60) {
                    return false;
                }
                run.enter("timed-out", now);
            }
            Step::Sweep if now - run.received > self.retention_days.max(1) * DAY => {
                self.swept.push(self.runs.remove(place));
                self.runs.iter_mut().filter(|run| run.parent == Some(name)).for_each(|child| child.parent = None);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn run(&self, name: Name) -> Option<&Run> {
        self.runs.iter().find(|run| run.name == name)
    }

    /// Also one that is swept.
    pub(super) fn run_ever(&self, name: Name) -> Option<&Run> {
        self.run(name).or(self.swept.iter().find(|run| run.name == name))
    }

    /// What each card of a project has cost, by its id.
    pub(super) fn spend(&self, project: Id) -> Value {
        figures::spend(self.runs.iter().chain(&self.swept).filter(|run| run.name.project == project))
    }

    fn place_of(&self, name: Name) -> Option<usize> {
        self.runs.iter().position(|run| run.name == name)
    }

    fn report(&mut self, name: Name, body: &Value, now: i64) -> u16 {
        if let Some(swept) = self.swept.iter_mut().find(|run| run.name == name) {
            swept.take_report_after_the_sweep(body, now);
            return 200;
        }
        let place = self.place_of(name).unwrap_or_else(|| {
            let parent = self.runs.iter().map(|run| run.name).find(|other| {
                (other.project, other.bridge) == (name.project, name.bridge)
                    && body["continues"] == json!(uuid(other.key))
            });
            self.runs.push(Run::new(name, parent, body, now));
            self.runs.len() - 1
        });
        let wrote_history = self.runs[place].take_report(body, now);
        if self.runs[place].concurrent_runs.is_none() {
            self.runs[place].concurrent_runs = figures::concurrent_runs(&self.runs[place], &self.runs);
        }
        if wrote_history { 201 } else { 200 }
    }

    fn session_usage(&mut self, project: Id, session: Id, body: &Value) -> Value {
        let (session, processes) = (json!(uuid(session)), list(&body["processes"]));
        let is_process = |run: &Run| {
            run.name.project == project && run.fields["sessionId"] == session && run.second("startedAt").is_some()
        };
        let mut runs: Vec<_> = self.runs.iter_mut().filter(|run| is_process(run)).collect();
        runs.sort_by_key(|run| run.second("startedAt"));
        if runs.len() != processes.len() {
            json!("process_count_mismatch")
        } else if runs.windows(2).any(|pair| pair[0].second("startedAt") == pair[1].second("startedAt")) {
            json!("ambiguous_start_order")
        } else {
            let updated = runs.into_iter().zip(processes).map(|(run, usage)| usize::from(run.take_usage(usage)));
            json!({"runs": processes.len(), "updated": updated.sum::<usize>()})
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
