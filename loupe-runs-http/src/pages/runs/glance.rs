//! The top of the list of runs: what runs, what needs a person, and what today and this month have cost.

use std::{cmp::Reverse, time::Duration};

use jiff::civil::Date;
use loupe_runs::{
    Moment,
    answer::{ListedRun, Summary},
    insight::{GroupBy, Spend, SpendQuery, Sums},
    query::{PageRequest, RunFilter},
    record::{BudgetPeriod, BudgetStatus, Miss},
    value::{State, Timestamp},
};

use crate::{
    pages::{budgets, failure::Failure, format, tone::Tone, visit::Visit},
    request::Zone,
};

/// The most runs that a tile names, and the most missed jobs that the notice names.
const MAX_NAMED: usize = 3;
/// An alert that has waited longer than this for its receiver counts as stuck.
const ALERT_STUCK_AFTER: Duration = Duration::from_secs(60);

pub(super) struct Glance {
    pub(super) count_tiles: [CountTile; 2],
    pub(super) cost_tiles: [CostTile; 2],
    /// The budgets that are nearly used up, and that no tile shows.
    pub(super) budget_warnings: Vec<BudgetStatus>,
    pub(super) missed_jobs: u64,
    /// The latest few of the missed jobs.
    pub(super) misses: Vec<Miss>,
    /// When the oldest stuck alert was raised. Only a manager or the owner is told, since they can act on it.
    pub(super) alerts_stuck_since: Option<Timestamp>,
}

/// A tile with a number of runs.
pub(super) struct CountTile {
    pub(super) label: &'static str,
    /// The query string of the list of these runs.
    pub(super) query: &'static str,
    pub(super) count: u64,
    pub(super) tone: Option<Tone>,
    pub(super) note: String,
    pub(super) latest_runs: Vec<ListedRun>,
}

/// A tile with the cost of a period.
pub(super) struct CostTile {
    pub(super) label: &'static str,
    /// The query string of the period's spend page.
    pub(super) query: String,
    pub(super) sums: Sums,
    /// Of the budgets over all runs of such a period, the one that is nearest to its limit.
    pub(super) budget: Option<BudgetStatus>,
}

impl Glance {
    pub(super) async fn read(visit: &Visit, moment: &Moment, zone: &Zone) -> Result<Self, Failure> {
        let summary = moment.summary(&visit.project).await?;
        let count_tiles = count_tiles(visit, moment, &summary).await?;

        let today = zone.day_of(visit.now);
        let month = spend_of_month(visit, moment, zone, today).await?;
        let mut budgets = moment.budgets(&visit.project).await?;
        budgets.sort_by_key(|status| Reverse(budgets::wording::percent_used(status)));
        let cost_tiles = [
            CostTile {
                label: "Cost today",
                query: query_since(today, zone),
                sums: sums_of_day(&month, today),
                budget: take_overall_budget(&mut budgets, BudgetPeriod::Day),
            },
            CostTile {
                label: "Cost this month",
                query: query_since(today.first_of_month(), zone),
                sums: month.total,
                budget: take_overall_budget(&mut budgets, BudgetPeriod::Month),
            },
        ];
        budgets.retain(BudgetStatus::is_at_warning);

        let alerts_stuck_since = alerts_stuck_since(visit).await?;
        let missed_jobs = summary.missed_jobs;
        let misses =
            if missed_jobs > 0 { visit.api.runs.jobs().missed(&visit.project, MAX_NAMED).await? } else { Vec::new() };
        Ok(Self { count_tiles, cost_tiles, budget_warnings: budgets, missed_jobs, misses, alerts_stuck_since })
    }
}

async fn count_tiles(visit: &Visit, moment: &Moment, summary: &Summary) -> Result<[CountTile; 2], Failure> {
    let running = CountTile {
        label: "Running now",
        query: "state=open",
        count: summary.open,
        tone: None,
        note: counts_by_state(summary, State::is_open).unwrap_or_else(|| "No agent is at work".to_owned()),
        latest_runs: latest_runs(visit, moment, summary.open, RunFilter::new().open()).await?,
    };
    let needs_attention = CountTile {
        label: "Needs attention",
        query: "needsAttention=true",
        count: summary.needs_attention,
        tone: if summary.needs_attention > 0 { Some(Tone::Bad) } else { None },
        note: counts_by_state(summary, State::is_closed).unwrap_or_else(|| "Nothing waits for you".to_owned()),
        latest_runs: latest_runs(visit, moment, summary.needs_attention, RunFilter::new().needing_attention()).await?,
    };
    Ok([running, needs_attention])
}

/// The latest few of the `count` runs that match `filter`. Above a list that is narrowed down, a tile names no runs.
async fn latest_runs(visit: &Visit, moment: &Moment, count: u64, filter: RunFilter) -> Result<Vec<ListedRun>, Failure> {
    let is_narrowed = visit.fields().next().is_some();
    if count == 0 || is_narrowed {
        return Ok(Vec::new());
    }
    Ok(moment.list(&visit.project, &filter, PageRequest::new(MAX_NAMED).unwrap_or_default()).await?.items)
}

/// `3 running · 1 queued`, for the states that are `included`. A line can break only after a dot.
fn counts_by_state(summary: &Summary, included: fn(State) -> bool) -> Option<String> {
    let mut parts = Vec::new();
    for &(state, count) in &summary.by_state {
        if included(state) {
            parts.push(format!("{} {state}", format::grouped(count)).replace([' ', '-'], "\u{a0}"));
        }
    }
    if parts.is_empty() { None } else { Some(parts.join("\u{a0}· ")) }
}

/// The spend by day, from the first of the month up to and including `today`.
async fn spend_of_month(visit: &Visit, moment: &Moment, zone: &Zone, today: Date) -> Result<Spend, Failure> {
    let tomorrow = today.tomorrow().unwrap_or(today);
    let query = SpendQuery::new(GroupBy::Day)
        .in_time_zone(zone.time_zone.clone())
        .since(zone.start_of(today.first_of_month()))
        .before(zone.start_of(tomorrow));
    Ok(moment.spend(&visit.project, &query).await?)
}

fn sums_of_day(by_day: &Spend, day: Date) -> Sums {
    let day = day.to_string();
    by_day.groups.iter().find(|group| group.key() == Some(&day)).map(|group| group.sums).unwrap_or_default()
}

/// Removes and returns the first of `budgets` that covers all runs of a `period` together.
fn take_overall_budget(budgets: &mut Vec<BudgetStatus>, period: BudgetPeriod) -> Option<BudgetStatus> {
    let index = budgets.iter().position(|BudgetStatus { budget, .. }| {
        budget.period == period && budget.labels.is_empty() && budget.per.is_none()
    })?;
    Some(budgets.remove(index))
}

/// The query string for the period from `day` on.
fn query_since(day: Date, zone: &Zone) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("from", &day.to_string()).append_pair("timeZone", zone.name()).finish()
}

async fn alerts_stuck_since(visit: &Visit) -> Result<Option<Timestamp>, Failure> {
    if !visit.project.may_manage() {
        return Ok(None);
    }
    let oldest = visit.api.runs.upkeep().oldest_undelivered_alert().await?;
    Ok(oldest.filter(|&raised_at| visit.now.since(raised_at) > ALERT_STUCK_AFTER))
}
