//! The store that keeps nothing once the process ends.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
    sync::Arc,
};

use async_trait::async_trait;

use super::{
    ChangeSet, Commit, Guard, Index, Key, Scan, Snapshot, SnapshotReader, Store, StoreError, Stored, Value, Write,
};
use crate::{record::Record, sync::Mutex};

/// A [`Store`] in memory, for tests and trials. It is also the shortest statement of what a store must do.
#[derive(Debug, Default)]
pub struct MemoryStore(Mutex<Contents>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        Ok(self.0.lock().get_all(keys))
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        Ok(self.0.lock().page(scan))
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let mut contents = self.0.lock();
        if !changes.guards.iter().all(|guard| contents.satisfies(guard)) {
            return Ok(Commit::Conflict);
        }
        for write in changes.writes {
            // A record that is replaced keeps its sequence, which is its place in the order of creation.
            let old_sequence = contents.remove(&write.key());
            match write {
                Write::Put(record) => contents.insert(record, old_sequence),
                Write::Restore(record, sequence) => contents.insert(record, Some(sequence)),
                Write::Delete(_) => {}
            }
        }
        Ok(Commit::Applied)
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        Ok(Snapshot::new(self.0.lock().clone()))
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

#[async_trait]
impl SnapshotReader for Contents {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        Ok(self.get_all(keys))
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        Ok(self.page(scan))
    }
}

#[derive(Debug, Clone, Default)]
struct Contents {
    /// The source of versions and sequences.
    counter: i64,
    /// The records of each index, by their positions. A table's key is one of its indexes.
    indexes: HashMap<Index, BTreeMap<Vec<Value>, Arc<Stored>>>,
}

impl Contents {
    fn get_all(&self, keys: &[Key]) -> Vec<Option<Stored>> {
        keys.iter().map(|key| self.find(key).cloned()).collect()
    }

    fn page(&self, scan: &Scan) -> Vec<Stored> {
        let Some(index) = self.indexes.get(&scan.index()) else { return Vec::new() };
        let prefix = scan.prefix();
        let after = scan.after().map(|after| Bound::Excluded([prefix, after].concat()));
        let rows: Box<dyn Iterator<Item = _>> = if scan.is_descending() {
            let end = after.unwrap_or(Bound::Unbounded);
            let rows = index.range((Bound::Unbounded, end)).rev();
            // With no position to start after, the range begins at the index's end, beyond the prefix.
            Box::new(rows.skip_while(|(position, _)| position[..prefix.len()] > *prefix))
        } else {
            let start = after.unwrap_or(Bound::Included(prefix.to_vec()));
            Box::new(index.range((start, Bound::Unbounded)))
        };
        let rows = rows.take_while(|(position, _)| position.starts_with(prefix));
        rows.take(scan.limit()).map(|(_, stored)| Stored::clone(stored)).collect()
    }

    fn satisfies(&self, guard: &Guard) -> bool {
        self.find(&guard.key).map(|stored| stored.version) == guard.version
    }

    fn find(&self, key: &Key) -> Option<&Stored> {
        self.indexes.get(&key.table().key())?.get(key.values()).map(Arc::as_ref)
    }

    /// Adds a record under a free key. Without a `sequence` it gets a new one.
    fn insert(&mut self, record: Record, sequence: Option<i64>) {
        // The counter passes a restored sequence, so that all later ones are higher.
        self.counter = self.counter.max(sequence.unwrap_or(0)) + 1;
        let stored = Arc::new(Stored::new(record, self.counter, sequence.unwrap_or(self.counter)));
        for (index, position) in positions(&stored) {
            self.indexes.entry(index).or_default().insert(position, Arc::clone(&stored));
        }
    }

    /// Removes the record under `key`, if there is one, and returns its sequence.
    fn remove(&mut self, key: &Key) -> Option<i64> {
        let stored = self.indexes.get_mut(&key.table().key())?.remove(key.values())?;
        for (index, position) in positions(&stored) {
            self.indexes.entry(index).or_default().remove(&position);
        }
        Some(stored.sequence)
    }
}

/// Each index that `stored` is in, with its position there.
fn positions(stored: &Stored) -> impl Iterator<Item = (Index, Vec<Value>)> {
    let indexes = stored.record.table().indexes();
    indexes.filter_map(|index| Some((index, stored.record.position(index, stored.sequence)?)))
}
