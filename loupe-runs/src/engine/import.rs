//! What an import makes of a run, and what a later one changes.

use super::transition;
use crate::{
    Project,
    record::{Facts, Run, Usage, UsageSource},
    report::{Completeness, ImportedRun},
    value::Timestamp,
};

/// A run that ended longer ago than this is history: nobody is told of it, or asked to look at it.
const NEWS_SECONDS: i64 = 3600;

pub(crate) fn is_history(run: &Run, now: Timestamp) -> bool {
    run.ended_at.is_none_or(|end| end.plus_seconds(NEWS_SECONDS) < now)
}

pub(crate) fn create(project: &Project, imported: &ImportedRun, now: Timestamp) -> Run {
    let mut run = transition::create(project, imported.key, &imported.report, now);
    run.facts.labels.stamp(&project.stamp);
    run.detail.is_dismissed = run.state.needs_attention() && is_history(&run, now);
    run
}

/// Takes the end of an import that knows more, and returns whether it did. A swept run takes nothing else.
pub(crate) fn revise_facts(facts: &mut Facts, imported: &ImportedRun) -> bool {
    if imported.completeness() <= Completeness::of(facts.usage.as_ref(), facts.ended_at) {
        return false;
    }
    facts.usage = None;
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

/// The usage of an imported run once a bridge's own run turns out to have recorded its work.
pub(crate) fn counted_elsewhere() -> Usage {
    Usage::new(UsageSource::Reported)
}
