//! A store around another, which can pause a call, fail commits, feign damage, and count the calls that pass.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use futures_util::future::{Either, select};
use tokio::sync::oneshot;

use crate::store::{ChangeSet, Commit, Index, Key, Scan, Snapshot, Store, StoreError, Stored, Table, Write};

pub(crate) struct InstrumentedStore {
    inner: Arc<dyn Store>,
    state: Mutex<State>,
}

/// The call of the store before which [`InstrumentedStore::overtake`] pauses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Before {
    Commit,
    ScanOf(Index),
    /// A `get` whose first key is of this table.
    GetOf(Table),
    /// The second such `get`.
    SecondGetOf(Table),
}

/// The calls that have passed an [`InstrumentedStore`].
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Traffic {
    pub(crate) gets: usize,
    /// The index of each scan.
    pub(crate) scans: Vec<Index>,
    pub(crate) commits: usize,
}

#[derive(Default)]
struct State {
    breakpoint: Option<Breakpoint>,
    /// The number of commits that still succeed, if a crash is planned.
    commits_until_crash: Option<usize>,
    loses_next_answer: bool,
    damaged_keys: Vec<Key>,
    traffic: Traffic,
}

/// A planned pause of one call.
struct Breakpoint {
    before: Before,
    /// Tells that the call has arrived. The call then waits until the sender that it sends here is dropped.
    arrived: oneshot::Sender<oneshot::Sender<()>>,
}

impl InstrumentedStore {
    pub(crate) fn new(inner: Arc<dyn Store>) -> Self {
        Self { inner, state: Mutex::default() }
    }

    /// Runs `slow` up to its first call of the kind `before`, then all of `rival`, then the rest of `slow`.
    pub(crate) async fn overtake<A, B>(
        &self,
        before: Before,
        slow: impl Future<Output = A>,
        rival: impl Future<Output = B>,
    ) -> (A, B) {
        let (arrived, arrival) = oneshot::channel();
        self.state().breakpoint = Some(Breakpoint { before, arrived });
        let Either::Right((Ok(pause_guard), slow)) = select(Box::pin(slow), arrival).await else {
            panic!("the call to be overtaken never came to {before:?}");
        };

        let rival_output = rival.await;
        drop(pause_guard);
        (slow.await, rival_output)
    }

    /// Lets so many commits through, and fails every later one unapplied, until [`Self::recover`].
    pub(crate) fn crash_after(&self, commits: usize) {
        self.state().commits_until_crash = Some(commits);
    }

    /// Lets all commits through again.
    pub(crate) fn recover(&self) {
        self.state().commits_until_crash = None;
    }

    /// Applies the next commit, and then reports that it failed.
    pub(crate) fn lose_next_answer(&self) {
        self.state().loses_next_answer = true;
    }

    /// Fails each read that meets the record under `key`, as a store does that cannot decode it.
    pub(crate) fn damage(&self, key: Key) {
        self.state().damaged_keys.push(key);
    }

    /// Returns the calls since the count was last reset, and resets it.
    pub(crate) fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.state().traffic)
    }

    /// Forgets the calls so far.
    pub(crate) fn reset_traffic(&self) {
        self.state().traffic = Traffic::default();
    }

    async fn pause_if_planned(&self, call: Before) {
        let Some(breakpoint) = self.state().breakpoint.take_if(|breakpoint| breakpoint.before == call) else { return };
        let (pause_guard, resumed) = oneshot::channel();
        let _ = breakpoint.arrived.send(pause_guard);
        let _ = resumed.await;
    }

    /// Once a `get` of `table` has passed, a pause before the second one is a pause before the next one.
    fn count_towards_second_get(&self, table: Table) {
        if let Some(breakpoint) = &mut self.state().breakpoint
            && breakpoint.before == Before::SecondGetOf(table)
        {
            breakpoint.before = Before::GetOf(table);
        }
    }

    /// Counts a commit, and fails if the planned crash has come.
    fn admit_commit(&self) -> Result<(), StoreError> {
        let mut state = self.state();
        state.traffic.commits += 1;
        match &mut state.commits_until_crash {
            Some(0) => return Err(StoreError::unavailable("a simulated crash")),
            Some(commits_left) => *commits_left -= 1,
            None => {}
        }
        Ok(())
    }

    /// Fails as a read in `index` would, if `stored` is to seem damaged.
    fn fail_if_damaged(&self, stored: &Stored, index: Index) -> Result<(), StoreError> {
        let key = stored.record.key();
        if !self.state().damaged_keys.contains(&key) {
            return Ok(());
        }
        let position = stored.record.position(index, stored.sequence).unwrap();
        Err(StoreError::damaged(key, position, "simulated damage"))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

#[async_trait]
impl Store for InstrumentedStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        if let Some(table) = keys.first().map(Key::table) {
            self.pause_if_planned(Before::GetOf(table)).await;
            self.count_towards_second_get(table);
        }
        self.state().traffic.gets += 1;

        let found = self.inner.get(keys).await?;
        for stored in found.iter().flatten() {
            self.fail_if_damaged(stored, stored.record.table().key())?;
        }
        Ok(found)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.pause_if_planned(Before::ScanOf(scan.index())).await;
        self.state().traffic.scans.push(scan.index());

        let found = self.inner.scan(scan).await?;
        for stored in &found {
            self.fail_if_damaged(stored, scan.index())?;
        }
        Ok(found)
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let keys: HashSet<_> = changes.writes.iter().map(Write::key).collect();
        assert_eq!(keys.len(), changes.writes.len(), "the service must write each key at most once in a change set");

        self.pause_if_planned(Before::Commit).await;
        self.admit_commit()?;
        let loses_answer = std::mem::take(&mut self.state().loses_next_answer);

        let answer = self.inner.commit(changes).await?;
        if loses_answer { Err(StoreError::unavailable("a simulated loss of the answer")) } else { Ok(answer) }
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.inner.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.inner.erase_deleted().await
    }
}
