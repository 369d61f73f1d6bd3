//! The duties that [`Store`] states, checked on the bare store.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::future::{join, try_join_all};
use uuid::Uuid;

use super::{Checked, world::*};
use crate::{
    Runs,
    record::{BridgeSample, Content, Hold, HostSample, Mark, Pin, Record, RunToolCall, ToolCall},
    store::{Write::*, *},
    value::*,
};

pub(super) async fn an_empty_store_answers_every_call(w: World) -> Checked {
    assert_eq!(w.store.get(&[]).await?, []);
    assert_eq!(w.store.get(&[key(1), Key::flags()]).await?, [None, None]);
    assert_eq!(w.store.commit(ChangeSet::default()).await?, Commit::Applied);
    write(&*w.store, [Delete(key(1))]).await?;
    for index in Table::ALL.iter().flat_map(|table| table.indexes()) {
        assert_eq!(w.store.scan(&Scan::new(index, [])).await?, []);
        assert_eq!(w.store.scan(&Scan::new(index, []).descending()).await?, []);
    }
    Ok(())
}

pub(super) async fn every_kind_of_record_reads_back_whole_and_in_the_order_asked(w: World) -> Checked {
    let records: Vec<_> = specimens(&w).await?.into_iter().map(|stored| stored.record).collect();
    write(&*w.store, records.iter().cloned().map(Put)).await?;

    // Tables mixed, a key twice, and one that names nothing.
    let asked: Vec<_> = records.iter().rev().chain(&records[..3]).map(Some).chain([None]).collect();
    let keys: Vec<_> = asked.iter().map(|record| record.map_or(key(1), Record::key)).collect();
    let found = w.replica.get(&keys).await?;
    assert_eq!(found.iter().map(|found| Some(&found.as_ref()?.record)).collect::<Vec<_>>(), asked);

    write(&*w.replica, records.iter().map(|record| Delete(record.key()))).await?;
    for index in Table::ALL.iter().flat_map(|table| table.indexes()) {
        assert_eq!(w.store.scan(&Scan::new(index, [])).await?, [], "{index:?}");
    }
    Ok(())
}

pub(super) async fn every_index_is_scanned_by_prefix_position_and_direction(w: World) -> Checked {
    let all = specimens(&w).await?;
    write(&*w.store, all.iter().map(|stored| Restore(stored.record.clone(), stored.sequence))).await?;
    for index in Table::ALL.iter().flat_map(|table| table.indexes()) {
        check_scans(&w, index, &all).await?;
    }
    Ok(())
}

pub(super) async fn values_sort_as_their_rust_types_do(w: World) -> Checked {
    let (project, run) = (ProjectId::from(Uuid::max()), RunId::from(Uuid::nil()));
    let mut records = Vec::new();
    // A collation for people would skip the signs, and a careless encoding would confuse a text with its prefix.
    for name in ["a", "a-", "a-z", "a0", "a_", "aa", "b", "9"] {
        records.push(pin(project, name, 1, at(0)));
    }
    for card in [0, 0x7f, 0x80, 0xff, 1 << 64, 1 << 127, u128::MAX] {
        records.push(pin(project, "a", card, at(0)));
    }
    for millis in [i64::MIN, -1001, -1, 0, 1, 256, i64::MAX] {
        let sample = HostSample::new(Timestamp::from_unix_millis(millis), Count::ZERO, Count::ZERO);
        records.push(BridgeSample { account: Uuid::max().into(), bridge: Uuid::max().into(), sample }.into_record());
    }
    for seq in [1, 9, 10, 255, 256, 65_536, i32::MAX] {
        let call = ToolCall::new(i64::from(seq).try_into()?, "Read".parse()?, at(0));
        records.push(RunToolCall { project, run, call }.into_record());
    }
    write(&*w.store, records.iter().rev().cloned().map(Put)).await?;

    let keys: Vec<_> = records.iter().map(Record::key).collect();
    let all: Vec<_> = w.store.get(&keys).await?.into_iter().map(Option::unwrap).collect();
    for index in [Table::PINS.key(), Table::SAMPLES.key(), Index::SAMPLES_BY_AGE, Table::TOOL_CALLS.key()] {
        check_scans(&w, index, &all).await?;
    }
    Ok(())
}

