//! Shrinking the service's cache while large requests are in flight, so that the two together stay under one bound.

use std::sync::{Arc, Mutex, PoisonError};

use loupe_runs::Runs;

use super::MIB;

/// Requests may reserve this much before the cache shrinks, so that one usual read evicts nothing.
const HEADROOM: usize = 8 * MIB;

/// The cache of the service, whose size is lowered by what the larger requests reserve.
pub(super) struct ServiceCache {
    runs: Runs,
    /// The size of the cache while no large request is in flight.
    full_size: usize,
    /// The sum of all live reductions, in bytes.
    reserved: Mutex<usize>,
}

impl ServiceCache {
    pub(super) fn new(runs: Runs) -> Self {
        Self { full_size: runs.upkeep().cache_size(), reserved: Mutex::new(0), runs }
    }
}

/// The bytes that one request takes off the size of the cache, until this is dropped.
pub(super) struct CacheReduction {
    cache: Arc<ServiceCache>,
    bytes: usize,
}

impl CacheReduction {
    pub(super) fn new(cache: &Arc<ServiceCache>, bytes: usize) -> Self {
        let mut reduction = Self { cache: Arc::clone(cache), bytes: 0 };
        reduction.resize(bytes);
        reduction
    }

    /// Lowers the reduction to `bytes`, if it is larger.
    pub(super) fn shrink_to(&mut self, bytes: usize) {
        self.resize(bytes.min(self.bytes));
    }

    fn resize(&mut self, bytes: usize) {
        let mut reserved = self.cache.reserved.lock().unwrap_or_else(PoisonError::into_inner);
        *reserved = *reserved - self.bytes + bytes;
        self.bytes = bytes;

        let size = self.cache.full_size.saturating_sub(reserved.saturating_sub(HEADROOM));
        self.cache.runs.upkeep().set_cache_size(size);
    }
}

impl Drop for CacheReduction {
    fn drop(&mut self) {
        self.resize(0);
    }
}
