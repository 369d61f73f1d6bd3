//! The timed passes. Every replica runs them all: each is safe beside itself.

use std::{sync::Arc, time::Duration};

use croner::Cron;
use jiff::tz::TimeZone;
use loupe_runs::value::Timestamp;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{app::App, task::Task};

const EACH_MINUTE: &str = "* * * * *";
const HOURLY: &str = "20 * * * *";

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

async fn repeat(app: Arc<App>, task: Task, cron: Cron) {
    let mut up_since = Instant::now();
    // The clock says how long to wait, and the monotonic timer waits, so a clock that stands still stops nothing.
    while let Some(wait) = until_next(&cron, app.runs.now()) {
        sleep(wait).await;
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
    use loupe_runs::{
        Project, Runs,
        report::StateReport,
        store::MemoryStore,
        testkit::ManualClock,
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
        let storage = Storage { store: Arc::new(MemoryStore::new()), pool: None };
        let long_ago =
            Runs::new(Arc::clone(&storage.store)).with_clock(ManualClock::new(Timestamp::from_unix_seconds(0)));
        let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
        let queued = StateReport::builder(BridgeId::random(), card, State::Queued, long_ago.now()).build().unwrap();
        let run = long_ago.report_state(&project, RunKey::random(), &queued).await.unwrap().id;

        let config = Config::parse(format!("cookie_secret = '{:064}'", 0).as_bytes()).unwrap();
        let app = App::new(config, &storage);
        tokio::spawn(repeat(Arc::clone(&app), Task::TimeOut, EACH_MINUTE.parse().unwrap()));

        sleep(Duration::from_secs(179)).await;
        assert_eq!(app.runs.run(&project, run).await.unwrap().state, State::Queued);
        sleep(Duration::from_secs(62)).await;
        assert_eq!(app.runs.run(&project, run).await.unwrap().state, State::TimedOut);
    }
}
