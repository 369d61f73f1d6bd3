//! The handle that a host holds.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use loupe_runs::store::{ChangeSet, Commit, Key, Scan, Snapshot, Store, StoreError, Stored};

use crate::{
    OpenError, Options,
    error::Fault,
    file::StoreFile,
    queue::Queue,
    reading::{Latest, Reading},
    request::Request,
    snapshot,
    writer::WriterThread,
};

/// A [`Store`] in one file, which it locks against all other processes.
///
/// Dropping it blocks until the commits under way are done and the file is closed. A process that ends without that
/// loses nothing that was acknowledged, but its next start takes longer.
pub struct RedbStore {
    path: PathBuf,
    latest: Latest,
    queue: Queue,
    // Declared after the queue, whose end it waits for.
    _writer: WriterThread,
}

impl RedbStore {
    /// Opens the store at `path`, creates it if there is none, and migrates one of an earlier format.
    /// See the [crate's example](crate), and [`Options`].
    ///
    /// It blocks. Where it has to check a large file as a whole, that takes seconds.
    ///
    /// # Errors
    /// See [`OpenErrorKind`](crate::OpenErrorKind).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        Options::new().open(path)
    }

    /// The store at `path`, for reading alone. The file is neither created, migrated nor repaired: not a byte of it
    /// changes. Until the snapshot is dropped, no store can open the file.
    ///
    /// # Errors
    /// See [`OpenErrorKind`](crate::OpenErrorKind).
    pub fn open_snapshot(path: impl AsRef<Path>) -> Result<Snapshot, OpenError> {
        snapshot::of_file(path.as_ref()).map_err(|reason| OpenError::new(path.as_ref(), reason))
    }

    pub(crate) fn start(file: StoreFile) -> Result<Self, OpenError> {
        let (path, latest, (queue, jobs)) = (file.path.clone(), Latest::default(), Queue::new());
        let writer = WriterThread::spawn(file, latest.clone(), jobs)?;
        Ok(Self { path, latest, queue, _writer: writer })
    }

    async fn reading(&self) -> Result<Arc<Reading>, StoreError> {
        if let Some(reading) = self.latest.get() {
            return Ok(reading);
        }
        self.rouse_writer().await?;
        self.latest.get().ok_or_else(|| StoreError::unavailable("its file is closed after a failure"))
    }

    async fn settle<T>(&self, read: Result<T, Fault>) -> Result<T, StoreError> {
        if let Err(Fault::File(_)) = read {
            // The read's own error says more than the writer's.
            let _ = self.rouse_writer().await;
        }
        Ok(read?)
    }

    /// Any request makes the writer close a file that has failed, or open one that is closed.
    async fn rouse_writer(&self) -> Result<(), StoreError> {
        self.queue.submit(Request::default()).await.map(drop)
    }
}

#[async_trait]
impl Store for RedbStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        let read = self.reading().await?.get(keys).await;
        self.settle(read).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        let read = self.reading().await?.scan(scan).await;
        self.settle(read).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.queue.submit(Request::encode(changes)?).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.reading().await.map(snapshot::of_reading)
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.queue.rewrite().await
    }
}

impl fmt::Debug for RedbStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedbStore").field("path", &self.path).finish_non_exhaustive()
    }
}
