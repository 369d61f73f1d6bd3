//! The changes to a run that several rules share: its creation, its owner and its history.

use crate::{
    Project,
    record::{Detail, Estimates, Facts, Harness, HistoryEntry, Reading, Run, Timing, ToolTallies, Work},
    value::{Labels, RunId, RunKind, State, Subject, Timestamp},
};

impl Run {
    /// A run that the caller of `project` has reported, of which nothing else is known yet. Its history is still empty.
    pub(crate) fn new(project: &Project, kind: RunKind, subject: Subject, state: State, now: Timestamp) -> Self {
        let facts = Facts {
            id: RunId::received_at(now),
            project: project.id,
            owner: project.owner,
            reporter: project.reporter(),
            bridge: None,
            kind,
            state,
            subject,
            work: Work::default(),
            labels: Labels::new(),
            cause_kind: None,
            session: None,
            received_at: now,
            started_at: None,
            ended_at: None,
            harness: Harness::default(),
            experiment: None,
            usage: None,
            estimates: Estimates::new(),
            progress_at: None,
            end_arrived_at: None,
            sent_usage: None,
            requests: Vec::new(),
            progress_payments: Vec::new(),
            peak_context_tokens: None,
            timing: Timing::default(),
            calls: None,
            tools: ToolTallies::new(),
            host: None,
            concurrent_runs: None,
            reading: Reading::default(),
            is_withdrawn: false,
        };
        Self { facts, detail: Detail::default() }
    }

    /// Moves the run to the project's present owner.
    ///
    /// While a command waits, the run stays with its old owner, since the command is stored under the account that it
    /// was sent to.
    pub(crate) fn follow_owner(&mut self, project: &Project) {
        if self.detail.pending_command.is_none() {
            self.facts.owner = project.owner;
        }
    }

    /// Moves the run to a state that the server sets, and writes the history row at the server's clock.
    pub(super) fn set_state_by_server(&mut self, state: State, now: Timestamp) {
        self.facts.state = state;
        self.detail.is_dismissed = false;
        self.write_history(state, now, now);
    }

    /// Adds the history row that says that the run reached `state` at the time `at`.
    pub(super) fn write_history(&mut self, state: State, at: Timestamp, now: Timestamp) {
        self.detail.history.push(HistoryEntry { state, at, received_at: now });
    }
}
