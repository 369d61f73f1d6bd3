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
}

impl Upkeep<'_> {
    /// The id of the store. Whoever remembers what a store holds learns by another id that this is no longer so.
    ///
    /// # Errors
    /// The store failed.
    pub async fn store_id(self) -> Result<StoreId> {
        let attempt = || async {
            let mut tx = self.runs.begin();
            if let Some(StoreName { id }) = tx.get(Key::store_name()).await? {
                return Ok(StoreId { id, is_new: false });
            }
            let id = Uuid::new_v4();
            tx.put(StoreName { id });
            tx.commit(StoreId { id, is_new: true }).await
        };
        self.runs.retry(attempt).await
    }
}
