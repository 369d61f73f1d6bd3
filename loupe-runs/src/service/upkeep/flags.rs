//! Reading and changing the feature flags.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::Upkeep;
use crate::{Result, record::Flags, service::Runs, store::Key, sync::RwLock, value::without_nul};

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
        let attempt = || async {
            let mut tx = self.runs.begin();
            let mut flags: Flags = tx.get(Key::flags()).await?.unwrap_or_default();
            change(&mut flags);
            flags.subcommand_programs = without_nul(flags.subcommand_programs);
            tx.put(flags);
            tx.commit(()).await
        };
        self.runs.retry(attempt).await?;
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

    /// The flags as they are in the store at this moment. A pass that deletes must not go by cached ones.
    pub(crate) async fn stored_flags(&self) -> Result<Arc<Flags>> {
        let read_at = Instant::now();
        let stored = self.get::<Flags>(Key::flags()).await;
        self.health.observe(&stored);

        let flags = Arc::new(stored?.unwrap_or_default());
        self.flags.update(read_at, &flags);
        Ok(flags)
    }
}

/// The flags that this process has read last.
#[derive(Default)]
pub(crate) struct FlagCache(RwLock<Option<CachedFlags>>);

struct CachedFlags {
    flags: Arc<Flags>,
    /// When the read that gave them began.
    read_at: Instant,
}

impl FlagCache {
    fn fresh(&self) -> Option<Arc<Flags>> {
        match &*self.0.read() {
            Some(cached) if cached.read_at.elapsed() < FRESH_FOR => Some(Arc::clone(&cached.flags)),
            _ => None,
        }
    }

    /// Caches `flags`, unless their read was slow, and one that began later has ended already.
    fn update(&self, read_at: Instant, flags: &Arc<Flags>) {
        let mut cached = self.0.write();
        if cached.as_ref().is_none_or(|cached| cached.read_at <= read_at) {
            *cached = Some(CachedFlags { flags: Arc::clone(flags), read_at });
        }
    }
}
