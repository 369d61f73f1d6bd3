//! Counting the runs of a bridge that overlap one which has ended.
//!
//! As a rule there are a few, and they are read at each close. For thousands that would take quadratic time. So the
//! runs of a bridge that has so many, a *crowd*, are read once and cached for a moment, during which this process's
//! commits update the cache. The count misses only the reports that another replica takes during that moment.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    sync::Arc,
    time::Duration,
};

use futures_util::TryStreamExt;
use tokio::{sync::OnceCell, time::Instant};

use crate::{
    Runs,
    engine::measure::Activity,
    record::Run,
    store::StoreError,
    sync::Mutex,
    value::{AccountId, BridgeId, RunId, Timestamp},
};

/// How many overlapping runs make a crowd.
const CROWD: usize = 128;
/// A crowd is read for this long before and after the run that needs it, so that it serves the next runs too.
const MARGIN_SECONDS: i64 = 3600;
/// How long a crowd is cached at least. One that takes long to read is cached for five times the time of its read.
const CACHED_FOR: Duration = Duration::from_secs(1);
/// A crowd whose read has failed, or was dropped, is forgotten after this.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(60);

pub(crate) type BridgeOfAccount = (AccountId, BridgeId);

/// The crowds that this process has cached.
#[derive(Default)]
pub(crate) struct Crowds(Mutex<HashMap<BridgeOfAccount, Arc<Crowd>>>);

struct Crowd {
    period: RangeInclusive<Timestamp>,
    /// The activity is `None` for a run that no longer overlaps anything, such as a lost one.
    runs: Mutex<HashMap<RunId, Option<Activity>>>,
    created_at: Instant,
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
        let mut crowds = self.0.lock();
        crowds.retain(|_, crowd| !crowd.has_expired());
        for Change { bridge, run, activity } in changes {
            if let Some(crowd) = crowds.get(&bridge) {
                crowd.runs.lock().insert(run, activity);
            }
        }
    }

    fn find(&self, bridge: BridgeOfAccount, own: &Activity) -> Option<Arc<Crowd>> {
        self.0.lock().get(&bridge).filter(|crowd| crowd.serves(own)).cloned()
    }

    /// The crowd that serves `own`, or else a new, empty one. That gets changes from now on, and is read only then, so
    /// that no change falls between the two.
    fn find_or_add(&self, bridge: BridgeOfAccount, own: &Activity) -> Arc<Crowd> {
        let mut crowds = self.0.lock();
        if let Some(crowd) = crowds.get(&bridge).filter(|crowd| crowd.serves(own)) {
            return Arc::clone(crowd);
        }
        let period = own.start.plus_seconds(-MARGIN_SECONDS)..=own.end.plus_seconds(MARGIN_SECONDS);
        let crowd =
            Arc::new(Crowd { period, runs: Mutex::default(), created_at: Instant::now(), expires_at: OnceCell::new() });
        crowds.insert(bridge, Arc::clone(&crowd));
        crowd
    }
}

impl Crowd {
    /// Whether it has every run that can overlap `own`.
    fn serves(&self, own: &Activity) -> bool {
        !self.has_expired() && self.period.contains(&own.start) && self.period.contains(&own.end)
    }

    fn has_expired(&self) -> bool {
        self.expires_at.get().copied().unwrap_or(self.created_at + GIVEN_UP_AFTER) <= Instant::now()
    }
}

impl Runs {
    /// How many other runs of `bridge` overlap `own`.
    pub(super) async fn count_overlaps(&self, bridge: BridgeOfAccount, own: &Activity) -> Result<usize, StoreError> {
        if let Some(crowd) = self.crowds.find(bridge, own) {
            return self.count_in(&crowd, bridge, own).await;
        }
        // Times are whole seconds, and a run that ended as this one started does not count.
        let (account, bridge_id) = bridge;
        let mut candidates = self.runs_busy_between(account, bridge_id, own.start.plus_seconds(1), own.end);
        let mut others = HashSet::new();
        while let Some(other) = candidates.try_next().await? {
            if let Some(activity) = Activity::of(&other.record)
                && own.overlaps(&activity)
            {
                others.insert(other.record.id);
            }
            if others.len() >= CROWD {
                return self.count_in(&self.crowds.find_or_add(bridge, own), bridge, own).await;
            }
        }
        Ok(others.len())
    }

    /// How many runs of `crowd` overlap `own`. The first call reads the crowd from the store.
    async fn count_in(&self, crowd: &Crowd, bridge: BridgeOfAccount, own: &Activity) -> Result<usize, StoreError> {
        crowd.expires_at.get_or_try_init(|| self.read_crowd(crowd, bridge)).await?;
        Ok(crowd.runs.lock().values().flatten().filter(|other| own.overlaps(other)).count())
    }

    /// Fills a crowd from the store, and returns when it expires. A change that it has got meanwhile stays.
    async fn read_crowd(&self, crowd: &Crowd, (account, bridge): BridgeOfAccount) -> Result<Instant, StoreError> {
        let began = Instant::now();
        let mut stored = self.runs_busy_between(account, bridge, *crowd.period.start(), *crowd.period.end());
        // A run that ends meanwhile comes twice, the second time with its end.
        let mut found = HashMap::new();
        while let Some(run) = stored.try_next().await? {
            found.insert(run.record.id, Activity::of(&run.record));
        }
        let mut runs = crowd.runs.lock();
        for (run, activity) in found {
            runs.entry(run).or_insert(activity);
        }
        // A slow read is cached for longer, so that reading takes at most a sixth of the time.
        Ok(Instant::now() + CACHED_FOR.max(began.elapsed() * 5))
    }
}
