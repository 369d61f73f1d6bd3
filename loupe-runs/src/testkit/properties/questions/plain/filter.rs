//! Whether a run matches a filter.
//!
//! A run's *facts* are kept for good. The rest of it is there only while it is *live*, until the sweep takes it for its
//! age.

use super::{PlainRun, grouping::group_key};
use crate::{
    query::RunFilter,
    record::{Facts, Run},
    value::{State, Timestamp, case_folded, without_escapes},
};

/// Whether `run` matches every condition of `filter`. `later_runs` are all runs that arrived after it.
pub(super) fn matches(filter: &RunFilter, run: &PlainRun, later_runs: &[PlainRun]) -> bool {
    matches_facts(filter, &run.facts)
        && matches_times(filter, &run.facts)
        && matches_detail(filter, run.live.as_ref())
        && (!filter.needs_attention || needs_attention(run, later_runs))
}

/// Whether `at` lies in the filter's period of spend, which includes its start and not its end.
pub(super) fn is_in_period(filter: &RunFilter, at: Timestamp) -> bool {
    filter.dated_from.is_none_or(|start| start <= at) && filter.dated_before.is_none_or(|end| at < end)
}

fn matches_facts(filter: &RunFilter, run: &Facts) -> bool {
    let experiment = run.experiment.as_ref();
    let models: Vec<&str> = run.usage.iter().flat_map(|usage| usage.models()).map(|(name, _)| name).collect();
    let first_model = models.first().copied();

    (filter.states.is_empty() || filter.states.contains(&run.state))
        && is_unset_or_equal(filter.kind, Some(run.kind))
        && is_unset_or_equal(filter.subject, Some(run.subject.id()))
        && is_unset_or_equal(filter.card_number, run.subject.card_number())
        && is_unset_or_equal(filter.work_kind.as_deref(), run.work.kind.as_deref())
        && is_unset_or_equal(filter.bridge, run.bridge)
        && is_unset_or_equal(filter.harness.as_deref(), run.harness.name.as_deref())
        && is_unset_or_equal(filter.account.as_deref(), run.harness.account.as_deref())
        && is_unset_or_equal(filter.model.as_deref(), run.harness.model.as_deref())
        && is_unset_or_equal(filter.experiment.as_deref(), experiment.map(|experiment| experiment.name.as_str()))
        && is_unset_or_equal(filter.variant.as_deref(), experiment.map(|experiment| experiment.variant.as_str()))
        && is_unset_or_equal(filter.cause.as_ref(), run.cause_kind.as_ref())
        && filter.used_model.as_deref().is_none_or(|wanted| models.contains(&wanted))
        && filter.labels.iter().all(|(key, value)| run.labels.get(key) == Some(value))
        && filter.without.iter().all(|grouping| group_key(run, grouping, first_model, date_of(run)).is_none())
}

fn matches_times(filter: &RunFilter, run: &Facts) -> bool {
    is_between(Some(run.received_at), filter.received_after, filter.received_before)
        && is_between(run.ended_at, filter.ended_after, filter.ended_before)
        && is_in_period(filter, date_of(run))
}

/// Checks the conditions that only a run which is not swept can meet.
fn matches_detail(filter: &RunFilter, live: Option<&Run>) -> bool {
    let Some(run) = live else {
        return filter.session.is_none() && filter.pool.is_none() && filter.search.is_none();
    };
    is_unset_or_equal(filter.session, run.session)
        && is_unset_or_equal(filter.pool.as_deref(), run.detail.pool.as_deref())
        && filter.search.as_deref().is_none_or(|search| matches_search(search, run))
}

/// Whether the run has ended badly, is not swept, and has no later run that takes its subject over.
fn needs_attention(run: &PlainRun, later_runs: &[PlainRun]) -> bool {
    run.live.is_some()
        && run.facts.state.needs_attention()
        && !later_runs.iter().any(|later| takes_over(&later.facts, &run.facts))
}

/// Whether the run `later` has taken the subject of `run` over.
fn takes_over(later: &Facts, run: &Facts) -> bool {
    let has_same_subject = later.project == run.project
        && later.subject.id() == run.subject.id()
        && later.subject.kind() == run.subject.kind();
    let never_started = match later.state {
        State::Dropped | State::Replaced | State::Skipped => true,
        State::Stopped => later.started_at.is_none(),
        _ => false,
    };
    has_same_subject && !never_started
}

/// Whether a search finds `run`. It understands only the searches that the generator makes.
fn matches_search(search: &str, run: &Run) -> bool {
    let is_one_term = search.starts_with('"') || search.starts_with("Card ");
    if is_one_term {
        matches_term(search.trim_matches('"'), run)
    } else {
        search.split(' ').all(|term| matches_term(term, run))
    }
}

fn matches_term(term: &str, run: &Run) -> bool {
    let is_in_text = searched_texts(run).any(|text| normalized(text).contains(&normalized(term)));

    let number = term.trim_start_matches("Card ").trim_start_matches('#');
    let is_card_number = run.subject.card_number().is_some_and(|card| card.to_string() == number);

    let id = run.id.to_string();
    // An id is found by eight or more characters from either of its ends.
    let is_end_of_id = term.len() >= 8 && (id.starts_with(term) || id.ends_with(term));
    let is_key = run.detail.key.is_some_and(|key| key.to_string() == term);
    let is_session = run.session.is_some_and(|session| session.to_string() == term);

    is_in_text || is_card_number || is_end_of_id || is_key || is_session
}

fn searched_texts(run: &Run) -> impl Iterator<Item = &str> {
    let texts = [
        run.detail.title.as_deref(),
        run.work.kind.as_deref(),
        run.cause_kind.as_deref(),
        run.detail.cause_message.as_deref(),
        Some(run.detail.output.as_str()),
    ];
    texts.into_iter().flatten().chain(run.labels.iter().map(|(_, value)| value.as_str()))
}

/// A text without terminal escapes, in one letter case, and with single spaces.
fn normalized(text: &str) -> String {
    case_folded(&without_escapes(text)).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The time at which a run counts in spend, or else that of its arrival.
fn date_of(run: &Facts) -> Timestamp {
    run.spent_at().unwrap_or(run.received_at)
}

fn is_unset_or_equal<T: PartialEq>(wanted: Option<T>, actual: Option<T>) -> bool {
    wanted.is_none() || wanted == actual
}

/// Whether `time` lies within the inclusive bounds that are set. A missing time lies within no bound.
fn is_between(time: Option<Timestamp>, first: Option<Timestamp>, last: Option<Timestamp>) -> bool {
    match time {
        Some(time) => first.is_none_or(|first| first <= time) && last.is_none_or(|last| time <= last),
        None => first.is_none() && last.is_none(),
    }
}
