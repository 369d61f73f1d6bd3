//! What one `commit` at a time must do.
//!
//! A record's *version* changes with each write, and its *sequence* tells the order in which records were created. A
//! *guard* is a commit's condition that a record still has a version, or is still absent. `counter(id, count)` is a
//! small record to test with.

use std::collections::HashSet;

use super::BareStore;
use crate::{
    record::{Content, Flags},
    store::{Write::*, *},
    testkit::suite::{CaseResult, counters::*, failure::duty},
};

pub(crate) async fn a_version_never_comes_back_and_a_sequence_stays(bare: BareStore) -> CaseResult {
    write(&*bare.store, [Put(counter(2, 0)), Put(counter(1, 0))]).await?;
    let earlier = read_stored(&*bare.store, 2).await?;
    let created = read_stored(&*bare.store, 1).await?;
    duty!(earlier.sequence > 0, "a sequence must be above 0");
    duty!(earlier.sequence < created.sequence, "sequences must follow the order of the writes in a change set");

    let mut versions = HashSet::from([created.version]);
    for store in bare.both_connections() {
        write(&*store, [Put(counter(1, 0))]).await?;
        let rewritten = read_stored(&*store, 1).await?;
        duty!(versions.insert(rewritten.version), "every put must give a new version, also that of an equal record");
        duty!(rewritten.sequence == created.sequence, "a put must keep the sequence of the record that it replaces");
    }

    let mut highest = created.sequence;
    for store in [bare.both_connections(), bare.both_connections()].concat() {
        write(&*store, [Delete(key(1))]).await?;
        write(&*store, [Put(counter(1, 0))]).await?;
        let recreated = read_stored(&*store, 1).await?;
        duty!(versions.insert(recreated.version), "a key's version must never come back, not even after a delete");
        duty!(recreated.sequence > highest, "a record that is created again must get a higher sequence");
        highest = recreated.sequence;
    }
    Ok(())
}

pub(crate) async fn a_restored_record_keeps_its_sequence_and_later_ones_are_higher(bare: BareStore) -> CaseResult {
    write(&*bare.replica, [Put(counter(1, 0))]).await?;

    // The sequence is far above any that the store has given out, and does not fit in 32 bits.
    let high = read_stored(&*bare.store, 1).await?.sequence + (1 << 40);
    write(&*bare.store, [Restore(counter(2, 0), high)]).await?;
    write(&*bare.store, [Restore(counter(3, 0), high - 5), Put(counter(2, 1))]).await?;
    write(&*bare.replica, [Put(counter(4, 0))]).await?;
    write(&*bare.store, [Put(counter(5, 0))]).await?;

    let mut sequences = Vec::new();
    for id in [3, 2, 4, 5] {
        sequences.push(read_stored(&*bare.store, id).await?.sequence);
    }
    duty!(sequences[..2] == [high - 5, high], "a restored record must keep the sequence that it brings");
    duty!(
        sequences.is_sorted_by(|lower, higher| lower < higher),
        "a record that is created after a restore must get a higher sequence than the restored one"
    );
    Ok(())
}

pub(crate) async fn one_failed_guard_stops_every_write(bare: BareStore) -> CaseResult {
    let store = &*bare.store;
    write(store, [1, 2, 3, 4].map(|id| Put(counter(id, 0)))).await?;

    // These three guards are stale once the next commit has changed the counter 1 and deleted the counter 4.
    let of_changed = read(store, 1).await?.guard;
    let of_deleted = read(store, 4).await?.guard;
    let of_created = Guard { key: key(1), version: None };
    write(&*bare.replica, [Put(counter(1, 1)), Delete(key(4))]).await?;
    // These two guards hold throughout.
    let of_present = read(store, 2).await?.guard;
    let of_absent = read(store, 5).await?.guard;

    let keys: Vec<_> = (1..=6).map(key).chain([Key::flags()]).collect();
    let before = store.get(&keys).await?;
    let other_writes =
        vec![Put(counter(2, 9)), Put(counter(5, 9)), Delete(key(3)), Put(Flags::default().into_record())];

    // Each stale guard must stop a commit, whatever that does to the guarded record, and whatever else it has.
    for (stale_guard, id, change) in
        [(of_changed, 1, "changed"), (of_created, 1, "created"), (of_deleted, 4, "deleted")]
    {
        let writes_of_the_record =
            [(None, "only read"), (Some(Put(counter(id, 9))), "put"), (Some(Delete(key(id))), "deleted")];
        for (own_write, role) in writes_of_the_record {
            let single_write = own_write.clone().unwrap_or(Put(counter(6, 9)));
            let alone = ChangeSet::new(vec![stale_guard.clone()], vec![single_write]);
            let guards = vec![of_present.clone(), stale_guard.clone(), of_absent.clone()];
            let among_others = ChangeSet::new(guards, other_writes.iter().cloned().chain(own_write).collect());
            for changes in [alone, among_others] {
                duty!(
                    store.commit(changes).await? == Commit::Conflict,
                    "a guard must fail once its record was {change}, also where that record is {role}"
                );
                duty!(store.get(&keys).await? == before, "a commit that answers `Conflict` must write nothing");
            }
        }
    }

    // With a fresh guard in place of the stale one, the same writes are applied.
    let fresh_guard = read(store, 1).await?.guard;
    apply(store, ChangeSet::new(vec![of_present, fresh_guard.clone(), of_absent], other_writes)).await?;
    let counts = [read(store, 2).await?.count, read(store, 5).await?.count];
    let is_deleted = read(store, 3).await?.guard.version.is_none();
    duty!(counts == [9, 9] && is_deleted, "a commit that answers `Applied` must apply every write");
    duty!(read(store, 1).await?.guard == fresh_guard, "a guard must leave the version of its record as it is");
    Ok(())
}

pub(crate) async fn a_large_change_set_and_a_large_page_are_whole(bare: BareStore) -> CaseResult {
    let keys: Vec<_> = (0..1000).map(key).collect();
    let guards = keys.iter().map(|key| Guard { key: key.clone(), version: None }).collect();
    apply(&*bare.store, ChangeSet::new(guards, (0..1000).map(|id| Put(counter(id, 0))).collect())).await?;

    let page = bare.store.scan(&Scan::new(Index::PINS_BY_AGE, []).limited_to(999)).await?;
    duty!(page.len() == 999, "`scan` must fill its page while there are records: {} of 999", page.len());
    let is_in_order = page.iter().map(|found| found.record.key()).eq(keys[..999].iter().cloned());
    duty!(is_in_order, "sequences must follow the order of the writes, also in a change set of 1,000");

    let found = bare.store.get(&keys[..999]).await?;
    duty!(found.into_iter().eq(page.into_iter().map(Some)), "`get` of 999 keys must answer as `scan` does");
    Ok(())
}
