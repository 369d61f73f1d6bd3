//! A simulated bridge on a bad network, on a machine that crashes.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::testkit::properties::{
    generator::StepGenerator,
    random::RngExt,
    step::{BridgeIdentity, Id, OPEN_STATES, RunIdentity, Step, owner_of, uuid},
};

pub(super) struct Bridge {
    identity: BridgeIdentity,
    /// The projects that it works for, which have one owner.
    projects: &'static [Id],
    rng: Rng,
    is_connected: bool,
    /// The key of its newest run.
    last_key: Id,
    open_runs: Vec<OpenRun>,
    /// The calls to which it has not yet had an answer.
    outbox: Vec<Step>,
}

struct OpenRun {
    identity: RunIdentity,
    /// The index of its state in [`OPEN_STATES`].
    rank: usize,
}

impl Bridge {
    pub(super) fn new(id: Id, projects: &'static [Id], rng: Rng) -> Self {
        Self {
            identity: BridgeIdentity { account: owner_of(projects[0]), id },
            projects,
            rng,
            is_connected: true,
            // Keys differ between bridges, since tool calls name a run by its key alone.
            last_key: id * 1000,
            open_runs: Vec::new(),
            outbox: Vec::new(),
        }
    }

    /// Works for one round, in which it may crash, disconnect or reconnect.
    ///
    /// Returns its heartbeat, if it sends one. A heartbeat is never retried, so it does not go through the outbox.
    pub(super) fn work_one_round(&mut self) -> Option<Step> {
        self.advance_runs();
        self.maybe_start_run();

        // Of twelve rounds, a connected bridge crashes in one and disconnects in two. One that is away returns in four.
        let roll = self.rng.u8(..12);
        if self.is_connected {
            match roll {
                0 => self.crash(),
                1 | 2 => self.is_connected = false,
                _ => return Some(Step::Heartbeat { bridge: self.identity }),
            }
        } else if roll < 4 {
            self.reconnect();
            let runs = self.open_runs.iter().map(|run| (run.identity, OPEN_STATES[run.rank]));
            self.outbox.push(Step::inventory(self.identity, runs));
        }
        None
    }

    pub(super) fn reconnect(&mut self) {
        self.is_connected = true;
    }

    /// The calls of its outbox that reach the server in this round, some of them twice.
    ///
    /// Now and then it gives a call up for good.
    pub(super) fn send_outbox(&mut self) -> Vec<Step> {
        if !self.is_connected {
            return Vec::new();
        }
        self.outbox.retain(|_| !self.rng.one_in(30));

        let mut calls = Vec::new();
        for step in &self.outbox {
            let copies = self.rng.pick(&[0, 1, 1, 1, 2]);
            calls.extend(vec![step.clone(); copies]);
        }
        calls
    }

    /// Takes `step` out of the outbox, unless the server's answer to it gets lost.
    pub(super) fn receive_answer(&mut self, step: &Step) {
        let is_lost = self.rng.one_in(8);
        if !is_lost {
            self.outbox.retain(|pending| pending != step);
        }
    }

    pub(super) fn has_empty_outbox(&self) -> bool {
        self.outbox.is_empty()
    }

    /// Loses the connection, and forgets all runs and calls.
    fn crash(&mut self) {
        self.is_connected = false;
        self.open_runs.clear();
        self.outbox.clear();
    }

    /// Moves each open run on by up to three states. Beyond the last open state, it closes.
    fn advance_runs(&mut self) {
        for run in std::mem::take(&mut self.open_runs) {
            let rank = run.rank + self.rng.usize(..4);
            if rank < OPEN_STATES.len() {
                self.keep_open(OpenRun { rank, ..run });
            } else {
                self.close(run.identity);
            }
        }
    }

    fn maybe_start_run(&mut self) {
        if self.rng.bool() {
            let project = self.rng.pick(self.projects);
            self.last_key += 1;
            let identity = RunIdentity { project, bridge: self.identity.id, key: self.last_key };
            self.keep_open(OpenRun { identity, rank: 0 });
        }
    }

    /// Queues a report of the run's open state, and keeps the run for the next round.
    fn keep_open(&mut self, run: OpenRun) {
        self.queue_report(run.identity, OPEN_STATES[run.rank]);
        self.open_runs.push(run);
    }

    /// Queues a closing report, the run's tool calls and the usage of its session.
    fn close(&mut self, run: RunIdentity) {
        let state = self.generator().closed_state();
        self.queue_report(run, state);

        let calls = self.generator().tool_call_batch();
        self.outbox.push(Step::ToolCalls { project: run.project, key: run.key, body: calls });

        let usage = json!({ "processes": [self.generator().usage()] });
        self.outbox.push(Step::SessionUsage { project: run.project, session: run.key, body: usage });
    }

    fn queue_report(&mut self, run: RunIdentity, state: &str) {
        // In a race, a run's parent and the other runs of its session are whichever a call happened to see. So each run
        // has a session of its own, and no parent.
        let report = self.generator().report(run, state);
        self.outbox.push(report.with_field("sessionId", json!(uuid(run.key))).with_field("continues", Value::Null));
    }

    fn generator(&mut self) -> StepGenerator {
        StepGenerator::new(std::array::from_fn(|_| self.rng.u8(..)))
    }
}
