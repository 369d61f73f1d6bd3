//! Reading one run, its tool calls, and a project's bridges.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt};

use super::{Runs, tool_calls::calls_of};
use crate::{
    Error, Project, Result,
    engine::liveness::is_quiet,
    query::{BridgeStatus, Cursor, Page, PageRequest, RunDetail, RunRef},
    record::{Bridge, Command, Content, Flags, Run, RunToolCall, ToolCall},
    store::{Index, Scan, StoreError, Stored, Table},
    value::{Count, ProjectId, RunId, RunKey},
};

/// A store holds what it reads once more, and a call can take 130 KB there.
const CALLS_A_READ: usize = 128;

impl Runs {
    /// One run. `id` is its [`RunId`] or its [`RunKey`]: see [`RunRef`].
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn run(&self, project: &Project, id: impl Into<RunRef>) -> Result<Run> {
        let mut run = self.find(project, id.into()).await?.record;
        self.show_progress([&mut run]).await?;
        Ok(run)
    }

    /// One run, named as for [`run`](Self::run), with its series, bucket times and commands.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::random(), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let detail = runs.run_detail(&project, key).await?;
    /// assert_eq!(detail.series, [detail.run.id]);
    /// assert_eq!(detail.to_json()["state"], "running");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn run_detail(&self, project: &Project, id: impl Into<RunRef>) -> Result<RunDetail> {
        let found = self.find(project, id.into()).await?;
        let (series, bucket_times) = (self.series(&found).await?, self.bucket_times(project, &found.record).await?);
        let mut run = found.record;
        self.show_progress([&mut run]).await?;
        let commands: Vec<Command> =
            self.in_order_of_creation(Scan::new(Index::COMMANDS_BY_RUN, [project.id.into(), run.id.into()])).await?;
        let pending_command = commands.iter().find(|command| Some(command.id) == run.pending_command).cloned();
        Ok(RunDetail { run, pending_command, series, bucket_times, commands })
    }

    /// A page of the tool calls of a run, named as for [`run`](Self::run), by `seq`.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn tool_calls(
        &self,
        project: &Project,
        id: impl Into<RunRef>,
        page: PageRequest,
    ) -> Result<Page<ToolCall>> {
        let run = self.find(project, id.into()).await?.record;
        let scan = calls_of(project.id, run.id).starting_after(page.cursor.map(|cursor| vec![cursor.sequence.into()]));
        let rows = self.walk::<RunToolCall>(scan.limited_to(CALLS_A_READ.min(page.limit + 1))).take(page.limit + 1);
        let mut items: Vec<_> = rows.map_ok(|row| row.record.call).try_collect().await?;
        let has_more = items.len() > page.limit;
        items.truncate(page.limit);
        let next = items.last().filter(|_| has_more).map(|last| Cursor::at(last.seq.get().into()));
        Ok(Page { items, next })
    }

    /// The owner's bridges that follow the project, in the order of their first heartbeats.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn bridges(&self, project: &Project) -> Result<Vec<BridgeStatus>> {
        self.ensure_not_deleted(project).await?;
        let flags = self.flags().await?;
        let all: Vec<Bridge> =
            self.in_order_of_creation(Scan::new(Table::BRIDGES.key(), [project.owner.into()])).await?;
        let following = all.into_iter().filter(|bridge| bridge.projects.contains(&project.id));
        Ok(following.map(|bridge| self.status_of(bridge, &flags)).collect())
    }

    /// The bridge of a run, whether or not it follows the run's project; `None` if it never sent a heartbeat.
    pub async fn bridge_of(&self, run: &Run) -> Result<Option<BridgeStatus>> {
        let flags = self.flags().await?;
        Ok(self.begin().bridge_of(run).await?.map(|bridge| self.status_of(bridge, &flags)))
    }

    pub(super) fn status_of(&self, bridge: Bridge, flags: &Flags) -> BridgeStatus {
        BridgeStatus { live: !is_quiet(bridge.last_seen_at, flags, self.this_second()), bridge }
    }

    /// All records of a scan that covers few.
    pub(super) async fn in_order_of_creation<T>(&self, scan: Scan) -> Result<Vec<T>, StoreError>
    where
        T: Content,
    {
        let by_sequence: BTreeMap<_, _> =
            self.walk(scan).map_ok(|found| (found.sequence, found.record)).try_collect().await?;
        Ok(by_sequence.into_values().collect())
    }

    /// The run that a bridge calls `key`, unless two bridges of the project do.
    pub(super) async fn only_run_with_key(
        &self,
        project: ProjectId,
        key: RunKey,
    ) -> Result<Option<Stored<Run>>, StoreError> {
        let mut found =
            self.store.scan(&Scan::new(Table::RUNS.key(), [project.into(), key.into()]).limited_to(2)).await?;
        let only = found.pop().filter(|_| found.is_empty()).map(Stored::downcast::<Run>).transpose()?;
        Ok(only.filter(|only| only.record.key == Some(key)))
    }

    pub(super) async fn find(&self, project: &Project, name: RunRef) -> Result<Stored<Run>> {
        self.ensure_not_deleted(project).await?;
        if let Some(id) = name.id
            && let Some(found) = self.run_by_id(project.id, id).await?
        {
            return Ok(found);
        }
        self.only_run_with_key(project.id, name.key.ok_or(Error::RunNotFound)?).await?.ok_or(Error::RunNotFound)
    }

    /// Climbs to the first run, then gathers all that continue it. A parent arrived before its child, so there is no
    /// cycle.
    async fn series(&self, member: &Stored<Run>) -> Result<Vec<RunId>, StoreError> {
        let mut root = member.clone();
        while let Some(parent) = root.record.continues
            && let Some(parent) = self.run_by_id(root.record.project, parent).await?
        {
            root = parent;
        }
        let (mut by_arrival, mut unvisited) = (BTreeMap::new(), vec![root]);
        while let Some(Stored { record: run, sequence, .. }) = unvisited.pop() {
            by_arrival.insert(sequence, run.id);
            if run.dependents > Count::ZERO {
                unvisited
                    .append(&mut self.walk(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()])).try_collect().await?);
            }
        }
        Ok(by_arrival.into_values().collect())
    }
}
