//! What each budget has spent.
//!
//! A segment never changes, so its share of a budget is summed once, and a check reads only the runs that are open or
//! have just changed. Progress asks far too often even for that, and goes by the last check while that is good enough.

use std::{
    collections::HashMap,
    ops::{Add, Range},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;
use uuid::Uuid;

use crate::service::{
    Runs,
    view::{View, Walk},
};
use crate::{
    query::RunFilter,
    record::{Budget, BudgetStatus, KeptBudget},
    store::StoreError,
    value::{Labels, MicroUsd, ProjectId, Timestamp},
    view::{Field, Flag, Manifest, Part, Selection},
};

/// How long progress goes by a check, and so how long another replica's spend can go unseen.
const FRESH_FOR: Duration = Duration::from_secs(2);
/// A budget that nothing has asked about for this long is gone, or its period is over.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(600);

/// Of the projects that have had a budget.
#[derive(Default)]
pub(crate) struct Memory(Mutex<HashMap<ProjectId, Arc<Remembered>>>);

#[derive(Default)]
struct Remembered {
    /// At least what this process has added to the project's spend, in all. It wraps around.
    growth: AtomicU64,
    /// Whoever holds it is checking, and those who wait for it use that check.
    checks: tokio::sync::Mutex<Checks>,
}

type Checks = HashMap<Scope, Check>;

/// The runs that a budget counts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Scope(Range<Timestamp>, Labels);

struct Check {
    began: Instant,
    growth_before: u64,
    total: Tally,
    of_segments: HashMap<Uuid, Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    spent: u64,
    unknown_runs: u64,
    unpriced_runs: u64,
}

impl Memory {
    /// Notes that a commit has added at most `micros` to a project's spend.
    pub(crate) fn note_growth(&self, project: ProjectId, micros: u64) {
        if let Some(remembered) = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&project) {
            remembered.growth.fetch_add(micros, Relaxed);
        }
    }

    fn of(&self, project: ProjectId) -> Arc<Remembered> {
        Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(project).or_default())
    }
}

impl Runs {
    /// How each of `budgets` stands, exactly.
    pub(crate) async fn statuses(
        &self,
        project: ProjectId,
        budgets: &[KeptBudget],
        now: Timestamp,
    ) -> Result<Vec<BudgetStatus>, StoreError> {
        if budgets.is_empty() {
            return Ok(Vec::new());
        }
        let (remembered, scopes) = (self.budget_sums.of(project), Scope::of_each(budgets, now));
        let mut checks = remembered.checks.lock().await;
        self.check(project, &scopes, &remembered.growth, &mut checks).await?;
        Ok(report(budgets, &scopes, &checks))
    }

    /// The same as of a recent check. There is a new one where what this process has taken since may have exceeded a
    /// budget that `matters`.
    pub(crate) async fn recent_statuses(
        &self,
        project: ProjectId,
        budgets: &[KeptBudget],
        matters: impl Fn(&Budget) -> bool,
    ) -> Result<Vec<BudgetStatus>, StoreError> {
        let (remembered, scopes) = (self.budget_sums.of(project), Scope::of_each(budgets, self.this_second()));
        let (asked, growth) = (Instant::now(), remembered.growth.load(Relaxed));
        let mut checks = remembered.checks.lock().await;
        let is_good_enough = |(kept, scope): (&KeptBudget, &Scope)| {
            checks.get(scope).is_some_and(|check| {
                let left = kept.budget.limit().get().saturating_sub(check.total.spent);
                let since = growth.wrapping_sub(check.growth_before).cast_signed().max(0).cast_unsigned();
                let may_have_crossed = (1..=since).contains(&left);
                !matters(&kept.budget) || (asked < check.began + FRESH_FOR && !may_have_crossed)
            })
        };
        if !budgets.iter().zip(&scopes).all(is_good_enough) {
            self.check(project, &scopes, &remembered.growth, &mut checks).await?;
        }
        Ok(report(budgets, &scopes, &checks))
    }

