//! The handle that a host holds.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use loupe_runs::store::{ChangeSet, Commit, Key, Scan, Store, StoreError, Stored};

use crate::{
    OpenError, Options,
    error::Fault,
    file::StoreFile,
    queue::Queue,
    request::Request,
    snapshot::{Latest, Snapshot},
    writer::WriterThread,
};

/// A read of up to this many records takes less time than handing it to another thread would.
const LARGEST_INLINE_READ: usize = 32;

/// A [`Store`] in one file, which it locks against all other processes.
///
/// Dropping it blocks until the commits under way are done and the file is closed. A process that ends without that
/// loses nothing that was acknowledged, but its next start checks the whole file.
pub struct RedbStore {
    path: PathBuf,
    latest: Latest,
    queue: Queue,
    // Declared after the queue, whose end it waits for.
    _writer: WriterThread,
}

impl RedbStore {
    /// Opens the store at `path`, and creates it if there is none. See the [crate's example](crate), and [`Options`].
    ///
    /// It blocks: for a moment, or after a crash for as long as it takes to read the file.
    ///
    /// # Errors
    /// See [`OpenErrorKind`](crate::OpenErrorKind).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        Options::new().open(path)
    }

    pub(crate) fn start(file: StoreFile) -> Result<Self, OpenError> {
        let (path, latest, (queue, jobs)) = (file.path.clone(), Latest::default(), Queue::new());
        let writer = WriterThread::spawn(file, latest.clone(), jobs)?;
        Ok(Self { path, latest, queue, _writer: writer })
    }

    async fn read_inline<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T, Fault>) -> Result<T, StoreError> {
        // Nothing else here yields, and a loop of reads must not keep its thread from other tasks.
        tokio::task::coop::consume_budget().await;
        let result = read(&*self.snapshot().await?);
        self.settle(result).await
    }

    async fn read_aside<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Snapshot) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let snapshot = self.snapshot().await?;
        let result = tokio::task::spawn_blocking(move || read(&snapshot)).await.map_err(StoreError::unavailable)?;
        self.settle(result).await
    }

    async fn snapshot(&self) -> Result<Arc<Snapshot>, StoreError> {
        if let Some(snapshot) = self.latest.get() {
            return Ok(snapshot);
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
        let read = |snapshot: &Snapshot, keys: &[Key]| keys.iter().map(|key| snapshot.get(key)).collect();
        if keys.len() <= LARGEST_INLINE_READ {
            return self.read_inline(|snapshot| read(snapshot, keys)).await;
        }
        let keys = keys.to_vec();
        self.read_aside(move |snapshot| read(snapshot, &keys)).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        if scan.limit() <= LARGEST_INLINE_READ {
            return self.read_inline(|snapshot| snapshot.scan(scan)).await;
        }
        let scan = scan.clone();
        self.read_aside(move |snapshot| snapshot.scan(&scan)).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.queue.submit(Request::encode(changes)?).await
    }
}

impl fmt::Debug for RedbStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedbStore").field("path", &self.path).finish_non_exhaustive()
    }
}
