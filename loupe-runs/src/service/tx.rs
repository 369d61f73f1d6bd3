//! Optimistic transactions: the one way in which the service writes.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use futures_util::TryStreamExt;
use tokio::time::Instant;

use super::Runs;
use crate::{
    Error, Project, Result, engine,
    record::{Bridge, Event, EventBody, Kind, Owner, QueuedEvent, Record, Run},
    store::{ChangeSet, Commit, Guard, Index, Key, Scan, StoreError, Stored, Write},
    value::{EventId, ProjectId, RunId, Timestamp},
};

/// How long a call keeps losing races before the store counts as unavailable.
const PATIENCE: Duration = Duration::from_secs(5);
/// A slow attempt gets this many tries all the same.
const FEWEST_ATTEMPTS: u32 = 3;

/// Why an attempt ended early.
pub(super) enum Abort {
    /// Something that it read has changed.
    Conflict,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Abort {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Runs {
    /// Repeats `attempt` while it ends in a conflict. Any other failure is the caller's to retry: it may have landed.
    pub(super) async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Abort>>,
    {
        let (started, mut attempts, mut longest_pause_ms) = (Instant::now(), 0, 0);
        loop {
            attempts += 1;
            match attempt().await {
                Ok(answer) => return Ok(answer),
                Err(Abort::Failed(error)) => return Err(error),
                Err(Abort::Conflict) => metrics::counter!("loupe_runs_conflicts_total").increment(1),
            }
            if attempts >= FEWEST_ATTEMPTS && started.elapsed() > PATIENCE {
                return Err(StoreError::unavailable("other writers kept changing the same records").into());
            }
            if longest_pause_ms > 0 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=longest_pause_ms))).await;
            }
            longest_pause_ms = (longest_pause_ms * 2).clamp(2, 64);
        }
    }

    pub(super) fn begin(&self) -> Tx<'_> {
        Tx { runs: self, now: self.this_second(), owners: Vec::new(), read: HashMap::new(), writes: Vec::new() }
    }

    /// Begins a change of what a project holds already. It asks for no account: a run's owner may have handed the
    /// project on, and been deleted since.
    pub(super) fn begin_in_project(&self, project: ProjectId) -> Tx<'_> {
        let mut tx = self.begin();
        tx.require(Owner::Project(project));
        tx
    }

    /// Begins a transaction that commits only while the project and its account exist.
    pub(super) fn begin_as_owner(&self, project: &Project) -> Tx<'_> {
        let mut tx = self.begin_in_project(project.id);
        tx.require(Owner::Account(project.owner));
        tx
    }

    /// One record, unguarded.
    pub(crate) async fn get<T: TryFrom<Record>>(&self, key: Key) -> Result<Option<T>, StoreError> {
        record_of(self.store.get(&[key]).await?.pop().flatten())
    }

    /// The run that has the server's id `id`, if it is in `project`.
    pub(super) async fn run_by_id(&self, project: ProjectId, id: RunId) -> Result<Option<Stored<Run>>, StoreError> {
        let found = self.walk::<Run>(Scan::new(Index::RUNS_BY_ID, [id.into()])).try_next().await?;
        Ok(found.filter(|found| found.record.project == project))
    }
}

/// One attempt at a change. Whatever it reads becomes a guard of its commit.
pub(super) struct Tx<'a> {
    runs: &'a Runs,
    /// The second in which the attempt began.
    pub(super) now: Timestamp,
    owners: Vec<Owner>,
    read: HashMap<Key, Option<Stored>>,
    writes: Vec<Write>,
}

impl Tx<'_> {
    /// Lets the commit through only while `owner` is not deleted.
    pub(super) fn require(&mut self, owner: Owner) {
        if !self.owners.contains(&owner) {
            self.owners.push(owner);
        }
    }

    pub(super) async fn get<T: TryFrom<Record>>(&mut self, key: Key) -> Result<Option<T>, StoreError> {
        let stored = match self.read.entry(key) {
            Entry::Occupied(read) => read.get().clone(),
            Entry::Vacant(unread) => {
                let stored = self.runs.store.get(std::slice::from_ref(unread.key())).await?.pop().flatten();
                unread.insert(stored).clone()
            }
        };
        record_of(stored)
    }

    /// Counts a record that came from a scan as read.
    pub(super) fn adopt<T: Clone + Into<Record>>(&mut self, stored: Stored<T>) -> T {
        let copy = Stored::new(stored.record.clone().into(), stored.version, stored.sequence);
        self.read.entry(copy.record.key()).or_insert(Some(copy));
        stored.record
    }

    pub(super) async fn run_by_id(&mut self, project: ProjectId, id: RunId) -> Result<Option<Run>, StoreError> {
        Ok(self.runs.run_by_id(project, id).await?.map(|run| self.adopt(run)))
    }

    pub(super) async fn bridge_of(&mut self, run: &Run) -> Result<Option<Bridge>, StoreError> {
        let Some(bridge) = run.bridge else { return Ok(None) };
        self.get(Key::bridge(run.owner, bridge)).await
    }

    /// Writes a record, unless it is just as it was read. The change of a run raises its events.
    pub(super) fn put(&mut self, record: impl Into<Record>) {
        let record = record.into();
        let before = self.read.get(&record.key()).and_then(Option::as_ref).map(|stored| &stored.record);
        if before == Some(&record) {
            return;
        }
        if let Kind::Run(run) = &record.0 {
            let state_before = if let Some(Record(Kind::Run(before))) = before { Some(before.state) } else { None };
            engine::events::of_run(state_before, run).for_each(|body| self.raise(run.project, body));
        }
        self.writes.push(Write::Put(record));
    }

    pub(super) fn write(&mut self, write: Write) {
        self.writes.push(write);
    }

    /// Writes an event, if the host wants its type.
    pub(super) fn raise(&mut self, project: ProjectId, body: EventBody) {
        if self.runs.wanted_events.contains(&body.event_type()) {
            let event = Event { id: EventId::random(), project, raised_at: self.now, body };
            // Due whatever any replica's clock says.
            self.writes.push(Write::Put(QueuedEvent { event, failures: 0, due_at: Timestamp::MIN }.into()));
        }
    }

    /// Commits, and hands `answer` through. With nothing to write, it costs nothing.
    pub(super) async fn commit<T>(self, answer: T) -> Result<T, Abort> {
        if self.writes.is_empty() {
            return Ok(answer);
        }
        let read =
            self.read.into_iter().map(|(key, stored)| Guard { key, version: stored.map(|stored| stored.version) });
        let not_deleted = self.owners.iter().map(|&owner| Guard { key: Key::tombstone(owner), version: None });
        match self.runs.store.commit(ChangeSet::new(read.chain(not_deleted).collect(), self.writes)).await? {
            Commit::Applied => Ok(answer),
            Commit::Conflict if !self.runs.any_deleted(&self.owners).await? => Err(Abort::Conflict),
            Commit::Conflict if matches!(self.owners[..], [Owner::Project(_), ..]) => Err(Error::ProjectDeleted.into()),
            Commit::Conflict => Err(Error::AccountDeleted.into()),
        }
    }
}

/// For a pass over many projects: one that was deleted meanwhile has nothing to count.
pub(super) fn unless_deleted<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::ProjectDeleted | Error::AccountDeleted) => Ok(T::default()),
        other => other,
    }
}

fn record_of<T: TryFrom<Record>>(stored: Option<Stored>) -> Result<Option<T>, StoreError> {
    stored.map(|stored| Ok(stored.downcast()?.record)).transpose()
}
