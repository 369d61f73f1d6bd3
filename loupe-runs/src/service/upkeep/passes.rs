//! The loop of the *passes*, the periodic work that every host needs.
//!
//! The *fold* copies changed runs into the view, which answers questions. The *sweep* deletes the detail of old runs.
//! The *quiet period* is how long a bridge may be silent before its runs time out.

use std::{convert::Infallible, fmt, future::pending, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Result,
    alert::Alert,
    record::Event,
    service::{Pass, Runs},
    value::Timestamp,
};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR_SECONDS: i64 = 3600;

const FOLD_INTERVAL: Duration = Duration::from_secs(2);
const BUDGET_INTERVAL: Duration = Duration::from_secs(2);
const JOB_CHECK_INTERVAL: Duration = Duration::from_secs(15);
/// A receiver gets the alerts of this much time in one call.
const ALERT_INTERVAL: Duration = Duration::from_secs(5);
/// How often the store is checked between two time-out passes.
const STORE_CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// A wait that ends later than planned by more than this shows that the process did not run meanwhile.
const MAX_OVERSLEEP: Duration = Duration::from_secs(20);

/// Given the present moment, how long to wait before a pass runs next; `None` means that it runs no more.
type Timetable = Box<dyn Fn(Timestamp) -> Option<Duration> + Send + Sync>;

/// The passes of a [`Runs`], and when each is due. See [`Runs::passes`].
#[must_use = "passes do nothing until they are run"]
pub struct Passes {
    runs: Runs,
    time_out: Timetable,
    expire: Timetable,
    purge: Timetable,
    deliveries: Vec<DeliveryPass>,
}

/// A pass that hands queued events or alerts to one of the host's handlers.
struct DeliveryPass {
    pass: Pass,
    interval: Duration,
    run_once: Box<dyn Fn() -> BoxFuture<'static, Result<()>> + Send + Sync>,
}

impl Runs {
    /// The loop that runs the [fold](Self::fold) and the [budget pass](Self::check_budgets) every 2 s, the
    /// [check of jobs](crate::Jobs::check) every 15 s, the
    /// [time-out pass](Self::time_out_runs) and the [expiry](Self::expire_commands) each minute, and the
    /// [sweep](Self::purge_expired) at minute 20 of each hour. Every replica may run it.
    ///
    /// No heartbeat lands while the host is down or asleep, or its store is down. So after any of that, the loop lets
    /// one quiet period go by before it times out a run. Nor does it call a job missed that was due while no replica
    /// was up. A pass that fails is logged, and runs again when it is due.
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
        Passes {
            runs: self.clone(),
            time_out: Box::new(|_| Some(MINUTE)),
            expire: Box::new(|_| Some(MINUTE)),
            purge: Box::new(|now| Some(until_minute_20(now))),
            deliveries: Vec::new(),
        }
    }
}

impl Passes {
    /// Also [delivers the events](Runs::deliver_events) to `handler`, each second.
    ///
    /// ```
    /// # use loupe_runs::{Runs, record::EventType, store::MemoryStore};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let runs = Runs::new(MemoryStore::new()).with_events([EventType::RunClosed]);
    /// let passes = runs.passes().deliver_events(|event| async move {
    ///     println!("{}", event.to_json());
    ///     Ok::<(), std::io::Error>(())
    /// });
    /// tokio::spawn(passes.run());
    /// # }
    /// ```
    pub fn deliver_events<F, E>(mut self, handler: impl Fn(Event) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display + 'static,
    {
        let shared = Arc::new((self.runs.clone(), handler));
        let run_once = move || {
            let shared = Arc::clone(&shared);
            async move {
                let (runs, handler) = &*shared;
                runs.deliver_events(handler).await.map(drop)
            }
            .boxed()
        };
        self.deliveries.push(DeliveryPass {
            pass: Pass::DeliverEvents,
            interval: SECOND,
            run_once: Box::new(run_once),
        });
        self
    }

    /// Also [delivers the alerts](Runs::deliver_alerts) of `receiver` to `handler`, every 5 seconds. It makes
    /// `receiver` one of the service's [receivers](Runs::with_alerts).
    pub fn deliver_alerts<F, E>(
        mut self,
        receiver: &str,
        handler: impl Fn(Vec<Alert>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display + 'static,
    {
        let shared = Arc::new((self.runs.clone().with_alerts([receiver]), receiver.to_owned(), handler));
        let run_once = move || {
            let shared = Arc::clone(&shared);
            async move {
                let (runs, receiver, handler) = &*shared;
                runs.deliver_alerts(receiver, handler).await.map(drop)
            }
            .boxed()
        };
        let run_once = Box::new(run_once);
        self.deliveries.push(DeliveryPass { pass: Pass::DeliverAlerts, interval: ALERT_INTERVAL, run_once });
        self
    }

    /// Runs the time-out pass after each wait that `wait` gives for the present moment, until that is `None`.
    pub fn time_out_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { time_out: Box::new(wait), ..self }
    }

    /// Runs the sweep after each wait that `wait` gives for the present moment, until that is `None`.
    pub fn purge_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { purge: Box::new(wait), ..self }
    }

    /// Keeps only the passes that are due more often than a cron can run them: the fold, the budget pass, the check of
    /// jobs and the deliveries.
    pub fn only_the_frequent(self) -> Self {
        Self { time_out: Box::new(|_| None), expire: Box::new(|_| None), purge: Box::new(|_| None), ..self }
    }

    /// Runs the passes until the future is dropped, which is safe at any moment.
    pub async fn run(self) -> Infallible {
        let runs = &self.runs;
        let mut loops = vec![
            self.keep_folding().boxed(),
            repeat(Pass::CheckBudgets, || Some(BUDGET_INTERVAL), || runs.check_budgets().boxed()).boxed(),
            repeat(Pass::ExpireCommands, || (self.expire)(runs.now()), || runs.expire_commands().boxed()).boxed(),
            repeat(Pass::Sweep, || (self.purge)(runs.now()), || runs.purge_expired(|_swept_so_far| ()).boxed()).boxed(),
            self.keep_timing_out().boxed(),
            self.keep_checking_jobs().boxed(),
        ];
        for DeliveryPass { pass, interval, run_once } in &self.deliveries {
            loops.push(repeat(*pass, || Some(*interval), || without_count(run_once())).boxed());
        }
        let (never, ..) = select_all(loops).await;
        never
    }

    /// Folds at once, and then at intervals.
    async fn keep_folding(&self) -> Infallible {
        // Where the first fold fails, the next one tries again and logs.
        let _ = self.runs.fold().await;
        repeat(Pass::Fold, || Some(FOLD_INTERVAL), || without_count(self.runs.fold())).await
    }

    /// Runs the time-out pass, but only once the host and its store have been up for a whole quiet period.
    async fn keep_timing_out(&self) -> Infallible {
        let runs = &self.runs;
        let mut up_since = Instant::now();
        while let Some(wait) = (self.time_out)(runs.now()) {
            let stopwatch = Stopwatch::start(runs);
            // The watch never ends, so this takes the whole wait.
            let _ = timeout(wait, watch_store(runs, &mut up_since)).await;
            if stopwatch.has_lost_time(runs, wait) {
                up_since = Instant::now();
            }

            let result = time_out_if_up_long_enough(runs, up_since).await;
            log(Pass::TimeOut, &result);
            if result.is_err() {
                up_since = Instant::now();
            }
        }
        pending().await
    }

    async fn keep_checking_jobs(&self) -> Infallible {
        loop {
            check_jobs_until_an_outage(&self.runs).await;
        }
    }
}

impl fmt::Debug for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passes").finish_non_exhaustive()
    }
}

