//! The contract between the service and a database, and a store in memory.
//!
//! A store knows no rule and no kind of record. It keeps [`Record`]s whole in [`Table`]s, orders them by
//! [`Index`]es, and applies a [`ChangeSet`] whole or not at all. Tables and indexes are data that it reads from
//! [`Table::ALL`], so a store written against that list takes later kinds of record with no new code.
//!
//! [`Upgrade`] and [`codec`] are the parts that every store would otherwise write for itself. The `testkit` feature has
//! a conformance case for each duty that [`Store`] states.

pub mod codec;

mod backup;
mod change;
mod check;
mod columns;
mod copy;
mod error;
mod first_pages;
mod key;
mod memory;
pub(crate) mod migration;
mod scan;
mod schema;
mod snapshot;
mod upgrade;
mod value;
mod walk;

use std::sync::Arc;

use async_trait::async_trait;
pub use backup::{RestoreError, backup, restore, verify_backup};
pub use change::{ChangeSet, Commit, Guard, Write};
pub use check::check;
pub(crate) use columns::bridge_id_of_brief_runs;
pub use copy::{CopyError, copy, is_empty};
pub use error::{StoreError, StoreErrorKind};
pub(crate) use first_pages::FirstPages;
pub use key::Key;
pub use memory::MemoryStore;
pub use scan::Scan;
pub use schema::{Column, FORMAT, Index, Table};
pub use snapshot::{Snapshot, SnapshotReader};
pub use upgrade::{NewerFormat, Upgrade};
pub use value::{Value, ValueKind};
pub(crate) use walk::{Rows, walk, walk_from};

use crate::record::{Content, Kind, Record};

/// A database that can keep records, in order, under optimistic locking.
///
/// Every read sees each commit that was acknowledged before the read began, in any process. Dropping a future at any
/// point must leave the store usable.
///
/// A read fails with [`StoreError::damaged`] at the first record that it cannot decode, with [`StoreError::corrupt`]
/// for other unreadable data, and with [`StoreError::unavailable`] for all else.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The record under each key, in the order of `keys`.
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError>;

    /// The first [`Scan::limit`] records that the scan covers, in its order, from one snapshot. Fewer than that many
    /// means that there are no more.
    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError>;

    /// The page of each scan. A scan sees every commit that the scans before it saw.
    ///
    /// By default they are made one after the other. Where a read is a round trip, a store should make them all in one,
    /// from one snapshot.
    async fn scan_each(&self, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
        let mut pages = Vec::with_capacity(scans.len());
        for scan in scans {
            pages.push(self.scan(scan).await?);
        }
        Ok(pages)
    }

    /// Applies all writes of `changes` if all of its guards hold, and none otherwise.
    ///
    /// - [`Commit::Applied`] is answered only once the writes are durable.
    /// - Two change sets that guard the same key, where at least one also writes it, take effect one after the other,
    ///   and the guard of the later is checked against what the earlier wrote. This holds for an absent record too.
    /// - [`Commit::Conflict`] may be answered needlessly, as after a deadlock, but never once anything was written.
    /// - After an error, or a dropped future, the change set was applied whole or not at all, and may still land.
    /// - A [`Write::Delete`] removes a damaged record too.
    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError>;

    /// All tables as they are now, however long it is read and whatever is committed meanwhile. It holds up no commit.
    async fn snapshot(&self) -> Result<Snapshot, StoreError>;

    /// Erases from the store's own files all data that was deleted or replaced so far. It is called
    /// after a person has had data deleted, so it may be slow, but should hold up no other call.
    ///
    /// Where a [snapshot](Self::snapshot) that is still held prevents the erasure, it fails as unavailable and does not
    /// wait: the deletion is then finished later. It never answers `Ok` while such data is left in a file that has a
    /// name. A store whose files are a database server's has nothing to do.
    async fn erase_deleted(&self) -> Result<(), StoreError>;

    /// What [`get`](Self::get) would probably answer, at once and from memory. By default a store makes no guess.
    ///
    /// It spares a state report its read, which is worth it where a read is a round trip. A guess may be out of date,
    /// and may be `None` for a record that exists: the service acts on it only in a commit that guards it. A record
    /// that is guessed must be one that the key once held, with the numbers that it had then. A store need remember
    /// only the records that are [worth it](Record::is_worth_guessing).
    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        let _ = keys;
        None
    }
}

#[async_trait]
impl<S: Store + ?Sized> Store for Arc<S> {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        S::get(self, keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        S::scan(self, scan).await
    }

    async fn scan_each(&self, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
        S::scan_each(self, scans).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        S::commit(self, changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        S::snapshot(self).await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        S::erase_deleted(self).await
    }

    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        S::guess(self, keys)
    }
}

impl Record {
    /// Whether a later report is likely to read it, so that a store that [guesses](Store::guess) should remember it.
    pub fn is_worth_guessing(&self) -> bool {
        match &self.0 {
            Kind::Run(run) => run.state.is_open(),
            Kind::Bridge(_) | Kind::Progress(_) | Kind::ExpectedJob(_) | Kind::SessionLog(_) => true,
            _ => false,
        }
    }
}

/// A record with the two numbers that its store gave it. One counter can supply both.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Stored<T = Record> {
    /// The record.
    pub record: T,
    /// Changes with every write, and never comes back for the same key, not even after a delete.
    pub version: i64,
    /// Its place in the order of creation: above 0, unique in its table, higher than that of each record that was in
    /// the store or earlier in the same change set when it was created, and kept by every later write.
    pub sequence: i64,
}

impl<T> Stored<T> {
    /// A record as a store holds it.
    pub fn new(record: T, version: i64, sequence: i64) -> Self {
        Self { record, version, sequence }
    }
}

impl Stored {
    /// The record as the kind that its table holds.
    pub(crate) fn downcast<T: Content>(self) -> Result<Stored<T>, StoreError> {
        let table = self.record.table();
        match T::from_record(self.record) {
            Some(record) => Ok(Stored::new(record, self.version, self.sequence)),
            None => Err(StoreError::corrupt(format!("a record of `{}` was read from another table", table.name()))),
        }
    }
}

/// Fails if `store` holds only a part of its data, since a copy into it has not ended.
async fn ensure_no_unfinished_copy(store: &dyn Store) -> Result<(), StoreError> {
    match store.get(&[Key::unfinished_copy()]).await?.pop().flatten() {
        Some(_) => Err(StoreError::corrupt("it is the target of a copy that has not ended")),
        None => Ok(()),
    }
}
