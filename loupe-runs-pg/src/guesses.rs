//! The records that this process saw last, from which the store [guesses](loupe_runs::store::Store::guess).
//!
//! No read is answered from here. Another replica may have changed any of them, which the guard of a commit then finds.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hashbrown::HashMap;
use loupe_runs::{
    record::Record,
    store::{Guard, Key, Stored},
};

/// At this size all records are forgotten. That also rids the memory of the runs that other replicas have closed.
const MAX_BYTES: usize = 8 << 20;
/// A larger record is not remembered.
const LARGEST_JSON: usize = 16 << 10;
/// About what a record takes in memory beyond the length of its JSON.
const OVERHEAD_BYTES: usize = 1536;
/// An older guess is not used. A database that is restored, or fails over to a standby that lags, hands out some
/// versions a second time, and a guard could then pass for another record.
const KEPT_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Guesses(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    records: HashMap<Key, Remembered>,
    bytes: usize,
}

struct Remembered {
    stored: Stored,
    bytes: usize,
    seen_at: Instant,
}

/// What one write changes in the guesses, once its commit is applied.
pub(crate) struct Update {
    /// The place of the write in its change set.
    place: usize,
    key: Key,
    /// `None` forgets the key.
    put: Option<Put>,
}

struct Put {
    record: Record,
    json_bytes: usize,
    /// `None` for a new record, whose sequence is its first version.
    sequence: Option<i64>,
}

impl Guesses {
    /// The guess for each key, where there is a recent one.
    pub(crate) fn of(&self, keys: &[Key]) -> Vec<Option<Stored>> {
        let memory = self.memory();
        let mut guesses = Vec::with_capacity(keys.len());
        for key in keys {
            let recent = memory.records.get(key).filter(|remembered| remembered.seen_at.elapsed() < KEPT_FOR);
            guesses.push(recent.map(|remembered| remembered.stored.clone()));
        }
        guesses
    }

    pub(crate) fn note_read(&self, key: &Key, found: Option<&Stored>, json_bytes: usize) {
        match found {
            Some(stored) if is_kept(&stored.record, json_bytes) => {
                // The copies are made before the lock is taken.
                let key = key.clone();
                let stored = stored.clone();
                self.memory().insert(key, stored, json_bytes);
            }
            _ => self.memory().remove(key),
        }
    }

    /// What follows from the write of `record` under `guards`, if anything. Without a record, the write is a delete.
    pub(crate) fn update_for(
        &self,
        place: usize,
        key: &Key,
        record: Option<Record>,
        json_bytes: usize,
        guards: &[Guard],
    ) -> Option<Update> {
        let memory = self.memory();
        let remembered = memory.records.get(key).map(|remembered| &remembered.stored);
        if let Some(record) = record
            && is_kept(&record, json_bytes)
            && let Some(guard) = guards.iter().find(|guard| guard.key == *key)
        {
            // Postgres answers with the version alone, so the sequence must be known from what the write replaces.
            let replaced = remembered.filter(|stored| Some(stored.version) == guard.version);
            let is_new = guard.version.is_none();
            if is_new || replaced.is_some() {
                let put = Put { record, json_bytes, sequence: replaced.map(|replaced| replaced.sequence) };
                return Some(Update { place, key: key.clone(), put: Some(put) });
            }
        }
        if remembered.is_some() {
            return Some(Update { place, key: key.clone(), put: None });
        }
        None
    }

    /// `versions` has one for each write of the change set that was applied.
    pub(crate) fn note_commit(&self, updates: Vec<Update>, versions: &[i64]) {
        let mut memory = self.memory();
        for Update { place, key, put } in updates {
            match (put, versions.get(place)) {
                (Some(put), Some(&version)) => {
                    let stored = Stored::new(put.record, version, put.sequence.unwrap_or(version));
                    memory.insert(key, stored, put.json_bytes);
                }
                _ => memory.remove(&key),
            }
        }
    }

    pub(crate) fn forget_all(&self) {
        *self.memory() = Memory::default();
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    fn insert(&mut self, key: Key, stored: Stored, json_bytes: usize) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let bytes = json_bytes + OVERHEAD_BYTES;
        self.bytes += bytes;
        if let Some(replaced) = self.records.insert(key, Remembered { stored, bytes, seen_at: Instant::now() }) {
            self.bytes -= replaced.bytes;
        }
    }

    fn remove(&mut self, key: &Key) {
        if let Some(removed) = self.records.remove(key) {
            self.bytes -= removed.bytes;
        }
    }
}

fn is_kept(record: &Record, json_bytes: usize) -> bool {
    json_bytes <= LARGEST_JSON && record.is_worth_guessing()
}
