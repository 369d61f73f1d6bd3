//! How the spend of a person, a repo or a model differs from its baseline.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SpendGroup;
use crate::value::MicroUsd;

/// How many values of one grouping an answer lists.
const MAX_CHANGES: usize = 10;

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

    /// The costliest changes from one week to the next, whose key is `later_week`. `groups` cover the two weeks, and
    /// are by week first. If they have no second grouping, the result is one change with no key.
    pub(crate) fn between_weeks(groups: &[SpendGroup], later_week: &str) -> Vec<Self> {
        let mut by_key = BTreeMap::new();
        for group in groups {
            let key = group.keys.get(1).cloned().flatten();
            let no_spend = Self { key: key.clone(), cost: MicroUsd::ZERO, baseline: MicroUsd::ZERO };
            let change = by_key.entry(key).or_insert(no_spend);
            if group.key() == Some(later_week) {
                change.cost = group.sums.cost;
            } else {
                change.baseline = group.sums.cost;
            }
        }
        Self::costliest(by_key.into_values().collect())
    }

    /// The costliest of `changes`, by the higher of their two costs.
    pub(super) fn costliest(mut changes: Vec<Self>) -> Vec<Self> {
        changes.retain(|change| change.cost.max(change.baseline) > MicroUsd::ZERO);
        changes.sort_by_key(|change| Reverse(change.cost.max(change.baseline)));
        changes.truncate(MAX_CHANGES);
        changes
    }

    /// How far the cost is above the baseline, or zero.
    pub(super) fn growth(&self) -> MicroUsd {
        self.cost.saturating_sub(self.baseline)
    }
}

/// Spend that is grouped by time, and then by each of the things that can explain a difference.
pub(crate) struct Breakdowns {
    pub(crate) people: Vec<SpendGroup>,
    pub(crate) repos: Vec<SpendGroup>,
    pub(crate) models: Vec<SpendGroup>,
}

/// How `cost` relates to a baseline that is above 0, such as `about`, `30% below` or `2.4 times`.
pub(super) fn relation_in_words(cost: MicroUsd, baseline: MicroUsd) -> String {
    let ratio = cost.to_dollars() / baseline.to_dollars();
    let percent = ((ratio - 1.0).abs() * 100.0).round();
    if percent < 5.0 {
        "about".to_owned()
    } else if ratio >= 2.0 {
        format!("{ratio:.1} times")
    } else if ratio > 1.0 {
        format!("{percent}% above")
    } else {
        format!("{percent}% below")
    }
}
