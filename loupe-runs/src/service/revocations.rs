//! Remembering what a host has taken back.

use uuid::Uuid;

use super::Runs;
use crate::{Result, record::Revocation, store::Key, value::Timestamp};

impl Runs {
    /// Remembers on every replica that `id` no longer holds. It is for a host that signs its sessions and stores none,
    /// so that a sign-out ends a cookie's copies too. The sweep forgets it after `until`, when it has expired anyway.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let (runs, session) = (loupe_runs::Runs::new(loupe_runs::store::MemoryStore::new()), uuid::Uuid::new_v4());
    /// runs.revoke(session, runs.now().plus_seconds(30 * 86_400)).await?;
    /// assert!(runs.is_revoked(session).await?);
    /// # Ok(()) }
    /// ```
    pub async fn revoke(&self, id: Uuid, until: Timestamp) -> Result<()> {
        self.retry(|| {
            let mut tx = self.begin();
            tx.put(Revocation { id, until });
            tx.commit(())
        })
        .await
    }

    /// Whether `id` was [revoked](Self::revoke).
    pub async fn is_revoked(&self, id: Uuid) -> Result<bool> {
        Ok(self.get::<Revocation>(Key::revocation(id)).await?.is_some())
    }
}
