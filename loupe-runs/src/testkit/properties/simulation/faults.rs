//! A store that fails in every way that the contract allows, and a journal of what really happened.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use futures_util::future::{self, AbortHandle};
use tokio::task;

use crate::{
    record::Record,
    store::{ChangeSet, Commit, Key, Scan, Snapshot, Store, StoreError, Stored, Write},
    sync::Mutex,
};

/// The number of a call of the service, counted from 0 over the whole simulation.
pub(super) type CallId = usize;

/// What really became of each commit, whatever its caller was told.
#[derive(Default)]
pub(super) struct Journal {
    /// The commits that were applied, in their order.
    pub(super) applied: Vec<AppliedCommit>,
    /// The commits whose callers were told of a failure, and that are still on their way to the store.
    pub(super) delayed: Vec<DelayedCommit>,
    /// Each record as it was last read. The store's guesses come from here, and are often out of date.
    last_read: HashMap<Key, Stored>,
    /// A failure of the real store, after which nobody knows what it holds.
    pub(super) real_failure: Option<StoreError>,
}

pub(super) struct AppliedCommit {
    pub(super) call: CallId,
    /// The records that the commit put.
    pub(super) records: Vec<Record>,
}

pub(super) struct DelayedCommit {
    pub(super) call: CallId,
    pub(super) changes: ChangeSet,
}

impl Journal {
    /// Commits to the real store, and notes what came of it.
    pub(super) async fn commit(&mut self, store: &dyn Store, call: CallId, changes: ChangeSet) -> Commit {
        let mut records = Vec::new();
        for write in &changes.writes {
            match write {
                Write::Put(record) | Write::Restore(record, _) => records.push(record.clone()),
                Write::Delete(_) => {}
            }
        }

        match store.commit(changes).await {
            Ok(Commit::Applied) => {
                self.applied.push(AppliedCommit { call, records });
                Commit::Applied
            }
            Ok(Commit::Conflict) => Commit::Conflict,
            // The answer does not matter, since the simulation fails at the end of this round.
            Err(error) => {
                self.real_failure = Some(error);
                Commit::Conflict
            }
        }
    }
}

/// The store as one call of the service sees it.
pub(super) struct FaultyStore {
    pub(super) inner: Arc<dyn Store>,
    pub(super) journal: Arc<tokio::sync::Mutex<Journal>>,
    pub(super) call: CallId,
    /// Drops the call's future, as a client that hangs up does.
    pub(super) hang_up: AbortHandle,
    pub(super) rng: Mutex<fastrand::Rng>,
}

/// What can go wrong with a commit.
enum CommitFault {
    /// The commit fails, and never reaches the store.
    LostRequest,
    /// The commit reaches the store, but its caller sees a failure.
    LostAnswer,
    /// The caller sees a failure, and the commit reaches the store later.
    Delayed,
    /// The store answers with a conflict, without a look at the guards.
    NeedlessConflict,
}

#[async_trait]
impl Store for FaultyStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.delay_or_fail_read().await?;
        let found = self.inner.get(keys).await?;
        let mut journal = self.journal.lock().await;
        for stored in found.iter().flatten() {
            journal.last_read.insert(stored.record.key(), stored.clone());
        }
        Ok(found)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.delay_or_fail_read().await?;
        self.inner.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.yield_randomly().await;
        match self.choose_commit_fault() {
            None => self.commit_for_real(changes).await,
            Some(CommitFault::NeedlessConflict) => Ok(Commit::Conflict),
            Some(CommitFault::LostRequest) => self.fail_or_hang_up().await,
            Some(CommitFault::LostAnswer) => {
                let _lost_answer = self.commit_for_real(changes).await?;
                self.fail_or_hang_up().await
            }
            Some(CommitFault::Delayed) => {
                self.journal.lock().await.delayed.push(DelayedCommit { call: self.call, changes });
                self.fail_or_hang_up().await
            }
        }
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.delay_or_fail_read().await?;
        self.inner.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.inner.erase_deleted().await
    }

    /// Guesses each record as it was last read. The service must be right even where that is out of date.
    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        let journal = self.journal.try_lock().ok()?;
        Some(keys.iter().map(|key| journal.last_read.get(key).cloned()).collect())
    }
}

impl FaultyStore {
    /// The fault of the next commit. Each of the four comes once in 16 commits.
    fn choose_commit_fault(&self) -> Option<CommitFault> {
        match self.random_below(16) {
            0 => Some(CommitFault::LostRequest),
            1 => Some(CommitFault::LostAnswer),
            2 => Some(CommitFault::Delayed),
            3 => Some(CommitFault::NeedlessConflict),
            _ => None,
        }
    }

    /// Commits on a task of its own, so that the journal is right even where the service drops this future.
    async fn commit_for_real(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let mut journal = Arc::clone(&self.journal).lock_owned().await;
        let store = Arc::clone(&self.inner);
        let call = self.call;
        task::spawn(async move { journal.commit(&*store, call, changes).await }).await.map_err(StoreError::unavailable)
    }

    /// Fails the commit, or half the time has the whole call dropped while it waits here.
    async fn fail_or_hang_up(&self) -> Result<Commit, StoreError> {
        if self.random_below(2) == 0 {
            self.hang_up.abort();
            future::pending::<()>().await;
        }
        Err(simulated_fault())
    }

    async fn delay_or_fail_read(&self) -> Result<(), StoreError> {
        self.yield_randomly().await;
        if self.random_below(50) == 0 { Err(simulated_fault()) } else { Ok(()) }
    }

    /// Lets other calls overtake this one.
    async fn yield_randomly(&self) {
        for _ in 0..self.random_below(4) {
            task::yield_now().await;
        }
    }

    fn random_below(&self, bound: u8) -> u8 {
        self.rng.lock().u8(..bound)
    }
}

fn simulated_fault() -> StoreError {
    StoreError::unavailable("a simulated fault")
}