/// A moment by both the service's clock and the monotonic timer.
struct Stopwatch {
    clock: Timestamp,
    timer: Instant,
}

impl Stopwatch {
    fn start(runs: &Runs) -> Self {
        Self { clock: runs.now(), timer: Instant::now() }
    }

    /// Whether the machine has slept or was paused, or its clock was set, given that only `wait` should have gone by.
    fn has_lost_time(&self, runs: &Runs, wait: Duration) -> bool {
        let elapsed = self.timer.elapsed().max(runs.now().since(self.clock));
        runs.now() < self.clock || elapsed > wait + MAX_OVERSLEEP
    }
}

/// Runs a pass after each `wait`, and logs its result. The monotonic timer does the waiting, so a clock that stands
/// still stops nothing. Once `wait` gives `None`, the pass runs no more.
async fn repeat<'a>(
    pass: Pass,
    wait: impl Fn() -> Option<Duration>,
    run_once: impl Fn() -> BoxFuture<'a, Result<u64>>,
) -> Infallible {
    while let Some(wait) = wait() {
        sleep(wait).await;
        log(pass, &run_once().await);
    }
    pending().await
}

/// Gives a pass the count 0, so that only its failures are logged.
fn without_count<'a, T>(pass: impl Future<Output = Result<T>> + Send + 'a) -> BoxFuture<'a, Result<u64>> {
    pass.map(|result| result.and(Ok(0))).boxed()
}

async fn time_out_if_up_long_enough(runs: &Runs, up_since: Instant) -> Result<u64> {
    if up_since.elapsed() < runs.flags().await?.quiet_period() {
        return Ok(0);
    }
    runs.time_out_runs().await
}

/// Checks the jobs at intervals, as a replica that is up from now on, until a check fails or the process loses time.
async fn check_jobs_until_an_outage(runs: &Runs) {
    let mut stopwatch = Stopwatch::start(runs);
    let up_since = stopwatch.clock;
    // The first wait is longer, so that each replica which was up during this one's break has recorded that.
    let mut wait = 2 * JOB_CHECK_INTERVAL;
    loop {
        sleep(wait).await;
        if stopwatch.has_lost_time(runs, wait) {
            return;
        }

        stopwatch = Stopwatch::start(runs);
        let result = runs.jobs().check_after_outage(up_since).await;
        log(Pass::CheckJobs, &result);
        if result.is_err() {
            return;
        }
        wait = JOB_CHECK_INTERVAL;
    }
}

/// How long it is from `now` until the next minute 20 of an hour.
fn until_minute_20(now: Timestamp) -> Duration {
    let since_the_last = (now.unix_seconds() - 20 * 60).rem_euclid(HOUR_SECONDS);
    Duration::from_secs((HOUR_SECONDS - since_the_last).unsigned_abs())
}

/// Resets `up_since` whenever the store fails a check, so that an outage between two passes is noticed too.
async fn watch_store(runs: &Runs, up_since: &mut Instant) -> Infallible {
    loop {
        sleep(STORE_CHECK_INTERVAL).await;
        if runs.check_store().await.is_err() {
            *up_since = Instant::now();
        }
    }
}

/// Logs a pass that has failed, or that had something to do.
fn log(pass: Pass, result: &Result<u64>) {
    match result {
        Ok(0) => {}
        Ok(count) => tracing::info!(%pass, count, "pass done"),
        Err(cause) => tracing::warn!(%pass, %cause, "pass failed"),
    }
}

#[cfg(test)]
mod tests;
