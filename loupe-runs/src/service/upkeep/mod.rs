//! Keeping a store in order: its flags, health, passes and deletions.

mod deletion;
mod erasure;
mod flags;
mod health;
mod overdue;
mod passes;
mod rebuild;
mod removal;
mod reprice;
mod retention;
mod store_id;

pub(crate) use flags::FlagCache;
pub(crate) use health::StoreHealth;
pub use overdue::Health;
pub use passes::Passes;
pub use store_id::StoreId;

use super::Runs;

/// What an operator asks of the service: health, flags, repairs, and the state of deletions. See [`Runs::upkeep`].
#[derive(Debug, Clone, Copy)]
pub struct Upkeep<'a> {
    pub(super) runs: &'a Runs,
}

impl Runs {
    /// What an operator asks of the service: health, flags, repairs, and the state of deletions.
    pub fn upkeep(&self) -> Upkeep<'_> {
        Upkeep { runs: self }
    }
}

impl Upkeep<'_> {
    /// How many bytes the service caches for sums, counts and filters. The default, 80 MiB, is enough for about a
    /// million runs.
    pub fn cache_size(self) -> usize {
        self.runs.segments.capacity()
    }

    /// Sets the [cache's size](Self::cache_size), and frees at once what is over it. With a smaller cache, the answers
    /// are the same and come more slowly.
    pub fn set_cache_size(self, bytes: usize) {
        self.runs.segments.set_capacity(bytes);
    }

    /// Brings the records of an earlier [format](crate::store::FORMAT) up to date, and tells `progress` how many runs
    /// it has looked at. With nothing to do it costs two reads.
    ///
    /// The first call that needs the store does this by itself, and all others wait for it. Call it at the start to
    /// have that behind you before you serve. It holds a few hundred runs in memory, goes on where it was cut short,
    /// and may run on several replicas at once.
    ///
    /// # Errors
    /// The store failed, or is the target of a copy that has not ended.
    pub async fn migrate(self, progress: impl FnMut(u64)) -> crate::Result<()> {
        Ok(self.runs.store.make_ready(progress).await?)
    }
}
