//! Deleting many records, in commits that are small enough to let reports through.

use futures_util::{StreamExt, TryStreamExt};

use crate::{
    Result,
    record::Record,
    service::Runs,
    store::{Key, Scan},
};

const DELETES_PER_COMMIT: usize = 64;

impl Runs {
    /// Deletes all records of a scan, damaged ones too.
    pub(crate) async fn erase(&self, scan: Scan) -> Result<()> {
        let keys = self.walk::<Record>(scan).map(|row| match row {
            Ok(stored) => Ok(stored.record.key()),
            Err(error) => error.damaged_key().cloned().ok_or(error),
        });
        let mut batches = keys.try_chunks(DELETES_PER_COMMIT);
        while let Some(keys) = batches.try_next().await.map_err(|failed| failed.1)? {
            self.erase_keys(&keys).await?;
        }
        Ok(())
    }

    /// Deletes records in one commit, whatever they hold by now.
    pub(crate) async fn erase_keys(&self, keys: &[Key]) -> Result<()> {
        self.retry(|| {
            let mut tx = self.begin();
            for key in keys {
                tx.delete(key.clone());
            }
            tx.commit(())
        })
        .await
    }
}
