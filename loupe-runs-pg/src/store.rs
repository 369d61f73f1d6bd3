//! The store, which sorts calls into lanes.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use loupe_runs::store::{ChangeSet, Commit, Key, Scan, Snapshot, Store, StoreError, Stored};
use sqlx::PgPool;

use crate::{
    MigrateError,
    commit::{EncodedSet, Outcome},
    guesses::Guesses,
    lane::{Job, Lane},
    migrate,
    read::{self, Read, Reader, Rows},
    snapshot,
};

/// A [`Store`] in Postgres.
///
/// Calls that wait at the same time share their statements and their commit, so the cost of each falls as the load
/// grows. Clones share the queues. The tasks that serve them end with the last clone.
#[derive(Clone)]
pub struct PgStore {
    pool: PgPool,
    reads: Arc<BySize<Read>>,
    commits: Arc<BySize<EncodedSet>>,
    guesses: Arc<Guesses>,
}

impl PgStore {
    /// [Migrates](Self::migrate) the database, and opens the store on it. See the [crate's example](crate).
    ///
    /// # Errors
    /// See [`MigrateError`].
    pub async fn open(pool: PgPool) -> Result<Self, MigrateError> {
        Self::migrate(&pool).await?;
        Ok(Self { reads: BySize::new(&pool), commits: BySize::new(&pool), guesses: Arc::default(), pool })
    }

    /// The store in the database as it is now, for reading alone. Nothing is created or migrated.
    ///
    /// # Errors
    /// See [`MigrateError`].
    pub async fn open_snapshot(pool: &PgPool) -> Result<Snapshot, MigrateError> {
        snapshot::begin(pool).await
    }

    /// Creates the schema `loupe_runs` or brings it up to date, in one transaction.
    ///
    /// Several processes may call it at once. With nothing to do it needs no right to create anything, so a host can
    /// migrate as one role and serve as another.
    ///
    /// # Errors
    /// See [`MigrateError`].
    pub async fn migrate(pool: &PgPool) -> Result<(), MigrateError> {
        migrate::run(pool).await
    }
}

#[async_trait]
impl Store for PgStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        read::by_keys(self, keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        read::by_scan(self, scan).await
    }

    async fn scan_each(&self, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
        read::by_scans(self, scans).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let (set, updates) = EncodedSet::new(changes, &self.guesses)?;
        match self.commits.submit(set).await {
            Ok(Outcome::Applied { versions }) => {
                self.guesses.note_commit(updates, &versions);
                Ok(Commit::Applied)
            }
            Ok(Outcome::Conflict) => Ok(Commit::Conflict),
            Err(error) => {
                // The next commit may go to another database server.
                self.guesses.forget_all();
                Err(error)
            }
        }
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        snapshot::begin(&self.pool).await.map_err(StoreError::unavailable)
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        // Deleted rows are Postgres's to vacuum, and no statement reaches its log or its backups.
        Ok(())
    }

    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        Some(self.guesses.of(keys))
    }
}

impl Reader for PgStore {
    async fn rows(&self, read: Read) -> Result<Rows, StoreError> {
        self.reads.submit(read).await
    }

    fn guesses(&self) -> Option<&Guesses> {
        Some(&self.guesses)
    }
}

impl fmt::Debug for PgStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PgStore").finish_non_exhaustive()
    }
}

/// Two lanes, so that a state report never queues behind an export or a batch of tool calls.
struct BySize<J: Job> {
    small: Lane<J>,
    large: Lane<J>,
}

impl<J: Job> BySize<J> {
    fn new(pool: &PgPool) -> Arc<Self> {
        Arc::new(Self { small: Lane::new(pool.clone()), large: Lane::new(pool.clone()) })
    }

    async fn submit(&self, job: J) -> Result<J::Answer, StoreError> {
        let lane = if job.weight() <= J::BATCH_WEIGHT / 16 { &self.small } else { &self.large };
        lane.submit(job).await
    }
}
