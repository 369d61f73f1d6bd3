//! Reading the store as one commit has left it: its trees, with the pending index changes laid over them.

use std::{
    cmp::Ordering,
    ops::Bound,
    sync::{Arc, OnceLock},
};

use loupe_runs::store::{Index, Key, Scan, StoreError, Stored, Table, codec};
use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};
use tokio::sync::Semaphore;

use crate::{
    error::{Fault, catch_panic},
    format::{self, Bytes, Row},
    pending::{EntryRange, EntryState, Pending},
    sync::RwLock,
};

/// A read of up to this many records takes less time than handing it to another thread would.
const LARGEST_INLINE_READ: usize = 32;
/// How many records a larger scan reads inline, to see whether it has more. If so, those are read twice.
const PROBE_LIMIT: usize = 4;

/// How many larger reads run at once in the process. The runtime would start a thread for each, and an allocator keeps
/// megabytes for each thread.
const MAX_BLOCKING_READS: usize = 4;
static BLOCKING_READS: Semaphore = Semaphore::const_new(MAX_BLOCKING_READS);

/// The reader of the last commit, or none while the file is closed. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct LatestReader(Arc<RwLock<Option<Arc<Reader>>>>);

impl LatestReader {
    pub(crate) fn get(&self) -> Option<Arc<Reader>> {
        self.0.read().clone()
    }

    pub(crate) fn set(&self, reader: Option<Reader>) {
        *self.0.write() = reader.map(Arc::new);
    }
}

/// A slot that all readers of one file share. Once a rewrite has replaced that file, the slot keeps it open until its
/// last reader is dropped.
pub(crate) type RetiredFile = Arc<OnceLock<Database>>;

/// The store as one commit has left it.
pub(crate) struct Reader {
    transaction: ReadTransaction,
    /// One slot for each of [`Table::ALL`]. Opening a tree costs as much as a lookup in it, so they stay open.
    trees: Vec<OnceLock<Box<Trees>>>,
    pub(crate) pending: Pending,
    /// The file's format. A table that a later format has added is missing, and reads as empty.
    format: u32,
    // Declared last, so that the file closes after the transaction has ended.
    retired: RetiredFile,
}

struct Trees {
    rows: ReadOnlyTable<i64, Bytes>,
    keys: ReadOnlyTable<Bytes, i64>,
}

impl Reader {
    /// The first reader of a file that was just opened.
    pub(crate) fn open(database: &Database, format: u32, retired: &RetiredFile) -> Result<Self, Fault> {
        let transaction = database.begin_read()?;
        let pending = Pending::load(&transaction)?;
        Ok(Self::new(transaction, pending, format, retired))
    }

    /// The reader of the commit that has just followed this one's, and has left `pending`.
    pub(crate) fn after_commit(&self, database: &Database, pending: Pending) -> Result<Self, Fault> {
        Ok(Self::new(database.begin_read()?, pending, self.format, &self.retired))
    }

    pub(crate) async fn get(self: &Arc<Self>, keys: &[Key]) -> Result<Vec<Option<Stored>>, Fault> {
        if keys.len() <= LARGEST_INLINE_READ {
            return run_inline(|| self.blocking_get(keys)).await;
        }
        let reader = Arc::clone(self);
        let keys = keys.to_vec();
        run_on_blocking_thread(move || reader.blocking_get(&keys)).await
    }

    pub(crate) async fn scan(self: &Arc<Self>, scan: &Scan) -> Result<Vec<Stored>, Fault> {
        if scan.limit() <= LARGEST_INLINE_READ {
            return run_inline(|| self.blocking_scan(scan)).await;
        }

        // Most scans with a high limit find next to nothing, such as that of a run's commands. They need no thread.
        let probe = scan.clone().limited_to(PROBE_LIMIT);
        let first_records = run_inline(|| self.blocking_scan(&probe)).await?;
        if first_records.len() < PROBE_LIMIT {
            return Ok(first_records);
        }

        let reader = Arc::clone(self);
        let scan = scan.clone();
        run_on_blocking_thread(move || reader.blocking_scan(&scan)).await
    }

