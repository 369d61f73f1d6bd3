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
    /// The id of the store. Whoever remembers what a store holds learns by another id that this is no longer so.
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

    /// Counts one more checkpoint in the store. A host that keeps the answer elsewhere, and passes it as `last` the next
    /// time, learns when the store was replaced by an older copy of itself: that lacks the checkpoint, and gets a new id.
    ///
    /// # Errors
    /// The store failed.
    pub async fn checkpoint(self, last: Option<(Uuid, u64)>) -> Result<StoreId> {
        let attempt = || async {
            let mut tx = self.runs.begin();
            let held: Option<StoreName> = tx.get(Key::store_name()).await?;
            let name = match (held, last) {
                (Some(held), Some((id, checkpoint))) if held.id == id && held.checkpoint < checkpoint => None,
                _ => held,
            };
            let is_new = name.is_none();
            let mut name = name.unwrap_or_else(|| StoreName { id: Uuid::new_v4(), checkpoint: 0 });
            name.checkpoint += 1;
            tx.put(name);
            tx.commit(StoreId { id: name.id, is_new, checkpoint: name.checkpoint }).await
        };
        self.runs.retry(attempt).await
    }
}
