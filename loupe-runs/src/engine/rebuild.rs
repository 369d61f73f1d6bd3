//! When a request pays for a cache again, and why.

use std::time::Duration;

use crate::{
    record::{CacheUse, FindingKind},
    value::MicroUsd,
};

/// How long a cache lives after its last use, unless it was written for an hour.
pub(crate) const CACHE_LIFE: Duration = Duration::from_secs(5 * 60);
const LONG_CACHE_LIFE: Duration = Duration::from_secs(60 * 60);

impl CacheUse {
    /// What it cost to rebuild the cache, after a request whose prompt had `previous` tokens. It is `None` unless this
    /// prompt is no smaller, and reads less than half of those from the cache.
    pub(crate) fn rebuild_cost(&self, previous: u64) -> Option<MicroUsd> {
        let prompt = self.input.saturating_add(self.read).saturating_add(self.written);
        if prompt < previous || self.read.saturating_mul(2) >= previous {
            return None;
        }
        let rebuilt = previous - self.read;
        let as_writes = rebuilt.min(self.written);
        let share = |surcharge: MicroUsd, some: u64, all: u64| surcharge.get() as f64 * some as f64 / all.max(1) as f64;
        let cost = share(self.write_surcharge, as_writes, self.written)
            + share(self.input_surcharge, rebuilt - as_writes, self.input);
        Some(MicroUsd::new(cost.round() as u64))
    }
}

/// What lies between a request that rebuilds the cache and its predecessor.
pub(crate) struct Gap {
    pub(crate) has_switched_model: bool,
    pub(crate) pause: Duration,
    /// Whether their thread writes entries that live for an hour.
    pub(crate) has_long_cache: bool,
}

impl Gap {
    /// Why the cache was rebuilt.
    pub(crate) fn cause(&self) -> FindingKind {
        let life = if self.has_long_cache { LONG_CACHE_LIFE } else { CACHE_LIFE };
        if self.has_switched_model {
            FindingKind::ModelSwitch
        } else if self.pause > life {
            FindingKind::CacheExpired
        } else {
            FindingKind::CacheBroken
        }
    }
}
