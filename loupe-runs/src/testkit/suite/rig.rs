//! A store around another, which can hold a call back, fail commits, feign damage, and count what passes.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use futures_util::future::{Either, select};
use tokio::sync::oneshot;

use crate::store::{ChangeSet, Commit, Index, Key, Scan, Snapshot, Store, StoreError, Stored, Table, Write};

/// The call before which a [`Rig`] pauses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Before {
    Commit,
    ScanOf(Index),
    GetOf(Table),
    SecondGetOf(Table),
}

/// The calls that have passed a [`Rig`].
#[derive(Debug, Default, PartialEq)]
pub(super) struct Traffic {
    pub(super) gets: usize,
    pub(super) scans: Vec<Index>,
    pub(super) commits: usize,
}

pub(super) struct Rig {
    store: Arc<dyn Store>,
    plan: Mutex<Plan>,
}

#[derive(Default)]
struct Plan {
    /// Where to pause, and whom to hand the means of going on.
    pause: Option<(Before, oneshot::Sender<oneshot::Sender<()>>)>,
    commits_until_crash: Option<usize>,
    lose_answer: bool,
    damaged: Vec<Key>,
    traffic: Traffic,
}

impl Rig {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, plan: Mutex::default() }
    }

    /// Runs `slow` up to its first call of the kind `before`, then all of `rival`, then the rest of `slow`.
    pub(super) async fn overtake<A, B>(
        &self,
        before: Before,
        slow: impl Future<Output = A>,
        rival: impl Future<Output = B>,
    ) -> (A, B) {
        let (arrive, arrived) = oneshot::channel();
        self.plan().pause = Some((before, arrive));
        let slow = Box::pin(slow);
        let Either::Right((Ok(go_on), slow)) = select(slow, arrived).await else {
            panic!("the call to be overtaken never came to {before:?}");
        };
        let won = rival.await;
        drop(go_on);
        (slow.await, won)
    }

    /// Lets so many commits through, and fails every later one unapplied; `None` ends that.
    pub(super) fn crash_after(&self, commits: Option<usize>) {
        self.plan().commits_until_crash = commits;
    }

    /// Applies the next commit, and then reports that it failed.
    pub(super) fn lose_next_answer(&self) {
        self.plan().lose_answer = true;
    }

    /// Fails each read that meets the record under `key`, as a store does that cannot decode it.
    pub(super) fn damage(&self, key: Key) {
        self.plan().damaged.push(key);
    }

    fn decode<'a>(&self, found: impl IntoIterator<Item = &'a Stored>, index: Option<Index>) -> Result<(), StoreError> {
        let plan = self.plan();
        let Some(Stored { record, sequence, .. }) =
            found.into_iter().find(|it| plan.damaged.contains(&it.record.key()))
        else {
            return Ok(());
        };
        let position = record.position(index.unwrap_or(record.table().key()), *sequence).unwrap();
        Err(StoreError::damaged(record.key(), position, "the rig says so"))
    }

    /// The calls since this was last asked.
    pub(super) fn traffic(&self) -> Traffic {
        std::mem::take(&mut self.plan().traffic)
    }

    async fn pause_if(&self, call: Before) {
        let Some((_, arrive)) = self.plan().pause.take_if(|(before, _)| *before == call) else { return };
        let (go_on, released) = oneshot::channel();
        let _ = arrive.send(go_on);
        let _ = released.await;
    }

    fn plan(&self) -> MutexGuard<'_, Plan> {
        self.plan.lock().unwrap()
    }
}

#[async_trait]
impl Store for Rig {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        if let Some(table) = keys.first().map(Key::table) {
            self.pause_if(Before::GetOf(table)).await;
            if let Some((before, _)) = self.plan().pause.as_mut().filter(|it| it.0 == Before::SecondGetOf(table)) {
                *before = Before::GetOf(table);
            }
        }
        self.plan().traffic.gets += 1;
        let found = self.store.get(keys).await?;
        self.decode(found.iter().flatten(), None).map(|()| found)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.pause_if(Before::ScanOf(scan.index())).await;
        self.plan().traffic.scans.push(scan.index());
        let found = self.store.scan(scan).await?;
        self.decode(&found, Some(scan.index())).map(|()| found)
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        let keys: HashSet<_> = changes.writes.iter().map(Write::key).collect();
        assert_eq!(keys.len(), changes.writes.len(), "the service must write each key at most once in a change set");
        self.pause_if(Before::Commit).await;
        let lose_answer = {
            let mut plan = self.plan();
            plan.traffic.commits += 1;
            if let Some(left) = &mut plan.commits_until_crash {
                *left = left.checked_sub(1).ok_or_else(|| StoreError::unavailable("the rig has crashed"))?;
            }
            std::mem::take(&mut plan.lose_answer)
        };
        let answer = self.store.commit(changes).await?;
        if lose_answer { Err(StoreError::unavailable("the rig lost the answer")) } else { Ok(answer) }
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.store.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.store.erase_deleted().await
    }
}
