//! Reading.

use std::{
    ops::Bound,
    sync::{Arc, OnceLock, PoisonError, RwLock},
};

use loupe_runs::store::{Index, Key, Scan, StoreError, Stored, Table, codec};
use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};

use crate::{
    error::{Fault, contained},
    format::{self, Bytes, Row},
    pending::Pending,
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
    /// One for each of [`Table::ALL`]. Opening a tree costs as much as a lookup in it, so they stay open.
    trees: Vec<OnceLock<Box<Trees>>>,
    pub(crate) pending: Pending,
    /// A table of a later format than this is missing, and reads as empty.
    format: u32,
    // Declared last, so that it closes after the transaction has ended.
    _retired: Retired,
}

struct Trees {
    rows: ReadOnlyTable<i64, Bytes>,
    keys: ReadOnlyTable<Bytes, i64>,
}

/// Where a file that another has replaced stays open for as long as anyone reads it.
pub(crate) type Retired = Arc<OnceLock<Database>>;

impl Reading {
    pub(crate) fn of(database: &Database, format: u32, retired: &Retired) -> Result<Self, Fault> {
        let transaction = database.begin_read()?;
        let pending = Pending::of(&transaction)?;
        Ok(Self::new(transaction, pending, format, retired))
    }

    /// That of the commit which has just left `pending`.
    pub(crate) fn following(&self, database: &Database, pending: Pending) -> Result<Self, Fault> {
        Ok(Self::new(database.begin_read()?, pending, self.format, &self._retired))
    }

    fn new(transaction: ReadTransaction, pending: Pending, format: u32, retired: &Retired) -> Self {
        let trees = Table::ALL.iter().map(|_| OnceLock::new()).collect();
        Self { transaction, trees, pending, format, _retired: Arc::clone(retired) }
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
            self.page(&self.trees_of(table)?.keys, scan, |_, sequence| Ok(sequence))
        } else {
            self.page(&self.transaction.open_table(format::entries_of(index))?, scan, |entry, ()| {
                format::sequence_of(entry)
            })
        }
    }

    fn lacks(&self, table: Table) -> bool {
        table.first_format() > self.format
    }

    fn trees_of(&self, table: Table) -> Result<&Trees, Fault> {
        let slot = Table::ALL.iter().zip(&self.trees).find(|(listed, _)| **listed == table);
        let (_, slot) = slot.ok_or_else(|| Fault::Data(format!("no table is named `{}`", table.name())))?;
        if let Some(trees) = slot.get() {
            return Ok(trees);
        }
        let rows = self.transaction.open_table(format::rows_of(table))?;
        let keys = self.transaction.open_table(format::keys_of(table))?;
        Ok(slot.get_or_init(|| Box::new(Trees { rows, keys })))
    }

    fn get_one(&self, key: &Key) -> Result<Option<Stored>, Fault> {
        if self.lacks(key.table()) {
            return Ok(None);
        }
        let trees = self.trees_of(key.table())?;
        let Some(sequence) = sequence_of(&trees.keys, &self.pending, key)? else { return Ok(None) };
        match stored(&trees.rows, sequence) {
            Err(Fault::Data(cause)) => Err(Fault::Named(StoreError::damaged(key.clone(), key.values().into(), cause))),
            found => found.map(Some),
        }
    }

    /// The records that `scan` covers in `tree`.
    fn page<V: redb::Value + 'static>(
        &self,
        tree: &ReadOnlyTable<Bytes, V>,
        scan: &Scan,
        sequence_of: impl Fn(&[u8], V::SelfType<'_>) -> Result<i64, Fault>,
    ) -> Result<Vec<Stored>, Fault> {
        let prefix = codec::encode(scan.prefix());
        let beyond = codec::end_of_prefix(&prefix);
        let after = scan.after().map(|after| codec::encode(scan.prefix().iter().chain(after)));
        let after = after.as_deref().map(Bound::Excluded);
        let (first, last) =
            (Bound::Included(prefix.as_slice()), beyond.as_deref().map_or(Bound::Unbounded, Bound::Excluded));

        let range = if scan.is_descending() { [first, after.unwrap_or(last)] } else { [after.unwrap_or(first), last] };
        let mut merged = tree.range((range[0], range[1]))?;
        let mut next_merged = || if scan.is_descending() { merged.next_back() } else { merged.next() }.transpose();
        let mut pending =
            self.pending.within(scan.index(), range, scan.is_descending(), scan.limit()).into_iter().peekable();

        let rows = &self.trees_of(scan.index().table())?.rows;
        let read = |position: &[u8], sequence| match stored(rows, sequence) {
            Err(Fault::Data(cause)) => Err(self.name(scan.index(), position, sequence, cause)?),
            found => found,
        };
        let (mut page, mut merged) = (Vec::new(), next_merged()?);
        while page.len() < scan.limit() {
            let position = merged.as_ref().map(|(position, _)| position.value());
            let comes_first =
                |entry: &[u8]| position.is_none_or(|it| if scan.is_descending() { entry >= it } else { entry <= it });
            let is_passed = match (pending.next_if(|(entry, _)| comes_first(entry)), &merged) {
                (Some((entry, sequence)), _) => {
                    page.extend(sequence.map(|sequence| read(&entry, sequence)).transpose()?);
                    position == Some(&entry)
                }
                (None, Some((position, value))) => {
                    page.push(read(position.value(), sequence_of(position.value(), value.value())?)?);
                    true
                }
                (None, None) => break,
            };
            if is_passed {
                merged = next_merged()?;
            }
        }
        Ok(page)
    }

    /// Says which record is damaged. Its own bytes cannot tell, and no tree leads from a sequence to a key, so this
    /// searches the table's keys.
    fn name(&self, index: Index, position: &[u8], sequence: i64, cause: String) -> Result<Fault, Fault> {
        let table = index.table();
        let pending = self.pending.within(table.key(), [Bound::Unbounded; 2], false, usize::MAX);
        let mut key = pending.into_iter().find(|&(_, held)| held == Some(sequence)).map(|(key, _)| key);
        let mut merged = self.trees_of(table)?.keys.iter()?;
        while key.is_none()
            && let Some((merged, held)) = merged.next().transpose()?
        {
            key = (held.value() == sequence).then(|| merged.value().to_vec());
        }
        let key = key.and_then(|key| codec::decode(&key, table.key().columns()));
        Ok(match key.zip(codec::decode(position, index.columns())) {
            Some((key, position)) => Fault::Named(StoreError::damaged(Key::new(table, key), position, cause)),
            None => Fault::Data(cause),
        })
    }
}

pub(crate) fn sequence_of(
    keys: &ReadOnlyTable<Bytes, i64>,
    pending: &Pending,
    key: &Key,
) -> Result<Option<i64>, Fault> {
    let position = codec::encode(key.values());
    match pending.get(key.table().key(), &position) {
        Some(sequence) => Ok(sequence),
        None => Ok(keys.get(position.as_slice())?.map(|found| found.value())),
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
