//! How a state report moves a run.
//!
//! The rules for a run's facts are those for a swept run too, which is nothing but its facts.

use super::dating::arrival_if_misdated;
use crate::{
    Project, Refusal,
    record::{Detail, Facts, HistoryEntry, Run, take_if_sent},
    report::StateReport,
    value::{RunKey, State, Timestamp},
};

/// The run that a first report creates.
pub(crate) fn create(project: &Project, key: RunKey, report: &StateReport, now: Timestamp) -> Run {
    let mut run = Run::new(project, report.kind, report.subject.clone(), report.state, now);
    run.facts.work = report.work.clone();
    run.facts.bridge = Some(report.bridge);
    run.detail.key = Some(key);
    run.fill_from(report);
    run.move_by(report, now);
    run.write_history(report.state, report.at, now);
    run
}

/// Applies a later report, and returns whether it wrote a history row.
pub(crate) fn apply(run: &mut Run, report: &StateReport, now: Timestamp) -> bool {
    let was_seen = run.detail.history.iter().any(|row| row.state == report.state);
    let moves = run.moves_to(report.state);
    run.fill_from(report);
    if moves {
        run.move_by(report, now);
    }
    if !was_seen {
        run.write_history(report.state, report.at, now);
    } else if moves {
        // The report's own time is that of the first occasion, so a state that is taken again gets the server's.
        run.write_history(report.state, now, now);
    }
    !was_seen || moves
}

/// Applies a report of a run that the sweep has taken. Only the end that the run never got is news, and it brings back
/// no words.
pub(crate) fn apply_to_swept(facts: &mut Facts, report: &StateReport, now: Timestamp) {
    if !facts.state.is_final() && report.state.is_closed() {
        facts.take_start(report);
        facts.move_by(report, now);
    }
}

/// Refuses a report from Rust whose usage the run would drop, because its first report made it a command run.
pub(crate) fn check_usage_fits(facts: &Facts, report: &StateReport) -> Result<(), Refusal> {
    if report.origin.is_rust() && report.usage().is_some() && !facts.has_agent() {
        return Err(Refusal::CommandRunHasNoUsage);
    }
    Ok(())
}

impl Facts {
    /// Takes the session and the start, where the run has none yet.
    pub(super) fn take_start(&mut self, report: &StateReport) {
        // A bridge sends both on `not-started` too, but such a run is no process of its session.
        if report.state == State::NotStarted {
            return;
        }
        self.started_at = self.started_at.or(report.started_at);
        if self.has_agent() {
            self.session = self.session.or(report.session);
        }
    }

    /// Takes the state, and the facts that only a report which moves the run can bring.
    pub(super) fn move_by(&mut self, report: &StateReport, now: Timestamp) {
        self.state = report.state;
        self.cause_kind = report.cause.as_ref().map(|cause| cause.kind.clone());
        let Some(ending) = &report.ending else { return };
        if self.ended_at != Some(ending.at) {
            self.ended_at = Some(ending.at);
            self.end_arrived_at = arrival_if_misdated(ending.at, now);
        }
        // Progress is dated at its arrival, which a spool can put after the end.
        let last_quarter = self.end_arrived_at.unwrap_or(ending.at).quarter_hour();
        self.progress_payments.retain(|payment| payment.at.quarter_hour() < last_quarter);
        take_if_sent(&mut self.peak_context_tokens, &ending.peak_context_tokens);
        if let Some(usage) = &ending.usage
            && self.has_agent()
        {
            self.offer_usage(usage);
        }
    }
}

impl Detail {
    /// Takes the words that only a report which moves the run can bring.
    pub(super) fn move_by(&mut self, report: &StateReport, has_agent: bool) {
        self.is_dismissed = false;
        self.cause_message = report.cause.as_ref().and_then(|cause| cause.message.clone());
        let Some(ending) = &report.ending else { return };
        self.outcome.clone_from(&ending.outcome);
        if !has_agent {
            self.outcome.has_result = None;
        }
        self.result_fields.clone_from(&ending.result_fields);
        if let Some(output) = &ending.output {
            self.output.clone_from(output);
        }
    }
}

impl Run {
    /// Notes the project's present owner. A command that waits keeps it where it is: the
    /// command is stored under the account that it was sent to.
    pub(crate) fn follow_owner(&mut self, project: &Project) {
        if self.detail.pending_command.is_none() {
            self.facts.owner = project.owner;
        }
    }

    /// Moves the run on the server's own word.
    pub(super) fn take_state(&mut self, state: State, now: Timestamp) {
        self.facts.state = state;
        self.detail.is_dismissed = false;
        self.write_history(state, now, now);
    }

    pub(super) fn write_history(&mut self, state: State, at: Timestamp, now: Timestamp) {
        self.detail.history.push(HistoryEntry { state, at, received_at: now });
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
        let reported = self.detail.history.iter().filter(|row| row.state.is_set_by_bridge());
        reported.map(|row| row.state.rank()).max().unwrap_or(0)
    }

    /// Takes the fields that any report can bring, a repeat or a late one too.
    fn fill_from(&mut self, report: &StateReport) {
        let Self { facts, detail } = self;
        facts.take_start(report);
        facts.labels.insert_what_fits(report.labels.clone());
        if facts.experiment.is_none() {
            facts.experiment.clone_from(&report.experiment);
        }
        if facts.has_agent() {
            facts.harness.update(&report.harness);
        }
        take_if_sent(&mut detail.title, &report.title);
        take_if_sent(&mut detail.pool, &report.pool);
    }

    fn move_by(&mut self, report: &StateReport, now: Timestamp) {
        self.facts.move_by(report, now);
        self.detail.move_by(report, self.facts.has_agent());
    }
}
