//! Records that serve as counters, and the reads and writes of them.

use uuid::Uuid;

use crate::{
    record::{Content, Pin, Record},
    store::{ChangeSet, Commit, Guard, Key, Store, Stored, Write},
    testkit::suite::{Checked, broken, world::at},
    value::{ProjectId, Timestamp},
};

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

/// The counter `id`, at `count`.
pub(in crate::testkit) fn cell(id: u128, count: i64) -> Record {
    pin(Uuid::nil().into(), "cell", id, Timestamp::from_unix_millis(count))
}

pub(in crate::testkit) fn key(id: u128) -> Key {
    cell(id, 0).key()
}

pub(super) fn count_of(cell: &Stored) -> i64 {
    Pin::from_record(cell.record.clone()).unwrap().updated_at.unix_millis()
}

/// A counter that was written.
pub(in crate::testkit) async fn stored(store: &dyn Store, id: u128) -> Checked<Stored> {
    let found = store.get(&[key(id)]).await?.pop().flatten();
    found.ok_or_else(|| broken("`get` must find a record that a commit has written"))
}

/// A counter as it was read.
pub(in crate::testkit) struct Reading {
    /// 0 where it is absent.
    pub(in crate::testkit) count: i64,
    /// Holds while it stays as it was read.
    pub(in crate::testkit) guard: Guard,
}

pub(in crate::testkit) async fn read(store: &dyn Store, id: u128) -> Checked<Reading> {
    let found = store.get(&[key(id)]).await?.pop().flatten();
    let count = found.as_ref().map_or(0, count_of);
    Ok(Reading { count, guard: Guard { key: key(id), version: found.map(|found| found.version) } })
}

/// Raises counters together, and tries again after each conflict.
pub(super) async fn add_one(store: &dyn Store, ids: &[u128]) -> Checked {
    for _ in 0..10_000 {
        let mut changes = ChangeSet::default();
        for &id in ids {
            let Reading { count, guard } = read(store, id).await?;
            changes.guards.push(guard);
            changes.writes.push(Write::Put(cell(id, count + 1)));
        }
        // Lets a rival in, even where the store itself never waits.
        tokio::task::yield_now().await;
        if store.commit(changes).await? == Commit::Applied {
            return Ok(());
        }
    }
    Err(broken(MUST_APPLY))
}

pub(in crate::testkit) async fn write(store: &dyn Store, writes: impl IntoIterator<Item = Write>) -> Checked {
    apply(store, ChangeSet::new(Vec::new(), writes.into_iter().collect())).await
}

/// Commits a change set whose guards hold.
pub(super) async fn apply(store: &dyn Store, changes: ChangeSet) -> Checked {
    for _ in 0..20 {
        if store.commit(changes.clone()).await? == Commit::Applied {
            return Ok(());
        }
    }
    Err(broken(MUST_APPLY))
}

const MUST_APPLY: &str =
    "`commit` must apply a change set whose guards hold. A needless conflict may not last for ever";
