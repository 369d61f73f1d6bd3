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
    reader::{LatestReader, Reader},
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
    latest: LatestReader,
    queue: Queue,
    // Declared after the queue: dropping it waits for the writer, which ends only once the queue is dropped.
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

    /// Opens `file`, and starts the thread that writes to it.
    pub(crate) fn start(file: StoreFile) -> Result<Self, OpenError> {
        let path = file.path.clone();
        let latest = LatestReader::default();
        let (queue, jobs) = Queue::new();
        let writer = WriterThread::spawn(file, latest.clone(), jobs)?;
        Ok(Self { path, latest, queue, _writer: writer })
    }

    /// The reader of the last commit. Where the file is closed after a failure, it first has the writer try to open it.
    async fn reader(&self) -> Result<Arc<Reader>, StoreError> {
        if let Some(reader) = self.latest.get() {
            return Ok(reader);
        }
        self.wake_writer().await?;
        self.latest.get().ok_or_else(|| StoreError::unavailable("its file is closed after a failure"))
    }

    /// Returns the result of a read. Where redb has failed, it first wakes the writer, which alone can reopen the file.
    async fn recover_if_failed<T>(&self, read: Result<T, Fault>) -> Result<T, StoreError> {
        if let Err(Fault::File(_)) = read {
            // The read's own error says more than the writer's.
            let _ = self.wake_writer().await;
        }
        Ok(read?)
    }

    /// Sends an empty request. Any request makes the writer close a file that has failed, or open one that is closed.
    async fn wake_writer(&self) -> Result<(), StoreError> {
        let _: Commit = self.queue.commit(Request::default()).await?;
        Ok(())
    }
}

impl Options {
    /// [`RedbStore::open`] with these options.
    ///
    /// # Errors
    /// See [`OpenErrorKind`](crate::OpenErrorKind).
    pub fn open(self, path: impl AsRef<Path>) -> Result<RedbStore, OpenError> {
        RedbStore::start(StoreFile::at(path.as_ref(), self)?)
    }
}

#[async_trait]
impl Store for RedbStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        let read = self.reader().await?.get(keys).await;
        self.recover_if_failed(read).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        let read = self.reader().await?.scan(scan).await;
        self.recover_if_failed(read).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.queue.commit(Request::encode(changes)?).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.reader().await.map(snapshot::of_reader)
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
