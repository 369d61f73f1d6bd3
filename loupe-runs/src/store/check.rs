//! Reading a whole store, to find its damage before an answer does.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use futures_util::StreamExt;

use super::{Index, Key, Scan, Store, StoreError, StoreErrorKind, Stored, copy::tables_of_data, walk};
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
    ensure_finished(&*store).await?;
    let mut count = 0;
    for table in tables_of_data() {
        let mut expected: Vec<_> = table.indexes().skip(1).map(Digest::of).collect();
        let each = |stored: &Stored| {
            expected.iter_mut().for_each(|digest| digest.add(stored));
            count += 1;
            progress(count);
        };
        read(&store, table.key(), each, &mut damage).await?;
        for expected in expected {
            let mut found = Digest::of(expected.index);
            // A damaged record is in several indexes, and was named already.
            let others = |error: StoreError| {
                if error.damaged_key().is_none() {
                    damage(error);
                }
            };
            read(&store, expected.index, |stored| found.add(stored), others).await?;
            if found != expected {
                damage(StoreError::corrupt(format!("`{}` does not fit its table", expected.index.name())));
            }
        }
    }
    Ok(count)
}

pub(super) async fn ensure_finished(store: &dyn Store) -> Result<(), StoreError> {
    match store.get(&[Key::unfinished_copy()]).await?.pop().flatten() {
        Some(_) => Err(StoreError::corrupt("it is the target of a copy that has not ended")),
        None => Ok(()),
    }
}

async fn read(
    store: &Arc<dyn Store>,
    index: Index,
    mut each: impl FnMut(&Stored),
    mut damage: impl FnMut(StoreError),
) -> Result<(), StoreError> {
    let mut rows = walk::<Record>(Arc::clone(store), Scan::new(index, []));
    while let Some(row) = rows.next().await {
        match row {
            Ok(stored) => each(&stored),
            Err(error) if error.kind() == StoreErrorKind::Corrupt => damage(error),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The records of an index, whatever their order, in constant memory.
#[derive(PartialEq)]
struct Digest {
    index: Index,
    sum: u64,
}

impl Digest {
    fn of(index: Index) -> Self {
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
