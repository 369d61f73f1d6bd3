//! The timing of the passes, on tokio's paused clock.
//!
//! A run times out once its bridge has been silent for the *quiet period*, which is three minutes.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::*;
use crate::{
    Project,
    report::StateReport,
    store::{ChangeSet, Commit, Key, MemoryStore, Scan, Snapshot, Store, StoreError, Stored},
    value::{AccountId, BridgeId, ProjectId, RunKey, State, Subject, SubjectId},
};

#[test]
fn the_sweep_is_due_at_minute_20() {
    let wait = |now: &str| (Runs::new(MemoryStore::new()).passes().purge)(now.parse().unwrap()).unwrap().as_secs();
    assert_eq!(["2026-09-13T12:19:00Z", "2026-09-13T12:20:00Z"].map(wait), [60, 3600]);
}

#[tokio::test(start_paused = true)]
async fn after_a_start_no_run_times_out_for_one_quiet_period() {
    let minutes_between_passes = 1;
    let state = start_with_a_quiet_run(Arc::default(), minutes_between_passes).await;
    sleep(Duration::from_secs(179)).await;
    assert_eq!(state().await, State::Queued);
    // The quiet period ends at second 180, and a pass comes within a minute of that.
    sleep(Duration::from_secs(62)).await;
    assert_eq!(state().await, State::TimedOut);
}

#[tokio::test(start_paused = true)]
async fn after_an_outage_between_two_passes_no_run_times_out_for_one_quiet_period() {
    let store = Arc::<FlakyStore>::default();
    let minutes_between_passes = 5;
    let state = start_with_a_quiet_run(Arc::clone(&store), minutes_between_passes).await;
    // The store is down until second 170. The pass at second 300 is too soon after that, and the one at 600 is not.
    for is_down in [true, false] {
        store.is_down.store(is_down, Relaxed);
        sleep(Duration::from_secs(170)).await;
    }
    assert_eq!(state().await, State::Queued);
    sleep(Duration::from_secs(300)).await;
    assert_eq!(state().await, State::TimedOut);
}

#[cfg(feature = "testkit")]
#[tokio::test(start_paused = true)]
async fn after_the_machine_has_slept_no_run_times_out_for_one_quiet_period() {
    let clock = crate::testkit::ManualClock::new(Timestamp::from_unix_seconds(0));
    let runs = Runs::new(MemoryStore::new()).with_clock(clock.clone());
    let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
    let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
    let queued = StateReport::builder(BridgeId::random(), card, State::Queued, runs.now()).build().unwrap();
    let run = runs.report_state(&project, RunKey::random(), &queued).await.unwrap().id;
    tokio::spawn(runs.passes().run());
    // The service's clock stands still meanwhile, so the run is not yet quiet.
    sleep(MINUTE * 10 + SECOND).await;

    // The clock goes on during a sleep, and the timers do not. The pass at minute 11 notices the jump, so none times
    // the run out before minute 14.
    clock.advance_seconds(600);
    sleep(MINUTE * 3).await;
    assert_eq!(runs.run(&project, run).await.unwrap().state, State::Queued);
    sleep(MINUTE * 2).await;
    assert_eq!(runs.run(&project, run).await.unwrap().state, State::TimedOut);
}

/// The loop here is that of a host which calls the pass itself, and knows nothing of outages.
#[tokio::test(start_paused = true)]
async fn the_bare_time_out_pass_waits_one_quiet_period_after_an_outage_that_it_has_seen() {
    let store = Arc::<FlakyStore>::default();
    // The spawned loop waits a day for its first time-out pass, and so plays no part.
    let _ = start_with_a_quiet_run(Arc::clone(&store), 24 * 60).await;
    let runs = Runs::new(Arc::clone(&store));
    let mut counts = Vec::new();
    for minute in 0..7 {
        store.is_down.store(minute < 4, Relaxed);
        counts.push(runs.time_out_runs().await.ok());
        sleep(Duration::from_secs(61)).await;
    }
    // The last failure is in minute 3, and the pass of minute 6 is the first that comes a quiet period after it.
    assert_eq!(counts[3..], [None, Some(0), Some(0), Some(1)]);
}

/// A store whose reads by key fail while it is down.
#[derive(Default)]
struct FlakyStore {
    memory: MemoryStore,
    is_down: AtomicBool,
}

#[crate::async_trait]
impl Store for FlakyStore {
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

/// Starts the passes on a store with one old open run. Returns a function that reads that run's state.
async fn start_with_a_quiet_run(store: Arc<FlakyStore>, minutes_between: u32) -> impl AsyncFn() -> State {
    let long_ago = Runs::new(store).with_clock(Timestamp::from_unix_seconds(0));
    let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
    let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
    let queued = StateReport::builder(BridgeId::random(), card, State::Queued, long_ago.now()).build().unwrap();
    let run = long_ago.report_state(&project, RunKey::random(), &queued).await.unwrap().id;

    let runs = long_ago.with_clock(Timestamp::from_unix_seconds(3600));
    tokio::spawn(runs.passes().time_out_after(move |_| Some(MINUTE * minutes_between)).run());
    async move || runs.run(&project, run).await.unwrap().state
}

#[tokio::test(start_paused = true)]
async fn no_job_is_missed_that_was_due_before_a_start_or_in_an_outage() {
    /// A clock that starts at midnight, and advances with tokio's timers.
    struct TimerClock(Instant);
    impl crate::Clock for TimerClock {
        fn now(&self) -> Timestamp {
            Timestamp::from_unix_seconds(self.0.elapsed().as_secs().cast_signed())
        }
    }
    let store = Arc::<FlakyStore>::default();
    let runs = Runs::new(Arc::clone(&store)).with_clock(TimerClock(Instant::now()));
    let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
    let hourly = crate::record::Schedule::new("@hourly".parse().unwrap()).late_by(600).unwrap();
    runs.jobs().expect(&project, "hourly".parse().unwrap(), hourly).await.unwrap();
    let missed = async || runs.jobs().missed(&project, 1).await.unwrap().pop().map(|miss| miss.due_at.unix_seconds());

    // The passes start at 01:05, after the first due time. The store is down from 01:59 to 02:02, over the second.
    sleep(MINUTE * 65).await;
    tokio::spawn(runs.passes().run());
    for (is_down, minutes) in [(false, 54), (true, 3), (false, 67)] {
        store.is_down.store(is_down, Relaxed);
        sleep(MINUTE * minutes).await;
    }
    // It is 03:09, and the run of the third due time may start until 03:10.
    assert_eq!(missed().await, None);
    sleep(MINUTE * 2).await;
    assert_eq!(missed().await, Some(3 * HOUR_SECONDS));
}
