//! A day against a usual one, and a week against the week before.

use std::{collections::BTreeMap, ops::Range};

use super::Questions;
use crate::{
    Project, Result,
    insight::{
        COMPARED_BY, Change, DAYS_OF_HISTORY, DayComparison, Digest, GroupBy, SavingsQuery, SpendGroup, SpendQuery,
        period_around,
    },
    query::RunFilter,
    value::{MicroUsd, TimeZone, Timestamp},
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
        let whole = self.runs.spend(project, &by_day).await?;
        let splits = self.splits(project, &by_day).await?;
        Ok(DayComparison::of(zone.format(at, "%Y-%m-%d"), &whole, splits))
    }

    /// The last whole week of `zone` before `at`, against the week before that: by person, by repo and by model, with its
    /// dearest finding. That is of the runs which the project's caller may read.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn digest(self, project: &Project, at: Timestamp, zone: &TimeZone) -> Result<Digest> {
        let week = week_before(at, zone);
        let first_day = zone.format(week.start, "%Y-%m-%d");
        let both = week_before(week.start, zone).start..week.end;
        let by_week = SpendQuery::new(GroupBy::Week).in_time_zone(zone.clone()).since(both.start).before(both.end);
        let whole = self.runs.spend(project, &by_week).await?;

        let changes = |groups: &[SpendGroup]| {
            let mut by_key = BTreeMap::new();
            for group in groups {
                let key = group.keys.get(1).cloned().flatten();
                let nothing = Change { key: key.clone(), cost: MicroUsd::ZERO, baseline: MicroUsd::ZERO };
                let change = by_key.entry(key).or_insert(nothing);
                if group.key() == Some(&first_day) {
                    change.cost = group.sums.cost;
                } else {
                    change.baseline = group.sums.cost;
                }
            }
            Change::dearest(by_key.into_values().collect())
        };
        let total = changes(&whole.groups).pop();
        let [people, repos, models] = self.splits(project, &by_week).await?.map(|groups| changes(&groups));

        let mut of_the_week = SavingsQuery::new(RunFilter::new().dated_from(week.start).dated_before(week.end));
        of_the_week.zone = zone.clone();
        let finding = self.savings(project, &of_the_week).await?.findings.into_iter().next();
        let mut silent = self.people(project, &of_the_week.filter).await?.people;
        silent.retain(|person| person.is_silent);
        let mut digest = Digest {
            week_start: week.start,
            week_end: week.end,
            cost: total.as_ref().map_or(MicroUsd::ZERO, |total| total.cost),
            baseline: total.map_or(MicroUsd::ZERO, |total| total.baseline),
            is_lower_bound: whole.total.is_lower_bound(),
            summary: String::new(),
            people,
            repos,
            models,
            finding,
            silent,
        };
        digest.summarize(&zone.format(week.start, "%-d %b %Y"));
        Ok(digest)
    }

    /// All groups of `query`, each split again by each of [`COMPARED_BY`].
    async fn splits(self, project: &Project, query: &SpendQuery) -> Result<[Vec<SpendGroup>; 3]> {
        let mut splits = [const { Vec::new() }; 3];
        for (groups, (by, _)) in splits.iter_mut().zip(COMPARED_BY) {
            let by = by.parse().expect("it is a grouping");
            let split = query.clone().then_by(by).expect("the query has one grouping, by time");
            *groups = self.all_groups(project, split).await?;
        }
        Ok(splits)
    }
}

/// The last whole week before `at`.
pub(crate) fn week_before(at: Timestamp, zone: &TimeZone) -> Range<Timestamp> {
    let this_week = period_around(at, &GroupBy::Week, zone);
    period_around(this_week.start.plus_seconds(-1), &GroupBy::Week, zone)
}
