//! How a day's or a week's spend differs from that of others.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, PersonStatus, Spend, SpendGroup, is_weekend};
use crate::value::{MicroUsd, Timestamp};

/// What a difference is explained by, each with its name for people.
pub(crate) const COMPARED_BY: [(&str, &str); 3] =
    [("label:user", "person"), ("label:repo", "repo"), ("model", "model")];
/// How many days before a day tell what is usual.
pub(crate) const DAYS_OF_HISTORY: i64 = 28;
/// With fewer days to go by, nothing is usual.
const FEWEST_DAYS: usize = 3;
/// How many values of one grouping an answer lists.
const MOST_CHANGES: usize = 10;

/// What one person, repo or model cost, against what it cost at other times.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// The person, the repo or the model; null for the runs that name none.
    pub key: Option<String>,
    /// What it cost.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// What it cost in the week before, or on a usual day.
    #[serde(rename = "baselineMicroUsd")]
    pub baseline: MicroUsd,
}

impl Change {
    /// The difference as people read it, such as `+$12.30`.
    pub fn difference(&self) -> String {
        let sign = if self.cost < self.baseline { '-' } else { '+' };
        format!("{sign}{}", MicroUsd::new(self.cost.get().abs_diff(self.baseline.get())).readable())
    }

    /// The dearest of `changes`, by the higher of their two costs.
    pub(crate) fn dearest(mut changes: Vec<Self>) -> Vec<Self> {
        changes.retain(|change| change.cost.max(change.baseline) > MicroUsd::ZERO);
        changes.sort_by_key(|change| Reverse(change.cost.max(change.baseline)));
        changes.truncate(MOST_CHANGES);
        changes
    }
}

/// The last whole week, against the week before it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Digest {
    /// The first moment of the week, on a Monday.
    pub week_start: Timestamp,
    /// The first moment after it.
    pub week_end: Timestamp,
    /// What the week cost.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// What the week before it cost.
    #[serde(rename = "baselineMicroUsd")]
    pub baseline: MicroUsd,
    /// Whether either week has runs that are unpriced or have no usage, so that more may have been spent.
    pub is_lower_bound: bool,
    /// The two weeks in one sentence.
    pub summary: String,
    /// The ten dearest values of the label `user`.
    pub people: Vec<Change>,
    /// The ten dearest values of the label `repo`.
    pub repos: Vec<Change>,
    /// The ten dearest models.
    pub models: Vec<Change>,
    /// The week's dearest finding.
    pub finding: Option<Finding>,
    /// Who is silent now, so that their spend may be missing.
    pub silent: Vec<PersonStatus>,
}

impl Digest {
    /// Each list of changes, with its name for people.
    pub fn named(&self) -> [(&'static str, &[Change]); 3] {
        [("Person", &self.people), ("Repo", &self.repos), ("Model", &self.models)]
    }

    /// A sentence that names up to `most` of those who are silent; `None` where nobody is.
    pub fn silence(&self, most: usize) -> Option<String> {
        let mut names: Vec<_> = self.silent.iter().take(most).map(|person| person.name.clone()).collect();
        if self.silent.len() > most {
            names.push(format!("{} more", self.silent.len() - most));
        }
        (!names.is_empty()).then(|| format!("Not heard for a week or more: {}.", names.join(", ")))
    }

    /// `first_day` is the name of the week's Monday.
    pub(crate) fn summarize(&mut self, first_day: &str) {
        let at_least = if self.is_lower_bound { "at least " } else { "" };
        let against = match self.baseline.get() {
            0 => "and the week before nothing".to_owned(),
            _ => format!("{} the {} of the week before", relation(self.cost, self.baseline), self.baseline.readable()),
        };
        self.summary = format!("The week from {first_day} cost {at_least}{}, {against}.", self.cost.readable());
    }
}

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
    /// The ten dearest values of the label `user`, each against its own median on those days.
    pub people: Vec<Change>,
    /// The same of the label `repo`.
    pub repos: Vec<Change>,
    /// The same of the models.
    pub models: Vec<Change>,
}