    async fn check(
        &self,
        project: ProjectId,
        scopes: &[Scope],
        growth: &AtomicU64,
        checks: &mut Checks,
    ) -> Result<(), StoreError> {
        let (began, growth_before) = (Instant::now(), growth.load(Relaxed));
        checks.retain(|_, check| check.began.elapsed() < FORGOTTEN_AFTER);
        let view = self.view(project, Part::Figures | Part::Payments | Part::Labels).await?;
        for scope in scopes {
            let known = checks.remove(scope).map(|check| check.of_segments).unwrap_or_default();
            let (total, of_segments) = sum(&view, &scope.selection(), &known).await?;
            checks.insert(scope.clone(), Check { began, growth_before, total, of_segments });
        }
        Ok(())
    }
}

/// The whole, and the shares of those segments that no hot run masks a row of.
async fn sum(
    view: &View<'_>,
    selection: &Selection,
    known: &HashMap<Uuid, Tally>,
) -> Result<(Tally, HashMap<Uuid, Tally>), StoreError> {
    let within = |sequences: Range<i64>| view.walk(selection, Part::Figures.into()).of_the_cold(sequences);
    let mut hot = view.walk(selection, Part::Figures.into());
    hot.left = 0..0;
    let (mut total, mut of_segments, mut summed_to) = (Tally::of(&mut hot, selection).await?, HashMap::new(), 0);
    for entry in &view.manifest.entries {
        let end = entry.last + 1;
        let first_masked = view.masked.get(view.masked.partition_point(|&sequence| sequence < entry.start));
        let is_untouched = first_masked.is_none_or(|&sequence| sequence >= end);
        match known.get(&entry.id).filter(|_| is_untouched) {
            _ if !selection.may_match(entry) => {}
            Some(&share) => total = total + *of_segments.entry(entry.id).or_insert(share),
            None => {
                let mut walk = within(entry.start..end);
                let share = Tally::of(&mut walk, selection).await?;
                of_segments.extend((is_untouched && walk.met_no_change()).then_some((entry.id, share)));
                total = total + share;
            }
        }
        summed_to = end;
    }
    // Runs that are not filled in yet.
    if view.manifest.filled < Manifest::WHOLE {
        total = total + Tally::of(&mut within(summed_to..i64::MAX), selection).await?;
    }
    Ok((total, of_segments))
}

fn report(budgets: &[KeptBudget], scopes: &[Scope], checks: &Checks) -> Vec<BudgetStatus> {
    let status = |(kept, scope): (&KeptBudget, &Scope)| {
        let Tally { spent, unknown_runs, unpriced_runs } = checks[scope].total;
        let mut status =
            BudgetStatus::new(kept.name.clone(), kept.budget.clone(), scope.0.clone(), MicroUsd::new(spent));
        status.unknown_runs = unknown_runs;
        status.unpriced_runs = unpriced_runs;
        status
    };
    budgets.iter().zip(scopes).map(status).collect()
}

impl Scope {
    fn of_each(budgets: &[KeptBudget], now: Timestamp) -> Vec<Self> {
        budgets.iter().map(|kept| Self(kept.budget.period_at(now), kept.budget.labels.clone())).collect()
    }

    fn selection(&self) -> Selection {
        let labels = self.1.iter().map(|(key, value)| (key.clone(), value.clone())).collect();
        let (dated_from, dated_before) = (Some(self.0.start), Some(self.0.end));
        Selection::of_spend(&[RunFilter { labels, dated_from, dated_before, ..RunFilter::default() }])
    }
}

impl Tally {
    async fn of(walk: &mut Walk<'_>, selection: &Selection) -> Result<Self, StoreError> {
        let mut tally = Self::default();
        let period = selection.period();
        while let Some(matches) = walk.next().await? {
            let [costs, flags] = [Field::CountedCost, Field::Flags].map(|field| matches.segment.column(field));
            let paid_costs = matches.segment.column(Field::PaidCost);
            for payment in matches.payments_within(&period) {
                tally.spent = tally.spent.saturating_add(paid_costs.get(payment.item));
            }
            for &row in matches.segment.dated_within(&period, &matches.rows).iter() {
                let [unknown_runs, unpriced_runs] =
                    [Flag::UnknownUsage, Flag::Unpriced].map(|flag| flag.is_in(flags.get(row)).into());
                tally = tally + Self { spent: costs.get(row), unknown_runs, unpriced_runs };
            }
        }
        Ok(tally)
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            spent: self.spent.saturating_add(more.spent),
            unknown_runs: self.unknown_runs + more.unknown_runs,
            unpriced_runs: self.unpriced_runs + more.unpriced_runs,
        }
    }
}
