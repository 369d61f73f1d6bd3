//! When a request rebuilds the prompt cache, and why.
//!
//! A request's *prompt* is its input, cache read and cache write. Its *predecessor* is the request before it in the
//! same session, lane and thread.

use std::time::Duration;

use crate::{
    record::{CacheUse, FindingKind},
    value::MicroUsd,
};

/// How long a cache lives after its last use, unless it was written for an hour.
pub(crate) const CACHE_LIFE: Duration = Duration::from_secs(5 * 60);
/// How long a cache lives that was written for an hour.
const LONG_CACHE_LIFE: Duration = Duration::from_secs(60 * 60);

impl CacheUse {
    /// What this request paid to rebuild the cache, or `None` if it did not rebuild it.
    ///
    /// A request rebuilds the cache when its prompt is no smaller than its predecessor's, and it reads less than half
    /// of the predecessor's prompt from the cache.
    pub(crate) fn rebuild_cost(&self, predecessor_prompt: u64) -> Option<MicroUsd> {
        let prompt = self.input.saturating_add(self.read).saturating_add(self.written);
        let reads_less_than_half = self.read.saturating_mul(2) < predecessor_prompt;
        if prompt < predecessor_prompt || !reads_less_than_half {
            return None;
        }

        // The rebuilt tokens cost what was paid for them, cache writes first, less the price of reading them.
        let rebuilt = predecessor_prompt - self.read;
        let paid_as_writes = rebuilt.min(self.written);
        let paid_as_input = rebuilt - paid_as_writes;
        let cost = pro_rata(self.write_surcharge, paid_as_writes, self.written)
            + pro_rata(self.input_surcharge, paid_as_input, self.input);
        Some(MicroUsd::new(cost.round() as u64))
    }
}

/// What lies between a request that rebuilds the cache and its predecessor.
pub(crate) struct Gap {
    pub(crate) has_switched_model: bool,
    /// The time between the two requests.
    pub(crate) pause: Duration,
    /// Whether the thread of the two requests writes cache entries that live for an hour.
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

/// The micro-dollars of `surcharge`, which `all_tokens` cost above reading them from the cache, that fall on `tokens`.
fn pro_rata(surcharge: MicroUsd, tokens: u64, all_tokens: u64) -> f64 {
    surcharge.get() as f64 * tokens as f64 / all_tokens.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_that_is_no_smaller_and_reads_less_than_half_rebuilds_the_cache() {
        // The predecessor's prompt has 100 tokens.
        for (read, written, is_rebuild) in [(49, 51, true), (50, 50, false), (49, 50, false)] {
            let cache_use = CacheUse { read, written, ..CacheUse::default() };
            assert_eq!(cache_use.rebuild_cost(100).is_some(), is_rebuild, "{cache_use:?}");
        }
    }

    #[test]
    fn a_cache_expires_after_more_than_five_minutes_or_more_than_an_hour() {
        for (millis, has_long_cache, expected) in [
            (300_000, false, FindingKind::CacheBroken),
            (300_001, false, FindingKind::CacheExpired),
            (3_600_000, true, FindingKind::CacheBroken),
            (3_600_001, true, FindingKind::CacheExpired),
        ] {
            let gap = Gap { has_switched_model: false, pause: Duration::from_millis(millis), has_long_cache };
            assert_eq!(gap.cause(), expected, "{millis} ms");
        }
    }
}
