//! A bridge on a bad network, on a machine that crashes.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::testkit::properties::step::{Dice, Id, Name, OPEN, Step, owner_of, uuid};

pub(super) struct Bridge {
    id: Id,
    /// It works for these projects, which have one owner.
    projects: &'static [Id],
    rng: Rng,
    is_connected: bool,
    next_key: Id,
    /// Its open runs, each with its place in [`OPEN`].
    held: Vec<(Name, usize)>,
    /// What the server has not yet answered.
    outbox: Vec<Step>,
}

impl Bridge {
    pub(super) fn new(id: Id, projects: &'static [Id], rng: Rng) -> Self {
        // Keys differ between bridges, since tool calls name a run by its key alone.
        Self { id, projects, rng, is_connected: true, next_key: id * 1000, held: Vec::new(), outbox: Vec::new() }
    }

    /// Lives through a round. Returns what it sends that it will not send again.
    pub(super) fn work(&mut self) -> Option<Step> {
        self.advance_runs();
        let account = owner_of(self.projects[0]);
        match (self.is_connected, self.rng.u8(..12)) {
            // A crash loses all that it knew.
            (true, 0) => (self.is_connected, self.held, self.outbox) = (false, Vec::new(), Vec::new()),
            (true, 1 | 2) => self.is_connected = false,
            (true, _) => return Some(Step::Heartbeat { account, bridge: self.id }),
            (false, 0..4) => {
                self.is_connected = true;
                let held = self.held.iter().map(|&(run, place)| (run, OPEN[place]));
                self.outbox.push(Step::inventory(account, self.id, held));
            }
            (false, _) => {}
        }
        None
    }

    pub(super) fn reconnect(&mut self) {
        self.is_connected = true;
    }

    /// Some of its outbox, in any order, some of it twice. Now and then it gives a report up.
    pub(super) fn send(&mut self) -> Vec<Step> {
        if !self.is_connected {
            return Vec::new();
        }
        self.outbox.retain(|_| self.rng.u8(..30) > 0);
        let copies = self.outbox.iter().flat_map(|step| vec![step.clone(); [0, 1, 1, 1, 2][self.rng.usize(..5)]]);
        copies.collect()
    }

    /// The server answered `step`, though the answer may get lost on its way.
    pub(super) fn answered(&mut self, step: &Step) {
        if self.rng.u8(..8) > 0 {
            self.outbox.retain(|waiting| waiting != step);
        }
    }

    pub(super) fn is_drained(&self) -> bool {
        self.outbox.is_empty()
    }

    fn advance_runs(&mut self) {
        for (run, place) in std::mem::take(&mut self.held) {
            match place + self.rng.usize(..4) {
                next if next >= OPEN.len() => self.close(run),
                next => self.hold(run, next),
            }
        }
        if self.rng.bool() {
            let project = self.projects[self.rng.usize(..self.projects.len())];
            self.next_key += 1;
            self.hold(Name { project, bridge: self.id, key: self.next_key }, 0);
        }
    }

    fn hold(&mut self, run: Name, place: usize) {
        self.held.push((run, place));
        self.report(run, OPEN[place]);
    }

    fn close(&mut self, run: Name) {
        let (Name { project, key, .. }, state) = (run, self.dice().closed_state());
        self.report(run, state);
        let (calls, usage) = (self.dice().tool_calls(), json!({"processes": [self.dice().usage()]}));
        self.outbox.push(Step::ToolCalls { project, key, body: calls });
        self.outbox.push(Step::SessionUsage { project, session: key, body: usage });
    }

    /// A parent, and the other runs of a session, are whichever a call happened to see. So each run stands alone.
    fn report(&mut self, run: Name, state: &str) {
        let report = self.dice().report(run, state);
        self.outbox.push(report.with("sessionId", json!(uuid(run.key))).with("continues", Value::Null));
    }

    fn dice(&mut self) -> Dice {
        Dice::new(std::array::from_fn(|_| self.rng.u8(..)))
    }
}
