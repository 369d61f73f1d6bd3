//! A store that lets other calls go first, so that even a store in memory has races.

use std::sync::Arc;

use async_trait::async_trait;
use fastrand::Rng;

use crate::{
    store::{ChangeSet, Commit, Key, Scan, Snapshot, Store, StoreError, Stored},
    sync::Mutex,
};

/// Yields to the runtime a random number of times before each read and each commit.
pub(super) struct YieldingStore {
    inner: Arc<dyn Store>,
    rng: Mutex<Rng>,
}

impl YieldingStore {
    pub(super) fn new(inner: Arc<dyn Store>, rng: Rng) -> Self {
        Self { inner, rng: Mutex::new(rng) }
    }

    async fn yield_randomly(&self) {
        // The square makes some waits much longer than others.
        let turns = self.rng.lock().u8(..4).pow(2);
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
    }
}

#[async_trait]
impl Store for YieldingStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.yield_randomly().await;
        self.inner.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.yield_randomly().await;
        self.inner.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.yield_randomly().await;
        self.inner.commit(changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.inner.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}