impl DayComparison {
    /// `by_day` and each of `splits` cover the day and the four weeks before it. A split is by day, and then by one of
    /// [`COMPARED_BY`].
    pub(crate) fn of(day: String, by_day: &Spend, splits: [Vec<SpendGroup>; 3]) -> Self {
        let usual = UsualDays::new(by_day);
        let number = day_number(&day).unwrap_or_default();
        let days = usual.days_like(number);
        let cost = usual.0.get(&number).copied().unwrap_or_default();
        let baseline = usual.usual_cost(&day);
        let changes =
            splits.map(|groups| if days.is_empty() { Vec::new() } else { changes_on(number, &days, &groups) });

        let mut summary = format!("{}, {}.", cost.readable(), usual.against_usual(&day));
        if let Some(baseline) = baseline.filter(|&baseline| cost.to_dollars() > baseline.to_dollars() * 1.2) {
            let mut causes = Vec::new();
            for (changes, (_, noun)) in changes.iter().zip(COMPARED_BY) {
                let growth = |change: &&Change| change.cost.saturating_sub(change.baseline);
                if let Some(change) = changes.iter().max_by_key(growth)
                    && let Some(key) = &change.key
                    && growth(&change).get() > cost.saturating_sub(baseline).get() / 4
                {
                    causes.push(format!("the {noun} {key} ({})", change.difference()));
                }
            }
            if !causes.is_empty() {
                summary += &format!(" Most above the usual: {}.", causes.join(", "));
            }
        }
        let [people, repos, models] = changes.map(Change::dearest);
        Self { day, cost, baseline, summary, people, repos, models }
    }
}

/// Tells of any day what a usual one costs: the median of the days of its kind, working days or weekend days, that had
/// spend in the four weeks before it.
#[derive(Debug, Clone)]
pub struct UsualDays(BTreeMap<i64, MicroUsd>);

impl UsualDays {
    /// How many days before a day its spend must cover.
    pub const HISTORY: i64 = DAYS_OF_HISTORY;

    /// `by_day` is spend that is grouped by day alone.
    pub fn new(by_day: &Spend) -> Self {
        Self(by_day.groups.iter().filter_map(|group| Some((day_number(group.key()?)?, group.sums.cost))).collect())
    }

    /// What is usual for a day that is given as `YYYY-MM-DD`; `None` with fewer than three days to go by.
    pub fn usual_cost(&self, day: &str) -> Option<MicroUsd> {
        median(self.days_like(day_number(day)?).iter().map(|day| self.0[day]).collect())
    }

    /// The day against that, in words, such as `2.4 times the $50.00 of a usual working day`.
    pub fn against_usual(&self, day: &str) -> String {
        let (Some(number), Some(usual)) = (day_number(day), self.usual_cost(day)) else {
            return "with too few days before it to tell what is usual".to_owned();
        };
        let kind = if is_weekend(number) { "weekend day" } else { "working day" };
        let cost = self.0.get(&number).copied().unwrap_or_default();
        format!("{} the {} of a usual {kind}", relation(cost, usual), usual.readable())
    }

    /// The days that tell what is usual for `day`; none where they are too few.
    fn days_like(&self, day: i64) -> Vec<i64> {
        let mut days = Vec::new();
        for (&earlier, &cost) in self.0.range(day - DAYS_OF_HISTORY..day) {
            if cost > MicroUsd::ZERO && is_weekend(earlier) == is_weekend(day) {
                days.push(earlier);
            }
        }
        if days.len() < FEWEST_DAYS { Vec::new() } else { days }
    }
}

/// Each value's cost on `day`, against its median on `usual_days`.
fn changes_on(day: i64, usual_days: &[i64], groups: &[SpendGroup]) -> Vec<Change> {
    let mut by_key = BTreeMap::<_, BTreeMap<i64, MicroUsd>>::new();
    for group in groups {
        if let [Some(its_day), key] = &group.keys[..]
            && let Some(its_day) = day_number(its_day)
        {
            by_key.entry(key).or_default().insert(its_day, group.sums.cost);
        }
    }
    let mut changes = Vec::new();
    for (key, costs) in by_key {
        let cost_on = |day: &i64| costs.get(day).copied().unwrap_or_default();
        let baseline = median(usual_days.iter().map(cost_on).collect()).unwrap_or_default();
        changes.push(Change { key: key.clone(), cost: cost_on(&day), baseline });
    }
    changes
}

fn median(mut costs: Vec<MicroUsd>) -> Option<MicroUsd> {
    costs.sort_unstable();
    let lower = costs.get(costs.len().checked_sub(1)? / 2)?;
    Some(MicroUsd::new(lower.get().midpoint(costs[costs.len() / 2].get())))
}

/// The words between a cost and a baseline that is above 0: `about`, `30% below` or `2.4 times`.
fn relation(cost: MicroUsd, baseline: MicroUsd) -> String {
    let ratio = cost.to_dollars() / baseline.to_dollars();
    let percent = ((ratio - 1.0).abs() * 100.0).round();
    if percent < 5.0 {
        "about".to_owned()
    } else if ratio >= 2.0 {
        format!("{ratio:.1} times")
    } else {
        format!("{percent}% {}", if ratio > 1.0 { "above" } else { "below" })
    }
}

/// A day that is given as `YYYY-MM-DD`, counted from 1970.
fn day_number(day: &str) -> Option<i64> {
    let midnight: Timestamp = format!("{day}T00:00:00Z").parse().ok()?;
    Some(midnight.unix_seconds().div_euclid(86_400))
}
