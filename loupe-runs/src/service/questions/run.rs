//! Reading one run, its tool calls and its requests.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt};

use super::Questions;
use crate::{
    Error, Project, Result,
    answer::{CommandStatus, ListedRun, RequestPage, RunDetail, ToolCallPage},
    query::{Cursor, PageRequest, RunRef},
    record::{Command, RequestChunk, Run, RunToolCall},
    service::{
        Runs,
        reports::{calls_of, requests_of},
    },
    store::{Index, Scan, StoreError, Stored, Table},
    value::{Count, ProjectId, RequestSeq, RunId, RunKey},
};

/// A store keeps a second copy of what it is reading, and one call can take 130 KB there.
const CALLS_PER_READ: usize = 128;

impl Questions<'_> {
    /// A page of a run's tool calls, in the order of their `seq`. `id` names the run as for [`Runs::run`].
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn tool_calls(self, project: &Project, id: impl Into<RunRef>, page: PageRequest) -> Result<ToolCallPage> {
        let run = self.runs.find_run(project, id.into()).await?.record;
        let position = page.cursor.map(|cursor| vec![cursor.sequence.into()]);
        // One call more than the page takes shows whether there is a next page.
        let count = page.limit + 1;
        let scan = calls_of(project.id, run.id).starting_after(position).limited_to(count.min(CALLS_PER_READ));
        let calls = self.runs.walk::<RunToolCall>(scan).take(count).map_ok(|row| row.record.call);
        let mut items: Vec<_> = calls.try_collect().await?;
        let next = cut_to_page(&mut items, page.limit).map(|last| Cursor::at(last.seq.get().into()));
        Ok(ToolCallPage { items, next })
    }

    /// A page of a run's paid requests, in the order of their `seq`. `id` names the run as for [`Runs::run`].
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn requests(self, project: &Project, id: impl Into<RunRef>, page: PageRequest) -> Result<RequestPage> {
        let run = self.runs.run(project, id).await?;
        let after = page.cursor.map_or(0, |cursor| cursor.sequence);
        let mut items = Vec::new();
        if let Ok(first) = RequestSeq::try_from(after.saturating_add(1))
            && !run.requests.is_empty()
        {
            // Requests are stored in numbered chunks, and a scan begins after a position: so after the previous chunk.
            let chunk_before = i64::from(RequestChunk::number_of(first)) - 1;
            let scan = requests_of(project.id, run.id).starting_after(Some(vec![chunk_before.into()])).limited_to(2);
            let mut chunks = self.runs.walk::<RequestChunk>(scan);
            while items.len() <= page.limit
                && let Some(chunk) = chunks.try_next().await?
            {
                items.extend(chunk.record.requests.into_iter().filter(|priced| priced.request.seq >= first));
            }
        }
        let next = cut_to_page(&mut items, page.limit).map(|last| Cursor::at(last.request.seq.get().into()));
        Ok(RequestPage { items, next, count: run.request_count(), rest: run.unexplained_cost() })
    }
}

impl Runs {
    /// One run. `id` is its [`RunId`] or its [`RunKey`]: see [`RunRef`].
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn run(&self, project: &Project, id: impl Into<RunRef>) -> Result<Run> {
        let mut run = self.find_run(project, id.into()).await?.record;
        self.show_progress([&mut run]).await?;
        Ok(run)
    }

    /// One run with its series, bucket times and commands. `id` names it as for [`run`](Self::run).
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let detail = runs.run_detail(&project, key).await?;
    /// assert_eq!(detail.series, [detail.run.id]);
    /// assert_eq!(serde_json::to_value(&detail)?["state"], "running");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn run_detail(&self, project: &Project, id: impl Into<RunRef>) -> Result<RunDetail> {
        let found = self.find_run(project, id.into()).await?;
        let series = self.series(&found).await?;
        let bucket_times = self.bucket_times(project, &found.record).await?;
        let mut run = found.record;
        self.show_progress([&mut run]).await?;

        let scan = Scan::new(Index::COMMANDS_BY_RUN, [project.id.into(), run.id.into()]);
        let commands: Vec<Command> = self.in_order_of_creation(scan).await?;
        let commands: Vec<CommandStatus> = commands.into_iter().map(Into::into).collect();
        let pending_command = commands.iter().find(|command| Some(command.id) == run.detail.pending_command).cloned();

        let output = run.detail.output.clone();
        let history = std::mem::take(&mut run.detail.history);
        Ok(RunDetail {
            run: ListedRun { pending_command, ..run.into() },
            output,
            history,
            series,
            bucket_times,
            commands,
        })
    }

    /// The run that a bridge calls `key` and that `is_wanted`, unless there are several. Two bridges of a project may
    /// use the same key.
    pub(crate) async fn only_run_with_key(
        &self,
        project: ProjectId,
        key: RunKey,
        is_wanted: impl Fn(&Run) -> bool,
    ) -> Result<Option<Stored<Run>>, StoreError> {
        // The limit is only the size of the walk's first page, since as a rule one run has the key.
        let mut runs = self.walk::<Run>(Scan::new(Table::RUNS.key(), [project.into(), key.into()]).limited_to(4));
        let mut only = None;
        while let Some(run) = runs.try_next().await? {
            if run.record.detail.key != Some(key) || !is_wanted(&run.record) {
                continue;
            }
            if only.is_some() {
                return Ok(None);
            }
            only = Some(run);
        }
        Ok(only)
    }

    /// The run that `name` stands for, by its id or else by its key, if the project's caller may read it.
    pub(crate) async fn find_run(&self, project: &Project, name: RunRef) -> Result<Stored<Run>> {
        self.ensure_not_deleted(project).await?;
        if let Some(id) = name.id
            && let Some(found) = self.run_by_id(project.id, id).await?
        {
            return if project.may_read(&found.record) { Ok(found) } else { Err(Error::RunNotFound) };
        }
        let key = name.key.ok_or(Error::RunNotFound)?;
        self.only_run_with_key(project.id, key, |run| project.may_read(run)).await?.ok_or(Error::RunNotFound)
    }

    /// The ids of the series that `member` is in, in the order of arrival: the first run, and all that continue it. A
    /// parent arrived before its child, so there is no cycle.
    async fn series(&self, member: &Stored<Run>) -> Result<Vec<RunId>, StoreError> {
        let mut root = member.clone();
        while let Some(parent) = root.record.detail.continues
            && let Some(parent) = self.run_by_id(root.record.project, parent).await?
        {
            root = parent;
        }

        let mut by_arrival = BTreeMap::new();
        let mut unvisited = vec![root];
        while let Some(Stored { record: run, sequence, .. }) = unvisited.pop() {
            by_arrival.insert(sequence, run.id);
            if run.detail.dependents > Count::ZERO {
                let children = self.walk(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()]));
                unvisited.append(&mut children.try_collect().await?);
            }
        }
        Ok(by_arrival.into_values().collect())
    }
}

/// Cuts `items` to `limit`. If that drops any, it returns the last one that is kept, after which the next page begins.
fn cut_to_page<T>(items: &mut Vec<T>, limit: usize) -> Option<&T> {
    if items.len() <= limit {
        return None;
    }
    items.truncate(limit);
    items.last()
}
