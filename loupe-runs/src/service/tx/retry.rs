//! Repeating a transaction that has lost a race.

use std::time::Duration;

use tokio::time::Instant;

use crate::{Error, Result, service::Runs, store::StoreError};

/// How long a call may keep losing races before the store counts as unavailable.
const CONFLICT_TIMEOUT: Duration = Duration::from_secs(5);
/// A call gets this many attempts even where they take longer than [`CONFLICT_TIMEOUT`].
const MIN_ATTEMPTS: u32 = 3;

/// Why an attempt at a transaction ended early.
pub(crate) enum Abort {
    /// A record that the attempt has read has changed, so another attempt may succeed.
    Conflict,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Abort {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Runs {
    /// Repeats `attempt` while it ends in a conflict: at once the first time, and then after a random, growing pause.
    ///
    /// Any other failure is returned, since the commit may have landed all the same.
    pub(crate) async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Abort>>,
    {
        let started = Instant::now();
        let mut attempts = 0;
        let mut max_backoff_ms = 0;
        loop {
            attempts += 1;
            match attempt().await {
                Ok(answer) => return Ok(answer),
                Err(Abort::Failed(error)) => return Err(error),
                Err(Abort::Conflict) => metrics::counter!("loupe_runs_conflicts_total").increment(1),
            }
            if attempts >= MIN_ATTEMPTS && started.elapsed() > CONFLICT_TIMEOUT {
                return Err(StoreError::unavailable("other writers kept changing the same records").into());
            }

            if max_backoff_ms > 0 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=max_backoff_ms))).await;
            }
            // The longest pause goes from 0 to 2 ms, and then doubles up to 64 ms.
            max_backoff_ms = (max_backoff_ms * 2).clamp(2, 64);
        }
    }
}
