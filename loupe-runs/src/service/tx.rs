//! Optimistic transactions: the one way in which the service writes.

use std::time::Duration;

use futures_util::TryStreamExt;
use hashbrown::{HashMap, HashSet, hash_map::Entry};
use tokio::time::Instant;

use super::{Runs, reports::overlaps};
use crate::{
    Error, Project, Result,
    engine::{self, events::Effects, jobs::JobStart, telemetry::claims::RunClaim},
    record::{
        Bridge, Content, Event, EventBody, Identity, Kind, Owner, QueuedAlert, QueuedEvent, Record, Run, Unfolded,
    },
    store::{ChangeSet, Commit, Guard, Index, Key, Scan, Store, StoreError, Stored, Write},
    value::{AccountId, ProjectId, RunId, State, Timestamp},
};

/// How long a call keeps losing races before the store counts as unavailable.
const CONFLICT_TIMEOUT: Duration = Duration::from_secs(5);
/// A slow attempt gets this many tries all the same.
const FEWEST_ATTEMPTS: u32 = 3;

/// Why an attempt ended early.
pub(crate) enum Abort {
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
    pub(crate) async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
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
            if attempts >= FEWEST_ATTEMPTS && started.elapsed() > CONFLICT_TIMEOUT {
                return Err(StoreError::unavailable("other writers kept changing the same records").into());
            }
            if longest_pause_ms > 0 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=longest_pause_ms))).await;
            }
            longest_pause_ms = (longest_pause_ms * 2).clamp(2, 64);
        }
    }

    pub(crate) fn begin(&self) -> Tx<'_> {
        Tx {
            runs: self,
            now: self.this_second(),
            owners: Vec::new(),
            fetched: HashMap::new(),
            read: HashMap::new(),
            is_guessing: false,
            writes: Vec::new(),
            growth: None,
            moved_runs: Vec::new(),
            claims: Vec::new(),
            job_starts: Vec::new(),
        }
    }

    /// Begins a change of what a project holds already. It asks for no account: a run's owner may have handed the
    /// project on, and been deleted since.
    pub(crate) fn begin_in_project(&self, project: ProjectId) -> Tx<'_> {
        let mut tx = self.begin();
        tx.require(Owner::Project(project));
        tx
    }

    /// Begins a transaction that commits only while the project and its account exist.
    pub(crate) fn begin_as_owner(&self, project: &Project) -> Tx<'_> {
        let mut tx = self.begin_in_project(project.id);
        tx.owners.push((Owner::Account(project.owner), Error::ProjectDeleted));
        tx
    }

    /// Begins a transaction for a report, which commits only while the caller's account exists too.
    pub(crate) fn begin_report(&self, project: &Project) -> Result<Tx<'_>> {
        project.check_report()?;
        let mut tx = self.begin_as_owner(project);
        tx.require(Owner::Account(project.person().account));
        Ok(tx)
    }

    /// One record, unguarded.
    pub(crate) async fn get<T: Content>(&self, key: Key) -> Result<Option<T>, StoreError> {
        record_of(self.store.get(&[key]).await?.pop().flatten())
    }

    /// The run that has the server's id `id`, if it is in `project`.
    pub(crate) async fn run_by_id(&self, project: ProjectId, id: RunId) -> Result<Option<Stored<Run>>, StoreError> {
        let found = self.walk::<Run>(Scan::new(Index::RUNS_BY_ID, [id.into()])).try_next().await?;
        Ok(found.filter(|found| found.record.project == project))
    }
}

/// One attempt at a change. Whatever it reads becomes a guard of its commit.
pub(crate) struct Tx<'a> {
    pub(super) runs: &'a Runs,
    /// The second in which the attempt began.
    pub(crate) now: Timestamp,
    /// Those that must not be deleted, each with what it means if it is.
    owners: Vec<(Owner, Error)>,
    fetched: HashMap<Key, Option<Stored>>,
    read: HashMap<Key, Option<Stored>>,
    /// Whether the store has only [guessed](Store::guess) what was fetched.
    is_guessing: bool,
    writes: Vec<Write>,
    /// At least what the writes add to a project's spend.
    growth: Option<(ProjectId, u64)>,
    moved_runs: Vec<overlaps::Change>,
    /// Those that the writes make or change. The commit notes them, so that no path can forget that.
    pub(super) claims: Vec<(ProjectId, RunClaim)>,
    /// Likewise.
    job_starts: Vec<(ProjectId, JobStart)>,
}

