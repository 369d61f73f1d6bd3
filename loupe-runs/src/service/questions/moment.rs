//! Several answers about one moment.

use std::sync::Arc;

use super::Questions;
use crate::{
    Project, Result, Runs,
    answer::{RunPage, Summary},
    insight::{Spend, SpendQuery, ToolStats},
    query::{PageRequest, RunFilter},
    record::BudgetStatus,
    store::{Store, StoreError, migration::MigratingStore},
};

/// A read-only handle for several answers that belong together. It does not follow later changes, so drop it after use.
///
/// Each method answers and fails as the one of [`Runs`] or [`Questions`] with the same name does.
#[derive(Debug, Clone)]
pub struct Moment(Runs);

impl Questions<'_> {
    /// The runs as they are now, whatever is written later. It holds a [snapshot](Store::snapshot) of the store.
    ///
    /// # Errors
    /// The store failed.
    pub async fn at_this_moment(self) -> Result<Moment> {
        Ok(Moment(self.runs.on_snapshot().await?))
    }

    /// A moment for the questions of one web page. They share one read of the open runs, and read all else when they
    /// are asked. Where a project has 500 open runs or more, the shared read can be 5 s old.
    pub fn for_one_page(self) -> Moment {
        Moment(Runs { open_runs: Some(Arc::default()), budget_cache: Arc::default(), ..self.runs.clone() })
    }
}

impl Moment {
    /// As [`Runs::list`].
    pub async fn list(&self, project: &Project, filter: &RunFilter, page: PageRequest) -> Result<RunPage> {
        self.0.list(project, filter, page).await
    }

    /// As [`Questions::summary`].
    pub async fn summary(&self, project: &Project) -> Result<Summary> {
        self.0.questions().summary(project).await
    }

    /// As [`Runs::budgets`].
    pub async fn budgets(&self, project: &Project) -> Result<Vec<BudgetStatus>> {
        self.0.budgets(project).await
    }

    /// As [`Runs::spend`].
    pub async fn spend(&self, project: &Project, query: &SpendQuery) -> Result<Spend> {
        self.0.spend(project, query).await
    }

    /// As [`Questions::spend_across`].
    pub async fn spend_across(&self, projects: &[Project], query: &SpendQuery) -> Result<Spend> {
        self.0.questions().spend_across(projects, query).await
    }

    /// As [`Runs::tool_stats`].
    pub async fn tool_stats(&self, project: &Project, filter: &RunFilter) -> Result<Vec<ToolStats>> {
        self.0.tool_stats(project, filter).await
    }
}

impl Runs {
    /// The same service on a snapshot of its store. It has its own caches of budgets and flags.
    pub(crate) async fn on_snapshot(&self) -> Result<Self, StoreError> {
        let store = MigratingStore::new(self.store.snapshot().await?);
        Ok(Self { store, flags: Arc::default(), budget_cache: Arc::default(), ..self.clone() })
    }
}
