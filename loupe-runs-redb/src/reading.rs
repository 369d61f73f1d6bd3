//! Reading.

use std::{
    ops::Bound,
    sync::{Arc, OnceLock, PoisonError, RwLock},
};

use loupe_runs::store::{Index, Key, Scan, StoreError, Stored, Table};
use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};

use crate::{
    error::{Fault, contained},
    format::{self, Bytes, Row},
};

/// A read of up to this many records takes less time than handing it to another thread would.
const LARGEST_INLINE_READ: usize = 32;

/// The reading of the last commit, or none while the file is closed.
#[derive(Clone, Default)]
pub(crate) struct Latest(Arc<RwLock<Option<Arc<Reading>>>>);

impl Latest {
    pub(crate) fn get(&self) -> Option<Arc<Reading>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn set(&self, reading: Option<Reading>) {
        let mut latest = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *latest = reading.map(Arc::new);
    }
}

/// The store as one commit left it.
pub(crate) struct Reading {
    transaction: ReadTransaction,
    /// A table of a later format than this is missing, and reads as empty.
    format: i64,
    // Declared last, so that it closes after the transaction has ended.
    _retired: Retired,
}

/// Where a file that another has replaced stays open for as long as anyone reads it.
pub(crate) type Retired = Arc<OnceLock<Database>>;

impl Reading {
    pub(crate) fn of(database: &Database, format: i64, retired: &Retired) -> Result<Self, Fault> {
        Ok(Self { transaction: database.begin_read()?, format, _retired: Arc::clone(retired) })
    }

    pub(crate) async fn get(self: &Arc<Self>, keys: &[Key]) -> Result<Vec<Option<Stored>>, Fault> {
        if keys.len() <= LARGEST_INLINE_READ {
            return inline(|| self.get_now(keys)).await;
        }
        let (reading, keys) = (Arc::clone(self), keys.to_vec());
        aside(move || reading.get_now(&keys)).await
    }

    pub(crate) async fn scan(self: &Arc<Self>, scan: &Scan) -> Result<Vec<Stored>, Fault> {
        if scan.limit() <= LARGEST_INLINE_READ {
            return inline(|| self.scan_now(scan)).await;
        }
        let (reading, scan) = (Arc::clone(self), scan.clone());
        aside(move || reading.scan_now(&scan)).await
    }

    fn get_now(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, Fault> {
        keys.iter().map(|key| self.get_one(key)).collect()
    }

    fn scan_now(&self, scan: &Scan) -> Result<Vec<Stored>, Fault> {
        let (index, table) = (scan.index(), scan.index().table());
        if self.lacks(table) {
            Ok(Vec::new())
        } else if index == table.key() {
            self.page(format::keys_of(table), scan, |_, sequence| Ok(sequence))
        } else {
            self.page(format::entries_of(index), scan, |entry, ()| format::sequence_of(entry))
        }
    }

    fn lacks(&self, table: Table) -> bool {
        i64::from(table.first_format()) > self.format
    }

    fn get_one(&self, key: &Key) -> Result<Option<Stored>, Fault> {
        if self.lacks(key.table()) {
            return Ok(None);
        }
        let keys = self.transaction.open_table(format::keys_of(key.table()))?;
        let Some(sequence) = keys.get(format::position(key.values()).as_slice())? else { return Ok(None) };
        match stored(&self.transaction.open_table(format::rows_of(key.table()))?, sequence.value()) {
            Err(Fault::Data(cause)) => Err(Fault::Named(StoreError::damaged(key.clone(), key.values().into(), cause))),
            found => found.map(Some),
        }
    }

    /// The records that `scan` covers in `tree`.
    fn page<V: redb::Value>(
        &self,
        tree: TableDefinition<Bytes, V>,
        scan: &Scan,
        sequence_of: impl Fn(&[u8], V::SelfType<'_>) -> Result<i64, Fault>,
    ) -> Result<Vec<Stored>, Fault> {
        let prefix = format::position(scan.prefix());
        let beyond = format::beyond(&prefix);
        let after = scan.after().map(|after| format::position(scan.prefix().iter().chain(after)));
        let after = after.as_deref().map(Bound::Excluded);
        let (first, last) =
            (Bound::Included(prefix.as_slice()), beyond.as_deref().map_or(Bound::Unbounded, Bound::Excluded));

        let tree = self.transaction.open_table(tree)?;
        let rows = self.transaction.open_table(format::rows_of(scan.index().table()))?;
        let entries: &mut dyn Iterator<Item = _> = if scan.is_descending() {
            &mut tree.range((first, after.unwrap_or(last)))?.rev()
        } else {
            &mut tree.range((after.unwrap_or(first), last))?
        };
        let mut page = Vec::new();
        for entry in entries.take(scan.limit()) {
            let (position, value) = entry?;
            let sequence = sequence_of(position.value(), value.value())?;
            page.push(match stored(&rows, sequence) {
                Err(Fault::Data(cause)) => return Err(self.name(scan.index(), position.value(), sequence, cause)?),
                found => found?,
            });
        }
        Ok(page)
    }

    /// Says which record is damaged. Its own bytes cannot tell, and no tree leads from a sequence to a key, so this
    /// searches the table's keys.
    fn name(&self, index: Index, position: &[u8], sequence: i64, cause: String) -> Result<Fault, Fault> {
        let table = index.table();
        for entry in self.transaction.open_table(format::keys_of(table))?.iter()? {
            let (key, its_sequence) = entry?;
            if its_sequence.value() == sequence
                && let Some(key) = format::values(key.value(), table.key().columns())
                && let Some(position) = format::values(position, index.columns())
            {
                return Ok(Fault::Named(StoreError::damaged(Key::new(table, key), position, cause)));
            }
        }
        Ok(Fault::Data(cause))
    }
}

fn stored(rows: &ReadOnlyTable<i64, Bytes>, sequence: i64) -> Result<Stored, Fault> {
    let row = format::row_at(rows, sequence)?;
    let row = Row::parse(row.value())?;
    Ok(Stored::new(row.record()?, row.version, sequence))
}

async fn inline<T>(read: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    // Nothing else here yields, and a loop of reads must not keep its thread from other tasks.
    tokio::task::coop::consume_budget().await;
    contained(read)
}

async fn aside<T: Send + 'static>(read: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(|| contained(read)).await.map_err(std::io::Error::other)?
}
