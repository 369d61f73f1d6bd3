//! Which locks a batch needs. Their names are part of the format: replicas of different releases must meet on them.

use std::collections::HashMap;

use loupe_runs::store::{Key, Table, Value};

use super::EncodedSet;
use crate::transaction::{self, Locks, Mode};

/// All transactions share room for a few thousand locks, so above this many keys a batch locks their table.
const MOST_KEYS_OF_A_TABLE: usize = 256;

/// Every commit holds this one.
const COUNTER: &[u8] = b"counter";

pub(crate) fn counter_lock() -> i64 {
    transaction::lock_id(COUNTER)
}

/// Shared on what is only guarded, since every report guards its project's tombstone, and exclusive on what is written.
pub(super) fn of(batch: &[EncodedSet], moves_counter: bool) -> Locks {
    let guarded = batch.iter().flat_map(|set| &set.guards).map(|guard| (&guard.key, Mode::Shared));
    let written = batch.iter().flat_map(|set| &set.writes).map(|write| (&write.key, Mode::Exclusive));
    let mut tables = HashMap::<Table, HashMap<&Key, Mode>>::new();
    for (key, mode) in guarded.chain(written) {
        tables.entry(key.table()).or_default().insert(key, mode);
    }

    let mut locks = Locks::default();
    // `setval` beside another's `nextval` could set the counter back.
    locks.add(COUNTER, if moves_counter { Mode::Exclusive } else { Mode::Shared });
    for (table, keys) in tables {
        if keys.len() > MOST_KEYS_OF_A_TABLE {
            locks.add(table.name().as_bytes(), Mode::Exclusive);
        } else {
            locks.add(table.name().as_bytes(), Mode::Shared);
            keys.into_iter().for_each(|(key, mode)| locks.add(&name(key), mode));
        }
    }
    locks
}

fn name(key: &Key) -> Vec<u8> {
    let mut name = key.table().name().as_bytes().to_vec();
    for value in key.values() {
        name.push(0);
        match value {
            Value::Uuid(uuid) => name.extend(uuid.as_bytes()),
            Value::Integer(integer) => name.extend(integer.to_be_bytes()),
            Value::Time(time) => name.extend(time.unix_millis().to_be_bytes()),
            Value::Text(text) => name.extend(text.as_bytes()),
        }
    }
    name
}
