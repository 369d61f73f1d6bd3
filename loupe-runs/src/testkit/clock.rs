//! A clock that tests move by hand.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use crate::{Clock, value::Timestamp};

/// A [`Clock`] that stands still until it is moved. Its clones show the same time.
#[derive(Debug, Clone)]
pub struct ManualClock(Arc<AtomicI64>);

impl ManualClock {
    /// A clock that shows `now`.
    pub fn new(now: Timestamp) -> Self {
        Self(Arc::new(now.unix_millis().into()))
    }

    /// Makes the clock show `now`.
    pub fn set(&self, now: Timestamp) {
        self.0.store(now.unix_millis(), SeqCst);
    }

    /// Moves the clock forward, or back for a negative number.
    pub fn advance_seconds(&self, seconds: i64) {
        self.set(self.now().plus_seconds(seconds));
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_unix_millis(self.0.load(SeqCst))
    }
}