pub(super) async fn a_write_moves_a_record_within_into_and_out_of_an_index(w: World) -> Checked {
    let [first, second] = [1, 2].map(|id| AccountId::from(Uuid::from_u128(id)));
    let hold = |card, held_by| {
        Put(Hold { project: w.project.id, card: Uuid::from_u128(card).into(), run: None, held_by, held_at: at(0) }
            .into_record())
    };
    for (writes, in_index) in [
        ([hold(1, Some(first)), hold(2, None)], &[1][..]),
        ([hold(1, Some(second)), hold(2, Some(first))], &[2, 1]),
        ([hold(2, Some(first)), hold(1, Some(first))], &[1, 2]),
        ([hold(1, None), hold(2, Some(second))], &[2]),
    ] {
        write(&*w.store, writes).await?;
        let found = w.replica.scan(&Scan::new(Index::HOLDS_BY_HOLDER, [])).await?;
        let cards: Vec<_> = found.iter().map(|found| found.record.value(Column::SUBJECT)).collect();
        assert_eq!(cards, in_index.iter().map(|&card| Some(Uuid::from_u128(card).into())).collect::<Vec<_>>());
    }
    Ok(())
}

pub(super) async fn a_version_never_comes_back_and_a_sequence_stays(w: World) -> Checked {
    write(&*w.store, [Put(cell(2, 0)), Put(cell(1, 0))]).await?;
    let (earlier, created) = (stored(&*w.store, 2).await?, stored(&*w.store, 1).await?);
    assert!(0 < earlier.sequence && earlier.sequence < created.sequence);

    let mut versions = HashSet::from([created.version]);
    for store in handles(&w) {
        write(&*store, [Put(cell(1, 0))]).await?;
        let rewritten = stored(&*store, 1).await?;
        assert!(versions.insert(rewritten.version), "an equal record was written under an old version");
        assert_eq!(rewritten.sequence, created.sequence);
    }
    let mut highest = created.sequence;
    for store in [handles(&w), handles(&w)].concat() {
        write(&*store, [Delete(key(1))]).await?;
        write(&*store, [Put(cell(1, 0))]).await?;
        let reborn = stored(&*store, 1).await?;
        assert!(versions.insert(reborn.version), "a version came back after a delete");
        assert!(reborn.sequence > std::mem::replace(&mut highest, reborn.sequence));
    }
    Ok(())
}

pub(super) async fn a_restored_record_keeps_its_sequence_and_later_ones_are_higher(w: World) -> Checked {
    write(&*w.replica, [Put(cell(1, 0))]).await?;
    let high = stored(&*w.store, 1).await?.sequence + (1 << 40);
    write(&*w.store, [Restore(cell(2, 0), high)]).await?;
    write(&*w.store, [Restore(cell(3, 0), high - 5), Put(cell(2, 1))]).await?;
    write(&*w.replica, [Put(cell(4, 0))]).await?;
    write(&*w.store, [Put(cell(5, 0))]).await?;

    let mut sequences = Vec::new();
    for id in [3, 2, 4, 5] {
        sequences.push(stored(&*w.store, id).await?.sequence);
    }
    assert_eq!(sequences[..2], [high - 5, high]);
    assert!(sequences.is_sorted_by(|lower, higher| lower < higher), "{sequences:?}");
    Ok(())
}

