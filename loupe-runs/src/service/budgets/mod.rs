//! Setting budgets, raising their events, and stopping runs for them.

mod sums;
mod tally;

use futures_util::TryStreamExt;
pub(crate) use sums::Memory as BudgetMemory;

use super::{Runs, damage};
use crate::{
    Error, Project, Refusal, Result,
    engine::budget::{MOST_BUDGETS, stop},
    record::{AuditAction, Budget, BudgetStatus, Budgets, EventBody, KeptBudget},
    store::{Key, Scan, StoreError, Table},
    value::{BudgetName, Cause, Labels, ProjectId},
};

impl Runs {
    /// Sets a budget, in place of any of that name, and returns how it stands. [`check_budgets`](Self::check_budgets)
    /// raises its events.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let runs = runs.with_clock("2026-09-13T10:00:00Z".parse::<Timestamp>()?);
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let usage = Usage::new(UsageSource::Reported).with_model("opus", ModelUsage::new(TokenCounts::new(1, 1), Some(MicroUsd::from_dollars(12.0)?)))?;
    /// # let costing_12_dollars = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now()).usage(usage).build()?;
    /// let mut daily = Budget::new(MicroUsd::from_dollars(10.0)?, BudgetPeriod::Day)?;
    /// daily.action = BudgetAction::Block;
    /// runs.set_budget(&project, "daily".parse()?, daily).await?;
    ///
    /// runs.report_state(&project, RunKey::random(), &costing_12_dollars).await?;
    /// assert!(runs.budgets(&project).await?[0].is_exceeded());
    /// assert!(runs.budget_stop(&project, &Labels::new()).await?.is_some());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Refusal::TooManyBudgets`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn set_budget(&self, project: &Project, name: BudgetName, budget: Budget) -> Result<BudgetStatus> {
        project.check_manage()?;
        let new = KeptBudget { name, budget, said: Default::default() };
        self.ensure_not_deleted(project).await?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let mut list = tx.get::<Budgets>(Key::budgets(project.id)).await?.map(|it| it.list).unwrap_or_default();
            let status = self.statuses(project.id, std::slice::from_ref(&new), tx.now).await?.remove(0);
            match list.binary_search_by(|kept| kept.name.cmp(&new.name)) {
                Ok(place) => list[place].change(&status, tx.now),
                Err(_) if list.len() >= MOST_BUDGETS => return Err(Refusal::TooManyBudgets.into()),
                Err(place) => list.insert(place, new.clone()),
            }
            tx.put(Budgets { project: project.id, list });
            tx.audit(project, AuditAction::SetBudget, &new.name);
            tx.commit(status).await
        })
        .await
    }

    /// Removes a budget.
    ///
    /// # Errors
    /// [`Error::BudgetNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn remove_budget(&self, project: &Project, name: &BudgetName) -> Result<()> {
        project.check_manage()?;
        self.ensure_not_deleted(project).await?;
        self.retry(|| async {
            let (mut tx, key) = (self.begin_as_owner(project), Key::budgets(project.id));
            let mut budgets: Budgets = tx.get(key.clone()).await?.ok_or(Error::BudgetNotFound)?;
            budgets.list.extract_if(.., |kept| kept.name == *name).next().ok_or(Error::BudgetNotFound)?;
            if budgets.list.is_empty() {
                tx.delete(key);
            } else {
                tx.put(budgets);
            }
            tx.audit(project, AuditAction::RemoveBudget, name);
            tx.commit(()).await
        })
        .await
    }

    /// How each of the project's budgets stands now, by name.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn budgets(&self, project: &Project) -> Result<Vec<BudgetStatus>> {
        self.ensure_not_deleted(project).await?;
        Ok(self.statuses(project.id, &self.kept_budgets(project.id).await?, self.this_second()).await?)
    }

    /// Why a run with these labels should not start: a blocking budget that covers it is exceeded. It is what the run's
    /// [progress](Self::report_progress) would be answered with.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn budget_stop(&self, project: &Project, labels: &Labels) -> Result<Option<Cause>> {
        self.ensure_not_deleted(project).await?;
        let mut labels = labels.clone();
        project.stamp_on(&mut labels);
        Ok(self.stop_among(project.id, &self.kept_budgets(project.id).await?, &labels).await?)
    }

    /// The budget pass: raises `budget.forecast`, `budget.warning` and `budget.exceeded` where they are due, and returns
    /// how many. Run it every few seconds. Each comes once in a period and for a value, however many replicas do.
    ///
    /// # Errors
    /// The store failed. The next pass raises what this one left.
    pub async fn check_budgets(&self) -> Result<u64> {
        let (mut all, mut count) = (self.walk_sound::<Budgets>(Scan::new(Table::BUDGETS.key(), [])), 0);
        while let Some(project) = all.try_next().await?.map(|found| found.record.project) {
            let raised = self.retry(|| async {
                let mut tx = self.begin_in_project(project);
                let Some(mut budgets) = tx.get::<Budgets>(Key::budgets(project)).await? else { return Ok(0) };
                let statuses = self.statuses(project, &budgets.list, tx.now).await?;
                let due =
                    budgets.list.iter_mut().zip(&statuses).flat_map(|(kept, status)| kept.take_due_events(status));
                let mut count = 0;
                for body in due {
                    // A person who hears that a budget is exceeded needs no forecast of that.
                    if !matches!(&body, EventBody::BudgetForecast(status) if status.is_exceeded()) {
                        tx.alert(project, &body);
                    }
                    tx.raise(project, body);
                    count += 1;
                }
                tx.put(budgets);
                tx.commit(count).await
            });
            count += damage::step(raised.await)?;
        }
        self.pass_succeeded(super::Pass::CheckBudgets);
        Ok(count)
    }

    /// `budgets` are all of the project's.
    pub(crate) async fn stop_among(
        &self,
        project: ProjectId,
        budgets: &[KeptBudget],
        labels: &Labels,
    ) -> Result<Option<Cause>, StoreError> {
        Ok(self.exceeded_for(project, budgets, labels).await?.as_ref().map(stop))
    }

    async fn kept_budgets(&self, project: ProjectId) -> Result<Vec<KeptBudget>, StoreError> {
        Ok(self.get::<Budgets>(Key::budgets(project)).await?.map(|budgets| budgets.list).unwrap_or_default())
    }
}
