//! What must hold while calls overlap.

use std::{sync::Arc, time::Duration};

use futures_util::future::{join, try_join_all};
use tokio::task::JoinHandle;

use super::{Bare, cells::*};
use crate::{
    store::{Write::*, *},
    testkit::suite::{Checked, duty},
};

const ONE_AFTER_THE_OTHER: &str = "commits that guard and write the same key must take effect one after the other";

async fn finish(tasks: Vec<JoinHandle<Checked>>) -> Checked {
    try_join_all(tasks).await?.into_iter().collect()
}

pub(in crate::testkit) async fn racing_writers_lose_no_update(bare: Bare) -> Checked {
    let mut writers = Vec::new();
    for store in (0..8).flat_map(|_| bare.handles()) {
        writers.push(tokio::spawn(async move {
            // The first round of each counter is a race to create it.
            for id in 1..=3 {
                add_one(&*store, &[id]).await?;
            }
            Ok(())
        }));
    }
    finish(writers).await?;
    for id in 1..=3 {
        let count = read(&*bare.store, id).await?.count;
        duty!(count == 16, "{ONE_AFTER_THE_OTHER}, also while it is absent: {count} of 16 increments are left");
    }
    Ok(())
}

pub(in crate::testkit) async fn a_guard_on_a_record_that_is_only_read_holds_in_a_race(bare: Bare) -> Checked {
    // Each side writes the record that the other only read, so they cannot both win.
    for round in 0..24 {
        let (left, right) = (2 * round, 2 * round + 1);
        let are_present = round % 2 == 0;
        if are_present {
            write(&*bare.store, [Put(cell(left, 0)), Put(cell(right, 0))]).await?;
        }
        let guards = vec![read(&*bare.store, left).await?.guard, read(&*bare.store, right).await?.guard];
        let sides = bare.handles().into_iter().zip([left, right]).map(|(store, id)| {
            let changes = ChangeSet::new(guards.clone(), vec![Put(cell(id, 1))]);
            tokio::spawn(async move { store.commit(changes).await })
        });
        let mut winners = 0;
        for (answer, id) in try_join_all(sides).await?.into_iter().zip([left, right]) {
            let won = i64::from(answer? == Commit::Applied);
            let count = read(&*bare.store, id).await?.count;
            duty!(count == won, "`commit` must answer `Applied` where it has written, and only there");
            winners += won;
        }
        let record = if are_present { "a record that it only read" } else { "an absent record" };
        duty!(winners <= 1, "a commit's guard on {record} must hold until it has written: two rivals both won");
    }
    Ok(())
}

pub(in crate::testkit) async fn a_scan_never_sees_half_of_a_commit(bare: Bare) -> Checked {
    // The two writers name the records in opposite orders, which invites a deadlock.
    let mut writers = Vec::new();
    for (store, ids) in bare.handles().into_iter().zip([[1, 2, 3], [3, 2, 1]]) {
        writers.push(tokio::spawn(async move {
            for _ in 0..12 {
                add_one(&*store, &ids).await?;
            }
            Ok(())
        }));
    }
    while !writers.iter().all(JoinHandle::is_finished) {
        let counts: Vec<_> = bare.replica.scan(&Scan::new(Table::PINS.key(), [])).await?.iter().map(count_of).collect();
        duty!(
            counts.is_empty() || counts == [counts[0]; 3],
            "`scan` must see all of a commit or none: three counters that are raised together read {counts:?}"
        );
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    finish(writers).await?;
    let count = read(&*bare.store, 2).await?.count;
    duty!(count == 24, "{ONE_AFTER_THE_OTHER}: {count} of 24 increments are left");
    Ok(())
}

pub(in crate::testkit) async fn a_read_sees_every_acknowledged_commit(bare: Bare) -> Checked {
    // Many at once, so that a store which shares reads between callers has one under way as each commit returns.
    let mut clients = Vec::new();
    for (store, id) in (0..4).flat_map(|_| bare.handles()).zip(1..) {
        let replica = Arc::clone(&bare.replica);
        clients.push(tokio::spawn(async move {
            for count in 1..=8 {
                write(&*store, [Put(cell(id, count))]).await?;
                let (here, there) = join(read(&*store, id), read(&*replica, id)).await;
                duty!(
                    here?.count == count && there?.count == count,
                    "a read must see each commit that was acknowledged before it began, on any connection"
                );
            }
            Ok(())
        }));
    }
    finish(clients).await
}

pub(in crate::testkit) async fn a_dropped_call_is_whole_or_nothing_and_leaves_the_store_usable(bare: Bare) -> Checked {
    let everything = Scan::new(Table::PINS.key(), []).limited_to(100);
    for round in 0..24 {
        let ids = [2 * round, 2 * round + 1];
        let guards = ids.map(|id| Guard { key: key(id), version: None });
        let changes = ChangeSet::new(guards.into(), ids.map(|id| Put(cell(id, 1))).into());
        let (store, scan) = (Arc::clone(&bare.store), everything.clone());
        let calls = tokio::spawn(async move { join(store.commit(changes), store.scan(&scan)).await });
        // Shorter than the timer's steps, to meet the calls at many points.
        std::thread::sleep(Duration::from_micros(round as u64 * 100));
        calls.abort();
    }
    for round in 0..24 {
        add_one(&*bare.replica, &[2 * round, 2 * round + 1]).await?;
    }
    let counts: Vec<_> = bare.store.scan(&everything).await?.iter().map(count_of).collect();
    duty!(
        counts.len() == 48 && counts.chunks(2).all(|pair| pair[0] == pair[1]),
        "a commit whose future is dropped must be applied whole or not at all"
    );
    Ok(())
}
