//! What an import makes of a run, and what a later one changes.

use super::transition;
use crate::{
    Project,
    record::{Extent, Facts, Run, Usage, UsageSource, take_if_sent},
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
    project.stamp_on(&mut run.facts.labels);
    run.facts.reading = imported.reading;
    run.detail.is_dismissed = run.has_ended_badly() && is_history(&run, now);
    run
}

/// Whether an import knows more than the run does. An end is more than a follower has told of a run that is under way.
pub(crate) fn knows_more(imported: &ImportedRun, facts: &Facts) -> bool {
    !facts.is_withdrawn && (!facts.state.is_final() || imported.completeness().replaces(&Completeness::of(facts)))
}

/// Takes the end of an import that [knows more](knows_more). A swept run takes nothing else.
pub(crate) fn revise_facts(facts: &mut Facts, imported: &ImportedRun, now: Timestamp) {
    facts.reading = imported.reading;
    facts.progress_at = None;
    facts.set_sent_usage(None);
    facts.started_at = imported.report.started_at.or(facts.started_at);
    // A wrapper knows which card or job a prompt was for, and a later reader of the same file knows only its session.
    let is_less_specific = imported.report.subject.is_session() && !facts.subject.is_session();
    if imported.reading.extent == Extent::Whole && !is_less_specific {
        facts.subject = imported.report.subject.clone();
    }
    for (key, value) in imported.report.labels.iter() {
        if facts.labels.get(key).is_none() {
            // Where there is no room, the labels that it has come first.
            facts.labels.insert(key.clone(), value.clone()).ok();
        }
    }
    facts.harness.update(&imported.report.harness);
    facts.take_start(&imported.report);
    facts.move_by(&imported.report, now);
}

/// [Revises the facts](revise_facts) of a run, and takes the words of that end.
pub(crate) fn revise(run: &mut Run, imported: &ImportedRun, now: Timestamp) {
    let report = &imported.report;
    let state_before = run.state;
    let was_dismissed = run.detail.is_dismissed;
    revise_facts(&mut run.facts, imported, now);
    take_if_sent(&mut run.detail.title, &report.title);
    run.detail.move_by(report, run.facts.has_agent());
    if run.state == state_before {
        run.detail.is_dismissed = was_dismissed;
    } else {
        run.detail.is_dismissed = run.has_ended_badly() && is_history(run, now);
        run.write_history(report.state, report.at, now);
    }
}

/// Whether a bridge may take back a run of its own, since it has imported that run's work. It can hide no cost so.
pub(crate) fn may_supersede(facts: &Facts, project: &Project) -> bool {
    let has_spent = facts.usage.as_ref().is_some_and(|usage| usage.models().len() > 0);
    facts.state.is_final() && !has_spent && project.is_callers(facts)
}

/// Whether the version `reader` may take an imported run back.
pub(crate) fn may_withdraw(facts: &Facts, project: &Project, reader: u32) -> bool {
    !facts.is_withdrawn && facts.reading.reader <= reader && project.is_callers(facts)
}

/// Leaves of a run that was none only the word of that.
pub(crate) fn withdraw(facts: &mut Facts) {
    facts.is_withdrawn = true;
    facts.state = State::Dropped;
    facts.requests.clear();
    facts.progress_payments.clear();
    facts.set_sent_usage(None);
    facts.calls = None;
    facts.tools.clear();
}

/// Leaves an imported run with no spend, since a bridge's own run turns out to have recorded its work.
pub(crate) fn count_elsewhere(facts: &mut Facts) {
    facts.requests.clear();
    facts.progress_payments.clear();
    facts.progress_at = None;
    facts.set_sent_usage(Some(Usage::new(UsageSource::Reported)));
}
