//! Moving everything from one store into another.

use super::{ChangeSet, Commit, Guard, Key, Scan, Store, StoreError, Table, Write, check::ensure_finished};
use crate::record::{Content, Mark};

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
/// Runs::new(live.clone()).update_flags(|flags| flags.run_retention_days = 30).await?;
///
/// assert_eq!(copy(&live, &backup, |_| ()).await?, 1);
/// assert_eq!(Runs::new(backup).flags().await?.run_retention_days, 30);
/// # Ok(()) }
/// ```
///
/// # Errors
/// See [`CopyError`].
pub async fn copy(from: &dyn Store, to: &dyn Store, mut progress: impl FnMut(u64)) -> Result<u64, CopyError> {
    if let Some(table) = first_in_use(to).await.map_err(CopyError::Target)? {
        return Err(CopyError::TargetNotEmpty(table));
    }
    let from = from.snapshot().await.map_err(CopyError::Source)?;
    ensure_finished(&from).await.map_err(CopyError::Source)?;

    create(to, vec![Write::Put(Mark::Copying.into_record())]).await?;
    let mut copied = 0;
    for table in tables_of_data() {
        let mut next = Some(Scan::new(table.key(), []));
        while let Some(scan) = next {
            let page = from.scan(&scan).await.map_err(CopyError::Source)?;
            next = scan.following(&page).map_err(CopyError::Source)?;
            copied += page.len() as u64;
            create(to, page.into_iter().map(|stored| Write::Restore(stored.record, stored.sequence)).collect()).await?;
            progress(copied);
        }
    }
    commit(to, ChangeSet::new(Vec::new(), vec![Write::Delete(Key::unfinished_copy())])).await?;
    Ok(copied)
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
