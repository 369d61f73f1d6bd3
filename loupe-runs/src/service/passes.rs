//! The loop of the passes that every host needs.

use std::{convert::Infallible, fmt, future::pending, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use tokio::time::{Instant, sleep, timeout};

use super::Runs;
use crate::{Result, value::Timestamp};

const OFTEN: Duration = Duration::from_secs(2);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR_SECONDS: i64 = 3600;
const LOOK_EVERY: Duration = Duration::from_secs(10);

/// From the present moment, how long to wait for a pass; `None` is for ever.
type Timetable = Box<dyn Fn(Timestamp) -> Option<Duration> + Send + Sync>;

/// The passes of a [`Runs`], and when each is due. See [`Runs::passes`].
#[must_use = "passes do nothing until they are run"]
pub struct Passes {
    runs: Runs,
    time_out: Timetable,
    expire: Timetable,
    purge: Timetable,
}

impl Runs {
    /// The loop that runs the [fold](Self::fold) and the [budget pass](Self::check_budgets) every 2 s, the
    /// [time-out pass](Self::time_out_runs) and the [expiry](Self::expire_commands) each minute, and the
    /// [sweep](Self::purge_expired) at minute 20 of each hour. Every replica may run it.
    ///
    /// No heartbeat lands while the host or its store is down, so after either it lets one quiet period go by before it
    /// times out a run. A pass that fails is logged, and runs again when it is due.
    ///
    /// ```
    /// # use loupe_runs::{Runs, store::MemoryStore};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// # let runs = Runs::new(MemoryStore::new());
    /// let passes = tokio::spawn(runs.passes().run());
    /// // At the host's shutdown:
    /// passes.abort();
    /// # }
    /// ```
    pub fn passes(&self) -> Passes {
        let at_minute_20 = |now: Timestamp| {
            let since_the_last = (now.unix_seconds() - 20 * 60).rem_euclid(HOUR_SECONDS);
            Some(Duration::from_secs((HOUR_SECONDS - since_the_last).unsigned_abs()))
        };
        let [time_out, expire] = [(); 2].map(|()| Box::new(|_| Some(MINUTE)) as Timetable);
        Passes { runs: self.clone(), time_out, expire, purge: Box::new(at_minute_20) }
    }
}

impl Passes {
    /// Runs the time-out pass after each wait that `wait` gives for the present moment, until that is `None`.
    pub fn time_out_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { time_out: Box::new(wait), ..self }
    }

    /// The same for the sweep.
    pub fn purge_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { purge: Box::new(wait), ..self }
    }

    /// Leaves out all but the fold and the budget pass, which are due more often than a cron can run them.
    pub fn only_the_frequent(self) -> Self {
        Self { expire: Box::new(|_| None), ..self }.time_out_after(|_| None).purge_after(|_| None)
    }

    /// Runs them until it is dropped, which is safe at any moment.
    pub async fn run(self) -> Infallible {
        let runs = &self.runs;
        let fold = repeat("fold", || Some(OFTEN), || runs.fold().map(|folded| folded.and(Ok(0))).boxed());
        let loops = [
            runs.fold().then(|_| fold).boxed(),
            repeat("check-budgets", || Some(OFTEN), || runs.check_budgets().boxed()).boxed(),
            repeat("expire-commands", || (self.expire)(runs.now()), || runs.expire_commands().boxed()).boxed(),
            repeat("purge-worker-runs", || (self.purge)(runs.now()), || runs.purge_expired(drop).boxed()).boxed(),
            self.keep_timing_out().boxed(),
        ];
        select_all(loops).await.0
    }

    async fn keep_timing_out(&self) -> Infallible {
        let (runs, mut up_since) = (&self.runs, Instant::now());
        while let Some(wait) = (self.time_out)(runs.now()) {
            timeout(wait, watch_store(runs, &mut up_since)).await.ok();
            let pass = async {
                let is_fair = up_since.elapsed() >= runs.flags().await?.quiet_period();
                if is_fair { runs.time_out_runs().await } else { Ok(0) }
            };
            if !log("time-out-worker-runs", pass.await) {
                up_since = Instant::now();
            }
        }
        pending().await
    }
}

impl fmt::Debug for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passes").finish_non_exhaustive()
    }
}

/// The clock says how long to wait, and the monotonic timer waits, so a clock that stands still stops nothing.
async fn repeat<'a>(
    name: &str,
    wait: impl Fn() -> Option<Duration>,
    pass: impl Fn() -> BoxFuture<'a, Result<u64>>,
) -> Infallible {
    while let Some(wait) = wait() {
        sleep(wait).await;
        log(name, pass().await);
    }
    pending().await
}

/// Notices an outage that begins and ends between two passes.
async fn watch_store(runs: &Runs, up_since: &mut Instant) -> Infallible {
    loop {
        sleep(LOOK_EVERY).await;
        if runs.check_health().await.is_err() {
            *up_since = Instant::now();
        }
    }
}

/// Returns whether the pass succeeded.
fn log(pass: &str, outcome: Result<u64>) -> bool {
    match &outcome {
        Ok(0) => {}
        Ok(count) => tracing::info!(pass, count, "pass done"),
        Err(cause) => tracing::warn!(pass, %cause, "pass failed"),
    }
    outcome.is_ok()
}

#[cfg(test)]
mod tests;
