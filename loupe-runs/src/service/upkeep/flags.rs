//! Reading and changing the feature flags.

use std::{
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use tokio::time::Instant;

use super::Upkeep;
use crate::service::Runs;
use crate::{Result, record::Flags, store::Key, value::without_nul};

/// How long another replica's change can go unseen.
const FRESH_FOR: Duration = Duration::from_secs(2);

impl Upkeep<'_> {
    /// Changes flags, and returns all of them. `change` is called again where another change came between.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let runs = loupe_runs::Runs::new(loupe_runs::store::MemoryStore::new());
    /// runs.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
    /// assert!(runs.flags().await?.host_sampling_enabled);
    /// # Ok(()) }
    /// ```
    pub async fn update_flags(self, change: impl Fn(&mut Flags)) -> Result<Arc<Flags>> {
        self.runs
            .retry(|| async {
                let mut tx = self.runs.begin();
                let mut flags: Flags = tx.get(Key::flags()).await?.unwrap_or_default();
                change(&mut flags);
                tx.put(Flags { subcommand_programs: without_nul(flags.subcommand_programs), ..flags });
                tx.commit(()).await
            })
            .await?;
        self.runs.stored_flags().await
    }
}

impl Runs {
    /// The feature flags. A change made through this service shows at once, and one made elsewhere within 2 seconds.
    pub async fn flags(&self) -> Result<Arc<Flags>> {
        match self.flags.fresh() {
            Some(flags) => Ok(flags),
            None => self.stored_flags().await,
        }
    }

    /// The flags as they are in the store at this moment, which a pass that deletes must go by.
    pub(crate) async fn stored_flags(&self) -> Result<Arc<Flags>> {
        let asked_at = Instant::now();
        let flags = Arc::new(self.health.watch(self.get::<Flags>(Key::flags()).await)?.unwrap_or_default());
        self.flags.offer(asked_at, &flags);
        Ok(flags)
    }
}

/// The flags, and when the read that gave them began.
#[derive(Default)]
pub(crate) struct Cache(RwLock<Option<(Instant, Arc<Flags>)>>);

impl Cache {
    fn fresh(&self) -> Option<Arc<Flags>> {
        let cached = self.0.read().unwrap_or_else(PoisonError::into_inner);
        cached.as_ref().filter(|(asked_at, _)| asked_at.elapsed() < FRESH_FOR).map(|(_, flags)| Arc::clone(flags))
    }

    /// A slow read must not replace the result of one that began after it.
    fn offer(&self, asked_at: Instant, flags: &Arc<Flags>) {
        let mut cached = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if cached.as_ref().is_none_or(|(held, _)| *held <= asked_at) {
            *cached = Some((asked_at, Arc::clone(flags)));
        }
    }
}
