//! The store that keeps nothing once the process ends.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;

use super::{ChangeSet, Commit, Index, Key, Scan, Snapshot, SnapshotReader, Store, StoreError, Stored, Value, Write};
use crate::record::Record;

/// A [`Store`] in memory, for tests and trials. It is also the shortest statement of what a store must do.
#[derive(Debug, Default)]
pub struct MemoryStore(Mutex<Contents>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        Ok(self.contents().get_all(keys))
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        Ok(self.contents().page(scan))
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let mut contents = self.contents();
        if changes.guards.iter().any(|guard| contents.held(&guard.key).map(|held| held.version) != guard.version) {
            return Ok(Commit::Conflict);
        }
        for write in changes.writes {
            let held_sequence = contents.remove(&write.key());
            match write {
                Write::Put(record) => contents.insert(record, held_sequence),
                Write::Restore(record, sequence) => contents.insert(record, Some(sequence)),
                Write::Delete(_) => {}
            }
        }
        Ok(Commit::Applied)
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        Ok(Snapshot::new(self.contents().clone()))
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
    indexes: HashMap<Index, BTreeMap<Vec<Value>, Arc<Stored>>>,
}

impl Contents {
    fn get_all(&self, keys: &[Key]) -> Vec<Option<Stored>> {
        keys.iter().map(|key| self.held(key).cloned()).collect()
    }

    fn page(&self, scan: &Scan) -> Vec<Stored> {
        let Some(index) = self.indexes.get(&scan.index()) else { return Vec::new() };
        let prefix = scan.prefix();
        let after = scan.after().map(|after| Bound::Excluded([prefix, after].concat()));
        let rows: Box<dyn Iterator<Item = _>> = if scan.is_descending() {
            let rows = index.range((Bound::Unbounded, after.unwrap_or(Bound::Unbounded))).rev();
            Box::new(rows.skip_while(|(position, _)| position[..prefix.len()] > *prefix))
        } else {
            Box::new(index.range((after.unwrap_or(Bound::Included(prefix.to_vec())), Bound::Unbounded)))
        };
        let rows = rows.take_while(|(position, _)| position.starts_with(prefix));
        rows.take(scan.limit()).map(|(_, stored)| Stored::clone(stored)).collect()
    }

    fn held(&self, key: &Key) -> Option<&Stored> {
        self.indexes.get(&key.table().key())?.get(key.values()).map(Arc::as_ref)
    }

    fn insert(&mut self, record: Record, sequence: Option<i64>) {
        self.counter = self.counter.max(sequence.unwrap_or(0)) + 1;
        let stored = Arc::new(Stored::new(record, self.counter, sequence.unwrap_or(self.counter)));
        for (index, position) in positions(&stored) {
            self.indexes.entry(index).or_default().insert(position, Arc::clone(&stored));
        }
    }

    /// Returns the sequence of the record that was there.
    fn remove(&mut self, key: &Key) -> Option<i64> {
        let stored = self.indexes.get_mut(&key.table().key())?.remove(key.values())?;
        for (index, position) in positions(&stored) {
            self.indexes.entry(index).or_default().remove(&position);
        }
        Some(stored.sequence)
    }
}

fn positions(stored: &Stored) -> impl Iterator<Item = (Index, Vec<Value>)> {
    let indexes = stored.record.table().indexes();
    indexes.filter_map(|index| Some((index, stored.record.position(index, stored.sequence)?)))
}
