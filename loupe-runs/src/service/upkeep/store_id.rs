//! Telling one store from another.

use uuid::Uuid;

use super::Upkeep;
use crate::{Result, record::StoreName, store::Key};

/// What tells a store from every other, and from each store that is restored or copied from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreId {
    /// The id, which is random.
    pub id: Uuid,
    /// Whether this call has given the store its id: nobody had asked for it since the store was made or restored.
    pub is_new: bool,
    /// The number of its latest [checkpoint](Upkeep::checkpoint).
    pub checkpoint: u64,
}

impl Upkeep<'_> {
    /// The id of the store. A client that remembers what it has sent to a store learns from a different id that the
    /// store may no longer hold that.
    ///
    /// # Errors
    /// The store failed.
    pub async fn store_id(self) -> Result<StoreId> {
        let attempt = || async {
            let mut tx = self.runs.begin();
            if let Some(StoreName { id, checkpoint }) = tx.get(Key::store_name()).await? {
                return Ok(StoreId { id, is_new: false, checkpoint });
            }
            let id = Uuid::new_v4();
            tx.put(StoreName { id, checkpoint: 0 });
            tx.commit(StoreId { id, is_new: true, checkpoint: 0 }).await
        };
        self.runs.retry(attempt).await
    }

    /// Counts one more checkpoint in the store. A host that keeps the answer elsewhere, and passes it as `last` the
    /// next time, learns when the store was replaced by an older copy of itself: the copy lacks the checkpoint, and
    /// gets a new id.
    ///
    /// # Errors
    /// The store failed.
    pub async fn checkpoint(self, last: Option<(Uuid, u64)>) -> Result<StoreId> {
        let attempt = || async {
            let mut tx = self.runs.begin();
            let (mut name, is_new) = match tx.get::<StoreName>(Key::store_name()).await? {
                Some(stored) if !is_older_copy(stored, last) => (stored, false),
                _ => (StoreName { id: Uuid::new_v4(), checkpoint: 0 }, true),
            };
            name.checkpoint += 1;
            tx.put(name);
            tx.commit(StoreId { id: name.id, is_new, checkpoint: name.checkpoint }).await
        };
        self.runs.retry(attempt).await
    }
}

/// Whether the store has the id of the `last` checkpoint, and yet has not counted that far.
fn is_older_copy(stored: StoreName, last: Option<(Uuid, u64)>) -> bool {
    last.is_some_and(|(id, checkpoint)| stored.id == id && stored.checkpoint < checkpoint)
}
