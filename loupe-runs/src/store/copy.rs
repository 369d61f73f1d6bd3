//! Moving everything from one store into another.

use super::{ChangeSet, Commit, Guard, Scan, Store, StoreError, Table, Write};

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
/// the count after each.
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
    let whole = |table: Table| Scan::new(table.key(), []);
    for &table in Table::ALL {
        if !to.scan(&whole(table).limited_to(1)).await.map_err(CopyError::Target)?.is_empty() {
            return Err(CopyError::TargetNotEmpty(table));
        }
    }

    let from = from.snapshot().await.map_err(CopyError::Source)?;
    let mut copied = 0;
    for &table in Table::ALL {
        let mut next = Some(whole(table));
        while let Some(scan) = next {
            let page = from.scan(&scan).await.map_err(CopyError::Source)?;
            next = scan.following(&page).map_err(CopyError::Source)?;
            copied += page.len() as u64;
            let guards = page.iter().map(|stored| Guard { key: stored.record.key(), version: None }).collect();
            let writes = page.into_iter().map(|stored| Write::Restore(stored.record, stored.sequence)).collect();
            if to.commit(ChangeSet::new(guards, writes)).await.map_err(CopyError::Target)? == Commit::Conflict {
                return Err(CopyError::Target(StoreError::unavailable("something else writes to it")));
            }
            progress(copied);
        }
    }
    Ok(copied)
}
