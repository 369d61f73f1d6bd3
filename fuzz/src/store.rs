//! A store that checks that each record could be kept by the real stores.

use async_trait::async_trait;
use loupe_runs::{
    record::Record,
    store::{ChangeSet, Commit, Key, MemoryStore, Scan, Snapshot, Store, StoreError, Stored, Write},
};

/// A store in memory that panics on a record which redb or Postgres could not give back as it was.
#[derive(Default)]
pub(crate) struct StrictStore(MemoryStore);

#[async_trait]
impl Store for StrictStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.0.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.0.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        for write in &changes.writes {
            if let Write::Put(record) = write {
                assert_storable(record);
            }
        }
        self.0.commit(changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.0.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Asserts that `record` survives both stored forms: the JSON of Postgres and the MessagePack of redb.
fn assert_storable(record: &Record) {
    let json = serde_json::to_string(record).unwrap();
    assert_eq!(serde_json::from_str::<Record>(&json).unwrap(), *record);
    // Escaped backslashes are removed first, so that a text which only spells out the escape of a NUL passes.
    assert!(!json.replace(r"\\", "").contains(r"\u0000"), "Postgres cannot store a NUL: {json}");

    let packed = rmp_serde::to_vec_named(record).unwrap();
    assert_eq!(rmp_serde::from_slice::<Record>(&packed).unwrap(), *record);
}
