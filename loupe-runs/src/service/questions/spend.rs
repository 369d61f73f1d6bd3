//! Spend, and the statistics of tools.

use super::Questions;
use crate::service::Runs;
use crate::{
    Project, Result,
    insight::{Ledger, Shard, Spend, SpendPage, SpendQuery, ToolLedger, ToolStats},
    query::RunFilter,
    store::StoreError,
    view::{Flag, Part, Selection},
};

impl Questions<'_> {
    /// [Spend](crate::Runs::spend) over several projects, as one answer. A deleted one has spent nothing.
    ///
    /// # Errors
    /// The store failed.
    pub async fn spend_across(self, projects: &[Project], query: &SpendQuery) -> Result<Spend> {
        let mut existing: Vec<&Project> = Vec::new();
        for project in projects {
            let is_new = existing.iter().all(|earlier| earlier.id != project.id);
            if is_new && !self.runs.upkeep().is_project_deleted(project).await? {
                existing.push(project);
            }
        }
        Ok(self.runs.sum(&existing, query).await?)
    }
}

impl Runs {
    /// What the project's runs spent, swept ones too. A question by or about a subject, a session or a search covers
    /// only the runs that the project's caller may read.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::{GroupBy, SpendQuery};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let stopped = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now());
    /// let tokens = TokenCounts::new(1200, 340);
    /// let usage = Usage::new(UsageSource::Reported)
    ///     .with_model("opus", ModelUsage::new(tokens, Some(MicroUsd::new(432_100))))?
    ///     .with_model("local", ModelUsage::new(tokens, None))?;
    /// runs.report_state(&project, RunKey::random(), &stopped.usage(usage).build()?).await?;
    ///
    /// let last_week = SpendQuery::new(GroupBy::Model).since(runs.now().plus_seconds(-7 * 86_400));
    /// let spend = runs.spend(&project, &last_week).await?;
    /// assert_eq!(spend.groups[0].key(), Some("opus"));
    /// assert_eq!(spend.total.cost.to_string(), "0.432100");
    /// assert!(spend.total.is_lower_bound(), "one model has no price");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn spend(&self, project: &Project, query: &SpendQuery) -> Result<Spend> {
        self.ensure_not_deleted(project).await?;
        Ok(self.sum(&[project], query).await?)
    }

    /// What the calls of each tool add up to over the runs that `filter` keeps, swept ones too, the most time first.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (key, card) = (RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # runs.report_state(&project, key, &StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now()).build()?).await?;
    /// let call = ToolCall::new(1.try_into()?, "Bash".parse()?, runs.now());
    /// runs.reports().tool_calls(&project, key, ToolCallBatch::new(vec![call])).await?;
    /// let tools = runs.tool_stats(&project, &RunFilter::default()).await?;
    /// assert_eq!((tools[0].tool.as_str(), tools[0].calls.get()), ("Bash", 1));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn tool_stats(&self, project: &Project, filter: &RunFilter) -> Result<Vec<ToolStats>> {
        self.ensure_not_deleted(project).await?;
        let mut selection = Selection::of(filter);
        if filter.singles_out_runs() {
            selection = selection.readable_in(project);
        }
        let (view, selection) = self.view_for(project.id, selection, Part::Tools.into()).await?;
        let (mut walk, mut ledger) = (view.walk(&selection, Part::Tools.into()), ToolLedger::default());
        while let Some(matches) = walk.next().await? {
            ledger.add(&matches);
        }
        Ok(ledger.finish())
    }

    pub(super) async fn sum(&self, projects: &[&Project], query: &SpendQuery) -> Result<Spend, StoreError> {
        let (mut spend, all) = (SpendPage::default(), Shard::default());
        if !self.sum_shard(projects, query, &all, &mut spend).await? {
            // A run that changed between two shards could be in a group of each.
            let (runs, mut shards) = (self.on_snapshot().await?, Vec::from(all.quarters()));
            while let Some(shard) = shards.pop() {
                if !runs.sum_shard(projects, query, &shard, &mut spend).await? {
                    shards.extend(shard.quarters());
                }
            }
        }
        Ok(spend.finish(query))
    }

    /// Returns false, and leaves `spend` as it was, where the shard has too many groups.
    async fn sum_shard(
        &self,
        projects: &[&Project],
        query: &SpendQuery,
        shard: &Shard,
        spend: &mut SpendPage,
    ) -> Result<bool, StoreError> {
        let (mut ledger, parts, mut turn) = (Ledger::new(query, shard), Ledger::parts(query), None);
        for &project in projects {
            let mut selection = Selection::of_spend(&query.filters);
            if query.singles_out_runs() {
                selection = selection.readable_in(project);
            }
            if query.session_order.is_some() {
                selection = selection.with(Flag::HasSession);
            }
            let (view, selection) = self.view_for(project.id, selection, parts).await?;
            let mut walk = view.walk(&selection, parts);
            while let Some(matches) = walk.next().await? {
                ledger.add(project.id, &matches, &selection.period());
                if ledger.size() > self.sizes.largest_sum {
                    return Ok(false);
                }
                if ledger.size() > self.sizes.large_sum && turn.is_none() {
                    turn = Some(self.large_sum.lock().await);
                }
            }
        }
        ledger.settle(spend);
        Ok(true)
    }
}
