//! What the service has seen of its store's health, and what follows from it.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, timeout};

use crate::service::Runs;
use crate::{
    Result,
    record::{Content, Mark},
    store::{ChangeSet, Commit, Store, StoreError, StoreErrorKind, Write},
};

/// For this long a commit shows that the store takes writes. So checks cost one commit a second, whoever asks.
const PROOF_FOR: Duration = Duration::from_secs(1);
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(3);
/// Failures that last this long, with no commit between them, may have cost a bridge its heartbeat.
const OUTAGE: Duration = Duration::from_secs(20);

impl Runs {
    /// Succeeds if the store reads and writes now. It answers within 3 seconds.
    pub(super) async fn check_store(&self) -> Result<()> {
        let check = async {
            self.stored_flags().await?;
            let is_proven = self.health.seen().committed_at.is_some_and(|then| then.elapsed() < PROOF_FOR);
            Ok(if is_proven { self.confirm().await } else { self.probe().await }?)
        };
        timeout(ANSWER_WITHIN, check).await.unwrap_or_else(|_| {
            self.health.seen().note_failure();
            Err(StoreError::unavailable(format!("it gave no answer in {ANSWER_WITHIN:?}")).into())
        })
    }

    pub(crate) async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let began = Instant::now();
        let answer = self.health.watch(self.store.commit(changes).await);
        let mut seen = self.health.seen();
        match answer {
            Ok(Commit::Applied) => {
                seen.in_doubt_since.take_if(|since| *since <= began);
                seen.committed_at = Some(Instant::now());
                seen.failing_since = None;
            }
            Ok(Commit::Conflict) => {}
            Err(_) => seen.in_doubt_since = Some(Instant::now()),
        }
        answer
    }

    /// Succeeds if what can be read is also durable.
    ///
    /// A commit that failed may show all the same, as when a standby never confirmed it. Its retry then finds nothing to
    /// do, and must not say that all is well until a later commit has gone through.
    pub(crate) async fn confirm(&self) -> Result<(), StoreError> {
        let is_in_doubt = self.health.seen().in_doubt_since.is_some();
        if is_in_doubt { self.probe().await } else { Ok(()) }
    }

    async fn probe(&self) -> Result<(), StoreError> {
        loop {
            let probe = ChangeSet::new(Vec::new(), vec![Write::Put(Mark::Probe.into_record())]);
            if self.commit(probe).await? == Commit::Applied {
                return Ok(());
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct StoreHealth(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    committed_at: Option<Instant>,
    in_doubt_since: Option<Instant>,
    failing_since: Option<Instant>,
    outage_seen_at: Option<Instant>,
}

impl StoreHealth {
    /// Hands an answer of the store through.
    pub(crate) fn watch<T>(&self, answer: Result<T, StoreError>) -> Result<T, StoreError> {
        if answer.as_ref().is_err_and(|error| error.kind() == StoreErrorKind::Unavailable) {
            self.seen().note_failure();
        }
        answer
    }

    pub(crate) fn had_outage_within(&self, period: Duration) -> bool {
        self.seen().outage_seen_at.is_some_and(|then| then.elapsed() < period)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seen {
    fn note_failure(&mut self) {
        if self.failing_since.get_or_insert_with(Instant::now).elapsed() >= OUTAGE {
            self.outage_seen_at = Some(Instant::now());
        }
    }
}
