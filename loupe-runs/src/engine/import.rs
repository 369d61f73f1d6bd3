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
    run.labels.stamp(&project.stamp);
    run.is_dismissed = run.state.needs_attention() && is_history(&run, now);
    run
}

/// Takes the end of an import that knows more, and a title where the run has none. Returns whether anything changed.
pub(crate) fn revise(run: &mut Run, imported: &ImportedRun, now: Timestamp) -> bool {
    let (report, before) = (&imported.report, run.clone());
    run.title = run.title.take().or_else(|| report.title.clone());
    if imported.completeness() > Completeness::of(run.usage.as_ref(), run.ended_at) {
        run.usage = None;
        run.harness.update(&report.harness);
        run.move_by(report);
        if run.state == before.state {
            run.is_dismissed = before.is_dismissed;
        } else {
            run.is_dismissed = run.state.needs_attention() && is_history(run, now);
            run.write_history(report.state, report.at, now);
        }
    }
    *run != before
}

/// The same for a run that the sweep has taken, which gets no text back.
pub(crate) fn revise_swept(facts: &mut Facts, imported: &ImportedRun) -> bool {
    let knows_more = imported.completeness() > Completeness::of(facts.usage.as_ref(), facts.ended_at);
    if knows_more {
        facts.usage = None;
        facts.end_by(&imported.report);
    }
    knows_more
}

/// The usage of an imported run once a bridge's own run turns out to have recorded its work.
pub(crate) fn counted_elsewhere() -> Usage {
    Usage::new(UsageSource::Reported)
}
