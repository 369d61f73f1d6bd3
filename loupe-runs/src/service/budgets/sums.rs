//! What each budget has spent.
//!
//! Sums read the *view*, a copy of a project's runs in columns, which is divided into *segments*. A segment never
//! changes, so its share of a budget is summed once and cached. A new sum then reads only the *hot* runs, which are
//! open or have just changed, and which *mask* their old rows in the segments. Progress asks far too often even for
//! that, so it goes by the last sum while that is recent and cannot be on the wrong side of a limit.

use std::{
    cmp::Reverse,
    collections::HashMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;
use uuid::Uuid;

use super::tally::{Query, Scope, Spent, Tally};
use crate::{
    engine::{self, forecast::Outlook},
    record::{BudgetStatus, BudgetValue, StoredBudget},
    service::{Runs, view::View},
    store::StoreError,
    sync::Mutex,
    value::{Cause, LabelValue, Labels, MicroUsd, ProjectId, Timestamp},
    view::{Manifest, Part},
};

/// How long progress goes by one sum, and so how long another replica's spend can go unseen.
const FRESH_FOR: Duration = Duration::from_secs(2);
/// A sum that nothing has asked for during this time is dropped: its budget is gone, or its period is over.
const EVICT_AFTER: Duration = Duration::from_secs(600);

impl Runs {
    /// How each of `budgets` stands, exactly.
    pub(super) async fn budget_statuses(
        &self,
        project: ProjectId,
        budgets: &[StoredBudget],
        now: Timestamp,
    ) -> Result<Vec<BudgetStatus>, StoreError> {
        if budgets.is_empty() {
            return Ok(Vec::new());
        }
        let cache = self.budget_cache.of(project);
        let scopes = scopes_of(budgets, now);
        let mut sums = cache.sums.lock().await;
        self.refresh_sums(project, &scopes, &cache.added_spend, &mut sums).await?;
        Ok(budgets.iter().zip(&scopes).map(|(stored, scope)| status(stored, scope, &sums[scope].total, now)).collect())
    }

    /// Why a run with these labels must stop: the first of the project's `budgets` that blocks it is exceeded.
    ///
    /// It goes by recent sums, unless what this process has committed since may have exceeded a budget.
    pub(crate) async fn stop_cause(
        &self,
        project: ProjectId,
        budgets: &[StoredBudget],
        labels: &Labels,
    ) -> Result<Option<Cause>, StoreError> {
        let now = self.this_second();
        let limits: Vec<_> = budgets.iter().filter_map(|stored| Limit::on_run(stored, labels, now)).collect();
        if limits.is_empty() {
            return Ok(None);
        }

        let cache = self.budget_cache.of(project);
        let asked_at = Instant::now();
        let added_spend = cache.added_spend.load(Relaxed);
        let mut sums = cache.sums.lock().await;
        if !limits.iter().all(|limit| limit.has_usable_sum(&sums, asked_at, added_spend)) {
            self.refresh_sums(project, &scopes_of(budgets, now), &cache.added_spend, &mut sums).await?;
        }

        for Limit { stored, scope, value } in limits {
            let spent = sums[&scope].total.spent_by(&value);
            let figures = BudgetValue::new(value, spent, &stored.budget);
            if figures.exceeded {
                let status = BudgetStatus::new(stored.name.clone(), stored.budget.clone(), scope.period, figures);
                return Ok(Some(engine::budget::stop_cause(&status)));
            }
        }
        Ok(None)
    }

    /// Sums each of `scopes` anew, into `sums`.
    async fn refresh_sums(
        &self,
        project: ProjectId,
        scopes: &[Scope],
        added_spend: &AtomicU64,
        sums: &mut Sums,
    ) -> Result<(), StoreError> {
        let began = Instant::now();
        // It is read before the view, so that whatever is committed during the sum counts as added since.
        let added_spend_before = added_spend.load(Relaxed);
        sums.retain(|_, sum| sum.began.elapsed() < EVICT_AFTER);

        let view = self.view(project, Part::Figures | Part::Payments | Part::Labels).await?;
        for scope in scopes {
            let mut shares = sums.remove(scope).map(|sum| sum.shares).unwrap_or_default();
            let total = sum_view(&view, &scope.query(), &mut shares).await?;
            sums.insert(scope.clone(), Sum { began, added_spend_before, total, shares });
        }
        Ok(())
    }
}

/// The latest sums of each project that has had a budget.
#[derive(Default)]
pub(crate) struct BudgetCache(Mutex<HashMap<ProjectId, Arc<ProjectCache>>>);

impl BudgetCache {
    /// Notes that a commit has added at most `micros` to a project's spend.
    pub(crate) fn count_added_spend(&self, project: ProjectId, micros: u64) {
        if let Some(cache) = self.0.lock().get(&project) {
            cache.added_spend.fetch_add(micros, Relaxed);
        }
    }

    fn of(&self, project: ProjectId) -> Arc<ProjectCache> {
        Arc::clone(self.0.lock().entry(project).or_default())
    }
}

#[derive(Default)]
struct ProjectCache {
    /// An upper bound on all that this process has added to the project's spend, in micro-dollars. It wraps around.
    added_spend: AtomicU64,
    /// The lock is held while the sums are refreshed, so callers that wait for it can use that refresh.
    sums: tokio::sync::Mutex<Sums>,
}

type Sums = HashMap<Scope, Sum>;

/// What the runs of one [`Scope`] had spent at one moment.
struct Sum {
    began: Instant,
    /// The value of [`ProjectCache::added_spend`] when the sum began.
    added_spend_before: u64,
    total: Tally,
    /// The shares that the next sum can reuse, by the id of their segment.
    shares: HashMap<Uuid, Tally>,
}

/// A blocking budget as it applies to one run.
struct Limit<'a> {
    stored: &'a StoredBudget,
    scope: Scope,
    /// The run's value of the label that the budget is `per`.
    value: Option<LabelValue>,
}

