//! Spend, and the statistics of tools.
//!
//! Sums read the *view*, a copy of the runs in columns, whose stored *segments* never change. The *hot* runs, which are
//! open or have just changed, are read whole, and all others are *cold*. A *shard* is a part of a sum's groups that
//! fits in memory. A *swept* run is one of which the retention sweep has left only the figures.

use std::sync::Arc;

use tokio::sync::MutexGuard;

use super::{
    Questions,
    rankings::Basis,
    segment_sums::{SegmentSums, SumKey},
};
use crate::service::{
    Runs,
    view::{View, Walk},
};
use crate::{
    Project, Result,
    insight::{Grouping, Ledger, Ranking, Shard, Spend, SpendPage, SpendQuery, Subtotal, ToolLedger, ToolStats},
    query::RunFilter,
    store::StoreError,
    value::ProjectId,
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
        // Sums over many runs are open to every caller, but a narrow filter would tell of another person's run.
        if filter.singles_out_runs() {
            selection = selection.readable_in(project);
        }
        let (view, selection) = self.view_for(project.id, selection, Part::Tools.into()).await?;
        let mut walk = view.walk(&selection, Part::Tools.into());
        let mut ledger = ToolLedger::default();
        while let Some(matches) = walk.next().await? {
            ledger.add(&matches);
        }
        Ok(ledger.finish())
    }

    /// The spend of `projects`. Where it has too many groups for memory, it is summed in ever smaller shards.
    pub(super) async fn sum(&self, projects: &[&Project], query: &SpendQuery) -> Result<Spend, StoreError> {
        let mut spend = SpendPage::default();
        let all_groups = Shard::default();
        if self.sum_shard(projects, query, &all_groups, &mut spend).await? == Summed::Whole {
            return Ok(spend.finish(query));
        }

        // Without a snapshot, a run that changed between two shards could count in a group of each.
        let snapshot = self.on_snapshot().await?;
        let mut shards = Vec::from(all_groups.quarters());
        while let Some(shard) = shards.pop() {
            if snapshot.sum_shard(projects, query, &shard, &mut spend).await? == Summed::TooManyGroups {
                shards.extend(shard.quarters());
            }
        }
        Ok(spend.finish(query))
    }

    /// Adds the groups of one shard to `spend`. If they are too many, `spend` stays as it was.
    async fn sum_shard(
        &self,
        projects: &[&Project],
        query: &SpendQuery,
        shard: &Shard,
        spend: &mut SpendPage,
    ) -> Result<Summed, StoreError> {
        let parts = Ledger::parts(query);
        let mut sum = Sum::new(self, query, shard);
        for &project in projects {
            let mut selection = Selection::of_spend(&query.filters);
            if query.singles_out_runs() {
                selection = selection.readable_in(project);
            }
            if query.session_order.is_some() {
                selection = selection.with(Flag::HasSession);
            }
            let (view, selection) = self.view_for(project.id, selection, parts).await?;
            let is_the_whole_answer = projects.len() == 1 && shard.is_whole();
            if is_the_whole_answer && let Some(basis) = Basis::of(query, project, &view) {
                let Some(page) = self.page_by_ranking(query, &view, &selection, basis).await? else {
                    return Ok(Summed::TooManyGroups);
                };
                *spend = page;
                return Ok(Summed::Whole);
            }
            if sum.add(project.id, &mut view.walk(&selection, parts), &selection).await? == Summed::TooManyGroups {
                return Ok(Summed::TooManyGroups);
            }
        }
        spend.add_shard(query, &sum.ledger.sums);
        Ok(Summed::Whole)
    }

    /// A page of one project's spend. `None` where there are too many groups.
    ///
    /// It caches a ranking of the groups of the cold runs, so that a later page need only sum the hot runs again.
    async fn page_by_ranking(
        &self,
        query: &SpendQuery,
        view: &View<'_>,
        selection: &Selection,
        basis: Basis,
    ) -> Result<Option<SpendPage>, StoreError> {
        let project = basis.project;
        let parts = Ledger::parts(query);
        let mut sum = Sum::new(self, query, &Shard::default());
        let mut hot_runs = view.walk(selection, parts).only_hot();
        if sum.add(project, &mut hot_runs, selection).await? == Summed::TooManyGroups {
            return Ok(None);
        }
        let hot = sum.ledger.take();
        if query.is_for_a_later_page()
            && let Some(ranking) = self.rankings.get(&basis)
            && let Some(page) = ranking.page(query, &hot)
        {
            return Ok(Some(page));
        }

        let mut cold = view.walk(selection, parts).only_cold(0..i64::MAX);
        if sum.add(project, &mut cold, selection).await? == Summed::TooManyGroups {
            return Ok(None);
        }
        // If a segment was replaced during the walk, the sums are not those of `basis`, and must not be cached.
        if cold.kept_its_manifest() && sum.ledger.has_several_pages() {
            let groups_to_rank = if query.is_for_a_later_page() {
                self.sizes.groups_ranked_later
            } else {
                self.sizes.groups_ranked_first
            };
            let ranking = Ranking::new(query, &sum.ledger.sums, &hot, groups_to_rank);
            let page = ranking.page(query, &hot);
            self.rankings.keep(basis, ranking);
            if page.is_some() {
                return Ok(page);
            }
        }
        sum.ledger.sums.merge(&hot);
        let mut page = SpendPage::default();
        page.add_shard(query, &sum.ledger.sums);
        Ok(Some(page))
    }
}

