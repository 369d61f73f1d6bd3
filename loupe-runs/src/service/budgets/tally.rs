//! What the runs that a budget covers have spent: in its period, and on each of the days before today.
//!
//! The runs are read from the view, a copy of them in columns. What a run paid at other times than its own date is a
//! *payment*, which counts at its own time.

use std::{
    collections::BTreeMap,
    ops::{AddAssign, Range, RangeInclusive},
};

use crate::{
    engine::forecast::History,
    query::RunFilter,
    record::Budget,
    service::view::Walk,
    store::StoreError,
    value::{LabelKey, LabelValue, Labels, MicroUsd, TimeZone, Timestamp, calendar::DAYS_OF_HISTORY},
    view::{Field, Flag, Matches, Part, Parts, Selection, encode_time},
};

/// Which runs a budget counts, as of one day. Budgets with the same scope share one sum.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub(super) period: Range<Timestamp>,
    labels: Labels,
    per: Option<LabelKey>,
    zone: TimeZone,
    today: i64,
}

/// A [`Scope`] in the terms of the view, whose times are plain numbers.
pub(super) struct Query {
    pub(super) selection: Selection,
    per: Option<LabelKey>,
    period: RangeInclusive<u64>,
    /// The start of each day of the history, and of today.
    midnights: Vec<u64>,
}

/// What the runs of a [`Scope`] have spent.
#[derive(Clone, Default)]
pub(super) struct Tally {
    /// By the value of the label that the budget is `per`. Without such a label, all is under `None`.
    pub(super) by_value: BTreeMap<Option<LabelValue>, Spent>,
}

/// What the runs with one value of the label have spent. All but `history` is about the budget's period.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub(super) micros: u64,
    pub(super) unknown_runs: u64,
    pub(super) unpriced_runs: u64,
    /// Whether a run is dated in the period, or has paid in it.
    pub(super) is_in_period: bool,
    /// What was spent on each of the days before today, for the forecast.
    pub(super) history: History,
}

impl Scope {
    pub(super) fn of(budget: &Budget, now: Timestamp) -> Self {
        Self {
            period: budget.period_at(now),
            labels: budget.labels.clone(),
            per: budget.per.clone(),
            zone: budget.time_zone.clone(),
            today: budget.time_zone.day_of(now),
        }
    }

    pub(super) fn query(&self) -> Query {
        let midnights: Vec<_> =
            (self.today - DAYS_OF_HISTORY..=self.today).map(|day| self.zone.start_of_day(day)).collect();
        let filter = RunFilter {
            labels: self.labels.clone().into_iter().collect(),
            dated_from: Some(midnights[0].min(self.period.start)),
            dated_before: Some(self.period.end),
            ..RunFilter::default()
        };
        Query {
            selection: Selection::of_spend(&[filter]),
            per: self.per.clone(),
            period: encode_time(self.period.start)..=encode_time(self.period.end).saturating_sub(1),
            midnights: midnights.into_iter().map(encode_time).collect(),
        }
    }
}

impl Query {
    /// The parts of a segment that a walk for it must read.
    pub(super) fn parts(&self) -> Parts {
        if self.per.is_some() { Part::Figures | Part::Labels } else { Part::Figures.into() }
    }

    /// Adds an amount that was paid `at` some time to the period and to the day that it falls in.
    fn add(&self, spent: &mut Spent, at: u64, micros: u64) {
        if self.period.contains(&at) {
            spent.micros = spent.micros.saturating_add(micros);
            spent.is_in_period = true;
        }
        // Today begins at the last midnight, and has no place in the history.
        if let Some(day) = self.midnights.partition_point(|&midnight| midnight <= at).checked_sub(1)
            && let Some(sum) = spent.history.get_mut(day)
        {
            *sum = sum.saturating_add(micros);
        }
    }
}

impl Tally {
    pub(super) async fn of(walk: &mut Walk<'_>, query: &Query) -> Result<Self, StoreError> {
        let mut tally = Self::default();
        while let Some(matches) = walk.next().await? {
            tally.add(&matches, query);
        }
        Ok(tally)
    }

    pub(super) fn spent_by(&self, value: &Option<LabelValue>) -> MicroUsd {
        MicroUsd::new(self.by_value.get(value).map_or(0, |spent| spent.micros))
    }

    /// Adds the matches of one segment. They are grouped by the label's code first, so that each value is decoded once.
    fn add(&mut self, matches: &Matches, query: &Query) {
        let segment = &matches.segment;
        let codes = query.per.as_ref().map(|key| segment.label_codes(key));
        let code_of = |row: usize| codes.as_ref().and_then(|codes| codes[row]);
        let mut by_code = BTreeMap::<Option<u64>, Spent>::new();

        let paid_at = segment.column(Field::PaidAt);
        let paid_costs = segment.column(Field::PaidCost);
        for payment in matches.payments_within(&query.selection.period()) {
            let spent = by_code.entry(code_of(payment.row)).or_default();
            query.add(spent, paid_at.get(payment.item), paid_costs.get(payment.item));
        }

        let dates = segment.column(Field::Dated);
        let costs = segment.column(Field::CountedCost);
        let flags = segment.column(Field::Flags);
        for &row in &matches.rows {
            let spent = by_code.entry(code_of(row)).or_default();
            query.add(spent, dates.get(row), costs.get(row));
            if query.period.contains(&dates.get(row)) {
                spent.unknown_runs += u64::from(Flag::UnknownUsage.is_in(flags.get(row)));
                spent.unpriced_runs += u64::from(Flag::Unpriced.is_in(flags.get(row)));
            }
        }

        for (code, spent) in by_code {
            let value = code.and_then(|code| segment.label_value(code)?.parse().ok());
            *self.by_value.entry(value).or_default() += spent;
        }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, more: &Self) {
        for (value, spent) in &more.by_value {
            *self.by_value.entry(value.clone()).or_default() += *spent;
        }
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        self.micros = self.micros.saturating_add(more.micros);
        self.unknown_runs += more.unknown_runs;
        self.unpriced_runs += more.unpriced_runs;
        self.is_in_period |= more.is_in_period;
        for (sum, micros) in self.history.iter_mut().zip(more.history) {
            *sum = sum.saturating_add(micros);
        }
    }
}