impl<'a> Limit<'a> {
    /// `None` where the budget cannot stop a run with these labels.
    fn on_run(stored: &'a StoredBudget, labels: &Labels, now: Timestamp) -> Option<Self> {
        if !stored.budget.can_stop(labels) {
            return None;
        }
        let value = stored.budget.per.as_ref().and_then(|key| labels.get(key)?.parse().ok());
        Some(Self { stored, scope: Scope::of(&stored.budget, now), value })
    }

    /// Whether its cached sum is recent, and what this process has added since cannot have crossed the limit.
    fn has_usable_sum(&self, sums: &Sums, asked_at: Instant, added_spend: u64) -> bool {
        let Some(sum) = sums.get(&self.scope) else { return false };
        let remaining = self.stored.budget.limit().get().saturating_sub(sum.total.spent_by(&self.value).get());
        // The difference is negative where the sum began while the caller waited for the lock.
        let added_since = added_spend.wrapping_sub(sum.added_spend_before).cast_signed().max(0).cast_unsigned();
        let may_have_crossed = remaining > 0 && added_since >= remaining;
        asked_at < sum.began + FRESH_FOR && !may_have_crossed
    }
}

fn scopes_of(budgets: &[StoredBudget], now: Timestamp) -> Vec<Scope> {
    budgets.iter().map(|stored| Scope::of(&stored.budget, now)).collect()
}

/// Sums all runs of a view. It reuses the `shares` of segments from an earlier sum, and leaves there those that the
/// next sum can reuse. A segment has no such share while a hot run masks one of its rows.
async fn sum_view(view: &View<'_>, query: &Query, shares: &mut HashMap<Uuid, Tally>) -> Result<Tally, StoreError> {
    let walk = || view.walk(&query.selection, query.parts());
    let cold_runs = |sequences: Range<i64>| walk().only_cold(sequences);
    let mut total = Tally::of(&mut walk().only_hot(), query).await?;

    let mut earlier_shares = std::mem::take(shares);
    let mut summed_to = 0;
    for entry in &view.manifest.entries {
        let sequences = entry.start..entry.last + 1;
        summed_to = sequences.end;
        if !query.selection.may_match(entry) {
            continue;
        }

        let is_masked = masks_any(view, &sequences);
        if !is_masked && let Some(share) = earlier_shares.remove(&entry.id) {
            total += &share;
            shares.insert(entry.id, share);
            continue;
        }
        let mut runs = cold_runs(sequences);
        let share = Tally::of(&mut runs, query).await?;
        total += &share;
        if !is_masked && runs.kept_its_manifest() {
            shares.insert(entry.id, share);
        }
    }

    // Some runs are in no segment while the view is being filled.
    if view.manifest.filled < Manifest::FILLED_TO_THE_END {
        total += &Tally::of(&mut cold_runs(summed_to..i64::MAX), query).await?;
    }
    Ok(total)
}

/// Whether a hot run of the view has one of these sequences.
fn masks_any(view: &View<'_>, sequences: &Range<i64>) -> bool {
    let first = view.masked.partition_point(|&sequence| sequence < sequences.start);
    view.masked.get(first).is_some_and(|sequence| sequences.contains(sequence))
}

/// How a budget stands. The figures of one that is `per` a label are those of its highest value.
fn status(stored: &StoredBudget, scope: &Scope, tally: &Tally, now: Timestamp) -> BudgetStatus {
    let outlook = Outlook::of(&stored.budget, &scope.period, now);
    let is_per_label = stored.budget.per.is_some();
    let mut values = Vec::new();
    for (value, spent) in &tally.by_value {
        // A value whose runs all lie before the period is in the tally only for the forecast's history.
        if spent.is_in_period || !is_per_label {
            values.push(figures(stored, outlook.as_ref(), value.clone(), spent));
        }
    }
    values.sort_by_key(|value| Reverse(value.spent));

    let highest = match values.first() {
        Some(highest) => highest.clone(),
        None => figures(stored, outlook.as_ref(), None, &Spent::default()),
    };
    let mut status = BudgetStatus::new(stored.name.clone(), stored.budget.clone(), scope.period.clone(), highest);
    if is_per_label {
        status.values = values;
    }
    status
}

/// The figures of a budget for one value of its label, with a forecast where there is an `outlook`.
fn figures(stored: &StoredBudget, outlook: Option<&Outlook>, value: Option<LabelValue>, spent: &Spent) -> BudgetValue {
    let mut figures = BudgetValue::new(value, MicroUsd::new(spent.micros), &stored.budget);
    figures.unknown_runs = spent.unknown_runs;
    figures.unpriced_runs = spent.unpriced_runs;
    if let Some(outlook) = outlook {
        let forecast = outlook.forecast(figures.spent, &spent.history);
        figures.forecast = Some(forecast.cost);
        figures.reached_at = forecast.reached_at;
    }
    figures
}
