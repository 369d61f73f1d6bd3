//! Moving everything from one store into another.

use std::pin::pin;

use futures_util::{Stream, StreamExt, TryStreamExt, future::join, stream};

use super::{
    ChangeSet, Commit, Guard, Index, Key, Rows, Scan, Store, StoreError, Stored, Table, Write, check::ensure_finished,
    migration,
};
use crate::record::{Content, Kind, Mark, Record};

/// A commit into the target takes no further page once it has this much JSON. Each commit waits for the disk, and writes
/// each index page that it touches, so a few large ones cost far less than many small ones.
const COMMIT_BYTES: usize = 4 << 20;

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
/// It reads a [snapshot](Store::snapshot), so `from` may be in use. It holds a few MiB of records in memory, and
/// tells `progress` the count after each commit. Until it has ended, the target is [marked](Key::unfinished_copy), so that a part never opens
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
pub async fn copy(from: &dyn Store, to: &dyn Store, progress: impl FnMut(u64)) -> Result<u64, CopyError> {
    let pages = pages_of(from).await.map_err(CopyError::Source)?;
    fill(to, pages.map(|page| Page::weigh(page?)).map_err(CopyError::Source), progress).await
}

/// All data of one moment.
pub(super) async fn pages_of(store: &dyn Store) -> Result<Rows<Vec<Stored>>, StoreError> {
    let snapshot = store.snapshot().await?;
    ensure_finished(&snapshot).await?;
    let of_table = move |table: Table| {
        stream::try_unfold((snapshot.clone(), Some(Scan::new(copy_order(table), []))), |(snapshot, scan)| async {
            let Some(scan) = scan else { return Ok(None) };
            let page = snapshot.scan(&scan).await?;
            let next = scan.following(&page)?;
            Ok(Some((page, (snapshot, next))))
        })
    };
    Ok(stream::iter(tables_of_data().collect::<Vec<_>>()).flat_map(of_table).boxed())
}

/// An index that has every record of `table`. A run's key is random, but its id rises with the time of its arrival. In
/// that order, stores read and write runs nearly as they lie on the disk.
fn copy_order(table: Table) -> Index {
    if table == Table::RUNS { Index::RUNS_BY_ID } else { table.key() }
}

/// Records of one table, on their way into the target.
pub(super) struct Page {
    /// Each with its sequence.
    pub(super) records: Vec<(i64, Record)>,
    /// Their size as JSON.
    pub(super) bytes: usize,
}

impl Page {
    fn weigh(found: Vec<Stored>) -> Result<Self, StoreError> {
        let mut page = Self { records: Vec::with_capacity(found.len()), bytes: 0 };
        let mut json = Vec::new();
        for stored in found {
            json.clear();
            serde_json::to_writer(&mut json, &stored.record).map_err(StoreError::corrupt)?;
            page.bytes += json.len();
            page.records.push((stored.sequence, stored.record));
        }
        Ok(page)
    }
}

/// Fills the empty store `to`, which does not open until this has ended well. Returns how many records there were.
pub(super) async fn fill<E: From<CopyError>>(
    to: &dyn Store,
    pages: impl Stream<Item = Result<Page, E>>,
    mut progress: impl FnMut(u64),
) -> Result<u64, E> {
    if let Some(table) = first_in_use(to).await.map_err(CopyError::Target)? {
        return Err(CopyError::TargetNotEmpty(table).into());
    }
    create(to, vec![Write::Put(Mark::Copying.into_record())]).await?;

    let mut pages = pin!(pages.fuse());
    let mut count = 0;
    let mut has_unmigrated = false;
    let mut records = gather(&mut pages).await?;
    while !records.is_empty() {
        count += records.len() as u64;
        has_unmigrated |= records.iter().any(|(_, record)| matches!(record.0, Kind::Unmigrated(_)));
        let writes = records.into_iter().map(|(sequence, record)| Write::Restore(record, sequence)).collect();
        // The next records are read while the store writes these.
        let (written, next) = join(create(to, writes), gather(&mut pages)).await;
        written?;
        progress(count);
        records = next?;
    }

    if has_unmigrated {
        // The store may have been marked as migrated while it was empty.
        commit(to, ChangeSet::new(Vec::new(), vec![Write::Delete(Key::migration())])).await?;
        migration::migrate(to, |_| ()).await.map_err(CopyError::Target)?;
    }
    let writes = vec![
        Write::Delete(Key::unfinished_copy()),
        Write::Delete(Key::store_name()),
        Write::Put(migration::finished().into_record()),
    ];
    commit(to, ChangeSet::new(Vec::new(), writes)).await?;
    Ok(count)
}

/// The records of the next commit, or none at the end. They are of two tables at most, since a store may take a lock for
/// each key of a small table.
async fn gather<E>(pages: &mut (impl Stream<Item = Result<Page, E>> + Unpin)) -> Result<Vec<(i64, Record)>, E> {
    let mut records = Vec::new();
    let mut bytes = 0;
    while let Some(page) = pages.try_next().await? {
        bytes += page.bytes;
        records.extend(page.records);
        let (Some((_, first)), Some((_, last))) = (records.first(), records.last()) else { continue };
        if bytes >= COMMIT_BYTES || first.table() != last.table() {
            break;
        }
    }
    Ok(records)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{record::ViewChunk, store::MemoryStore, value::ProjectId};

    #[tokio::test]
    async fn a_large_table_arrives_whole_in_a_few_commits_of_bounded_size() {
        let (from, to, project) = (MemoryStore::new(), MemoryStore::new(), ProjectId::random());
        // In JSON each takes a little over 64 KiB, so 64 of them fill a commit.
        let chunk =
            |place| ViewChunk { project, segment: uuid::Uuid::max(), place, layout: 0, bytes: vec![7; 48 << 10] };
        create(&from, (0..150).map(|place| Write::Put(chunk(place).into_record())).collect()).await.unwrap();

        let mut counts = Vec::new();
        assert_eq!(copy(&from, &to, |count| counts.push(count)).await.unwrap(), 150);

        assert_eq!(counts, [64, 128, 150]);
        let all = Scan::new(Table::VIEW.key(), []).limited_to(200);
        let contents = |page: Vec<Stored>| Vec::from_iter(page.into_iter().map(|it| (it.sequence, it.record)));
        assert!(contents(from.scan(&all).await.unwrap()) == contents(to.scan(&all).await.unwrap()));
    }
}
