//! Counters that the cases of a bare store read and write.
//!
//! A store keeps only the service's own records. So a counter is an experiment's pin, whose time of update is the
//! count. A *guard* is a commit's condition that a record is still as it was read.

use uuid::Uuid;

use super::{CaseResult, failure::broken_duty, world::at};
use crate::{
    record::{Content, Pin, Record},
    store::{ChangeSet, Commit, Guard, Key, Store, Stored, Write},
    value::{ProjectId, Timestamp},
};

const MUST_APPLY: &str =
    "`commit` must apply a change set whose guards hold. A needless conflict may not last for ever";

/// A counter as it was read.
pub(super) struct Reading {
    /// The count, which is 0 where the counter is absent.
    pub(super) count: i64,
    /// A guard that holds while the counter stays as it was read.
    pub(super) guard: Guard,
}

/// The record of the counter `id`, at `count`.
pub(super) fn counter(id: u128, count: i64) -> Record {
    pin(Uuid::nil().into(), "counter", id, Timestamp::from_unix_millis(count))
}

/// The key of the counter `id`.
pub(super) fn key(id: u128) -> Key {
    counter(id, 0).key()
}

pub(super) fn count_of(counter: &Stored) -> i64 {
    Pin::from_record(counter.record.clone()).unwrap().updated_at.unix_millis()
}

/// The record that pins a variant of `experiment` to the card whose UUID is the number `card`.
pub(super) fn pin(project: ProjectId, experiment: &str, card: u128, updated_at: Timestamp) -> Record {
    let pin = Pin {
        offered: Vec::new(),
        project,
        experiment: experiment.parse().unwrap(),
        card: Uuid::from_u128(card).into(),
        variant: "opus".parse().unwrap(),
        created_at: at(0),
        updated_at,
    };
    pin.into_record()
}

/// Reads the counter `id`, which may be absent.
pub(super) async fn read(store: &dyn Store, id: u128) -> CaseResult<Reading> {
    match store.get(&[key(id)]).await?.pop().flatten() {
        Some(stored) => {
            Ok(Reading { count: count_of(&stored), guard: Guard { key: key(id), version: Some(stored.version) } })
        }
        None => Ok(Reading { count: 0, guard: Guard { key: key(id), version: None } }),
    }
}

/// Reads the counter `id` with its version and sequence. It must have been written.
pub(super) async fn read_stored(store: &dyn Store, id: u128) -> CaseResult<Stored> {
    let found = store.get(&[key(id)]).await?.pop().flatten();
    found.ok_or_else(|| broken_duty("`get` must find a record that a commit has written"))
}

/// Adds 1 to several counters in one commit, and tries again after each conflict.
pub(super) async fn increment(store: &dyn Store, ids: &[u128]) -> CaseResult {
    for _attempt in 0..10_000 {
        let mut changes = ChangeSet::default();
        for &id in ids {
            let Reading { count, guard } = read(store, id).await?;
            changes.guards.push(guard);
            changes.writes.push(Write::Put(counter(id, count + 1)));
        }
        // This lets a rival in, even where the store itself never waits.
        tokio::task::yield_now().await;
        if store.commit(changes).await? == Commit::Applied {
            return Ok(());
        }
    }
    Err(broken_duty(MUST_APPLY))
}

/// Commits `writes` with no guards.
pub(super) async fn write(store: &dyn Store, writes: impl IntoIterator<Item = Write>) -> CaseResult {
    apply(store, ChangeSet::new(Vec::new(), writes.into_iter().collect())).await
}

/// Commits a change set whose guards hold, and tries again after a needless conflict.
pub(super) async fn apply(store: &dyn Store, changes: ChangeSet) -> CaseResult {
    for _attempt in 0..20 {
        if store.commit(changes.clone()).await? == Commit::Applied {
            return Ok(());
        }
    }
    Err(broken_duty(MUST_APPLY))
}
