//! Setting budgets, raising their events, and stopping runs for them.

mod sums;
mod tally;

use futures_util::TryStreamExt;
pub(crate) use sums::BudgetCache;

use super::{Pass, Runs, damage, tx::Abort};
use crate::{
    Error, Project, Refusal, Result,
    engine::budget::MAX_BUDGETS,
    record::{AuditAction, Budget, BudgetStatus, Budgets, EventBody, StoredBudget},
    store::{Key, Scan, StoreError, Stored, Table},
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
        self.ensure_not_deleted(project).await?;
        let new = StoredBudget { name, budget, raised: Default::default() };

        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let mut list = list_of(tx.get(Key::budgets(project.id)).await?);
            let status = self.budget_statuses(project.id, std::slice::from_ref(&new), tx.now).await?.remove(0);
            match list.binary_search_by(|stored| stored.name.cmp(&new.name)) {
                Ok(index) => list[index].replace_settings(&status, tx.now),
                Err(_) if list.len() >= MAX_BUDGETS => return Err(Refusal::TooManyBudgets.into()),
                Err(index) => list.insert(index, new.clone()),
            }

            tx.put(Budgets { project: project.id, list });
            tx.audit(project, AuditAction::SetBudget, &new.name);
            tx.commit(status).await
        };
        self.retry(attempt).await
    }

    /// Removes a budget.
    ///
    /// # Errors
    /// [`Error::BudgetNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn remove_budget(&self, project: &Project, name: &BudgetName) -> Result<()> {
        project.check_manage()?;
        self.ensure_not_deleted(project).await?;

        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let mut list = list_of(tx.get(Key::budgets(project.id)).await?);
            let index = list.iter().position(|stored| stored.name == *name).ok_or(Error::BudgetNotFound)?;
            list.remove(index);

            if list.is_empty() {
                tx.delete(Key::budgets(project.id));
            } else {
                tx.put(Budgets { project: project.id, list });
            }
            tx.audit(project, AuditAction::RemoveBudget, name);
            tx.commit(()).await
        };
        self.retry(attempt).await
    }

    /// How each of the project's budgets stands now, by name.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn budgets(&self, project: &Project) -> Result<Vec<BudgetStatus>> {
        self.ensure_not_deleted(project).await?;
        let budgets = self.stored_budgets(project.id).await?;
        Ok(self.budget_statuses(project.id, &budgets, self.this_second()).await?)
    }

    /// Why a run with these labels should not start: a blocking budget that covers it is exceeded. It is what the run's
    /// [progress](Self::report_progress) would be answered with.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn budget_stop(&self, project: &Project, labels: &Labels) -> Result<Option<Cause>> {
        self.ensure_not_deleted(project).await?;
        let mut labels = labels.clone();
        project.stamp_labels(&mut labels);
        let budgets = self.stored_budgets(project.id).await?;
        Ok(self.stop_cause(project.id, &budgets, &labels).await?)
    }

    /// The budget pass: raises `budget.forecast`, `budget.warning` and `budget.exceeded` where they are due, and
    /// returns how many. Run it every few seconds. Each comes once in a period and for a value, however many replicas
    /// run it.
    ///
    /// # Errors
    /// The store failed. The next pass raises what this one left.
    pub async fn check_budgets(&self) -> Result<u64> {
        let mut count = 0;
        let mut of_all_projects = self.walk_undamaged::<Budgets>(Scan::new(Table::BUDGETS.key(), []));
        while let Some(Stored { record: Budgets { project, .. }, .. }) = of_all_projects.try_next().await? {
            count += damage::skip_if_damaged_or_deleted(self.retry(|| self.raise_budget_events(project)).await)?;
        }
        self.pass_succeeded(Pass::CheckBudgets);
        Ok(count)
    }

    /// Raises the events that are due for the budgets of one project, and returns how many.
    async fn raise_budget_events(&self, project: ProjectId) -> Result<u64, Abort> {
        let mut tx = self.begin_in_project(project);
        let Some(mut budgets) = tx.get::<Budgets>(Key::budgets(project)).await? else { return Ok(0) };
        let statuses = self.budget_statuses(project, &budgets.list, tx.now).await?;

        let mut count = 0;
        for (budget, status) in budgets.list.iter_mut().zip(&statuses) {
            for event in budget.take_due_events(status) {
                // A person who hears that a budget is exceeded needs no forecast of that.
                let is_outdated_forecast = matches!(&event, EventBody::BudgetForecast(status) if status.is_exceeded());
                if !is_outdated_forecast {
                    tx.queue_alerts(project, &event);
                }
                tx.queue_event(project, event);
                count += 1;
            }
        }
        tx.put(budgets);
        tx.commit(count).await
    }

    async fn stored_budgets(&self, project: ProjectId) -> Result<Vec<StoredBudget>, StoreError> {
        Ok(list_of(self.get(Key::budgets(project)).await?))
    }
}

/// The budgets in a project's record of them. A project with no budget has no such record.
pub(super) fn list_of(record: Option<Budgets>) -> Vec<StoredBudget> {
    record.map(|budgets| budgets.list).unwrap_or_default()
}