    fn new(transaction: ReadTransaction, pending: Pending, format: u32, retired: &RetiredFile) -> Self {
        let trees = Table::ALL.iter().map(|_| OnceLock::new()).collect();
        Self { transaction, trees, pending, format, retired: Arc::clone(retired) }
    }

    fn blocking_get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, Fault> {
        keys.iter().map(|key| self.get_one(key)).collect()
    }

    fn get_one(&self, key: &Key) -> Result<Option<Stored>, Fault> {
        let table = key.table();
        if self.lacks(table) {
            return Ok(None);
        }
        let trees = self.trees_of(table)?;
        let Some(sequence) = self.pending.sequence_of(table, &codec::encode(key.values()), &trees.keys)? else {
            return Ok(None);
        };
        match read_row(&trees.rows, sequence) {
            Ok(stored) => Ok(Some(stored)),
            Err(Fault::BadRecord(cause)) => {
                Err(Fault::NamedBadRecord(StoreError::damaged(key.clone(), key.values().into(), cause)))
            }
            Err(fault) => Err(fault),
        }
    }

    fn blocking_scan(&self, scan: &Scan) -> Result<Vec<Stored>, Fault> {
        let table = scan.index().table();
        if self.lacks(table) {
            return Ok(Vec::new());
        }
        if scan.index() == table.key() {
            return self.scan_tree(&self.trees_of(table)?.keys, scan, |_, sequence| Ok(sequence));
        }
        let entries = self.transaction.open_table(format::entries_of(scan.index()))?;
        self.scan_tree(&entries, scan, |entry, ()| format::sequence_of(entry))
    }

    /// The records that `scan` covers. It goes through the index's `tree` and its pending changes side by side.
    /// `sequence_of` gives the sequence that an entry of the tree, with its value, leads to.
    fn scan_tree<V: redb::Value + 'static>(
        &self,
        tree: &ReadOnlyTable<Bytes, V>,
        scan: &Scan,
        sequence_of: impl Fn(&[u8], V::SelfType<'_>) -> Result<i64, Fault>,
    ) -> Result<Vec<Stored>, Fault> {
        let is_descending = scan.is_descending();
        let bounds = ScanBounds::of(scan);
        let mut tree_entries = tree.range(bounds.range())?;
        let mut next_in_tree = || {
            let next = if is_descending { tree_entries.next_back() } else { tree_entries.next() };
            next.transpose()
        };
        let mut changes =
            self.pending.within(scan.index(), bounds.range(), is_descending, scan.limit()).into_iter().peekable();
        let rows = &self.trees_of(scan.index().table())?.rows;

        let mut page = Vec::new();
        let mut in_tree = next_in_tree()?;
        while page.len() < scan.limit() {
            // Whether the next change comes before the tree's next entry, is of that entry, or comes after it.
            let order = match (changes.peek(), &in_tree) {
                (Some(change), Some((entry, _))) if is_descending => entry.value().cmp(&change.entry),
                (Some(change), Some((entry, _))) => change.entry.as_slice().cmp(entry.value()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => break,
            };

            if let Some((entry, value)) = &in_tree
                && order == Ordering::Greater
            {
                let sequence = sequence_of(entry.value(), value.value())?;
                page.push(self.read_scanned(rows, scan.index(), entry.value(), sequence)?);
            } else if let Some(change) = changes.next()
                && let EntryState::Present(sequence) = change.state
            {
                page.push(self.read_scanned(rows, scan.index(), &change.entry, sequence)?);
            }
            if order != Ordering::Less {
                in_tree = next_in_tree()?;
            }
        }
        Ok(page)
    }

    /// Reads the record that an `entry` of an index leads to. The error for a damaged one names it, where that can be
    /// done.
    fn read_scanned(
        &self,
        rows: &ReadOnlyTable<i64, Bytes>,
        index: Index,
        entry: &[u8],
        sequence: i64,
    ) -> Result<Stored, Fault> {
        let cause = match read_row(rows, sequence) {
            Err(Fault::BadRecord(cause)) => cause,
            result => return result,
        };
        let table = index.table();
        if let Some(key) = self.search_key(table, sequence)?
            && let Some(key) = codec::decode(&key, table.key().columns())
            && let Some(position) = codec::decode(entry, index.columns())
        {
            return Err(Fault::NamedBadRecord(StoreError::damaged(Key::new(table, key), position, cause)));
        }
        Err(Fault::BadRecord(cause))
    }

    /// The encoded key of a damaged record. Its own bytes cannot tell, and no tree leads from a sequence to a key, so
    /// this searches all keys of the table.
    fn search_key(&self, table: Table, sequence: i64) -> Result<Option<Vec<u8>>, Fault> {
        for change in self.pending.all_of(table.key()) {
            if change.state == EntryState::Present(sequence) {
                return Ok(Some(change.entry));
            }
        }
        for entry in self.trees_of(table)?.keys.iter()? {
            let (key, value) = entry?;
            if value.value() == sequence {
                return Ok(Some(key.value().to_vec()));
            }
        }
        Ok(None)
    }

    /// Whether the file is of a format from before this table.
    fn lacks(&self, table: Table) -> bool {
        table.first_format() > self.format
    }

    /// The trees of a table, which it opens at their first use.
    fn trees_of(&self, table: Table) -> Result<&Trees, Fault> {
        let Some(nth) = Table::ALL.iter().position(|&listed| listed == table) else {
            return Err(Fault::BadRecord(format!("no table is named `{}`", table.name())));
        };
        if let Some(trees) = self.trees[nth].get() {
            return Ok(trees);
        }
        let rows = self.transaction.open_table(format::rows_of(table))?;
        let keys = self.transaction.open_table(format::keys_of(table))?;
        Ok(self.trees[nth].get_or_init(|| Box::new(Trees { rows, keys })))
    }
}

/// The encoded entries between which a scan runs.
struct ScanBounds {
    prefix: Vec<u8>,
    /// The first entry beyond all that have the prefix, if there can be one.
    beyond_prefix: Option<Vec<u8>>,
    /// The entry after which the scan goes on, in its own direction.
    after: Option<Vec<u8>>,
    is_descending: bool,
}

impl ScanBounds {
    fn of(scan: &Scan) -> Self {
        let prefix = codec::encode(scan.prefix());
        Self {
            beyond_prefix: codec::end_of_prefix(&prefix),
            prefix,
            after: scan.after().map(|after| codec::encode(scan.prefix().iter().chain(after))),
            is_descending: scan.is_descending(),
        }
    }

