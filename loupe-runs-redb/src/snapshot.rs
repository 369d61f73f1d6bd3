//! Reading.

use std::{
    ops::Bound,
    sync::{Arc, PoisonError, RwLock},
};

use loupe_runs::store::{Key, Scan, Stored};
use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};

use crate::{
    error::Fault,
    format::{self, Bytes, Row},
};

/// The snapshot of the last commit, or none while the file is closed.
#[derive(Clone, Default)]
pub(crate) struct Latest(Arc<RwLock<Option<Arc<Snapshot>>>>);

impl Latest {
    pub(crate) fn get(&self) -> Option<Arc<Snapshot>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn set(&self, snapshot: Option<Snapshot>) {
        let mut latest = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *latest = snapshot.map(Arc::new);
    }
}

/// The store as one commit left it.
pub(crate) struct Snapshot(ReadTransaction);

impl Snapshot {
    pub(crate) fn of(database: &Database) -> Result<Self, Fault> {
        Ok(Self(database.begin_read()?))
    }

    pub(crate) fn get(&self, key: &Key) -> Result<Option<Stored>, Fault> {
        let keys = self.0.open_table(format::keys_of(key.table()))?;
        let Some(sequence) = keys.get(format::position(key.values()).as_slice())? else { return Ok(None) };
        stored(&self.0.open_table(format::rows_of(key.table()))?, sequence.value()).map(Some)
    }

    pub(crate) fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, Fault> {
        let (index, table) = (scan.index(), scan.index().table());
        let sequences = if index == table.key() {
            self.page(format::keys_of(table), scan, |_, sequence| Ok(sequence))?
        } else {
            self.page(format::entries_of(index), scan, |entry, ()| format::sequence_of(entry))?
        };
        let rows = self.0.open_table(format::rows_of(table))?;
        sequences.into_iter().map(|sequence| stored(&rows, sequence)).collect()
    }

    /// The sequences of the records that `scan` covers in `tree`.
    fn page<V: redb::Value>(
        &self,
        tree: TableDefinition<Bytes, V>,
        scan: &Scan,
        sequence_of: impl Fn(&[u8], V::SelfType<'_>) -> Result<i64, Fault>,
    ) -> Result<Vec<i64>, Fault> {
        let prefix = format::position(scan.prefix());
        let beyond = format::beyond(&prefix);
        let after = scan.after().map(|after| format::position(scan.prefix().iter().chain(after)));
        let after = after.as_deref().map(Bound::Excluded);
        let (first, last) =
            (Bound::Included(prefix.as_slice()), beyond.as_deref().map_or(Bound::Unbounded, Bound::Excluded));

        let tree = self.0.open_table(tree)?;
        let entries: &mut dyn Iterator<Item = _> = if scan.is_descending() {
            &mut tree.range((first, after.unwrap_or(last)))?.rev()
        } else {
            &mut tree.range((after.unwrap_or(first), last))?
        };
        let mut sequences = Vec::new();
        for entry in entries.take(scan.limit()) {
            let (position, value) = entry?;
            sequences.push(sequence_of(position.value(), value.value())?);
        }
        Ok(sequences)
    }
}

fn stored(rows: &ReadOnlyTable<i64, Bytes>, sequence: i64) -> Result<Stored, Fault> {
    let row = format::row_at(rows, sequence)?;
    let row = Row::parse(row.value())?;
    Ok(Stored::new(row.record()?, row.version, sequence))
}
