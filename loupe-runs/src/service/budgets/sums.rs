//! What each budget has spent.
//!
//! A segment never changes, so its share of a budget is summed once, and a check reads only the runs that are open or
//! have just changed. Progress asks far too often even for that, and goes by the last check while that is good enough.

use std::{
    cmp::Reverse,
    collections::HashMap,
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;
use uuid::Uuid;

use super::tally::{Question, Scope, Spent, Tally};
use crate::service::{Runs, view::View};
use crate::{
    engine::forecast::Outlook,
    record::{BudgetStatus, BudgetValue, KeptBudget},
    store::StoreError,
    value::{LabelValue, Labels, MicroUsd, ProjectId, Timestamp},
    view::{Manifest, Part},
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

struct Check {
    began: Instant,
    growth_before: u64,
    total: Tally,
    of_segments: HashMap<Uuid, Tally>,
}

impl Check {
    fn spent_by(&self, value: &Option<LabelValue>) -> MicroUsd {
        MicroUsd::new(self.total.0.get(value).map_or(0, |spent| spent.micros))
    }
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
        let remembered = self.budget_sums.of(project);
        let scopes: Vec<_> = budgets.iter().map(|kept| Scope::of(&kept.budget, now)).collect();
        let mut checks = remembered.checks.lock().await;
        self.check(project, &scopes, &remembered.growth, &mut checks).await?;
        Ok(budgets.iter().zip(&scopes).map(|(kept, scope)| status(kept, scope, &checks[scope].total, now)).collect())
    }

    /// The first of `budgets` that stops a run with these labels, as it stands for that run and with no forecast. It goes
    /// by a recent check, unless what this process has taken since may have exceeded one.
    pub(crate) async fn exceeded_for(
        &self,
        project: ProjectId,
        budgets: &[KeptBudget],
        labels: &Labels,
    ) -> Result<Option<BudgetStatus>, StoreError> {
        let now = self.this_second();
        let mut blocking = Vec::new();
        for kept in budgets.iter().filter(|kept| kept.budget.can_stop(labels)) {
            let value = kept.budget.per.as_ref().and_then(|key| labels.get(key)?.parse().ok());
            blocking.push((kept, Scope::of(&kept.budget, now), value));
        }
        if blocking.is_empty() {
            return Ok(None);
        }

        let remembered = self.budget_sums.of(project);
        let (asked, growth) = (Instant::now(), remembered.growth.load(Relaxed));
        let mut checks = remembered.checks.lock().await;
        let is_good_enough = blocking.iter().all(|(kept, scope, value)| {
            checks.get(scope).is_some_and(|check| {
                let left = kept.budget.limit().get().saturating_sub(check.spent_by(value).get());
                let since = growth.wrapping_sub(check.growth_before).cast_signed().max(0).cast_unsigned();
                let may_have_crossed = (1..=since).contains(&left);
                asked < check.began + FRESH_FOR && !may_have_crossed
            })
        });
        if !is_good_enough {
            let scopes: Vec<_> = budgets.iter().map(|kept| Scope::of(&kept.budget, now)).collect();
            self.check(project, &scopes, &remembered.growth, &mut checks).await?;
        }
        for (kept, scope, value) in blocking {
            let figures = BudgetValue::new(value.clone(), checks[&scope].spent_by(&value), &kept.budget);
            if figures.exceeded {
                return Ok(Some(BudgetStatus::new(kept.name.clone(), kept.budget.clone(), scope.period, figures)));
            }
        }
        Ok(None)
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
            let (total, of_segments) = sum(&view, &scope.question(), known).await?;
            checks.insert(scope.clone(), Check { began, growth_before, total, of_segments });
        }
        Ok(())
    }
}

/// The whole, and the shares of those segments that no hot run masks a row of.
async fn sum(
    view: &View<'_>,
    question: &Question,
    mut known: HashMap<Uuid, Tally>,
) -> Result<(Tally, HashMap<Uuid, Tally>), StoreError> {
    let selection = &question.selection;
    let within = |sequences: Range<i64>| view.walk(selection, question.parts()).of_the_cold(sequences);
    let mut hot = view.walk(selection, question.parts());
    hot.left = 0..0;
    let mut total = Tally::of(&mut hot, question).await?;

    let mut of_segments = HashMap::new();
    let mut summed_to = 0;
    for entry in &view.manifest.entries {
        summed_to = entry.last + 1;
        if !selection.may_match(entry) {
            continue;
        }
        let first_masked = view.masked.get(view.masked.partition_point(|&sequence| sequence < entry.start));
        let is_untouched = first_masked.is_none_or(|&sequence| sequence >= summed_to);
        let (share, is_lasting) = match known.remove(&entry.id) {
            Some(share) if is_untouched => (share, true),
            _ => {
                let mut walk = within(entry.start..summed_to);
                (Tally::of(&mut walk, question).await?, is_untouched && walk.met_no_change())
            }
        };
        total += &share;
        if is_lasting {
            of_segments.insert(entry.id, share);
        }
    }
    // Runs that are not filled in yet.
    if view.manifest.filled < Manifest::WHOLE {
        total += &Tally::of(&mut within(summed_to..i64::MAX), question).await?;
    }
    Ok((total, of_segments))
}

fn status(kept: &KeptBudget, scope: &Scope, tally: &Tally, now: Timestamp) -> BudgetStatus {
    let outlook = Outlook::of(&kept.budget, &scope.period, now);
    let figures = |value: &Option<LabelValue>, spent: &Spent| {
        let mut figures = BudgetValue::new(value.clone(), MicroUsd::new(spent.micros), &kept.budget);
        figures.unknown_runs = spent.unknown_runs;
        figures.unpriced_runs = spent.unpriced_runs;
        if let Some(outlook) = &outlook {
            let forecast = outlook.forecast(figures.spent, &spent.history);
            figures.forecast = Some(forecast.cost);
            figures.reached_at = forecast.reached_at;
        }
        figures
    };
    let has_values = kept.budget.per.is_some();
    let mut values = Vec::new();
    for (value, spent) in &tally.0 {
        if spent.is_in_period || !has_values {
            values.push(figures(value, spent));
        }
    }
    values.sort_by_key(|value| Reverse(value.spent));

    let highest = values.first().cloned().unwrap_or_else(|| figures(&None, &Spent::default()));
    let mut status = BudgetStatus::new(kept.name.clone(), kept.budget.clone(), scope.period.clone(), highest);
    if has_values {
        status.values = values;
    }
    status
}
