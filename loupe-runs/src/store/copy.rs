//! Moving everything from one store into another.

use std::{io, pin::pin};

use futures_util::{Stream, StreamExt, TryStreamExt, future::join, stream};

use super::{
    ChangeSet, Commit, Guard, Index, Key, Rows, Scan, Snapshot, Store, StoreError, Stored, Table, Write,
    ensure_no_unfinished_copy, migration,
};
use crate::record::{Content, Kind, Mark, Record};

/// A commit into the target takes no further page once it has this much JSON. Each commit waits for the disk, and
/// writes each index page that it touches, so a few large ones cost far less than many small ones.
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
/// It reads a [snapshot](Store::snapshot), so `from` may be in use. It holds a few MiB of records in memory, and tells
/// `progress` the count after each commit. Until it has ended, the target is [marked](Key::unfinished_copy), so that a
/// partial copy never opens as if it were whole.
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
    let pages = pages.map(|records| Page::measure(records?)).map_err(CopyError::Source);
    fill(to, pages, progress).await
}

/// Whether a store holds no data, as the target of a [`copy`] must.
///
/// # Errors
/// The store failed.
pub async fn is_empty(store: &dyn Store) -> Result<bool, StoreError> {
    Ok(first_table_in_use(store).await?.is_none())
}

/// Records of one table, on their way into the target.
pub(super) struct Page {
    /// Each record with its sequence.
    pub(super) records: Vec<(i64, Record)>,
    /// The size of the records as JSON, which a backup knows without measuring.
    pub(super) bytes: usize,
}

impl Page {
    /// A store does not tell how large its records are, and their sizes differ too widely for their number to bound a
    /// commit. So each is serialized into a sink that only counts.
    fn measure(stored_records: Vec<Stored>) -> Result<Self, StoreError> {
        let mut records = Vec::with_capacity(stored_records.len());
        let mut counter = ByteCounter(0);
        for Stored { record, sequence, .. } in stored_records {
            serde_json::to_writer(&mut counter, &record).map_err(StoreError::corrupt)?;
            records.push((sequence, record));
        }
        Ok(Self { records, bytes: counter.0 })
    }
}

struct ByteCounter(usize);

impl io::Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All data of a snapshot of `store`, table after table. No page has records of two tables.
pub(super) async fn pages_of(store: &dyn Store) -> Result<Rows<Vec<Stored>>, StoreError> {
    let snapshot = store.snapshot().await?;
    ensure_no_unfinished_copy(&snapshot).await?;
    let tables: Vec<_> = Table::all_with_data().collect();
    Ok(stream::iter(tables).flat_map(move |table| pages_of_table(snapshot.clone(), table)).boxed())
}

/// Fills the empty store `to`, which does not open until this has succeeded. Returns how many records there were.
pub(super) async fn fill<E: From<CopyError>>(
    to: &dyn Store,
    pages: impl Stream<Item = Result<Page, E>>,
    mut progress: impl FnMut(u64),
) -> Result<u64, E> {
    if let Some(table) = first_table_in_use(to).await.map_err(CopyError::Target)? {
        return Err(CopyError::TargetNotEmpty(table).into());
    }
    create(to, vec![Write::Put(Mark::Copying.into_record())]).await?;

    let mut pages = pin!(pages.fuse());
    let mut count = 0;
    let mut has_unmigrated = false;
    let mut batch = next_batch(&mut pages).await?;
    while !batch.is_empty() {
        count += batch.len() as u64;
        has_unmigrated |= batch.iter().any(|(_, record)| matches!(record.0, Kind::Unmigrated(_)));
        let writes = batch.into_iter().map(|(sequence, record)| Write::Restore(record, sequence)).collect();
        // The next batch is read while the store writes this one.
        let (written, next) = join(create(to, writes), next_batch(&mut pages)).await;
        written?;
        progress(count);
        batch = next?;
    }

    if has_unmigrated {
        // The store may have been marked as migrated while it was empty.
        commit(to, ChangeSet::new(Vec::new(), vec![Write::Delete(Key::migration())])).await?;
        migration::migrate(to, |_| ()).await.map_err(CopyError::Target)?;
    }
    let writes = vec![
        Write::Delete(Key::unfinished_copy()),
        // The store gets a new id, by which a client learns that it may lack what was sent to it.
        Write::Delete(Key::store_name()),
        Write::Put(migration::finished_note().into_record()),
    ];
    commit(to, ChangeSet::new(Vec::new(), writes)).await?;
    Ok(count)
}

fn pages_of_table(snapshot: Snapshot, table: Table) -> impl Stream<Item = Result<Vec<Stored>, StoreError>> {
    let first_scan = Scan::new(copy_order(table), []);
    stream::try_unfold((snapshot, Some(first_scan)), |(snapshot, scan)| async {
        let Some(scan) = scan else { return Ok(None) };
        let page = snapshot.scan(&scan).await?;
        let next_scan = scan.following(&page)?;
        Ok(Some((page, (snapshot, next_scan))))
    })
}

/// An index that has every record of `table`. A run's key is random, but its id rises with the time of its arrival. In
/// that order, stores read and write runs nearly as they lie on the disk.
fn copy_order(table: Table) -> Index {
    if table == Table::RUNS { Index::RUNS_BY_ID } else { table.key() }
}

/// The records of the next commit, or none at the end. They are of two tables at most, since a store may take a lock
/// for each key of a small table.
async fn next_batch<E>(pages: &mut (impl Stream<Item = Result<Page, E>> + Unpin)) -> Result<Vec<(i64, Record)>, E> {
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

async fn first_table_in_use(store: &dyn Store) -> Result<Option<Table>, StoreError> {
    for table in Table::all_with_data() {
        if !store.scan(&Scan::new(table.key(), []).limited_to(1)).await?.is_empty() {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

/// Commits `writes`, on the condition that their keys are free.
async fn create(to: &dyn Store, writes: Vec<Write>) -> Result<(), CopyError> {
    let absent = writes.iter().map(|write| Guard { key: write.key(), version: None }).collect();
    commit(to, ChangeSet::new(absent, writes)).await
}

/// Commits `changes`. A conflict is an error, since nothing else may write to the target.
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
        let from = MemoryStore::new();
        let to = MemoryStore::new();
        let project = ProjectId::random();
        // In JSON each takes a little over 64 KiB, so 64 of them fill a commit.
        let chunk =
            |place| ViewChunk { project, segment: uuid::Uuid::max(), place, layout: 0, bytes: vec![7; 48 << 10] };
        create(&from, (0..150).map(|place| Write::Put(chunk(place).into_record())).collect()).await.unwrap();

        let mut counts = Vec::new();
        assert_eq!(copy(&from, &to, |count| counts.push(count)).await.unwrap(), 150);

        assert_eq!(counts, [64, 128, 150]);
        let all = Scan::new(Table::VIEW.key(), []).limited_to(200);
        let contents =
            |page: Vec<Stored>| Vec::from_iter(page.into_iter().map(|stored| (stored.sequence, stored.record)));
        assert!(contents(from.scan(&all).await.unwrap()) == contents(to.scan(&all).await.unwrap()));
    }
}
