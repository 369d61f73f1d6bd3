//! The answers, each by one loop over whole records. It shares no code with the view.

use std::{cmp::Reverse, collections::BTreeMap, sync::LazyLock};

use super::dice::Question;
use crate::{
    Project,
    engine::dating::DatedShare,
    insight::{Sums, ToolStats},
    query::{GroupBy, Order, RunFilter},
    record::{Facts, Kind, ModelUsage, Run, UsageSource},
    store::Stored,
    value::{CardNumber, ProjectId, RunId, Slug, State, TimeZone, Timestamp, folded, without_escapes},
};

/// A zone whose clocks change, and whose days begin at no full hour.
pub(super) static ZONE: LazyLock<TimeZone> = LazyLock::new(|| "Pacific/Chatham".parse().expect("it is a zone"));

/// Every run, the latest to arrive first.
pub(super) struct Plain(Vec<Known>);

struct Known {
    facts: Facts,
    live: Option<Run>,
}

pub(super) type Group = (Vec<Option<String>>, Option<(Slug, Option<CardNumber>)>, Sums);

impl Plain {
    pub(super) fn of(mut records: Vec<Stored>) -> Self {
        records.sort_by_key(|stored| Reverse(stored.sequence));
        let known = records.iter().filter_map(|stored| match &stored.record.0 {
            Kind::Run(run) => {
                let mut run = Run::clone(run);
                for other in &records {
                    match &other.record.0 {
                        Kind::Progress(it) if it.of == run.identity() && run.state.is_open() => run.take_progress(it),
                        _ => {}
                    }
                }
                Some(Known { facts: run.facts.clone(), live: Some(run) })
            }
            Kind::Facts(facts) => Some(Known { facts: Facts::clone(facts), live: None }),
            _ => None,
        });
        Self(known.collect())
    }

    pub(super) fn summary(&self, project: ProjectId) -> (u64, u64) {
        let open = RunFilter { states: State::OPEN.to_vec(), ..RunFilter::default() };
        let needy = RunFilter { needs_attention: true, ..RunFilter::default() };
        (self.list(project, &open).len() as u64, self.list(project, &needy).len() as u64)
    }

    pub(super) fn list(&self, project: ProjectId, filter: &RunFilter) -> Vec<RunId> {
        let mut found: Vec<_> =
            self.kept(&[project], filter).filter(|it| it.live.is_some()).map(|it| &it.facts).collect();
        found.sort_by_key(|run| match filter.order {
            Order::Arrival => Reverse(None),
            Order::Cost => Reverse(run.metrics().cost.map(|it| it.get())),
            Order::Duration => Reverse(run.metrics().duration_ms.map(|it| it.get())),
        });
        found.iter().map(|run| run.id).collect()
    }

    /// The runs in an experiment whose card has kept to one variant.
    pub(super) fn runs_of_steady_cards(&self, project: ProjectId) -> u64 {
        let runs = self.0.iter().map(|it| &it.facts).filter(|run| run.project == project);
        let runs: Vec<_> = runs.filter_map(|run| Some((run.subject.id(), &run.experiment.as_ref()?.variant))).collect();
        runs.iter().filter(|run| runs.iter().all(|other| other.0 != run.0 || other.1 == run.1)).count() as u64
    }

    pub(super) fn tools(&self, project: ProjectId, filter: &RunFilter) -> Vec<ToolStats> {
        let mut tools = BTreeMap::new();
        for (tool, tally) in self.kept(&[project], filter).flat_map(|it| &it.facts.tools) {
            let stats = tools.entry(tool).or_insert_with(|| ToolStats { tool: tool.clone(), ..ToolStats::default() });
            stats.calls += tally.calls;
            stats.errors += tally.errors;
            stats.duration_ms += tally.ms;
            stats.longest_ms = stats.longest_ms.max(tally.longest_ms);
        }
        let mut tools: Vec<_> = tools.into_values().collect();
        tools.sort_by_key(|stats| Reverse(stats.duration_ms));
        tools
    }

