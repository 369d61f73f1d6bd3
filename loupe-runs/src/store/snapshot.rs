//! A store as it was at one moment.

use std::{fmt, sync::Arc};

use async_trait::async_trait;

use super::{ChangeSet, Commit, Key, Scan, Store, StoreError, Stored};

/// The reads behind a [`Snapshot`]. They are those of [`Store`], and all of them see the same commits.
#[async_trait]
pub trait SnapshotReader: Send + Sync + 'static {
    /// As [`Store::get`].
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError>;

    /// As [`Store::scan`].
    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError>;
}

/// A store as it was at one moment. It is a [`Store`] that refuses every commit as
/// [read-only](super::StoreErrorKind::ReadOnly), so [`Runs`](crate::Runs) can answer from it and [`copy`](super::copy)
/// can read it.
///
/// A database keeps old versions of its records for as long as a snapshot lives, so drop it after use.
#[derive(Clone)]
pub struct Snapshot(Arc<dyn SnapshotReader>);

impl Snapshot {
    /// The snapshot that `reader` reads.
    pub fn new(reader: impl SnapshotReader) -> Self {
        Self(Arc::new(reader))
    }
}

#[async_trait]
impl Store for Snapshot {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.0.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.0.scan(scan).await
    }

    async fn commit(&self, _: ChangeSet) -> Result<Commit, StoreError> {
        Err(read_only_error())
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        Ok(self.clone())
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Err(read_only_error())
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

fn read_only_error() -> StoreError {
    StoreError::read_only("it is a snapshot")
}
