//! The loop of the passes that every host needs.

use std::{convert::Infallible, fmt, future::pending, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use tokio::time::{Instant, sleep, timeout};

use crate::service::Runs;
use crate::{
    Result,
    record::{Alert, Event},
    value::{Timestamp, named_enum},
};

const SECOND: Duration = Duration::from_secs(1);
/// What happens within this time is one call of a receiver of alerts.
const BETWEEN_ALERTS: Duration = Duration::from_secs(5);
const OFTEN: Duration = Duration::from_secs(2);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR_SECONDS: i64 = 3600;
/// A wait that ends later than this shows that the process did not run meanwhile.
const LATE: Duration = Duration::from_secs(20);
const BETWEEN_JOB_CHECKS: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_secs(10);

named_enum! {
    /// A piece of timed work. Its name is that in logs and metrics.
    pub enum Pass {
        /// [`Runs::fold`].
        Fold = "fold",
        /// [`Runs::check_budgets`].
        CheckBudgets = "check-budgets",
        /// [`Jobs::check`](crate::Jobs::check).
        CheckJobs = "check-jobs",
        /// [`Runs::time_out_runs`].
        TimeOut = "time-out-worker-runs",
        /// [`Runs::expire_commands`].
        ExpireCommands = "expire-commands",
        /// [`Runs::purge_expired`].
        Sweep = "purge-worker-runs",
        /// [`Runs::deliver_events`].
        DeliverEvents = "deliver-events",
        /// [`Runs::deliver_alerts`].
        DeliverAlerts = "deliver-alerts",
    }
}

/// From the present moment, how long to wait for a pass; `None` is for ever.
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

/// A pass that hands what waits to one of the host's handlers.
struct DeliveryPass {
    pass: Pass,
    pause: Duration,
    run_once: Box<dyn Fn() -> BoxFuture<'static, Result<()>> + Send + Sync>,
}

impl Runs {
    /// The loop that runs the [fold](Self::fold) and the [budget pass](Self::check_budgets) every 2 s, the
    /// [check of jobs](crate::Jobs::check) every 15 s, the
    /// [time-out pass](Self::time_out_runs) and the [expiry](Self::expire_commands) each minute, and the
    /// [sweep](Self::purge_expired) at minute 20 of each hour. Every replica may run it.
    ///
    /// No heartbeat lands while the host is down or asleep, or its store is down, so after any of that it lets one quiet period go by before it
    /// times out a run. Nor does it call a job missed that was due while no replica was up. A pass that fails is logged, and runs again when it is due.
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
        Passes {
            runs: self.clone(),
            time_out: Box::new(|_| Some(MINUTE)),
            expire: Box::new(|_| Some(MINUTE)),
            purge: Box::new(at_minute_20),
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
        self.deliveries.push(DeliveryPass { pass: Pass::DeliverEvents, pause: SECOND, run_once: Box::new(run_once) });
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
        self.deliveries.push(DeliveryPass { pass: Pass::DeliverAlerts, pause: BETWEEN_ALERTS, run_once });
        self
    }

    /// Runs the time-out pass after each wait that `wait` gives for the present moment, until that is `None`.
    pub fn time_out_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { time_out: Box::new(wait), ..self }
    }

    /// The same for the sweep.
    pub fn purge_after(self, wait: impl Fn(Timestamp) -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { purge: Box::new(wait), ..self }
    }

    /// Leaves out all but the fold, the budget pass, the check of jobs and the deliveries, which are due more often than a cron can run them.
    pub fn only_the_frequent(self) -> Self {
        Self { expire: Box::new(|_| None), ..self }.time_out_after(|_| None).purge_after(|_| None)
    }

    /// Runs them until it is dropped, which is safe at any moment.
    pub async fn run(self) -> Infallible {
        let runs = &self.runs;
        let fold = repeat(Pass::Fold, || Some(OFTEN), || runs.fold().map(|folded| folded.and(Ok(0))).boxed());
        let mut loops = vec![
            runs.fold().then(|_| fold).boxed(),
            repeat(Pass::CheckBudgets, || Some(OFTEN), || runs.check_budgets().boxed()).boxed(),
            repeat(Pass::ExpireCommands, || (self.expire)(runs.now()), || runs.expire_commands().boxed()).boxed(),
            repeat(Pass::Sweep, || (self.purge)(runs.now()), || runs.purge_expired(drop).boxed()).boxed(),
            self.keep_timing_out().boxed(),
            self.keep_checking_jobs().boxed(),
        ];
        for DeliveryPass { pass, pause, run_once } in &self.deliveries {
            loops.push(repeat(*pass, || Some(*pause), || run_once().map(|done| done.and(Ok(0))).boxed()).boxed());
        }
        select_all(loops).await.0
    }

    async fn keep_timing_out(&self) -> Infallible {
        let (runs, mut up_since) = (&self.runs, Instant::now());
        while let Some(wait) = (self.time_out)(runs.now()) {
            let (before, began) = (runs.now(), Instant::now());
            timeout(wait, watch_store(runs, &mut up_since)).await.ok();
            // No sign of life can be trusted then until the next comes.
            if has_lost_time(runs, before, began, wait) {
                up_since = Instant::now();
            }
            let pass = async {
                let is_fair = up_since.elapsed() >= runs.flags().await?.quiet_period();
                if is_fair { runs.time_out_runs().await } else { Ok(0) }
            };
            if !log(Pass::TimeOut, pass.await) {
                up_since = Instant::now();
            }
        }
        pending().await
    }

    async fn keep_checking_jobs(&self) -> Infallible {
        let runs = &self.runs;
        loop {
            let up_since = runs.now();
            // By then each replica that was up meanwhile has noted so, and this one's break is no outage.
            let mut wait = 2 * BETWEEN_JOB_CHECKS;
            let (mut before, mut began) = (up_since, Instant::now());
            loop {
                sleep(wait).await;
                if has_lost_time(runs, before, began, wait) {
                    break;
                }
                (before, began) = (runs.now(), Instant::now());
                if !log(Pass::CheckJobs, runs.jobs().check_after_outage(up_since).await) {
                    break;
                }
                wait = BETWEEN_JOB_CHECKS;
            }
        }
    }
}

/// Whether the machine has slept or was paused, or its clock was set, during a `wait` that `began` when the service's clock
/// showed `before`.
fn has_lost_time(runs: &Runs, before: Timestamp, began: Instant, wait: Duration) -> bool {
    let waited = began.elapsed().max(runs.now().since(before));
    runs.now() < before || waited > wait + LATE
}

impl fmt::Debug for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passes").finish_non_exhaustive()
    }
}

/// The clock says how long to wait, and the monotonic timer waits, so a clock that stands still stops nothing.
async fn repeat<'a>(
    name: Pass,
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
        if runs.check_store().await.is_err() {
            *up_since = Instant::now();
        }
    }
}

/// Returns whether the pass succeeded.
fn log(pass: Pass, outcome: Result<u64>) -> bool {
    match &outcome {
        Ok(0) => {}
        Ok(count) => tracing::info!(%pass, count, "pass done"),
        Err(cause) => tracing::warn!(%pass, %cause, "pass failed"),
    }
    outcome.is_ok()
}

#[cfg(test)]
mod tests;
