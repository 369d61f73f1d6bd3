//! A store that fails in every way that the contract allows, and writes down what really happened.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use futures_util::future::{self, AbortHandle};
use tokio::task;

use crate::{
    record::Record,
    store::{ChangeSet, Commit, Key, Scan, Snapshot, Store, StoreError, Stored, Write},
};

/// The truth about all calls, which none of the callers has.
#[derive(Default)]
pub(super) struct Journal {
    /// The commits that were applied, in their order: the number of the call, and the records that it put.
    pub(super) applied: Vec<(usize, Vec<Record>)>,
    /// Commits whose callers were told of a failure, and that are still on their way.
    pub(super) delayed: Vec<(usize, ChangeSet)>,
    /// The version of each record that was read last. It is what the store guesses, and is often out of date.
    last_read: HashMap<Key, Stored>,
    /// A failure of the real store, after which nobody knows what it holds.
    pub(super) broken: Option<StoreError>,
}

impl Journal {
    pub(super) async fn commit(&mut self, store: &dyn Store, call: usize, changes: ChangeSet) -> Commit {
        let put = |write: &Write| match write {
            Write::Put(record) | Write::Restore(record, _) => Some(record.clone()),
            Write::Delete(_) => None,
        };
        let records = changes.writes.iter().filter_map(put).collect();
        match store.commit(changes).await {
            Ok(Commit::Applied) => {
                self.applied.push((call, records));
                return Commit::Applied;
            }
            Ok(Commit::Conflict) => {}
            Err(error) => self.broken = Some(error),
        }
        Commit::Conflict
    }
}

/// The store as one call of the service sees it.
pub(super) struct FaultyStore {
    pub(super) inner: Arc<dyn Store>,
    pub(super) journal: Arc<tokio::sync::Mutex<Journal>>,
    pub(super) call: usize,
    /// Drops the call's future, as a client that hangs up does.
    pub(super) hang_up: AbortHandle,
    pub(super) rng: Mutex<fastrand::Rng>,
}

impl FaultyStore {
    fn roll(&self, sides: u8) -> u8 {
        self.rng.lock().unwrap_or_else(PoisonError::into_inner).u8(..sides)
    }

    /// Lets other calls overtake this one.
    async fn dawdle(&self) {
        for _ in 0..self.roll(4) {
            task::yield_now().await;
        }
    }

    async fn before_reading(&self) -> Result<(), StoreError> {
        self.dawdle().await;
        if self.roll(50) == 0 { Err(injected()) } else { Ok(()) }
    }

    /// Commits on a task of its own, so that the journal is right even where the service drops this future.
    async fn land(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let (mut journal, store, call) =
            (Arc::clone(&self.journal).lock_owned().await, Arc::clone(&self.inner), self.call);
        task::spawn(async move { journal.commit(&*store, call, changes).await }).await.map_err(StoreError::unavailable)
    }

    async fn fail_or_hang_up(&self) -> Result<Commit, StoreError> {
        if self.roll(2) == 0 {
            self.hang_up.abort();
            future::pending::<()>().await;
        }
        Err(injected())
    }
}

fn injected() -> StoreError {
    StoreError::unavailable("a simulated fault")
}

#[async_trait]
impl Store for FaultyStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.before_reading().await?;
        let found = self.inner.get(keys).await?;
        let mut journal = self.journal.lock().await;
        for stored in found.iter().flatten() {
            journal.last_read.insert(stored.record.key(), stored.clone());
        }
        Ok(found)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.before_reading().await?;
        self.inner.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.dawdle().await;
        match self.roll(16) {
            0 => {}
            1 => drop(self.land(changes).await?),
            2 => self.journal.lock().await.delayed.push((self.call, changes)),
            3 => return Ok(Commit::Conflict),
            _ => return self.land(changes).await,
        }
        self.fail_or_hang_up().await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.before_reading().await?;
        self.inner.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.inner.erase_deleted().await
    }

    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        let journal = self.journal.try_lock().ok()?;
        Some(keys.iter().map(|key| journal.last_read.get(key).cloned()).collect())
    }
}