    pub(super) fn spend(&self, projects: &[Project], question: &Question) -> (Sums, Vec<Group>) {
        let (Question { filter, group_by, .. }, ids) = (question, Vec::from_iter(projects.iter().map(|it| it.id)));
        let (mut total, mut groups) = (Sums::default(), BTreeMap::new());
        let undated = RunFilter { dated_from: None, dated_before: None, ..filter.clone() };
        let is_in_period = |at| Some(at) >= filter.dated_from && filter.dated_before.is_none_or(|end| at < end);
        for run in self.kept(&ids, &undated).map(|it| &it.facts) {
            let Some(date) = run.spent_at() else { continue };
            let mut add = |at, model: Option<&str>, sums: Sums| {
                let keys: Vec<_> = group_by.iter().map(|by| key(run, by, model, at)).collect();
                let subject = (run.subject.kind().clone(), run.subject.card_number());
                let subject = group_by.contains(&GroupBy::Subject).then_some(subject);
                groups.entry(keys).or_insert((subject, Sums::default())).1 += sums;
            };
            let mut dated = checked_shares(run);
            dated.retain(|share| filter.used_model.as_ref().is_none_or(|it| it == share.model.as_str()));
            if is_in_period(date) {
                let shares: Vec<_> = dated.iter().map(|share| (share.model.as_str(), &share.rest)).collect();
                total += sums(run, &shares);
                let is_split = group_by.contains(&GroupBy::Model) && !shares.is_empty();
                for shares in if is_split { shares.chunks(1).collect() } else { vec![&shares[..]] } {
                    add(date, shares.first().map(|it| it.0), sums(run, shares));
                }
            }
            for share in &dated {
                for (at, paid) in share.payments.iter().filter(|(at, _)| is_in_period(*at)) {
                    let Sums { cost, tokens, failed_cost, .. } = sums(run, &[(share.model, paid)]);
                    let amounts = Sums { cost, tokens, failed_cost, ..Sums::default() };
                    total += amounts;
                    add(*at, Some(share.model), amounts);
                }
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(keys, (subject, sums))| (keys, subject, sums)).collect();
        groups.sort_by_cached_key(|(keys, _, sums): &Group| {
            let periods = group_by.iter().zip(keys).filter(|(by, _)| by.is_time()).flat_map(|(_, key)| key);
            let start = periods.map(|key| format!("{key}-01")[..10].to_owned()).max();
            (start, Reverse(sums.cost), Vec::from_iter(keys.iter().map(|key| (key.is_none(), key.clone()))))
        });
        (total, groups)
    }

    fn kept<'a>(&'a self, projects: &[ProjectId], filter: &'a RunFilter) -> impl Iterator<Item = &'a Known> + use<'a> {
        let projects = projects.to_vec();
        let is_needy = |place: usize, run: &Known| {
            let subject = |run: &Facts| (run.project, run.subject.id(), run.subject.kind().clone());
            let has_started = |run: &Facts| match run.state {
                State::Stopped => run.started_at.is_some(),
                state => ![State::Dropped, State::Replaced, State::Skipped].contains(&state),
            };
            let mut later = self.0[..place].iter().filter(|later| subject(&later.facts) == subject(&run.facts));
            run.live.is_some() && run.facts.state.needs_attention() && !later.any(|later| has_started(&later.facts))
        };
        let kept = self.0.iter().enumerate().filter(move |&(place, run)| {
            projects.contains(&run.facts.project)
                && admits(filter, run)
                && (!filter.needs_attention || is_needy(place, run))
        });
        kept.map(|(_, run)| run)
    }
}

fn admits(filter: &RunFilter, Known { facts: run, live }: &Known) -> bool {
    fn is<T: PartialEq>(wanted: Option<T>, held: Option<T>) -> bool {
        wanted.is_none() || wanted == held
    }
    let within = |first: Option<Timestamp>, last: Option<Timestamp>, time: Option<Timestamp>| {
        first.is_none_or(|first| time >= Some(first)) && last.is_none_or(|last| time.is_some_and(|time| time <= last))
    };
    let (experiment, live) = (run.experiment.as_ref(), live.as_ref());
    let (models, dated) = (|| run.usage.iter().flat_map(|it| it.models()), run.spent_at().unwrap_or(run.received_at));
    (filter.states.is_empty() || filter.states.contains(&run.state))
        && is(filter.kind, Some(run.kind))
        && is(filter.subject, Some(run.subject.id()))
        && is(filter.card_number, run.subject.card_number())
        && is(filter.work_kind.as_deref(), run.work.kind.as_deref())
        && is(filter.bridge, run.bridge)
        && is(filter.session, live.and_then(|run| run.session))
        && is(filter.pool.as_deref(), live.and_then(|run| run.detail.pool.as_deref()))
        && is(filter.harness.as_deref(), run.harness.name.as_deref())
        && is(filter.account.as_deref(), run.harness.account.as_deref())
        && is(filter.model.as_deref(), run.harness.model.as_deref())
        && filter.used_model.as_ref().is_none_or(|wanted| models().any(|(name, _)| name == wanted))
        && is(filter.experiment.as_deref(), experiment.map(|it| it.name.as_str()))
        && is(filter.variant.as_deref(), experiment.map(|it| it.variant.as_str()))
        && is(filter.cause.as_ref(), run.cause_kind.as_ref())
        && filter.labels.iter().all(|(key, value)| run.labels.get(key) == Some(value))
        && filter.without.iter().all(|by| key(run, by, models().next().map(|it| it.0), dated).is_none())
        && within(filter.received_after, filter.received_before, Some(run.received_at))
        && within(filter.ended_after, filter.ended_before, run.ended_at)
        && Some(dated) >= filter.dated_from
        && filter.dated_before.is_none_or(|end| dated < end)
        && filter.search.as_ref().is_none_or(|search| live.is_some_and(|run| finds(search, run)))
}

