//! One day's spend against that of a usual day.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Breakdowns, Change, Spend, SpendGroup, change::relation_in_words};
use crate::value::{
    MicroUsd, Timestamp,
    calendar::{DAYS_OF_HISTORY, is_weekend},
};

/// With fewer comparable days than this, nothing counts as usual.
const MIN_COMPARABLE_DAYS: usize = 3;
/// The summary names causes only for a day that cost more than this many times the usual.
const NOTABLE_RATIO: f64 = 1.2;

/// One day, against a usual one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DayComparison {
    /// The day, as `YYYY-MM-DD`.
    pub day: String,
    /// What it cost.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// The median of the days of its kind, working days or weekend days, that had spend in the four weeks before. It is
    /// null with fewer than three of those.
    #[serde(rename = "baselineMicroUsd")]
    pub baseline: Option<MicroUsd>,
    /// How the day differs, and who or what differs the most.
    pub summary: String,
    /// The ten costliest values of the label `user`, each against its own median on those days.
    pub people: Vec<Change>,
    /// The ten costliest values of the label `repo`, compared in the same way.
    pub repos: Vec<Change>,
    /// The ten costliest models, compared in the same way.
    pub models: Vec<Change>,
}

impl DayComparison {
    /// `by_day` and `breakdowns` are spend by day, and must cover `day` and the four weeks before it.
    pub(crate) fn of(day: String, by_day: &Spend, breakdowns: &Breakdowns) -> Self {
        let usual = UsualDays::new(by_day);
        let number = day_number(&day).unwrap_or_default();
        let cost = usual.cost_on(number);
        let baseline = usual.usual_cost(&day);

        let comparable_days = usual.comparable_days(number);
        let people = changes_on(number, &comparable_days, &breakdowns.people);
        let repos = changes_on(number, &comparable_days, &breakdowns.repos);
        let models = changes_on(number, &comparable_days, &breakdowns.models);

        let mut summary = format!("{}, {}.", cost.readable(), usual.against_usual(&day));
        if let Some(baseline) = baseline
            && cost.to_dollars() > baseline.to_dollars() * NOTABLE_RATIO
        {
            let excess = cost.saturating_sub(baseline);
            let mut causes = Vec::new();
            for (noun, changes) in [("person", &people), ("repo", &repos), ("model", &models)] {
                causes.extend(main_cause(noun, changes, excess));
            }
            if !causes.is_empty() {
                summary += &format!(" Most above the usual: {}.", causes.join(", "));
            }
        }

        Self {
            day,
            cost,
            baseline,
            summary,
            people: Change::costliest(people),
            repos: Change::costliest(repos),
            models: Change::costliest(models),
        }
    }
}

/// Tells of any day what a usual one costs: the median of the days of its kind, working days or weekend days, that had
/// spend in the four weeks before it.
#[derive(Debug, Clone)]
pub struct UsualDays {
    /// The key is the day, counted from 1970.
    cost_by_day: BTreeMap<i64, MicroUsd>,
}

impl UsualDays {
    /// How many days before a day the spend must cover.
    pub const HISTORY: i64 = DAYS_OF_HISTORY;

    /// `by_day` is spend that is grouped by day alone.
    pub fn new(by_day: &Spend) -> Self {
        let mut cost_by_day = BTreeMap::new();
        for group in &by_day.groups {
            if let Some(day) = group.key().and_then(day_number) {
                cost_by_day.insert(day, group.sums.cost);
            }
        }
        Self { cost_by_day }
    }

    /// What is usual for a day that is given as `YYYY-MM-DD`; `None` with fewer than three days to go by.
    pub fn usual_cost(&self, day: &str) -> Option<MicroUsd> {
        let days = self.comparable_days(day_number(day)?);
        median(days.into_iter().map(|day| self.cost_on(day)).collect())
    }

    /// The day's cost against the usual one, in words, such as `2.4 times the $50.00 of a usual working day`.
    pub fn against_usual(&self, day: &str) -> String {
        let (Some(number), Some(usual)) = (day_number(day), self.usual_cost(day)) else {
            return "with too few days before it to tell what is usual".to_owned();
        };
        let kind = if is_weekend(number) { "weekend day" } else { "working day" };
        format!("{} the {} of a usual {kind}", relation_in_words(self.cost_on(number), usual), usual.readable())
    }

    fn cost_on(&self, day: i64) -> MicroUsd {
        self.cost_by_day.get(&day).copied().unwrap_or_default()
    }

    /// The earlier days that tell what is usual for `day`, or none if they are too few.
    fn comparable_days(&self, day: i64) -> Vec<i64> {
        let mut days = Vec::new();
        for (&earlier, &cost) in self.cost_by_day.range(day - DAYS_OF_HISTORY..day) {
            if cost > MicroUsd::ZERO && is_weekend(earlier) == is_weekend(day) {
                days.push(earlier);
            }
        }
        if days.len() < MIN_COMPARABLE_DAYS { Vec::new() } else { days }
    }
}

/// The cost of each person, repo or model on `day`, against its median on `comparable_days`. `groups` are by day, and
/// then by that value.
fn changes_on(day: i64, comparable_days: &[i64], groups: &[SpendGroup]) -> Vec<Change> {
    if comparable_days.is_empty() {
        return Vec::new();
    }
    let mut costs_by_key = BTreeMap::<_, BTreeMap<i64, MicroUsd>>::new();
    for group in groups {
        if let [Some(group_day), key] = &group.keys[..]
            && let Some(group_day) = day_number(group_day)
        {
            costs_by_key.entry(key).or_default().insert(group_day, group.sums.cost);
        }
    }

    let mut changes = Vec::new();
    for (key, costs) in costs_by_key {
        let cost_on = |day: &i64| costs.get(day).copied().unwrap_or_default();
        let baseline = median(comparable_days.iter().map(cost_on).collect()).unwrap_or_default();
        changes.push(Change { key: key.clone(), cost: cost_on(&day), baseline });
    }
    changes
}

/// Names the person, repo or model that grew the most, if it accounts for over a quarter of the day's `excess`.
fn main_cause(noun: &str, changes: &[Change], excess: MicroUsd) -> Option<String> {
    let change = changes.iter().max_by_key(|change| change.growth())?;
    let key = change.key.as_ref()?;
    if change.growth().get() <= excess.get() / 4 {
        return None;
    }
    Some(format!("the {noun} {key} ({})", change.difference()))
}

fn median(mut costs: Vec<MicroUsd>) -> Option<MicroUsd> {
    if costs.is_empty() {
        return None;
    }
    costs.sort_unstable();
    let lower = costs[(costs.len() - 1) / 2];
    let upper = costs[costs.len() / 2];
    Some(MicroUsd::new(lower.get().midpoint(upper.get())))
}

/// A day that is given as `YYYY-MM-DD`, counted from 1970.
fn day_number(day: &str) -> Option<i64> {
    let midnight: Timestamp = format!("{day}T00:00:00Z").parse().ok()?;
    Some(midnight.unix_seconds().div_euclid(86_400))
}
