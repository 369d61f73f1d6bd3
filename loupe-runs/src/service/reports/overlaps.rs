//! Counting the runs of a bridge that overlap one which has ended.
//!
//! As a rule there are a few, and they are read each time. For thousands that would take quadratic time, so a bridge with
//! a crowd of runs is read once, and then followed in memory for a moment. Only what another replica takes during that
//! moment is missed.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::TryStreamExt;
use tokio::{sync::OnceCell, time::Instant};

use crate::{
    Runs,
    engine::measure::Activity,
    record::Run,
    store::StoreError,
    value::{AccountId, BridgeId, RunId, Timestamp},
};

/// How many overlapping runs make a crowd.
const CROWD: usize = 128;
/// How far before and after the run that met it a crowd is read, so that it serves the others too.
const MARGIN_SECONDS: i64 = 3600;
/// How long a crowd is followed at least. One that takes long to read is followed for five times that.
const FOLLOWED_FOR: Duration = Duration::from_secs(1);
/// A crowd whose read has failed, or was dropped, is forgotten after this.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(60);

pub(crate) type BridgeOfAccount = (AccountId, BridgeId);

/// The crowds that this process follows.
#[derive(Default)]
pub(crate) struct Crowds(Mutex<HashMap<BridgeOfAccount, Arc<Crowd>>>);

struct Crowd {
    period: RangeInclusive<Timestamp>,
    /// `None` is a run that overlaps nothing any more, as a lost one.
    runs: Mutex<HashMap<RunId, Option<Activity>>>,
    met_at: Instant,
    /// It is set when the store has been read.
    expires_at: OnceCell<Instant>,
}

/// What a commit changes of one run's place among those of its bridge.
pub(crate) struct Change {
    bridge: BridgeOfAccount,
    run: RunId,
    activity: Option<Activity>,
}

impl Change {
    pub(crate) fn of(run: &Run) -> Option<Self> {
        Some(Self { bridge: (run.bridge_account(), run.bridge?), run: run.id, activity: Activity::of(run) })
    }
}

impl Crowds {
    /// Takes the changes of a commit that was applied.
    pub(crate) fn note(&self, changes: Vec<Change>) {
        let mut crowds = locked(&self.0);
        crowds.retain(|_, crowd| !crowd.has_expired());
        for Change { bridge, run, activity } in changes {
            if let Some(crowd) = crowds.get(&bridge) {
                locked(&crowd.runs).insert(run, activity);
            }
        }
    }

    fn around(&self, bridge: BridgeOfAccount, own: &Activity) -> Option<Arc<Crowd>> {
        locked(&self.0).get(&bridge).filter(|crowd| crowd.serves(own)).cloned()
    }

    /// A crowd is followed before it is read, so that no change falls between the two.
    fn follow(&self, bridge: BridgeOfAccount, own: &Activity) -> Arc<Crowd> {
        let mut crowds = locked(&self.0);
        if let Some(crowd) = crowds.get(&bridge).filter(|crowd| crowd.serves(own)) {
            return Arc::clone(crowd);
        }
        let period = own.start.plus_seconds(-MARGIN_SECONDS)..=own.end.plus_seconds(MARGIN_SECONDS);
        let crowd =
            Arc::new(Crowd { period, runs: Mutex::default(), met_at: Instant::now(), expires_at: OnceCell::new() });
        crowds.insert(bridge, Arc::clone(&crowd));
        crowd
    }
}

impl Crowd {
    fn serves(&self, own: &Activity) -> bool {
        !self.has_expired() && self.period.contains(&own.start) && self.period.contains(&own.end)
    }

    fn has_expired(&self) -> bool {
        self.expires_at.get().copied().unwrap_or(self.met_at + GIVEN_UP_AFTER) <= Instant::now()
    }
}

impl Runs {
    /// How many other runs of `bridge` overlap `own`.
    pub(super) async fn count_overlaps(&self, bridge: BridgeOfAccount, own: &Activity) -> Result<usize, StoreError> {
        if let Some(crowd) = self.crowds.around(bridge, own) {
            return self.count_in(&crowd, bridge, own).await;
        }
        // Times are whole seconds, and a run that ended as this one started does not count.
        let mut candidates = self.runs_busy_between(bridge.0, bridge.1, own.start.plus_seconds(1), own.end);
        let mut others = HashSet::new();
        while let Some(other) = candidates.try_next().await? {
            if Activity::of(&other.record).is_some_and(|other| own.overlaps(&other)) {
                others.insert(other.record.id);
            }
            if others.len() >= CROWD {
                return self.count_in(&self.crowds.follow(bridge, own), bridge, own).await;
            }
        }
        Ok(others.len())
    }

    async fn count_in(&self, crowd: &Crowd, bridge: BridgeOfAccount, own: &Activity) -> Result<usize, StoreError> {
        crowd.expires_at.get_or_try_init(|| self.read_crowd(crowd, bridge)).await?;
        Ok(locked(&crowd.runs).values().flatten().filter(|other| own.overlaps(other)).count())
    }

    /// Returns when the crowd expires.
    async fn read_crowd(&self, crowd: &Crowd, (account, bridge): BridgeOfAccount) -> Result<Instant, StoreError> {
        let began = Instant::now();
        let mut stored = self.runs_busy_between(account, bridge, *crowd.period.start(), *crowd.period.end());
        // One that ends meanwhile comes twice, the second time with its end.
        let mut found = HashMap::new();
        while let Some(run) = stored.try_next().await? {
            found.insert(run.record.id, Activity::of(&run.record));
        }
        let mut runs = locked(&crowd.runs);
        for (run, activity) in found {
            runs.entry(run).or_insert(activity);
        }
        Ok(Instant::now() + FOLLOWED_FOR.max(began.elapsed() * 5))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
