//! The run that an import creates, and how a later import corrects or withdraws it.

use super::transition;
use crate::{
    Project,
    record::{Extent, Facts, Run, Usage, UsageSource, take_if_sent},
    report::{Completeness, ImportedRun},
    value::{State, Timestamp},
};

/// How long after its end a run is still news.
const NEWS_SECONDS: i64 = 3600;

/// Whether a run is too old to be news, so that nobody is told of it or asked to look at it. A run with no end is no
/// news either.
pub(crate) fn is_old_news(run: &Run, now: Timestamp) -> bool {
    match run.ended_at {
        Some(end) => end.plus_seconds(NEWS_SECONDS) < now,
        None => true,
    }
}

/// The run that a first import creates.
pub(crate) fn create(project: &Project, imported: &ImportedRun, now: Timestamp) -> Run {
    let mut run = transition::create(project, imported.key, &imported.report, now);
    project.stamp_labels(&mut run.facts.labels);
    run.facts.reading = imported.reading;
    // Otherwise an import of past sessions would ask for attention to each of their failures.
    run.detail.is_dismissed = run.has_ended_badly() && is_old_news(&run, now);
    run
}

/// Whether an import knows more than the stored run does, and so corrects it.
pub(crate) fn knows_more(imported: &ImportedRun, facts: &Facts) -> bool {
    if facts.is_withdrawn {
        return false;
    }
    // An import always has an end, which is more than a follower of the agent's files has told of a run under way.
    if !facts.state.is_final() {
        return true;
    }
    imported.completeness().replaces(&Completeness::of(facts))
}

/// Corrects a run's facts, such as its times, labels and usage, by an import that [knows more](knows_more).
///
/// The retention sweep leaves nothing of an old run but its facts, so for such a run this is the whole correction.
pub(crate) fn revise_facts(facts: &mut Facts, imported: &ImportedRun, now: Timestamp) {
    let report = &imported.report;
    facts.reading = imported.reading;
    take_if_sent(&mut facts.started_at, &report.started_at);
    facts.harness.update(&report.harness);

    // A wrapper knows which card or job a prompt was for, and a later reader of the same file knows only its session.
    let is_less_specific = report.subject.is_session() && !facts.subject.is_session();
    if imported.reading.extent == Extent::Whole && !is_less_specific {
        facts.subject = report.subject.clone();
    }

    // The labels that the run has keep their values, and a new one is left out if there is no room for it.
    for (key, value) in report.labels.iter() {
        if facts.labels.get(key).is_none() {
            facts.labels.insert(key.clone(), value.clone()).ok();
        }
    }

    // `move_by` takes the report's state, end and usage, but a usage only if it is better than the stored one. So that
    // is cleared first, and the import's replaces it whatever its source.
    facts.progress_at = None;
    facts.set_sent_usage(None);
    facts.fill_session_and_start(report);
    facts.move_by(report, now);
}

/// Corrects a run's [facts](revise_facts) and its detail by an import that [knows more](knows_more).
pub(crate) fn revise(run: &mut Run, imported: &ImportedRun, now: Timestamp) {
    let report = &imported.report;
    let state_before = run.state;
    let was_dismissed = run.detail.is_dismissed;

    revise_facts(&mut run.facts, imported, now);
    take_if_sent(&mut run.detail.title, &report.title);
    // `move_by` clears a dismissal, which must stay while the state does.
    run.detail.move_by(report, run.facts.has_agent());

    if run.state == state_before {
        run.detail.is_dismissed = was_dismissed;
    } else {
        run.detail.is_dismissed = run.has_ended_badly() && is_old_news(run, now);
        run.write_history(report.state, report.at, now);
    }
}

/// Whether a bridge may withdraw a run of its own, whose work it has since imported. The run must have spent nothing,
/// so that no cost can be hidden this way.
pub(crate) fn may_supersede(facts: &Facts, project: &Project) -> bool {
    let has_spent = matches!(&facts.usage, Some(usage) if !usage.by_model().is_empty());
    facts.state.is_final() && !has_spent && project.is_callers_run(facts)
}

/// Whether an importer of the version `reader` may withdraw a run. It cannot withdraw what a newer version has read.
pub(crate) fn may_withdraw(facts: &Facts, project: &Project, reader: u32) -> bool {
    !facts.is_withdrawn && facts.reading.reader <= reader && project.is_callers_run(facts)
}

/// Marks a run that turned out to be none as withdrawn, and clears its spend and its tool calls.
pub(crate) fn withdraw(facts: &mut Facts) {
    facts.is_withdrawn = true;
    facts.state = State::Dropped;
    facts.requests.clear();
    facts.progress_payments.clear();
    facts.set_sent_usage(None);
    facts.calls = None;
    facts.tools.clear();
}

/// Sets an imported run's spend to nothing, since a bridge's own run turns out to have recorded the same work.
pub(crate) fn clear_spend(facts: &mut Facts) {
    facts.requests.clear();
    facts.progress_payments.clear();
    facts.progress_at = None;
    facts.set_sent_usage(Some(Usage::new(UsageSource::Reported)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::fixtures::{at, report, run_through},
        record::Reading,
        value::{RunKey, SessionId, Subject, SubjectId},
    };

    #[test]
    fn a_whole_import_corrects_the_subject_but_never_from_a_card_to_a_mere_session() {
        let card = || Subject::card(SubjectId::random(), 7.try_into().unwrap());
        let session = || Subject::session(SessionId::random());
        for (stored, imported, extent, is_corrected) in [
            (session(), card(), Extent::Whole, true),
            (session(), session(), Extent::Whole, true),
            (card(), card(), Extent::Whole, true),
            (card(), session(), Extent::Whole, false),
            (session(), card(), Extent::Part, false),
        ] {
            let mut facts = Facts { subject: stored.clone(), ..run_through(&[State::Stopped]).facts };
            let mut report = report(State::Stopped);
            report.subject = imported.clone();
            let import = ImportedRun::new(RunKey::random(), report).unwrap().read_as(Reading::new(1, extent));

            revise_facts(&mut facts, &import, at(10));
            let expected = if is_corrected { &imported } else { &stored };
            assert_eq!(&facts.subject, expected, "{} to {}, {extent}", stored.kind(), imported.kind());
        }
    }
}