impl Tx<'_> {
    /// Lets the commit through only while `owner` is not deleted.
    pub(crate) fn require(&mut self, owner: Owner) {
        if !self.owners.iter().any(|(held, _)| *held == owner) {
            let deleted =
                if matches!(owner, Owner::Project(_)) { Error::ProjectDeleted } else { Error::AccountDeleted };
            self.owners.push((owner, deleted));
        }
    }

    /// Asks the store at once for records that may be needed. Only one that [`get`](Self::get) then takes is guarded.
    pub(crate) async fn fetch(&mut self, keys: &[Key]) -> Result<(), StoreError> {
        let is_unknown = |key: &&Key| !self.fetched.contains_key(*key) && !self.read.contains_key(*key);
        let keys: Vec<Key> = keys.iter().filter(is_unknown).cloned().collect();
        if !keys.is_empty() {
            let found = self.runs.store.get(&keys).await?;
            self.fetched.extend(keys.into_iter().zip(found));
        }
        Ok(())
    }

    /// Takes the store's guesses as if they were fetched. Only the guards of a commit can prove them, so an attempt that
    /// then writes nothing ends in a conflict.
    pub(crate) fn assume(&mut self, keys: Vec<Key>, guesses: Vec<Option<Stored>>) {
        self.fetched.extend(keys.into_iter().zip(guesses));
        self.is_guessing = true;
    }

    pub(crate) async fn get<T: Content>(&mut self, key: Key) -> Result<Option<T>, StoreError> {
        let stored = match self.read.entry(key) {
            Entry::Occupied(read) => read.get().clone(),
            Entry::Vacant(unread) => {
                let stored = match self.fetched.remove(unread.key()) {
                    Some(fetched) => fetched,
                    None => self.runs.store.get(std::slice::from_ref(unread.key())).await?.pop().flatten(),
                };
                unread.insert(stored).clone()
            }
        };
        record_of(stored)
    }

    /// A record that was [fetched](Self::fetch), and that the commit does not depend on.
    pub(crate) fn peek<T: Content>(&mut self, key: &Key) -> Result<Option<T>, StoreError> {
        record_of(self.fetched.remove(key).flatten())
    }

    /// Counts a record that came from a scan as read.
    pub(crate) fn adopt<T: Content + Clone>(&mut self, stored: Stored<T>) -> T {
        let copy = Stored::new(stored.record.clone().into_record(), stored.version, stored.sequence);
        self.read.entry(copy.record.key()).or_insert(Some(copy));
        stored.record
    }

    pub(crate) async fn run_by_id(&mut self, project: ProjectId, id: RunId) -> Result<Option<Run>, StoreError> {
        Ok(self.runs.run_by_id(project, id).await?.map(|run| self.adopt(run)))
    }

    /// The run with the server's id `id`, if the project's caller may control it.
    pub(crate) async fn run_to_control(&mut self, project: &Project, id: RunId) -> Result<Run> {
        let run = self.run_by_id(project.id, id).await?.ok_or(Error::RunNotFound)?;
        project.check_control(&run)?;
        Ok(run)
    }

    /// The run under `identity`, if it is that of the project's caller.
    pub(crate) async fn own_run(&mut self, project: &Project, identity: Identity) -> Result<Option<Run>, StoreError> {
        Ok(self.get::<Run>(Key::run(identity)).await?.filter(|run| project.is_callers(run)))
    }

    /// The bridge that reported a run, given the account that owns its project. Where it may be that of either of two
    /// persons, it is the one that was heard last.
    pub(crate) async fn bridge_of(&mut self, run: &Run, owner: AccountId) -> Result<Option<Bridge>, StoreError> {
        let Some(id) = run.bridge else { return Ok(None) };
        let mut found = Vec::new();
        for person in run.possible_reporters(owner) {
            found.extend(self.get::<Bridge>(Key::bridge(&person, id)).await?);
        }
        Ok(found.into_iter().max_by_key(|bridge| (bridge.last_seen_at, !bridge.is_unclaimed)))
    }

    /// Writes a record, unless it is just as it was read. The change of a run raises its events.
    pub(crate) fn put(&mut self, record: impl Content) {
        self.write(record.into_record(), true);
    }

    /// Writes a run, and tells nobody.
    pub(crate) fn put_quietly(&mut self, run: Run) {
        self.write(run.into_record(), false);
    }

    fn write(&mut self, record: Record, is_news: bool) {
        let before = self.read.get(&record.key()).and_then(Option::as_ref).map(|stored| &stored.record);
        if before == Some(&record) {
            return;
        }
        if let Some((project, cost)) = cost_of(&record).filter(|&(_, cost)| cost > 0) {
            let grown = cost.saturating_sub(before.and_then(cost_of).map_or(0, |(_, cost)| cost));
            self.growth = Some((project, self.growth.map_or(0, |(_, so_far)| so_far).saturating_add(grown)));
        }
        let run_before = if let Some(Record(Kind::Run(run))) = before { Some(&**run) } else { None };
        let state_before = run_before.map(|run| run.state);
        if let Kind::Run(run) = &record.0 {
            let effects = Effects::of(run_before, run);
            self.take_effects(run, effects, is_news);
        }
        self.tell_the_view(&record, state_before);
        self.writes.push(Write::Put(record));
    }

    fn take_effects(&mut self, run: &Run, effects: Effects, is_news: bool) {
        self.moved_runs.extend(overlaps::Change::of(run));
        self.claims.extend(effects.claim.map(|claim| (run.project, claim)));
        self.job_starts.extend(effects.job_start.map(|start| (run.project, start)));
        if !is_news {
            return;
        }
        let closed = engine::events::run_closed(run);
        if effects.calls_for_attention {
            self.alert(run.project, &closed);
        }
        if effects.may_be_dear {
            for receiver in self.receivers() {
                let queued = self.queued_alert(receiver, run.project, closed.clone());
                self.writes.push(Write::Put(QueuedAlert { is_of_cost: true, ..queued }.into_record()));
            }
        }
        for body in effects.events {
            self.raise(run.project, body);
        }
    }

    /// Creates a record with the sequence of another, whose place in every order it thereby has.
    pub(crate) fn restore(&mut self, record: impl Content, sequence: i64) {
        let record = record.into_record();
        self.tell_the_view(&record, None);
        self.writes.push(Write::Restore(record, sequence));
    }

    /// Every question reads the open runs as they are, so the view hears of a run only from its close on.
    fn tell_the_view(&mut self, record: &Record, state_before: Option<State>) {
        let (project, run, of) = match &record.0 {
            Kind::Run(run) if run.state.is_closed() || state_before.is_some_and(State::is_closed) => {
                (run.project, run.id, Some(run.identity()))
            }
            Kind::Facts(facts) => (facts.project, facts.id, None),
            _ => return,
        };
        self.writes.push(Write::Put(Unfolded { project, run, of, at: self.now }.into_record()));
    }

    pub(crate) fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub(crate) fn delete(&mut self, key: Key) {
        self.writes.push(Write::Delete(key));
    }

    /// Writes an event, if the host wants its type.
    pub(crate) fn raise(&mut self, project: ProjectId, body: EventBody) {
        if self.runs.settings().wanted_events.contains(&body.event_type()) {
            let event = Event { id: uuid::Uuid::now_v7().into(), project, body };
            // Due whatever any replica's clock says.
            let queued = QueuedEvent { event, raised_at: self.now, failures: 0, due_at: Timestamp::MIN };
            self.writes.push(Write::Put(queued.into_record()));
        }
    }

    /// Writes an alert for each of the host's receivers.
    pub(crate) fn alert(&mut self, project: ProjectId, body: &EventBody) {
        for receiver in self.receivers() {
            self.alert_one(receiver, project, body.clone());
        }
    }

    pub(crate) fn alert_one(&mut self, receiver: uuid::Uuid, project: ProjectId, body: EventBody) {
        self.writes.push(Write::Put(self.queued_alert(receiver, project, body).into_record()));
    }

    fn receivers(&self) -> Vec<uuid::Uuid> {
        self.runs.settings().alert_receivers.clone()
    }

    fn queued_alert(&self, receiver: uuid::Uuid, project: ProjectId, body: EventBody) -> QueuedAlert {
        let event = Event { id: uuid::Uuid::now_v7().into(), project, body };
        QueuedAlert { receiver, event, raised_at: self.now, leased_until: Timestamp::MIN, is_of_cost: false }
    }

    /// Commits, and hands `answer` through. With nothing to write, it costs nothing as a rule.
    pub(crate) async fn commit<T>(mut self, answer: T) -> Result<T, Abort> {
        if !self.claims.is_empty() {
            let claims = std::mem::take(&mut self.claims);
            self.note_claims(claims).await?;
        }
        if !self.job_starts.is_empty() {
            let starts = std::mem::take(&mut self.job_starts);
            self.note_job_starts(starts).await?;
        }
        if self.writes.is_empty() {
            if self.is_guessing {
                return Err(Abort::Conflict);
            }
            self.runs.confirm().await?;
            return Ok(answer);
        }
        let read =
            self.read.into_iter().map(|(key, stored)| Guard { key, version: stored.map(|stored| stored.version) });
        let tombstones = || self.owners.iter().map(|&(owner, _)| Key::tombstone(owner));
        let not_deleted = tombstones().map(|key| Guard { key, version: None });
        match self
            .runs
            .commit(ChangeSet::new(read.chain(not_deleted).collect(), last_for_each_key(self.writes)))
            .await?
        {
            Commit::Applied => {
                self.runs.crowds.note(self.moved_runs);
                if let Some((project, micros)) = self.growth {
                    self.runs.budget_sums.note_growth(project, micros);
                }
                Ok(answer)
            }
            Commit::Conflict if self.is_guessing => Err(Abort::Conflict),
            Commit::Conflict => {
                let found = self.runs.store.get(&tombstones().collect::<Vec<_>>()).await?;
                let deleted = self.owners.into_iter().zip(found).find(|(_, tombstone)| tombstone.is_some());
                Err(deleted.map_or(Abort::Conflict, |((_, error), _)| error.into()))
            }
        }
    }
}

/// For a pass over many projects: one that was deleted meanwhile has nothing to count.
pub(crate) fn unless_deleted<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::ProjectDeleted | Error::AccountDeleted) => Ok(T::default()),
        other => other,
    }
}

/// A change set writes each key at most once, while one decision may come back to a record.
fn last_for_each_key(mut writes: Vec<Write>) -> Vec<Write> {
    if writes.len() > 1 {
        let mut later_keys = HashSet::with_capacity(writes.len());
        writes.reverse();
        writes.retain(|write| later_keys.insert(write.key()));
        writes.reverse();
    }
    writes
}

fn cost_of(record: &Record) -> Option<(ProjectId, u64)> {
    let (project, usage) = match &record.0 {
        Kind::Run(run) => (run.project, &run.usage),
        Kind::Facts(facts) => (facts.project, &facts.usage),
        Kind::Progress(progress) => (progress.of.project, &progress.usage),
        _ => return None,
    };
    Some((project, usage.as_ref()?.known_cost().get()))
}

fn record_of<T: Content>(stored: Option<Stored>) -> Result<Option<T>, StoreError> {
    stored.map(|stored| Ok(stored.downcast()?.record)).transpose()
}
