//! The plain model of spend.
//!
//! A run's usage has one *share* for each model. A share's *payments* count at the times at which they were paid, and
//! its *rest* counts at the run's own date, as the run itself does.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{PlainModel, filter::is_in_period, grouping::group_key};
use crate::{
    Project,
    engine::dating::DatedShare,
    insight::{SpendGroup, Sums},
    query::{GroupBy, RunFilter},
    record::{Facts, ModelUsage, UsageSource},
    value::{CardNumber, Slug, Timestamp},
};

/// What all pages of an answer about spend must come to.
pub(crate) struct ExpectedSpend {
    pub(crate) total: Sums,
    pub(crate) groups: Vec<Group>,
}

/// The fields of a [`SpendGroup`] that are compared.
#[derive(Debug, PartialEq)]
pub(crate) struct Group {
    keys: Vec<Option<String>>,
    /// The subject, if that is one of the groupings.
    subject: Option<GroupSubject>,
    sums: Sums,
}

#[derive(Debug, PartialEq)]
struct GroupSubject {
    kind: Slug,
    card_number: Option<CardNumber>,
}

impl From<SpendGroup> for Group {
    fn from(group: SpendGroup) -> Self {
        let subject = group.subject_type.map(|kind| GroupSubject { kind, card_number: group.card_number });
        Self { keys: group.keys, subject, sums: group.sums }
    }
}

impl PlainModel {
    pub(crate) fn spend(&self, projects: &[Project], filter: &RunFilter, group_by: &[GroupBy]) -> ExpectedSpend {
        let projects: Vec<_> = projects.iter().map(|project| project.id).collect();
        // A run whose date is outside the period may still have paid for requests within it.
        let in_any_period = RunFilter { dated_from: None, dated_before: None, ..filter.clone() };

        let mut table = SpendTable { filter, group_by, total: Sums::default(), groups: BTreeMap::new() };
        for run in self.matching_in_any(&projects, &in_any_period) {
            table.add_run(&run.facts);
        }
        table.finish()
    }
}

/// The sums of one question so far.
struct SpendTable<'a> {
    filter: &'a RunFilter,
    group_by: &'a [GroupBy],
    total: Sums,
    groups: BTreeMap<Vec<Option<String>>, Group>,
}

impl SpendTable<'_> {
    fn add_run(&mut self, run: &Facts) {
        let Some(date) = run.spent_at() else { return };
        let mut shares = run.dated_shares();
        assert_shares_add_up(run, &shares);
        if let Some(model) = &self.filter.used_model {
            shares.retain(|share| share.model.as_str() == model);
        }

        if is_in_period(self.filter, date) {
            self.add_at_date_of_run(run, &shares, date);
        }
        for share in &shares {
            for payment in &share.payments {
                if is_in_period(self.filter, payment.paid_at) {
                    self.add_payment(run, share.model.as_str(), payment.spent, payment.paid_at);
                }
            }
        }
    }

    /// Counts the run itself, with the part of its usage that no payment dates at another time.
    fn add_at_date_of_run(&mut self, run: &Facts, shares: &[DatedShare<'_>], date: Timestamp) {
        let rests: Vec<_> = shares.iter().map(|share| share.rest).collect();
        let sums = sums_of(run, &rests);
        self.total += sums;

        // By model, a run counts once in the group of each model that it has used.
        if self.group_by.contains(&GroupBy::Model) && !shares.is_empty() {
            for share in shares {
                self.add_to_group(run, Some(share.model.as_str()), date, sums_of(run, &[share.rest]));
            }
        } else {
            self.add_to_group(run, None, date, sums);
        }
    }

    /// Counts the money and the tokens of a payment, but no run.
    fn add_payment(&mut self, run: &Facts, model: &str, payment: ModelUsage, paid_at: Timestamp) {
        let Sums { cost, tokens, failed_cost, .. } = sums_of(run, &[payment]);
        let amounts = Sums { cost, tokens, failed_cost, ..Sums::default() };
        self.total += amounts;
        self.add_to_group(run, Some(model), paid_at, amounts);
    }

    fn add_to_group(&mut self, run: &Facts, model: Option<&str>, at: Timestamp, sums: Sums) {
        let keys: Vec<_> = self.group_by.iter().map(|grouping| group_key(run, grouping, model, at)).collect();
        let subject = if self.group_by.contains(&GroupBy::Subject) {
            Some(GroupSubject { kind: run.subject.kind().clone(), card_number: run.subject.card_number() })
        } else {
            None
        };
        let group = self.groups.entry(keys.clone()).or_insert(Group { keys, subject, sums: Sums::default() });
        group.sums += sums;
    }

    /// Sorts the groups by their period, then the costliest first, and then by their keys, with a missing key last.
    fn finish(self) -> ExpectedSpend {
        let mut groups: Vec<_> = self.groups.into_values().collect();
        groups.sort_by_cached_key(|group| {
            let keys: Vec<_> = group.keys.iter().map(|key| (key.is_none(), key.clone())).collect();
            (first_day(group, self.group_by), Reverse(group.sums.cost), keys)
        });
        ExpectedSpend { total: self.total, groups }
    }
}

/// The first day that lies in all periods of a group. It is `None` where no grouping is by time.
fn first_day(group: &Group, group_by: &[GroupBy]) -> Option<String> {
    let mut first_days = Vec::new();
    for (grouping, key) in group_by.iter().zip(&group.keys) {
        match (grouping, key) {
            (GroupBy::Day | GroupBy::Week, Some(day)) => first_days.push(day.clone()),
            (GroupBy::Month, Some(month)) => first_days.push(format!("{month}-01")),
            _ => {}
        }
    }
    first_days.into_iter().max()
}

/// The sums of one run that has spent `usages`.
fn sums_of(run: &Facts, usages: &[ModelUsage]) -> Sums {
    let is_estimated = run.usage.as_ref().is_some_and(|usage| usage.source() == UsageSource::Estimated);
    let is_unpriced = usages.iter().any(|usage| usage.cost.is_none());
    let mut sums = Sums {
        runs: 1,
        cost: usages.iter().filter_map(|usage| usage.cost).sum(),
        estimated_runs: is_estimated.into(),
        unpriced_runs: is_unpriced.into(),
        unknown_runs: run.has_unknown_usage().into(),
        ..Sums::default()
    };
    for usage in usages {
        sums.tokens += usage.tokens;
    }
    if run.has_ended_badly() {
        sums.failed_runs = 1;
        sums.failed_cost = sums.cost;
    }
    sums
}

/// The engine splits a run's usage by date, for this model too. So the model checks that the split loses nothing.
fn assert_shares_add_up(run: &Facts, shares: &[DatedShare<'_>]) {
    let mut by_model = BTreeMap::new();
    for share in shares {
        let sum = by_model.entry(share.model.clone()).or_insert(share.rest);
        for payment in &share.payments {
            sum.add(payment.spent);
        }
    }
    assert_eq!(by_model, run.usage.as_ref().map(|usage| usage.by_model().clone()).unwrap_or_default());
}
