//! Moving everything from one store into another.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    ChangeSet, Commit, Guard, Key, Rows, Scan, Store, StoreError, Stored, Table, Write, check::ensure_finished,
    migration,
};
use crate::record::{Content, Kind, Mark, Record};

/// Why [`copy`] did not finish.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum CopyError {
    /// The target holds records already. Nothing was written.
    #[error("the target is not empty: it holds records in `{}`", .0.name())]
    TargetNotEmpty(Table),
    /// The source could not be read. The target holds a part of it.
    #[error("reading the source failed: {0}")]
    Source(StoreError),
    /// The target could not be read or written. It may hold a part of the source.
    #[error("writing the target failed: {0}")]
    Target(StoreError),
}

/// Copies every record of `from` into the empty store `to`, and returns how many there were.
///
/// It reads a [snapshot](Store::snapshot), so `from` may be in use. It holds one page in memory, and tells `progress`
/// the count after each. Until it has ended, the target is [marked](Key::unfinished_copy), so that a part never opens
/// as the whole.
///
/// ```
/// # use loupe_runs::{Runs, store::{MemoryStore, copy}};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (live, backup) = (std::sync::Arc::new(MemoryStore::new()), MemoryStore::new());
/// Runs::new(live.clone()).upkeep().update_flags(|flags| flags.run_retention_days = 30).await?;
///
/// assert_eq!(copy(&live, &backup, |_| ()).await?, 1);
/// assert_eq!(Runs::new(backup).flags().await?.run_retention_days, 30);
/// # Ok(()) }
/// ```
///
/// # Errors
/// See [`CopyError`].
pub async fn copy(from: &dyn Store, to: &dyn Store, mut progress: impl FnMut(u64)) -> Result<u64, CopyError> {
    let mut pages = pages_of(from).await.map_err(CopyError::Source)?;
    let mut target = Target::begin(to).await?;
    while let Some(page) = pages.try_next().await.map_err(CopyError::Source)? {
        progress(target.add(page.into_iter().map(|stored| (stored.sequence, stored.record))).await?);
    }
    target.finish().await
}

/// All data of one moment.
pub(super) async fn pages_of(store: &dyn Store) -> Result<Rows<Vec<Stored>>, StoreError> {
    let snapshot = store.snapshot().await?;
    ensure_finished(&snapshot).await?;
    let of_table = move |table: Table| {
        stream::try_unfold((snapshot.clone(), Some(Scan::new(table.key(), []))), |(snapshot, scan)| async {
            let Some(scan) = scan else { return Ok(None) };
            let page = snapshot.scan(&scan).await?;
            let next = scan.following(&page)?;
            Ok(Some((page, (snapshot, next))))
        })
    };
    Ok(stream::iter(tables_of_data().collect::<Vec<_>>()).flat_map(of_table).boxed())
}

/// An empty store that is being filled, and does not open until it is finished.
pub(super) struct Target<'a> {
    store: &'a dyn Store,
    count: u64,
    has_unmigrated: bool,
}

impl<'a> Target<'a> {
    pub(super) async fn begin(store: &'a dyn Store) -> Result<Self, CopyError> {
        if let Some(table) = first_in_use(store).await.map_err(CopyError::Target)? {
            return Err(CopyError::TargetNotEmpty(table));
        }
        create(store, vec![Write::Put(Mark::Copying.into_record())]).await?;
        Ok(Self { store, count: 0, has_unmigrated: false })
    }

    /// Takes records with their sequences in one commit, and returns how many there are so far.
    pub(super) async fn add(&mut self, page: impl IntoIterator<Item = (i64, Record)>) -> Result<u64, CopyError> {
        let mut writes = Vec::new();
        for (sequence, record) in page {
            self.has_unmigrated |= matches!(record.0, Kind::Unmigrated(_));
            writes.push(Write::Restore(record, sequence));
        }
        self.count += writes.len() as u64;
        create(self.store, writes).await.map(|()| self.count)
    }

    pub(super) async fn finish(self) -> Result<u64, CopyError> {
        if self.has_unmigrated {
            // The store may have been marked as migrated while it was empty.
            commit(self.store, ChangeSet::new(Vec::new(), vec![Write::Delete(Key::migration())])).await?;
            migration::migrate(self.store, |_| ()).await.map_err(CopyError::Target)?;
        }
        let writes = vec![
            Write::Delete(Key::unfinished_copy()),
            Write::Delete(Key::store_name()),
            Write::Put(migration::finished().into_record()),
        ];
        commit(self.store, ChangeSet::new(Vec::new(), writes)).await?;
        Ok(self.count)
    }
}

/// Whether a store holds no data, as the target of a [`copy`] must.
///
/// # Errors
/// The store failed.
pub async fn is_empty(store: &dyn Store) -> Result<bool, StoreError> {
    Ok(first_in_use(store).await?.is_none())
}

async fn first_in_use(store: &dyn Store) -> Result<Option<Table>, StoreError> {
    for table in tables_of_data() {
        if !store.scan(&Scan::new(table.key(), []).limited_to(1)).await?.is_empty() {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

pub(super) fn tables_of_data() -> impl Iterator<Item = Table> {
    Table::ALL.iter().copied().filter(|&table| table != Table::MARKS)
}

async fn create(to: &dyn Store, writes: Vec<Write>) -> Result<(), CopyError> {
    let absent = writes.iter().map(|write| Guard { key: write.key(), version: None }).collect();
    commit(to, ChangeSet::new(absent, writes)).await
}

async fn commit(to: &dyn Store, changes: ChangeSet) -> Result<(), CopyError> {
    match to.commit(changes).await.map_err(CopyError::Target)? {
        Commit::Applied => Ok(()),
        Commit::Conflict => Err(CopyError::Target(StoreError::unavailable("something else writes to it"))),
    }
}
