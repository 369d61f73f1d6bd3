//! What the service has seen of its store's health, and what follows from it.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::{
    Result,
    record::{Content, Mark},
    service::Runs,
    store::{ChangeSet, Commit, Store, StoreError, StoreErrorKind, Write},
    sync::Mutex,
};

/// How long a check of the store may take.
pub(super) const CHECK_TIMEOUT: Duration = Duration::from_secs(3);
/// For this long a commit proves that the store takes writes. So checks cost one commit a second, however many ask.
const COMMIT_PROVES_FOR: Duration = Duration::from_secs(1);
/// Failures that last this long, with no commit between them, are an outage: a bridge's heartbeat may have been lost.
const SHORTEST_OUTAGE: Duration = Duration::from_secs(20);

impl Runs {
    /// Succeeds if the store reads and writes now. It answers within 3 seconds.
    pub(super) async fn check_store(&self) -> Result<()> {
        let check = async {
            self.stored_flags().await?;
            if self.health.has_recent_commit() {
                self.confirm_durable().await?;
            } else {
                self.probe().await?;
            }
            Ok(())
        };
        match timeout(CHECK_TIMEOUT, check).await {
            Ok(result) => result,
            Err(_) => {
                self.health.note_failure();
                Err(check_timed_out().into())
            }
        }
    }

    /// Commits a change set, and notes what the outcome says of the store's health.
    pub(crate) async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let began = Instant::now();
        let result = self.store.commit(changes).await;
        self.health.observe(&result);
        match result {
            Ok(Commit::Applied) => self.health.note_commit(began),
            Ok(Commit::Conflict) => {}
            // A commit that failed may have landed all the same.
            Err(_) => self.health.0.lock().in_doubt_since = Some(Instant::now()),
        }
        result
    }

    /// Succeeds if what can be read is also durable.
    ///
    /// A commit that failed may be visible all the same, as when a standby never confirmed it. Its retry then finds
    /// nothing to do, and must not report success until a later commit has gone through.
    pub(crate) async fn confirm_durable(&self) -> Result<(), StoreError> {
        let is_in_doubt = self.health.0.lock().in_doubt_since.is_some();
        if is_in_doubt { self.probe().await } else { Ok(()) }
    }

    /// Commits a record that means nothing, to show that the store takes writes.
    async fn probe(&self) -> Result<(), StoreError> {
        loop {
            // A conflict proves nothing about writes, so the probe is repeated until it is applied.
            let probe = ChangeSet::new(Vec::new(), vec![Write::Put(Mark::Probe.into_record())]);
            if self.commit(probe).await? == Commit::Applied {
                return Ok(());
            }
        }
    }
}

pub(super) fn check_timed_out() -> StoreError {
    StoreError::unavailable(format!("it gave no answer in {CHECK_TIMEOUT:?}"))
}

/// The outcomes of this process's latest calls of the store.
#[derive(Default)]
pub(crate) struct StoreHealth(Mutex<Observations>);

#[derive(Default)]
struct Observations {
    last_commit_at: Option<Instant>,
    /// When the latest commit failed, unless one that began after that has been applied.
    in_doubt_since: Option<Instant>,
    /// The first time that the store was unavailable since the last commit.
    failing_since: Option<Instant>,
    /// The latest failure that was part of an outage.
    last_outage_at: Option<Instant>,
}

impl StoreHealth {
    /// Notes a failure if `result` says that the store is unavailable.
    pub(super) fn observe<T>(&self, result: &Result<T, StoreError>) {
        if let Err(error) = result
            && error.kind() == StoreErrorKind::Unavailable
        {
            self.note_failure();
        }
    }

    pub(crate) fn had_outage_within(&self, period: Duration) -> bool {
        self.0.lock().last_outage_at.is_some_and(|then| then.elapsed() < period)
    }

    fn has_recent_commit(&self) -> bool {
        self.0.lock().last_commit_at.is_some_and(|then| then.elapsed() < COMMIT_PROVES_FOR)
    }

    /// Notes that a commit which `began` at some time was applied.
    fn note_commit(&self, began: Instant) {
        let mut observed = self.0.lock();
        if observed.in_doubt_since.is_some_and(|failed_at| failed_at <= began) {
            observed.in_doubt_since = None;
        }
        observed.last_commit_at = Some(Instant::now());
        observed.failing_since = None;
    }

    fn note_failure(&self) {
        let mut observed = self.0.lock();
        let failing_since = *observed.failing_since.get_or_insert_with(Instant::now);
        if failing_since.elapsed() >= SHORTEST_OUTAGE {
            observed.last_outage_at = Some(Instant::now());
        }
    }
}
