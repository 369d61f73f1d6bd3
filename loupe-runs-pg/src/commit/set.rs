//! A change set as it is sent. Its caller encodes it, so that the lane's one task does not have to.

use loupe_runs::{
    record::Record,
    store::{ChangeSet, Column, Guard, Key, StoreError, Value, Write},
};

use crate::guesses::{Guesses, Update};

/// What a guard or a write counts for beside its JSON, in bytes. It bounds the locks and rows of a batch.
const KEY_WEIGHT: usize = 2048;

pub(crate) struct EncodedSet {
    pub(super) guards: Vec<Guard>,
    pub(super) writes: Vec<EncodedWrite>,
    pub(super) weight: u32,
}

pub(super) struct EncodedWrite {
    pub(super) key: Key,
    /// `None` deletes.
    pub(super) row: Option<Row>,
}

pub(super) struct Row {
    /// Its values in the columns that are not of the key.
    pub(super) values: Vec<(Column, Value)>,
    pub(super) json: String,
    pub(super) restored_sequence: Option<i64>,
}

impl EncodedSet {
    /// Also returns what the set changes in `guesses` if it is applied.
    pub(crate) fn new(changes: ChangeSet, guesses: &Guesses) -> Result<(Self, Vec<Update>), StoreError> {
        let guards = changes.guards;
        let mut writes = Vec::with_capacity(changes.writes.len());
        let mut updates = Vec::new();
        let mut weight = KEY_WEIGHT * (guards.len() + changes.writes.len()).max(1);
        for (place, write) in changes.writes.into_iter().enumerate() {
            let (encoded, record) = match write {
                Write::Put(record) => (EncodedWrite::put(&record, None)?, Some(record)),
                Write::Restore(record, sequence) => (EncodedWrite::put(&record, Some(sequence))?, None),
                Write::Delete(key) => (EncodedWrite { key, row: None }, None),
            };
            updates.extend(guesses.update_for(place, &encoded.key, record, encoded.bytes(), &guards));
            weight += encoded.bytes();
            writes.push(encoded);
        }
        Ok((Self { guards, writes, weight: weight.try_into().unwrap_or(u32::MAX) }, updates))
    }
}

impl EncodedWrite {
    fn put(record: &Record, restored_sequence: Option<i64>) -> Result<Self, StoreError> {
        let key = record.key();
        let mut values = Vec::new();
        for column in record.table().columns().into_iter().skip(key.values().len()) {
            if let Some(value) = record.value(column) {
                values.push((column, value));
            }
        }
        let json = serde_json::to_string(record).map_err(StoreError::corrupt)?;
        Ok(Self { key, row: Some(Row { values, json, restored_sequence }) })
    }

    pub(super) fn bytes(&self) -> usize {
        self.row.as_ref().map_or(0, |row| row.json.len())
    }

    pub(super) fn restored_sequence(&self) -> Option<i64> {
        self.row.as_ref()?.restored_sequence
    }
}