pub(super) async fn one_failed_guard_stops_every_write(w: World) -> Checked {
    write(&*w.store, [Put(cell(1, 0)), Put(cell(2, 0)), Put(cell(3, 0)), Put(cell(4, 0))]).await?;
    let (changed, deleted) = (read(&*w.store, 1).await?.1, read(&*w.store, 4).await?.1);
    write(&*w.replica, [Put(cell(1, 1)), Delete(key(4))]).await?;
    let (present, absent) = (read(&*w.store, 2).await?.1, read(&*w.store, 5).await?.1);
    let created = Guard { key: key(1), version: None };

    let before = w.contents().await?;
    let others =
        vec![Put(cell(2, 9)), Put(cell(5, 9)), Delete(key(3)), Put(crate::record::Flags::default().into_record())];
    for (failed, id) in [(changed, 1), (created, 1), (deleted, 4)] {
        // The key of the failed guard is only read, then put, then deleted; alone, and among others.
        for own in [None, Some(Put(cell(id, 9))), Some(Delete(key(id)))] {
            let alone = ChangeSet::new(vec![failed.clone()], vec![own.clone().unwrap_or(Put(cell(6, 9)))]);
            let guards = vec![present.clone(), failed.clone(), absent.clone()];
            for changes in [alone, ChangeSet::new(guards, others.iter().cloned().chain(own).collect())] {
                assert_eq!(w.store.commit(changes.clone()).await?, Commit::Conflict, "{changes:?}");
            }
        }
    }
    assert_eq!(w.contents().await?, before);

    let only_read = read(&*w.store, 1).await?.1;
    apply(&*w.store, ChangeSet::new(vec![present, only_read.clone(), absent], others)).await?;
    assert_eq!((read(&*w.store, 2).await?.0, read(&*w.store, 5).await?.0), (9, 9));
    assert_eq!(read(&*w.store, 3).await?.1.version, None);
    assert_eq!(read(&*w.store, 1).await?.1, only_read, "a guard changed its record");
    Ok(())
}

pub(super) async fn racing_writers_lose_no_update(w: World) -> Checked {
    // The first round of each counter is a race to create it.
    let writers = (0..8).flat_map(|_| handles(&w)).map(|store| {
        tokio::spawn(async move {
            for id in 1..=3 {
                while !add_one(&*store, &[id]).await? {}
            }
            Checked::Ok(())
        })
    });
    try_join_all(writers).await?.into_iter().collect::<Checked>()?;
    for id in 1..=3 {
        assert_eq!(read(&*w.store, id).await?.0, 16);
    }
    Ok(())
}

pub(super) async fn a_guard_on_a_record_that_is_only_read_holds_in_a_race(w: World) -> Checked {
    // Each side writes the record that the other only read, so they cannot both win.
    for round in 0..24 {
        let (left, right) = (2 * round, 2 * round + 1);
        if round % 2 == 0 {
            write(&*w.store, [Put(cell(left, 0)), Put(cell(right, 0))]).await?;
        }
        let guards = vec![read(&*w.store, left).await?.1, read(&*w.store, right).await?.1];
        let sides = handles(&w).into_iter().zip([left, right]).map(|(store, id)| {
            let changes = ChangeSet::new(guards.clone(), vec![Put(cell(id, 1))]);
            tokio::spawn(async move { store.commit(changes).await })
        });
        let mut winners = 0;
        for (answer, id) in try_join_all(sides).await?.into_iter().zip([left, right]) {
            let won = i64::from(answer? == Commit::Applied);
            assert_eq!(read(&*w.store, id).await?.0, won);
            winners += won;
        }
        assert!(winners <= 1, "both won round {round}");
    }
    Ok(())
}