    fn range(&self) -> EntryRange<'_> {
        let lowest = Bound::Included(self.prefix.as_slice());
        let highest = self.beyond_prefix.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        match self.after.as_deref() {
            None => (lowest, highest),
            Some(after) if self.is_descending => (lowest, Bound::Excluded(after)),
            Some(after) => (Bound::Excluded(after), highest),
        }
    }
}

fn read_row(rows: &ReadOnlyTable<i64, Bytes>, sequence: i64) -> Result<Stored, Fault> {
    let bytes = format::row_at(rows, sequence)?;
    let row = Row::parse(bytes.value())?;
    Ok(Stored::new(row.record()?, row.version, sequence))
}

async fn run_inline<T>(read: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    // Nothing else here yields, and a loop of reads must not keep its thread from other tasks.
    tokio::task::coop::consume_budget().await;
    catch_panic(read)
}

async fn run_on_blocking_thread<T: Send + 'static>(
    read: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let permit = BLOCKING_READS.acquire().await.map_err(std::io::Error::other)?;
    let task = tokio::task::spawn_blocking(move || {
        // The task outlives a caller that is cancelled, so it holds the permit.
        let _permit = permit;
        catch_panic(read)
    });
    task.await.map_err(std::io::Error::other)?
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering::SeqCst},
        time::Duration,
    };

    use super::*;

    #[tokio::test]
    async fn many_large_reads_share_a_few_threads() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        let count_running_reads = || {
            let running = RUNNING.fetch_add(1, SeqCst) + 1;
            std::thread::sleep(Duration::from_millis(5));
            RUNNING.fetch_sub(1, SeqCst);
            Ok(running)
        };

        let mut reads = tokio::task::JoinSet::new();
        for _ in 0..40 {
            reads.spawn(run_on_blocking_thread(count_running_reads));
        }
        for running in reads.join_all().await {
            assert!(matches!(running, Ok(1..=MAX_BLOCKING_READS)));
        }
    }
}
