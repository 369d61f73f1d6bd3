//! The top of the first screen: what runs, what needs a person, and what today and this month have cost.

use loupe_runs::{
    Moment,
    answer::{ListedRun, Summary},
    insight::{GroupBy, SpendQuery, Sums},
    query::{PageRequest, RunFilter},
    record::{BudgetPeriod, BudgetStatus, Miss},
    value::{State, Timestamp},
};

use super::{Failure, Visit, budgets, format};
use crate::zone::Zone;

/// How many runs a tile names.
const NAMED: usize = 3;
const ALERTS_ARE_STUCK_AFTER: std::time::Duration = std::time::Duration::from_secs(60);

pub(super) struct Glance {
    pub(super) counts: [Counted; 2],
    pub(super) costs: [Cost; 2],
    /// The budgets that are nearly used up, and that no tile has.
    pub(super) warnings: Vec<BudgetStatus>,
    pub(super) missed_jobs: u64,
    /// The latest few of them.
    pub(super) misses: Vec<Miss>,
    /// When the oldest alert was raised, if it is overdue and the reader is one who can act on that.
    pub(super) alerts_stuck_since: Option<Timestamp>,
}

pub(super) struct Counted {
    pub(super) label: &'static str,
    /// The query string of its list.
    pub(super) filter: &'static str,
    pub(super) count: u64,
    pub(super) tone: &'static str,
    pub(super) note: String,
    pub(super) latest: Vec<ListedRun>,
}

pub(super) struct Cost {
    pub(super) label: &'static str,
    /// The query string of its spend page.
    pub(super) period: String,
    pub(super) sums: Sums,
    /// The tightest one over all runs of such a period.
    pub(super) budget: Option<BudgetStatus>,
}

impl Glance {
    /// Above a list that is narrowed down, it names no runs.
    pub(super) async fn read(visit: &Visit, moment: &Moment, zone: &Zone, names_runs: bool) -> Result<Self, Failure> {
        let project = &visit.project;
        let summary = moment.summary(project).await?;
        let latest = async |count: u64, filter: RunFilter| -> Result<Vec<ListedRun>, Failure> {
            if count == 0 || !names_runs {
                return Ok(Vec::new());
            }
            Ok(moment.list(project, &filter, PageRequest::new(NAMED).unwrap_or_default()).await?.items)
        };
        let counts = [
            Counted {
                label: "Running now",
                filter: "state=open",
                count: summary.open,
                tone: "",
                note: by_state(&summary, true).unwrap_or_else(|| "No agent is at work".to_owned()),
                latest: latest(summary.open, RunFilter::new().open()).await?,
            },
            Counted {
                label: "Needs attention",
                filter: "needsAttention=true",
                count: summary.needs_attention,
                tone: if summary.needs_attention > 0 { "tone-bad" } else { "" },
                note: by_state(&summary, false).unwrap_or_else(|| "Nothing waits for you".to_owned()),
                latest: latest(summary.needs_attention, RunFilter::new().needing_attention()).await?,
            },
        ];

        let today = zone.day_of(visit.now);
        let (first, tomorrow) = (today.first_of_month(), today.tomorrow().unwrap_or(today));
        let by_day = SpendQuery::new(GroupBy::Day).in_time_zone(zone.0.clone()).since(zone.start_of(first));
        let month = moment.spend(project, &by_day.before(zone.start_of(tomorrow))).await?;
        let of_today = month.groups.iter().find(|day| day.key() == Some(&today.to_string())).map(|day| day.sums);

        let mut warnings = moment.budgets(project).await?;
        warnings.sort_by_key(|status| std::cmp::Reverse(budgets::percent(status)));
        let mut cost = |label, from, sums, period| {
            let place = warnings.iter().position(|BudgetStatus { budget, .. }| {
                budget.period == period && budget.labels.is_empty() && budget.per.is_none()
            });
            Cost { label, period: period_from(from, zone), sums, budget: place.map(|place| warnings.remove(place)) }
        };
        let costs = [
            cost("Cost today", today, of_today.unwrap_or_default(), BudgetPeriod::Day),
            cost("Cost this month", first, month.total, BudgetPeriod::Month),
        ];
        warnings.retain(BudgetStatus::is_at_warning);
        let oldest_alert =
            if project.may_manage() { visit.api.runs.upkeep().oldest_undelivered_alert().await? } else { None };
        let alerts_stuck_since = oldest_alert.filter(|&raised| visit.now.since(raised) > ALERTS_ARE_STUCK_AFTER);
        let missed_jobs = summary.missed_jobs;
        let misses = if missed_jobs > 0 { visit.api.runs.jobs().missed(project, NAMED).await? } else { Vec::new() };
        Ok(Self { counts, costs, warnings, missed_jobs, misses, alerts_stuck_since })
    }
}

fn period_from(day: jiff::civil::Date, zone: &Zone) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("from", &day.to_string()).append_pair("timeZone", zone.name()).finish()
}

/// `3 running · 1 queued`, of the open runs or of the others.
fn by_state(summary: &Summary, open: bool) -> Option<String> {
    let counts = summary.by_state.iter().filter(|(state, _)| state.is_open() == open);
    let part =
        |&(state, count): &(State, u64)| format!("{} {state}", format::grouped(count)).replace([' ', '-'], "\u{a0}");
    counts.map(part).reduce(|all, part| format!("{all}\u{a0}· {part}"))
}