pub(super) async fn a_scan_never_sees_half_of_a_commit(w: World) -> Checked {
    // The two writers name the records in opposite orders, which invites a deadlock.
    let writers = handles(&w).into_iter().zip([[1, 2, 3], [3, 2, 1]]).map(|(store, ids)| {
        tokio::spawn(async move {
            for _ in 0..12 {
                while !add_one(&*store, &ids).await? {}
            }
            Checked::Ok(())
        })
    });
    let writers: Vec<_> = writers.collect();
    while !writers.iter().all(|writer| writer.is_finished()) {
        let counts: Vec<_> = w.replica.scan(&Scan::new(Table::PINS.key(), [])).await?.iter().map(count_of).collect();
        assert!(counts.is_empty() || counts == [counts[0]; 3], "{counts:?}");
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    try_join_all(writers).await?.into_iter().collect::<Checked>()?;
    assert_eq!(read(&*w.store, 2).await?.0, 24);
    Ok(())
}

pub(super) async fn a_read_sees_every_acknowledged_commit(w: World) -> Checked {
    // Many at once, so that a store which shares reads between callers has one under way as each commit returns.
    let clients = (0..4).flat_map(|_| handles(&w)).zip(1..).map(|(store, id)| {
        let replica = Arc::clone(&w.replica);
        tokio::spawn(async move {
            for count in 1..=8 {
                write(&*store, [Put(cell(id, count))]).await?;
                let (here, there) = join(read(&*store, id), read(&*replica, id)).await;
                assert_eq!((here?.0, there?.0), (count, count));
            }
            Checked::Ok(())
        })
    });
    try_join_all(clients).await?.into_iter().collect()
}

pub(super) async fn a_dropped_call_is_whole_or_nothing_and_leaves_the_store_usable(w: World) -> Checked {
    let everything = Scan::new(Table::PINS.key(), []).limited_to(100);
    for round in 0..24 {
        let ids = [2 * round, 2 * round + 1];
        let guards = ids.map(|id| Guard { key: key(id), version: None });
        let changes = ChangeSet::new(guards.into(), ids.map(|id| Put(cell(id, 1))).into());
        let (store, scan) = (Arc::clone(&w.store), everything.clone());
        let calls = tokio::spawn(async move { join(store.commit(changes), store.scan(&scan)).await });
        // Shorter than the timer's steps, to meet the calls at many points.
        std::thread::sleep(Duration::from_micros(round as u64 * 100));
        calls.abort();
    }
    for round in 0..24 {
        while !add_one(&*w.replica, &[2 * round, 2 * round + 1]).await? {}
    }
    let counts: Vec<_> = w.store.scan(&everything).await?.iter().map(count_of).collect();
    assert_eq!(counts.len(), 48);
    assert!(counts.chunks(2).all(|pair| pair[0] == pair[1]), "{counts:?}");
    Ok(())
}

pub(super) async fn a_large_change_set_and_a_large_page_are_whole(w: World) -> Checked {
    let keys: Vec<_> = (0..1000).map(key).collect();
    let guards = keys.iter().map(|key| Guard { key: key.clone(), version: None }).collect();
    apply(&*w.store, ChangeSet::new(guards, (0..1000).map(|id| Put(cell(id, 0))).collect())).await?;

    let page = w.store.scan(&Scan::new(Index::PINS_BY_AGE, []).limited_to(999)).await?;
    assert!(page.iter().map(|found| found.record.key()).eq(keys[..999].iter().cloned()));
    assert!(w.store.get(&keys[..999]).await?.into_iter().eq(page.into_iter().map(Some)));
    Ok(())
}

pub(super) async fn a_snapshot_sees_no_later_commit_and_holds_none_up(w: World) -> Checked {
    let flags = crate::record::Flags::default().into_record();
    write(&*w.replica, [Put(cell(1, 1)), Put(cell(2, 1))]).await?;
    let before = w.contents().await?;

    // Nothing is read before the writes: a database may begin its snapshot only with the first read.
    let snapshot = w.store.snapshot().await?;
    for store in handles(&w) {
        write(&*store, [Put(cell(1, 2)), Delete(key(2)), Put(cell(3, 2)), Put(flags.clone())]).await?;
    }
    let found = snapshot.get(&[key(1), key(2), key(3), flags.key()]).await?;
    assert_eq!(found, [Some(before[0].clone()), Some(before[1].clone()), None, None]);
    for index in [Table::PINS.key(), Index::PINS_BY_AGE] {
        assert_eq!(snapshot.scan(&Scan::new(index, [])).await?, before);
    }
    assert_eq!(read(&w.store.snapshot().await?, 1).await?.0, 2);
    Ok(())
}

/// Every kind of record, of two accounts.
async fn specimens(w: &World) -> Checked<Vec<Stored>> {
    let source = w.on(MemoryStore::new());
    source.fill().await?;
    let other = source.other_account();
    other.clock.advance_seconds(-200 * DAY);
    other.fill().await?;
    source.revoke(uuid::Uuid::new_v4(), at(DAY)).await?;
    write(&*Runs::clone(&source).store, [Put(Mark::Probe.into_record())]).await?;
    source.delete_account(AccountId::random(), &[ProjectId::random()]).await?;
    source.contents().await
}

/// Compares scans of `index`, for every length of prefix, with what a sorted list of `all` says.
async fn check_scans(w: &World, index: Index, all: &[Stored]) -> Checked {
    let mut rows: Vec<_> =
        all.iter().filter_map(|row| Some((row.record.position(index, row.sequence)?, row))).collect();
    rows.sort_by(|(left, _), (right, _)| left.cmp(right));
    assert!(!rows.is_empty(), "the case has no record in {index:?}");

    let (first, middle, last) = (&rows[0].0, &rows[rows.len() / 2].0, &rows[rows.len() - 1].0);
    for length in 0..index.columns().len() {
        // Under another record's prefix, a position is mostly one where no record is.
        for (prefix, after, limit) in
            [(first, None, 100), (last, None, 1), (middle, Some(middle), 2), (first, Some(last), 100)]
        {
            let (prefix, after) = (&prefix[..length], after.map(|after| &after[length..]));
            let upwards = Scan::new(index, prefix).starting_after(after.map(<[_]>::to_vec)).limited_to(limit);
            for scan in [upwards.clone(), upwards.descending()] {
                let is_beyond = |rest: &[Value]| {
                    after.is_none_or(|after| if scan.is_descending() { rest < after } else { rest > after })
                };
                let covered = rows.iter().filter(|(position, _)| position.strip_prefix(prefix).is_some_and(is_beyond));
                let mut expected: Vec<_> = covered.map(|(_, row)| (&row.record, row.sequence)).collect();
                if scan.is_descending() {
                    expected.reverse();
                }
                expected.truncate(limit);
                let found = w.replica.scan(&scan).await?;
                assert_eq!(
                    found.iter().map(|row| (&row.record, row.sequence)).collect::<Vec<_>>(),
                    expected,
                    "{scan:?}"
                );
            }
        }
    }
    Ok(())
}

fn handles(w: &World) -> [Arc<dyn Store>; 2] {
    [w.store.clone(), w.replica.clone()]
}

fn pin(project: ProjectId, experiment: &str, card: u128, updated_at: Timestamp) -> Record {
    let (experiment, variant) = (experiment.parse().unwrap(), "opus".parse().unwrap());
    Pin { project, experiment, card: Uuid::from_u128(card).into(), variant, created_at: at(0), updated_at }
        .into_record()
}

/// A record that serves as the counter `id`.
fn cell(id: u128, count: i64) -> Record {
    pin(Uuid::nil().into(), "cell", id, Timestamp::from_unix_millis(count))
}

fn key(id: u128) -> Key {
    cell(id, 0).key()
}

fn count_of(cell: &Stored) -> i64 {
    Pin::from_record(cell.record.clone()).unwrap().updated_at.unix_millis()
}

async fn stored(store: &dyn Store, id: u128) -> Checked<Stored> {
    Ok(store.get(&[key(id)]).await?.remove(0).expect("a record that was written is missing"))
}

/// A counter, 0 where it is absent, and the guard that it stays so.
async fn read(store: &dyn Store, id: u128) -> Checked<(i64, Guard)> {
    let found = store.get(&[key(id)]).await?.remove(0);
    Ok((found.as_ref().map_or(0, count_of), Guard { key: key(id), version: found.map(|found| found.version) }))
}

/// One attempt to raise counters together. Returns whether it was applied.
async fn add_one(store: &dyn Store, ids: &[u128]) -> Checked<bool> {
    let mut changes = ChangeSet::default();
    for &id in ids {
        let (count, guard) = read(store, id).await?;
        changes.guards.push(guard);
        changes.writes.push(Put(cell(id, count + 1)));
    }
    // Lets a rival in, even where the store itself never waits.
    tokio::task::yield_now().await;
    Ok(store.commit(changes).await? == Commit::Applied)
}

async fn write(store: &dyn Store, writes: impl IntoIterator<Item = Write>) -> Checked {
    apply(store, ChangeSet::new(Vec::new(), writes.into_iter().collect())).await
}

/// Commits a change set whose guards hold. A store may answer with a needless conflict, but not for ever.
async fn apply(store: &dyn Store, changes: ChangeSet) -> Checked {
    for _ in 0..20 {
        if store.commit(changes.clone()).await? == Commit::Applied {
            return Ok(());
        }
    }
    panic!("a change set whose guards hold is never applied: {changes:?}");
}
