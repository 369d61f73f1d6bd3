//! Which locks a batch needs. Their ids are part of the format: replicas of different releases must meet on them.

use std::collections::BTreeMap;

use loupe_runs::store::{Key, Table, codec};

use super::EncodedSet;
use crate::transaction::{Locks, Mode, counter_lock};

/// All transactions share room for a few thousand locks, so above this many keys a batch locks their table.
const MAX_KEYS_PER_TABLE: usize = 256;

/// The locks of a batch: exclusive on each key that it writes, and shared on each that it only guards. Every report
/// guards its project's tombstone, and reports must not wait for each other there.
pub(super) fn of(batch: &[EncodedSet], moves_counter: bool) -> Locks {
    let mut tables = BTreeMap::<Table, Locks>::new();
    for set in batch {
        for guard in &set.guards {
            tables.entry(guard.key.table()).or_default().add(key_lock(&guard.key), Mode::Shared);
        }
        for write in &set.writes {
            tables.entry(write.key.table()).or_default().add(key_lock(&write.key), Mode::Exclusive);
        }
    }

    let mut locks = Locks::default();
    // `setval` beside another's `nextval` could set the counter back.
    locks.add(counter_lock(), if moves_counter { Mode::Exclusive } else { Mode::Shared });
    for (table, of_keys) in tables {
        if of_keys.len() > MAX_KEYS_PER_TABLE {
            locks.add(table_lock(table), Mode::Exclusive);
        } else {
            locks.add(table_lock(table), Mode::Shared);
            locks.append(of_keys);
        }
    }
    locks
}

/// The high half of its id is a hash of the table's name, and the low half is 0.
fn table_lock(table: Table) -> i64 {
    i64::from(crc32fast::hash(table.name().as_bytes())) << 32
}

/// The low half of its id is a hash of the key's values. Two keys that share a lock only wait for each other.
fn key_lock(key: &Key) -> i64 {
    table_lock(key.table()) | i64::from(crc32fast::hash(&codec::encode(key.values())).max(1))
}
