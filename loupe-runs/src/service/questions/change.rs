//! Comparing a day with a usual one, and a week with the week before.

use std::ops::Range;

use super::Questions;
use crate::{
    Project, Result,
    insight::{Breakdowns, Change, DayComparison, Digest, GroupBy, SavingsQuery, SpendGroup, SpendQuery},
    query::RunFilter,
    value::{
        MicroUsd, TimeZone, Timestamp,
        calendar::{CalendarUnit, DAYS_OF_HISTORY, period_around},
    },
};

impl Questions<'_> {
    /// How the day of `zone` that `at` is in differs from a usual day, among the runs that `filter` keeps. The filter's
    /// own dates do not count.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn compare_day(
        self,
        project: &Project,
        at: Timestamp,
        zone: &TimeZone,
        filter: &RunFilter,
    ) -> Result<DayComparison> {
        let day = zone.day_of(at);
        let filter = RunFilter {
            dated_from: Some(zone.start_of_day(day - DAYS_OF_HISTORY)),
            dated_before: Some(zone.start_of_day(day + 1)),
            ..filter.clone()
        };
        let by_day = SpendQuery::new(GroupBy::Day).in_time_zone(zone.clone()).matching(filter);
        let spend = self.runs.spend(project, &by_day).await?;
        let breakdowns = self.breakdowns(project, &by_day).await?;
        Ok(DayComparison::of(zone.format(at, "%Y-%m-%d"), &spend, &breakdowns))
    }

    /// The last whole week of `zone` before `at`, against the week before that: by person, by repo and by model, with
    /// its costliest finding. The finding covers only the runs that the project's caller may read.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn digest(self, project: &Project, at: Timestamp, zone: &TimeZone) -> Result<Digest> {
        let week = week_before(at, zone);
        let first_day = zone.format(week.start, "%Y-%m-%d");
        let two_weeks = week_before(week.start, zone).start..week.end;
        let by_week =
            SpendQuery::new(GroupBy::Week).in_time_zone(zone.clone()).since(two_weeks.start).before(two_weeks.end);
        let spend = self.runs.spend(project, &by_week).await?;
        // The groups have no key beside their week, so there is at most one change: that of the whole.
        let total = Change::between_weeks(&spend.groups, &first_day).pop();
        let breakdowns = self.breakdowns(project, &by_week).await?;

        let mut savings_query = SavingsQuery::new(RunFilter::new().dated_from(week.start).dated_before(week.end));
        savings_query.zone = zone.clone();
        let finding = self.savings(project, &savings_query).await?.findings.into_iter().next();
        let mut silent = self.people(project, &savings_query.filter).await?.people;
        silent.retain(|person| person.is_silent);

        let mut digest = Digest {
            week_start: week.start,
            week_end: week.end,
            cost: total.as_ref().map_or(MicroUsd::ZERO, |total| total.cost),
            baseline: total.map_or(MicroUsd::ZERO, |total| total.baseline),
            is_lower_bound: spend.total.is_lower_bound(),
            summary: String::new(),
            people: Change::between_weeks(&breakdowns.people, &first_day),
            repos: Change::between_weeks(&breakdowns.repos, &first_day),
            models: Change::between_weeks(&breakdowns.models, &first_day),
            finding,
            silent,
        };
        digest.summarize(&zone.format(week.start, "%-d %b %Y"));
        Ok(digest)
    }

    /// Splits each group of `by_time` again: by person, by repo and by model.
    async fn breakdowns(self, project: &Project, by_time: &SpendQuery) -> Result<Breakdowns> {
        Ok(Breakdowns {
            people: self.split_by(project, by_time, "label:user").await?,
            repos: self.split_by(project, by_time, "label:repo").await?,
            models: self.split_by(project, by_time, "model").await?,
        })
    }

    async fn split_by(self, project: &Project, by_time: &SpendQuery, grouping: &str) -> Result<Vec<SpendGroup>> {
        let grouping = grouping.parse().expect("it is a grouping");
        let query = by_time.clone().then_by(grouping).expect("the query has one grouping, by time");
        self.all_groups(project, query).await
    }
}

/// The last whole week before `at`.
pub(crate) fn week_before(at: Timestamp, zone: &TimeZone) -> Range<Timestamp> {
    let this_week = period_around(at, CalendarUnit::Week, zone);
    period_around(this_week.start.plus_seconds(-1), CalendarUnit::Week, zone)
}
