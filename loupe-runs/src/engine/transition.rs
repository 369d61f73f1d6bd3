//! How a state report moves a run.

use crate::{
    Project,
    record::{Facts, Harness, HistoryEntry, Outcome, Run},
    report::{Ending, StateReport},
    value::{RunKey, RunKind, State, Timestamp},
};

/// The run that a first report creates.
pub(crate) fn create(project: &Project, key: RunKey, report: &StateReport, now: Timestamp) -> Run {
    let mut run = Run::new(project, report.kind, report.work.clone(), report.state, now);
    run.key = Some(key);
    run.bridge = Some(report.bridge);
    run.fill_from(report);
    run.move_by(report);
    run.write_history(report.state, report.at, now);
    run
}

/// Applies a later report, and returns whether it wrote a history row.
pub(crate) fn apply(run: &mut Run, report: &StateReport, now: Timestamp) -> bool {
    let seen = run.history.iter().any(|row| row.state == report.state);
    let moves = run.moves_to(report.state);
    run.fill_from(report);
    if moves {
        run.move_by(report);
    }
    // A state that the run takes again gets the server's time: the report's own is that of the first occasion.
    let row_at = if seen { moves.then_some(now) } else { Some(report.at) };
    row_at.inspect(|&at| run.write_history(report.state, at, now)).is_some()
}

/// Applies a report of a run that the sweep has taken. Only the end that the run never got is news, and it leaves no
/// text.
pub(crate) fn apply_to_swept(facts: &mut Facts, report: &StateReport) {
    if !facts.state.is_final() && report.state.is_closed() {
        facts.end_by(report);
    }
}

impl Facts {
    pub(super) fn end_by(&mut self, report: &StateReport) {
        self.state = report.state;
        self.cause = report.cause.as_ref().map(|cause| cause.kind.clone());
        if report.state != State::NotStarted {
            self.started_at = self.started_at.or(report.started_at);
        }
        if let Some(Ending { at, usage, peak_context_tokens, .. }) = &report.ending {
            self.ended_at = Some(*at);
            take_if_sent(&mut self.metrics.peak_context_tokens, peak_context_tokens);
            if let Some(usage) = usage.as_ref().filter(|_| self.kind != RunKind::Command) {
                self.offer_usage(usage);
            }
        }
        self.derive_metrics();
    }

    pub(crate) fn derive_metrics(&mut self) {
        self.metrics = self.metrics.derive(self.started_at.zip(self.ended_at), self.usage.as_ref());
    }
}

impl Run {
    /// A bridge of the project's present owner speaks for the run. A command that waits keeps it where it is: the
    /// command is stored under the account that it was sent to.
    pub(crate) fn follow_owner(&mut self, project: &Project) {
        if self.pending_command.is_none() {
            self.owner = project.owner;
        }
    }

    /// Moves the run on the server's own word.
    pub(super) fn take_state(&mut self, state: State, now: Timestamp) {
        (self.state, self.is_dismissed) = (state, false);
        self.write_history(state, now, now);
    }

    pub(super) fn write_history(&mut self, state: State, at: Timestamp, now: Timestamp) {
        self.history.push(HistoryEntry { state, at, received_at: now });
    }

    /// Whether a report of `reported` moves this run.
    fn moves_to(&self, reported: State) -> bool {
        match self.state {
            // A guess: the bridge's word replaces it, unless that word is older than what the bridge said before.
            State::TimedOut => reported.rank() >= self.peak_rank(),
            State::Lost => reported.is_closed(),
            held => reported.rank() > held.rank(),
        }
    }

    /// The furthest that the bridge ever said the run had got.
    fn peak_rank(&self) -> u8 {
        let reported = self.history.iter().filter(|row| row.state.is_set_by_bridge());
        reported.map(|row| row.state.rank()).max().unwrap_or(0)
    }

    /// Takes the fields that any report can bring, a repeat or a late one too.
    fn fill_from(&mut self, report: &StateReport) {
        let has_agent = self.kind != RunKind::Command;
        // A bridge sends a session and a start on `not-started` too, but such a run is no process of its session.
        if report.state != State::NotStarted {
            self.session = self.session.or(report.session.filter(|_| has_agent));
            self.started_at = self.started_at.or(report.started_at);
        }
        if self.experiment.is_none() {
            self.experiment.clone_from(&report.experiment);
        }
        take_if_sent(&mut self.title, &report.title);
        self.labels.merge(&report.labels);
        take_if_sent(&mut self.pool, &report.pool);
        if has_agent {
            self.harness.update(&report.harness);
        }
    }

    /// Takes the state, and the fields that only a report which moves the run can bring.
    pub(super) fn move_by(&mut self, report: &StateReport) {
        (self.state, self.is_dismissed) = (report.state, false);
        self.cause.clone_from(&report.cause);
        let Some(Ending { at, outcome, output, usage, peak_context_tokens }) = &report.ending else { return };
        let has_agent = self.kind != RunKind::Command;
        self.ended_at = Some(*at);
        self.outcome =
            outcome.clone().map(|sent| Outcome { has_result: sent.has_result.filter(|_| has_agent), ..sent });
        if let Some(output) = output {
            self.output.clone_from(output);
        }
        take_if_sent(&mut self.peak_context_tokens, peak_context_tokens);
        if let Some(usage) = usage.as_ref().filter(|_| has_agent) {
            self.offer_usage(usage);
        }
    }
}

impl Harness {
    /// Takes each part that `sent` has.
    pub(crate) fn update(&mut self, sent: &Self) {
        take_if_sent(&mut self.name, &sent.name);
        take_if_sent(&mut self.account, &sent.account);
        take_if_sent(&mut self.model, &sent.model);
        take_if_sent(&mut self.session, &sent.session);
    }
}

fn take_if_sent<T: Clone>(held: &mut Option<T>, sent: &Option<T>) {
    if sent.is_some() {
        held.clone_from(sent);
    }
}
