//! What an import makes of a run, and what a later one changes.

use super::transition;
use crate::{
    Project,
    record::{Extent, Facts, Run, Usage, UsageSource},
    report::{Completeness, ImportedRun},
    value::{State, Timestamp},
};

/// A run that ended longer ago than this is history: nobody is told of it, or asked to look at it.
const NEWS_SECONDS: i64 = 3600;

pub(crate) fn is_history(run: &Run, now: Timestamp) -> bool {
    run.ended_at.is_none_or(|end| end.plus_seconds(NEWS_SECONDS) < now)
}

pub(crate) fn create(project: &Project, imported: &ImportedRun, now: Timestamp) -> Run {
    let mut run = transition::create(project, imported.key, &imported.report, now);
    run.facts.labels.stamp(&project.stamp);
    run.facts.reading = imported.reading;
    run.detail.is_dismissed = run.state.needs_attention() && is_history(&run, now);
    run
}

/// Takes the end of an import that knows more, and returns whether it did. A swept run takes nothing else.
pub(crate) fn revise_facts(facts: &mut Facts, imported: &ImportedRun) -> bool {
    if facts.is_withdrawn || !imported.completeness().replaces(&Completeness::of(facts)) {
        return false;
    }
    facts.reading = imported.reading;
    facts.usage = None;
    facts.started_at = imported.report.started_at.or(facts.started_at);
    if imported.reading.extent == Extent::Whole {
        facts.subject = imported.report.subject.clone();
    }
    facts.harness.update(&imported.report.harness);
    facts.take_start(&imported.report);
    facts.move_by(&imported.report);
    true
}

/// [Revises the facts](revise_facts) of a run, takes the words of that end, and a title where the run has none. Returns
/// whether anything changed.
pub(crate) fn revise(run: &mut Run, imported: &ImportedRun, now: Timestamp) -> bool {
    let report = &imported.report;
    let before = run.clone();
    if run.detail.title.is_none() {
        run.detail.title.clone_from(&report.title);
    }
    if revise_facts(&mut run.facts, imported) {
        run.detail.title = report.title.clone().or(run.detail.title.take());
        run.detail.move_by(report, run.facts.has_agent());
        if run.state == before.state {
            run.detail.is_dismissed = before.detail.is_dismissed;
        } else {
            run.detail.is_dismissed = run.state.needs_attention() && is_history(run, now);
            run.write_history(report.state, report.at, now);
        }
    }
    *run != before
}

/// Whether the version `reader` may take an imported run back.
pub(crate) fn may_withdraw(facts: &Facts, project: &Project, reader: u32) -> bool {
    !facts.is_withdrawn && facts.reading.reader <= reader && facts.labels.includes(&project.stamp)
}

/// Leaves of a run that was none only the word of that.
pub(crate) fn withdraw(facts: &mut Facts) {
    facts.is_withdrawn = true;
    facts.state = State::Dropped;
    facts.usage = None;
    facts.calls = None;
    facts.tools.clear();
}

/// The usage of an imported run once a bridge's own run turns out to have recorded its work.
pub(crate) fn counted_elsewhere() -> Usage {
    Usage::new(UsageSource::Reported)
}
