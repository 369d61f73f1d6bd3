//! How a state report moves a run.
//!
//! A run moves forward only. Any report can fill in some of its fields, and only a report that moves the run brings the
//! others. A *swept* run is one of which the retention sweep has left only its facts, such as its state, times and
//! usage. So the rules for facts serve it too.

use super::dating::arrival_if_misdated;
use crate::{
    Project, Refusal,
    record::{Detail, Facts, Run, take_if_sent},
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

/// Applies a report to a run that exists, and returns whether it wrote a history row.
pub(crate) fn apply(run: &mut Run, report: &StateReport, now: Timestamp) -> bool {
    let was_seen = run.detail.history.iter().any(|row| row.state == report.state);
    let moves = run.moves_to(report.state);

    run.fill_from(report);
    if moves {
        run.move_by(report, now);
    }

    if !was_seen {
        // A new state gets its row whether it moves the run or not.
        run.write_history(report.state, report.at, now);
    } else if moves {
        // The report's own time is when the run first reached the state, so this second time gets the server's clock.
        run.write_history(report.state, now, now);
    }
    !was_seen || moves
}

/// Applies a report to a swept run. Only a run that was swept before its bridge closed it changes: the closing report
/// gives its facts their state, end and usage. No text is stored.
pub(crate) fn apply_to_swept(facts: &mut Facts, report: &StateReport, now: Timestamp) {
    if !facts.state.is_final() && report.state.is_closed() {
        facts.fill_session_and_start(report);
        facts.move_by(report, now);
    }
}

/// Refuses a report that was built in Rust and has a usage, if the run was created as a command run and would drop that
/// usage.
pub(crate) fn check_usage_fits(facts: &Facts, report: &StateReport) -> Result<(), Refusal> {
    if report.origin.is_rust() && report.usage().is_some() && !facts.has_agent() {
        return Err(Refusal::CommandRunHasNoUsage);
    }
    Ok(())
}

impl Facts {
    /// Fills in a missing session and a missing start. The first report that has each one holds.
    pub(super) fn fill_session_and_start(&mut self, report: &StateReport) {
        // A bridge sends both on `not-started` too, but such a run is no process of its session.
        if report.state == State::NotStarted {
            return;
        }
        self.started_at = self.started_at.or(report.started_at);
        if self.has_agent() {
            self.session = self.session.or(report.session);
        }
    }

    /// Moves the run to the reported state, with the facts that only a report which moves the run can bring.
    pub(super) fn move_by(&mut self, report: &StateReport, now: Timestamp) {
        self.state = report.state;
        self.cause_kind = report.cause.as_ref().map(|cause| cause.kind.clone());

        let Some(ending) = &report.ending else { return };
        if self.ended_at != Some(ending.at) {
            self.ended_at = Some(ending.at);
            self.end_arrived_at = arrival_if_misdated(ending.at, now);
        }

        // Progress is dated at its arrival, which a spool can put after the end. Such spend counts at the end.
        let quarter_of_end = self.end_arrived_at.unwrap_or(ending.at).quarter_hour();
        self.progress_payments.retain(|payment| payment.at.quarter_hour() < quarter_of_end);

        take_if_sent(&mut self.peak_context_tokens, &ending.peak_context_tokens);
        if let Some(usage) = &ending.usage
            && self.has_agent()
        {
            self.offer_usage(usage);
        }
    }
}

impl Detail {
    /// Takes the cause's message, the outcome and the output, which only a report that moves the run can bring. A run
    /// with no agent stores no result flag.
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
    /// Whether a report of `reported` moves this run.
    fn moves_to(&self, reported: State) -> bool {
        match self.state {
            // A guess, so a report replaces it, unless the run had already got further.
            State::TimedOut => reported.rank() >= self.peak_rank(),
            // A fact, so only a report that closes the run replaces it.
            State::Lost => reported.is_closed(),
            // Every closed state has the highest rank, so no report moves any other closed run.
            current => reported.rank() > current.rank(),
        }
    }

    /// The highest rank in the run's history, leaving out the states that the server sets.
    fn peak_rank(&self) -> u8 {
        let reported = self.detail.history.iter().filter(|row| row.state.is_set_by_bridge());
        reported.map(|row| row.state.rank()).max().unwrap_or(0)
    }

    /// Takes the fields that any report can bring, even a repeat or a late one.
    fn fill_from(&mut self, report: &StateReport) {
        let Self { facts, detail } = self;
        facts.fill_session_and_start(report);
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
