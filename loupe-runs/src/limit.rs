//! Rate limits: no more than so many requests within any 60 seconds.

use std::{
    collections::{HashMap, VecDeque},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{store::StoreError, sync::Mutex, value::Timestamp};

const MINUTE: Duration = Duration::from_secs(60);

/// Keeps one [`Window`] for each key. Replicas that share a limiter share their limits.
#[async_trait]
pub trait RateLimiter: Send + Sync + 'static {
    /// Calls [`Window::admit`] on the window of `key`, as one atomic step. A key is never a secret.
    async fn admit(&self, key: &str, per_minute: NonZeroU32, now: Timestamp) -> Result<Admission, StoreError>;
}

#[async_trait]
impl<L: RateLimiter + ?Sized> RateLimiter for Arc<L> {
    async fn admit(&self, key: &str, per_minute: NonZeroU32, now: Timestamp) -> Result<Admission, StoreError> {
        L::admit(self, key, per_minute, now).await
    }
}

/// Whether a request may go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
#[expect(clippy::exhaustive_enums, reason = "a request is admitted or it is not")]
pub enum Admission {
    /// The request may go on, and was counted.
    Admitted,
    /// The request may not go on, and was not counted. One sent after this many whole seconds would be admitted.
    RetryAfter(Duration),
}

/// The requests that one key was granted in the last minute.
///
/// The requests of one second share an entry, which expires with the last of them. So the size of a window does not
/// depend on the limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Window(VecDeque<Entry>);

impl Window {
    /// Counts a request if fewer than `per_minute` were counted in the last 60 seconds.
    pub fn admit(&mut self, per_minute: NonZeroU32, now: Timestamp) -> Admission {
        self.forget_expired(now);
        if let Some(wait) = self.wait_for_room(per_minute, now) {
            return Admission::RetryAfter(wait);
        }
        self.count(now);
        Admission::Admitted
    }

    /// The whole seconds until the window has room for a request, or `None` if it has room now.
    fn wait_for_room(&self, per_minute: NonZeroU32, now: Timestamp) -> Option<Duration> {
        // Counting from the newest, the entry that reaches the limit is the one that has to expire.
        let mut counted = 0_u32;
        for entry in self.0.iter().rev() {
            counted = counted.saturating_add(entry.requests);
            if counted >= per_minute.get() {
                let wait = Timestamp::from_unix_millis(entry.last_millis).plus_seconds(60).since(now);
                return Some(Duration::from_secs(wait.as_millis().div_ceil(1000) as u64));
            }
        }
        None
    }

    fn count(&mut self, now: Timestamp) {
        match self.0.back_mut() {
            // The newest entry is of this second, or of a later one if another replica's clock is ahead.
            Some(newest) if newest.last_millis.div_euclid(1000) >= now.unix_seconds() => {
                newest.last_millis = newest.last_millis.max(now.unix_millis());
                newest.requests += 1;
            }
            _ => self.0.push_back(Entry { last_millis: now.unix_millis(), requests: 1 }),
        }
    }

    /// Drops the entries that are a minute old. It also drops those a minute ahead, which are from before the clock was
    /// set back and would block the key until then.
    fn forget_expired(&mut self, now: Timestamp) {
        self.0.retain(|entry| u128::from(entry.last_millis.abs_diff(now.unix_millis())) < MINUTE.as_millis());
    }
}

/// The requests that were granted within one second. Its serde form is a list of its two fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(i64, u32)", into = "(i64, u32)")]
struct Entry {
    /// The time of the last of the requests, in Unix milliseconds.
    last_millis: i64,
    requests: u32,
}

impl From<(i64, u32)> for Entry {
    fn from((last_millis, requests): (i64, u32)) -> Self {
        Self { last_millis, requests }
    }
}

impl From<Entry> for (i64, u32) {
    fn from(entry: Entry) -> Self {
        (entry.last_millis, entry.requests)
    }
}

/// A [`RateLimiter`] for one process. It forgets a key that has been idle for a minute.
#[derive(Debug, Default)]
pub struct MemoryRateLimiter(Mutex<HashMap<String, Window>>);

impl MemoryRateLimiter {
    /// A limiter that has counted nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl RateLimiter for MemoryRateLimiter {
    async fn admit(&self, key: &str, per_minute: NonZeroU32, now: Timestamp) -> Result<Admission, StoreError> {
        let mut windows = self.0.lock();
        // Idle keys are dropped only when the map would have to grow, which keeps the mean cost of a request constant.
        if windows.len() == windows.capacity() && !windows.contains_key(key) {
            windows.retain(|_, window| {
                window.forget_expired(now);
                !window.0.is_empty()
            });
            // Room for as many keys again puts off the next pass, even if none was idle.
            let active = windows.len();
            windows.reserve(active);
        }
        Ok(windows.entry(key.to_owned()).or_default().admit(per_minute, now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREE: NonZeroU32 = NonZeroU32::new(3).unwrap();

    fn admit(window: &mut Window, millis: i64) -> Admission {
        window.admit(THREE, Timestamp::from_unix_millis(millis))
    }

    #[test]
    fn the_limit_holds_within_any_60_seconds_and_a_refusal_does_not_count() {
        let mut window = Window::default();
        for millis in [900, 30_000, 59_000] {
            assert_eq!(admit(&mut window, millis), Admission::Admitted);
        }
        // The first request expires at 60,900 ms, and the second at 90,000. A wait is rounded up to whole seconds.
        assert_eq!(admit(&mut window, 59_500), Admission::RetryAfter(Duration::from_secs(2)));
        assert_eq!(admit(&mut window, 60_899), Admission::RetryAfter(Duration::from_secs(1)));
        assert_eq!(admit(&mut window, 60_900), Admission::Admitted);
        assert_eq!(admit(&mut window, 61_000), Admission::RetryAfter(Duration::from_secs(29)));
    }

    #[test]
    fn a_clock_that_is_set_back_does_not_lock_a_key_out() {
        let mut window = Window::default();
        for _ in 0..3 {
            assert_eq!(admit(&mut window, 3_600_000), Admission::Admitted);
        }
        assert_eq!(admit(&mut window, 0), Admission::Admitted);
    }

    #[tokio::test]
    async fn idle_keys_are_forgotten() {
        let limiter = MemoryRateLimiter::new();
        for minute in 0..1000 {
            let now = Timestamp::from_unix_seconds(minute * 60);
            assert_eq!(limiter.admit(&minute.to_string(), THREE, now).await.unwrap(), Admission::Admitted);
        }
        // Each of the 1000 keys is idle by the time of the next, and only a few wait to be dropped.
        assert!(limiter.0.lock().len() < 10);
    }
}