/// Of the searches that the dice make.
fn finds(search: &str, run: &Run) -> bool {
    let plain = |text: &str| folded(&without_escapes(text)).split_whitespace().collect::<Vec<_>>().join(" ");
    let (cause, labels) = (run.cause_kind.as_deref(), run.labels.iter().map(|(_, value)| value.as_str()));
    let texts = [run.detail.title.as_deref(), run.work.kind.as_deref(), cause, run.detail.cause_message.as_deref()];
    let texts: Vec<_> =
        texts.into_iter().flatten().chain([run.detail.output.as_str()]).chain(labels).map(plain).collect();
    let (id, card) = (run.id.to_string(), run.subject.card_number().map(|number| number.to_string()));
    let matches = |term: &str| {
        texts.iter().any(|text| text.contains(&plain(term)))
            || card.as_deref() == Some(term.trim_start_matches("Card ").trim_start_matches('#'))
            || term.len() >= 8 && (id.starts_with(term) || id.ends_with(term))
            || [run.detail.key.map(|it| it.to_string()), run.session.map(|it| it.to_string())]
                .contains(&Some(term.into()))
    };
    if search.starts_with(['"', 'C']) { matches(search.trim_matches('"')) } else { search.split(' ').all(matches) }
}

/// A run's shares by date, which must add up to its usage.
fn checked_shares(run: &Facts) -> Vec<DatedShare<'_>> {
    let shares = run.dated_shares();
    let mut wholes = BTreeMap::new();
    for share in &shares {
        let whole = wholes.entry(share.model.clone()).or_insert(share.rest);
        for (_, paid) in &share.payments {
            whole.add(*paid);
        }
    }
    assert_eq!(wholes, run.usage.as_ref().map(|usage| usage.by_model().clone()).unwrap_or_default());
    shares
}

fn key(run: &Facts, by: &GroupBy, model: Option<&str>, at: Timestamp) -> Option<String> {
    let local = at.plus_seconds(ZONE.utc_offset(at).into());
    // 5 January 1970 was a Monday.
    let monday = local.plus_seconds(-(local.unix_seconds() - 4 * 86_400).rem_euclid(7 * 86_400));
    match by {
        GroupBy::Subject => Some(run.subject.id().to_string()),
        GroupBy::WorkKind => run.work.kind.clone(),
        GroupBy::Harness => run.harness.name.as_deref().map(String::from),
        GroupBy::Account => run.harness.account.as_deref().map(String::from),
        GroupBy::Bridge => run.bridge.map(|bridge| bridge.to_string()),
        GroupBy::Model => model.map(String::from),
        GroupBy::Day => Some(local.to_string()[..10].into()),
        GroupBy::Week => Some(monday.to_string()[..10].into()),
        GroupBy::Month => Some(local.to_string()[..7].into()),
        GroupBy::State => Some(run.state.to_string()),
        GroupBy::Cause => run.cause_kind.as_deref().map(String::from),
        GroupBy::Session => run.harness.session.as_deref().map(String::from).or(run.session.map(|id| id.to_string())),
        GroupBy::Project => Some(run.project.to_string()),
        GroupBy::Label(key) => run.labels.get(key).map(String::from),
    }
}

fn sums(run: &Facts, shares: &[(&str, &ModelUsage)]) -> Sums {
    let mut sums = Sums {
        runs: 1,
        cost: shares.iter().filter_map(|(_, share)| share.cost).sum(),
        estimated_runs: run.usage.as_ref().is_some_and(|usage| usage.source() == UsageSource::Estimated).into(),
        unpriced_runs: shares.iter().any(|(_, share)| share.cost.is_none()).into(),
        unknown_runs: run.has_unknown_usage().into(),
        ..Sums::default()
    };
    shares.iter().for_each(|(_, share)| sums.tokens += share.tokens);
    if run.has_ended_badly() {
        (sums.failed_runs, sums.failed_cost) = (1, sums.cost);
    }
    sums
}