#[derive(PartialEq)]
enum Summed {
    Whole,
    /// The sum was given up, since it would take too much memory.
    TooManyGroups,
}

/// A sum that is being taken, within the memory that sums may have.
struct Sum<'a> {
    runs: &'a Runs,
    ledger: Ledger<'a>,
    /// The grouping under which each segment's sums are cached. It is `None` once a segment has too many groups.
    grouping: Option<Arc<Grouping>>,
    /// The lock that a sum takes once it is large, so that only one large sum is in memory at a time.
    large_sum_lock: Option<MutexGuard<'a, ()>>,
}

impl<'a> Sum<'a> {
    fn new(runs: &'a Runs, query: &'a SpendQuery, shard: &Shard) -> Self {
        Self { runs, ledger: Ledger::new(query, shard), grouping: Some(query.grouping().into()), large_sum_lock: None }
    }

    /// Adds all runs that `walk` meets.
    async fn add(
        &mut self,
        project: ProjectId,
        walk: &mut Walk<'_>,
        selection: &Selection,
    ) -> Result<Summed, StoreError> {
        let period = selection.period();
        while let Some(matches) = walk.next().await? {
            // A stored segment that lies wholly in the period adds the same to any such period, so its sums are cached.
            if let Some(grouping) = &self.grouping
                && let Some(entry) = walk.last_stored()
                && entry.lies_within(&period)
            {
                let key = SumKey::new(entry.id, grouping, &matches);
                match self.runs.segment_sums.get(&key) {
                    Some(cached) => self.ledger.sums.merge(&cached),
                    None => self.add_and_cache(key, self.ledger.sum_apart(project, &matches, &period)),
                }
            } else {
                self.ledger.add(project, &matches, &period);
            }
            let size = self.ledger.sums.size();
            if size > self.runs.sizes.largest_sum {
                return Ok(Summed::TooManyGroups);
            }
            if size > self.runs.sizes.large_sum && self.large_sum_lock.is_none() {
                self.large_sum_lock = Some(self.runs.large_sum.lock().await);
            }
        }
        Ok(Summed::Whole)
    }

    fn add_and_cache(&mut self, key: SumKey, of_segment: Subtotal) {
        self.ledger.sums.merge(&of_segment);
        if of_segment.size() <= SegmentSums::LARGEST_WORTH_KEEPING {
            self.runs.segment_sums.keep(key, of_segment);
        } else {
            self.grouping = None;
        }
    }
}
