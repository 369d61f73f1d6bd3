//! The timed passes. Every replica runs them all: each is safe beside itself.

use std::{sync::Arc, time::Duration};

use croner::Cron;
use jiff::tz::TimeZone;
use loupe_runs::value::Timestamp;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use crate::{app::App, task::Task};

const EACH_MINUTE: &str = "* * * * *";
const HOURLY: &str = "20 * * * *";
const FOLD_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(10);

pub(crate) fn start(app: &Arc<App>, tasks: &mut JoinSet<()>) {
    let schedule = &app.config.schedule;
    let timetable = [
        (Task::TimeOut, schedule.time_out.clone(), EACH_MINUTE),
        (Task::Purge, schedule.purge.clone(), HOURLY),
        (Task::ExpireCommands, None, EACH_MINUTE),
    ];
    for (task, cron, default) in timetable {
        let cron = cron.unwrap_or_else(|| default.parse().expect("the defaults are cron expressions"));
        tasks.spawn(repeat(Arc::clone(app), task, cron));
    }
}

/// The fold changes no answer, so it runs under `--no-schedule` too. It never returns.
pub(crate) async fn keep_folding(runs: loupe_runs::Runs) {
    loop {
        if let Err(cause) = runs.fold().await {
            tracing::warn!(%cause, "the fold failed");
        }
        sleep(FOLD_EVERY).await;
    }
}

/// Its events are due within seconds, which no cron can do, so it runs under `--no-schedule` too. It never returns.
pub(crate) async fn keep_checking_budgets(runs: loupe_runs::Runs) {
    loop {
        if let Err(cause) = runs.check_budgets().await {
            tracing::warn!(%cause, "the budgets cannot be checked");
        }
        sleep(FOLD_EVERY).await;
    }
}

async fn repeat(app: Arc<App>, task: Task, cron: Cron) {
    let mut up_since = Instant::now();
    // The clock says how long to wait, and the monotonic timer waits, so a clock that stands still stops nothing.
    while let Some(wait) = until_next(&cron, app.runs.now()) {
        if task == Task::TimeOut {
            let _ = timeout(wait, watch_store(&app, &mut up_since)).await;
        } else {
            sleep(wait).await;
        }
        match run_if_fair(&app, task, up_since).await {
            Ok(0) => {}
            Ok(count) => tracing::info!(task = task.name(), count, "pass done"),
            Err(cause) => {
                tracing::warn!(task = task.name(), %cause, "pass failed");
                up_since = Instant::now();
            }
        }
    }
}

/// Notices an outage that begins and ends between two passes. It never returns.
async fn watch_store(app: &App, up_since: &mut Instant) {
    loop {
        sleep(LOOK_EVERY).await;
        if !matches!(timeout(LOOK_EVERY, app.runs.check_health()).await, Ok(Ok(()))) {
            *up_since = Instant::now();
        }
    }
}

/// No heartbeat lands while the server or its store is down, so the time-out pass first waits one quiet period.
async fn run_if_fair(app: &App, task: Task, up_since: Instant) -> loupe_runs::Result<u64> {
    if task == Task::TimeOut && up_since.elapsed() < app.runs.flags().await?.quiet_period() {
        return Ok(0);
    }
    task.run(app, |_| ()).await
}

fn until_next(cron: &Cron, now: Timestamp) -> Option<Duration> {
    let this_second = jiff::Timestamp::from_second(now.unix_seconds()).ok()?.to_zoned_datetime(TimeZone::UTC);
    let next = cron.find_next_occurrence(&this_second, false).ok()?;
    Some(Timestamp::from_unix_seconds(next.timestamp().as_second()).since(now))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use loupe_runs::{
        Project, Runs,
        report::StateReport,
        store::{ChangeSet, Commit, Key, MemoryStore, Scan, Snapshot, Store, StoreError, Stored},
        value::{AccountId, BridgeId, ProjectId, RunKey, State, Subject, SubjectId},
    };

    use super::*;
    use crate::{config::Config, storage::Storage};

    #[test]
    fn the_sweep_is_due_at_minute_20() {
        let wait = until_next(&HOURLY.parse().unwrap(), "2026-09-13T12:20:00+02:00".parse().unwrap());
        assert_eq!(wait, Some(Duration::from_secs(3600)));
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_start_no_run_times_out_for_one_quiet_period() {
        let state = a_quiet_run(Arc::default(), EACH_MINUTE).await;
        sleep(Duration::from_secs(179)).await;
        assert_eq!(state().await, State::Queued);
        sleep(Duration::from_secs(62)).await;
        assert_eq!(state().await, State::TimedOut);
    }

    #[tokio::test(start_paused = true)]
    async fn nor_after_an_outage_between_two_passes() {
        let store = Arc::<Flaky>::default();
        let state = a_quiet_run(Arc::clone(&store), "*/5 * * * *").await;
        for is_down in [true, false] {
            store.is_down.store(is_down, Relaxed);
            sleep(Duration::from_secs(170)).await;
        }
        assert_eq!(state().await, State::Queued);
        sleep(Duration::from_secs(300)).await;
        assert_eq!(state().await, State::TimedOut);
    }

    /// The loop of a host that knows nothing of outages.
    #[tokio::test(start_paused = true)]
    async fn nor_does_the_pass_by_itself_after_an_outage_that_it_has_seen() {
        let store = Arc::<Flaky>::default();
        let _ = a_quiet_run(Arc::clone(&store), "0 0 * * *").await;
        let (runs, mut counts) = (Runs::new(Arc::clone(&store)), Vec::new());
        for minute in 0..7 {
            store.is_down.store(minute < 4, Relaxed);
            counts.push(runs.time_out_runs().await.ok());
            sleep(Duration::from_secs(61)).await;
        }
        assert_eq!(counts[3..], [None, Some(0), Some(0), Some(1)]);
    }

    #[derive(Default)]
    struct Flaky {
        memory: MemoryStore,
        is_down: AtomicBool,
    }

    #[loupe_runs::async_trait]
    impl Store for Flaky {
        async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
            if self.is_down.load(Relaxed) { Err(StoreError::unavailable("down")) } else { self.memory.get(keys).await }
        }

        async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
            self.memory.scan(scan).await
        }

        async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
            self.memory.commit(changes).await
        }

        async fn snapshot(&self) -> Result<Snapshot, StoreError> {
            self.memory.snapshot().await
        }

        async fn erase_deleted(&self) -> Result<(), StoreError> {
            Ok(())
        }
    }

    /// Starts the time-out pass on a store with one old open run, whose state the answer reads.
    async fn a_quiet_run(store: Arc<Flaky>, cron: &str) -> impl AsyncFn() -> State {
        let storage = Storage { store, pool: None };
        let long_ago = Runs::new(Arc::clone(&storage.store)).with_clock(Timestamp::from_unix_seconds(0));
        let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
        let queued = StateReport::builder(BridgeId::random(), card, State::Queued, long_ago.now()).build().unwrap();
        let run = long_ago.report_state(&project, RunKey::random(), &queued).await.unwrap().id;

        let config = Config::parse(format!("cookie_secret = '{:064}'", 0).as_bytes()).unwrap();
        let mut app = App::new(config, &storage);
        // On a full hour, so that the first pass is one whole period away.
        let clock = Timestamp::from_unix_seconds(3600);
        Arc::get_mut(&mut app).unwrap().runs = long_ago.with_clock(clock);
        tokio::spawn(repeat(Arc::clone(&app), Task::TimeOut, cron.parse().unwrap()));
        async move || app.runs.run(&project, run).await.unwrap().state
    }
}
