//! Reading a whole store, to find its damage before an answer does.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use futures_util::StreamExt;

use super::{Index, Scan, Store, StoreError, StoreErrorKind, Stored, Table, ensure_no_unfinished_copy, walk};
use crate::record::Record;

/// Reads every record of a [snapshot](Store::snapshot), and checks that each index has just those that belong in it.
/// It returns how many records are sound, and changes nothing.
///
/// `damage` gets each fault as it is found, and `progress` the count as it grows.
///
/// ```
/// # use loupe_runs::{Runs, store::{MemoryStore, check}};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let store = std::sync::Arc::new(MemoryStore::new());
/// Runs::new(store.clone()).upkeep().update_flags(|flags| flags.run_retention_days = 30).await?;
/// assert_eq!(check(&store, |fault| panic!("{fault}"), |_| ()).await?, 1);
/// # Ok(()) }
/// ```
///
/// # Errors
/// The store is unavailable, or is the target of a copy that has not ended.
pub async fn check(
    store: &dyn Store,
    mut damage: impl FnMut(StoreError),
    mut progress: impl FnMut(u64),
) -> Result<u64, StoreError> {
    let store: Arc<dyn Store> = Arc::new(store.snapshot().await?);
    ensure_no_unfinished_copy(&*store).await?;

    let mut count = 0;
    for table in Table::all_with_data() {
        let mut expected_digests: Vec<_> = table.secondary_indexes().map(Digest::new).collect();
        let mut rows = walk::<Record>(Arc::clone(&store), Scan::new(table.key(), []));
        while let Some(row) = rows.next().await {
            match row {
                Ok(stored) => {
                    for digest in &mut expected_digests {
                        digest.add(&stored);
                    }
                    count += 1;
                    progress(count);
                }
                Err(error) if error.kind() == StoreErrorKind::Corrupt => damage(error),
                Err(error) => return Err(error),
            }
        }
        for expected in expected_digests {
            check_index(&store, expected, &mut damage).await?;
        }
    }
    Ok(count)
}

/// Reads an index, and compares its checksum with the `expected` one, which its table's records give.
async fn check_index(
    store: &Arc<dyn Store>,
    expected: Digest,
    mut damage: impl FnMut(StoreError),
) -> Result<(), StoreError> {
    let mut actual = Digest::new(expected.index);
    let mut rows = walk::<Record>(Arc::clone(store), Scan::new(expected.index, []));
    while let Some(row) = rows.next().await {
        match row {
            Ok(stored) => actual.add(&stored),
            // A damaged record was already reported when its table was read.
            Err(error) if error.damaged_key().is_some() => {}
            Err(error) if error.kind() == StoreErrorKind::Corrupt => damage(error),
            Err(error) => return Err(error),
        }
    }
    if actual != expected {
        damage(StoreError::corrupt(format!("`{}` does not fit its table", expected.index.name())));
    }
    Ok(())
}

/// A checksum of the positions of an index's records, which does not depend on the order in which they are added.
#[derive(PartialEq)]
struct Digest {
    index: Index,
    sum: u64,
}

impl Digest {
    fn new(index: Index) -> Self {
        Self { index, sum: 0 }
    }

    fn add(&mut self, stored: &Stored) {
        if let Some(position) = stored.record.position(self.index, stored.sequence) {
            let mut hasher = DefaultHasher::new();
            position.hash(&mut hasher);
            self.sum = self.sum.wrapping_add(hasher.finish());
        }
    }
}
