//! What must hold while calls overlap.
//!
//! `counter(id, count)` is a small record to test with. A *guard* is a commit's condition that a record is unchanged,
//! or still absent, since it was read.

use std::{sync::Arc, time::Duration};

use futures_util::future::{join, try_join_all};
use tokio::task::JoinHandle;

use super::BareStore;
use crate::{
    store::{Write::*, *},
    testkit::suite::{CaseResult, counters::*, failure::duty},
};

const ONE_AFTER_THE_OTHER: &str = "commits that guard and write the same key must take effect one after the other";

pub(crate) async fn racing_writers_lose_no_update(bare: BareStore) -> CaseResult {
    // Eight writers on each of the two connections raise every counter once, which makes 16.
    let mut writers = Vec::new();
    for store in (0..8).flat_map(|_| bare.both_connections()) {
        writers.push(tokio::spawn(async move {
            // The first round of each counter is a race to create it.
            for id in 1..=3 {
                increment(&*store, &[id]).await?;
            }
            Ok(())
        }));
    }
    wait_for_all(writers).await?;

    for id in 1..=3 {
        let count = read(&*bare.store, id).await?.count;
        duty!(count == 16, "{ONE_AFTER_THE_OTHER}, also while it is absent: {count} of 16 increments are left");
    }
    Ok(())
}

pub(crate) async fn a_guard_on_a_record_that_is_only_read_holds_in_a_race(bare: BareStore) -> CaseResult {
    // Two commits guard both counters, and each writes one. So at most one of them can be applied.
    for round in 0..24 {
        let ids = [2 * round, 2 * round + 1];
        let are_present = round % 2 == 0;
        if are_present {
            write(&*bare.store, ids.map(|id| Put(counter(id, 0)))).await?;
        }
        let guards = vec![read(&*bare.store, ids[0]).await?.guard, read(&*bare.store, ids[1]).await?.guard];

        let mut commits = Vec::new();
        for (store, id) in bare.both_connections().into_iter().zip(ids) {
            let changes = ChangeSet::new(guards.clone(), vec![Put(counter(id, 1))]);
            commits.push(tokio::spawn(async move { store.commit(changes).await }));
        }

        let mut winners = 0;
        for (answer, id) in try_join_all(commits).await?.into_iter().zip(ids) {
            let expected_count = if answer? == Commit::Applied { 1 } else { 0 };
            let count = read(&*bare.store, id).await?.count;
            duty!(count == expected_count, "`commit` must answer `Applied` where it has written, and only there");
            winners += count;
        }
        let record = if are_present { "a record that it only read" } else { "an absent record" };
        duty!(winners <= 1, "a commit's guard on {record} must hold until it has written: two rivals both won");
    }
    Ok(())
}

pub(crate) async fn a_scan_never_sees_half_of_a_commit(bare: BareStore) -> CaseResult {
    // Two writers raise all three counters 12 times each. They name them in opposite orders, which invites a deadlock.
    let mut writers = Vec::new();
    for (store, ids) in bare.both_connections().into_iter().zip([[1, 2, 3], [3, 2, 1]]) {
        writers.push(tokio::spawn(async move {
            for _ in 0..12 {
                increment(&*store, &ids).await?;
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
    wait_for_all(writers).await?;

    let count = read(&*bare.store, 2).await?.count;
    duty!(count == 24, "{ONE_AFTER_THE_OTHER}: {count} of 24 increments are left");
    Ok(())
}

pub(crate) async fn several_scans_answer_as_each_alone_and_in_their_order(bare: BareStore) -> CaseResult {
    write(&*bare.store, (1..=3).map(|id| Put(counter(id, 0)))).await?;
    let counters = Scan::new(Table::PINS.key(), []);
    let scans = [
        counters.clone().descending().limited_to(2),
        Scan::new(Table::HOLDS.key(), []),
        Scan::new(Index::PINS_BY_AGE, []),
        counters.clone(),
    ];
    let mut pages_alone = Vec::new();
    for scan in &scans {
        pages_alone.push(bare.replica.scan(scan).await?);
    }
    // Two calls at once, since a store may join them.
    let (first, second) = join(bare.replica.scan_each(&scans), bare.replica.scan_each(&scans)).await;
    duty!(first? == pages_alone && second? == pages_alone, "`scan_each` must give each scan the page that `scan` does");
    duty!(bare.replica.scan_each(&[]).await?.is_empty(), "`scan_each` of no scans must answer with an empty list");

    // While a writer raises all counters together, no later scan of one call may read a lower count than an earlier.
    let store = Arc::clone(&bare.store);
    let writer = tokio::spawn(async move {
        for _ in 0..24 {
            increment(&*store, &[1, 2, 3]).await?;
        }
        Ok(())
    });
    let scans = [counters.clone().descending(), counters.clone(), counters.descending()];
    while !writer.is_finished() {
        let pages = bare.replica.scan_each(&scans).await?;
        let counts: Vec<_> = pages.iter().flatten().map(count_of).collect();
        duty!(counts.is_sorted(), "in `scan_each`, a scan must see all that those before it saw: they read {counts:?}");
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    wait_for_all(vec![writer]).await
}

pub(crate) async fn a_read_sees_every_acknowledged_commit(bare: BareStore) -> CaseResult {
    // With many clients, a store that shares reads between callers has a read under way as each commit returns.
    let mut clients = Vec::new();
    for (store, id) in (0..4).flat_map(|_| bare.both_connections()).zip(1..) {
        let replica = Arc::clone(&bare.replica);
        clients.push(tokio::spawn(async move {
            for count in 1..=8 {
                write(&*store, [Put(counter(id, count))]).await?;
                let (here, there) = join(read(&*store, id), read(&*replica, id)).await;
                duty!(
                    here?.count == count && there?.count == count,
                    "a read must see each commit that was acknowledged before it began, on any connection"
                );
            }
            Ok(())
        }));
    }
    wait_for_all(clients).await
}

pub(crate) async fn a_dropped_call_is_whole_or_nothing_and_leaves_the_store_usable(bare: BareStore) -> CaseResult {
    let everything = Scan::new(Table::PINS.key(), []).limited_to(100);
    for round in 0..24 {
        let ids = [2 * round, 2 * round + 1];
        let guards = ids.map(|id| Guard { key: key(id), version: None });
        let changes = ChangeSet::new(guards.into(), ids.map(|id| Put(counter(id, 1))).into());
        let store = Arc::clone(&bare.store);
        let scan = everything.clone();
        let calls = tokio::spawn(async move { join(store.commit(changes), store.scan(&scan)).await });
        // The thread sleeps for less than a step of tokio's timer, so that the abort meets the calls at many points.
        std::thread::sleep(Duration::from_micros(round as u64 * 100));
        calls.abort();
    }

    for round in 0..24 {
        // The two counters of a round stay equal only if its commit wrote both or neither.
        increment(&*bare.replica, &[2 * round, 2 * round + 1]).await?;
    }
    let counts: Vec<_> = bare.store.scan(&everything).await?.iter().map(count_of).collect();
    duty!(
        counts.len() == 48 && counts.chunks(2).all(|pair| pair[0] == pair[1]),
        "a commit whose future is dropped must be applied whole or not at all"
    );
    Ok(())
}

/// Waits for all tasks, and fails as the first of them that has failed.
async fn wait_for_all(tasks: Vec<JoinHandle<CaseResult>>) -> CaseResult {
    try_join_all(tasks).await?.into_iter().collect()
}
