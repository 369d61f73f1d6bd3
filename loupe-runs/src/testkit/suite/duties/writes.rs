//! What one `commit` at a time must do.

use std::collections::HashSet;

use super::{Bare, cells::*};
use crate::{
    record::{Content, Flags},
    store::{Write::*, *},
    testkit::suite::{Checked, duty},
};

pub(in crate::testkit) async fn a_version_never_comes_back_and_a_sequence_stays(bare: Bare) -> Checked {
    write(&*bare.store, [Put(cell(2, 0)), Put(cell(1, 0))]).await?;
    let earlier = stored(&*bare.store, 2).await?;
    let created = stored(&*bare.store, 1).await?;
    duty!(earlier.sequence > 0, "a sequence must be above 0");
    duty!(earlier.sequence < created.sequence, "sequences must follow the order of the writes in a change set");

    let mut versions = HashSet::from([created.version]);
    for store in bare.handles() {
        write(&*store, [Put(cell(1, 0))]).await?;
        let rewritten = stored(&*store, 1).await?;
        duty!(versions.insert(rewritten.version), "every put must give a new version, also that of an equal record");
        duty!(rewritten.sequence == created.sequence, "a put must keep the sequence of the record that it replaces");
    }
    let mut highest = created.sequence;
    for store in [bare.handles(), bare.handles()].concat() {
        write(&*store, [Delete(key(1))]).await?;
        write(&*store, [Put(cell(1, 0))]).await?;
        let reborn = stored(&*store, 1).await?;
        duty!(versions.insert(reborn.version), "a key's version must never come back, not even after a delete");
        duty!(reborn.sequence > highest, "a record that is created again must get a higher sequence");
        highest = reborn.sequence;
    }
    Ok(())
}

pub(in crate::testkit) async fn a_restored_record_keeps_its_sequence_and_later_ones_are_higher(bare: Bare) -> Checked {
    write(&*bare.replica, [Put(cell(1, 0))]).await?;
    let high = stored(&*bare.store, 1).await?.sequence + (1 << 40);
    write(&*bare.store, [Restore(cell(2, 0), high)]).await?;
    write(&*bare.store, [Restore(cell(3, 0), high - 5), Put(cell(2, 1))]).await?;
    write(&*bare.replica, [Put(cell(4, 0))]).await?;
    write(&*bare.store, [Put(cell(5, 0))]).await?;

    let mut sequences = Vec::new();
    for id in [3, 2, 4, 5] {
        sequences.push(stored(&*bare.store, id).await?.sequence);
    }
    duty!(sequences[..2] == [high - 5, high], "a restored record must keep the sequence that it brings");
    duty!(
        sequences.is_sorted_by(|lower, higher| lower < higher),
        "a record that is created after a restore must get a higher sequence than the restored one"
    );
    Ok(())
}

pub(in crate::testkit) async fn one_failed_guard_stops_every_write(bare: Bare) -> Checked {
    let store = &*bare.store;
    write(store, [Put(cell(1, 0)), Put(cell(2, 0)), Put(cell(3, 0)), Put(cell(4, 0))]).await?;
    let changed = read(store, 1).await?.guard;
    let deleted = read(store, 4).await?.guard;
    write(&*bare.replica, [Put(cell(1, 1)), Delete(key(4))]).await?;
    let present = read(store, 2).await?.guard;
    let absent = read(store, 5).await?.guard;
    let created = Guard { key: key(1), version: None };

    let keys: Vec<_> = (1..=6).map(key).chain([Key::flags()]).collect();
    let before = store.get(&keys).await?;
    let others = vec![Put(cell(2, 9)), Put(cell(5, 9)), Delete(key(3)), Put(Flags::default().into_record())];
    for (failed, id, since) in [(changed, 1, "changed"), (created, 1, "created"), (deleted, 4, "deleted")] {
        for (own, role) in [(None, "only read"), (Some(Put(cell(id, 9))), "put"), (Some(Delete(key(id))), "deleted")] {
            let alone = ChangeSet::new(vec![failed.clone()], vec![own.clone().unwrap_or(Put(cell(6, 9)))]);
            let guards = vec![present.clone(), failed.clone(), absent.clone()];
            let among_others = ChangeSet::new(guards, others.iter().cloned().chain(own).collect());
            for changes in [alone, among_others] {
                duty!(
                    store.commit(changes).await? == Commit::Conflict,
                    "a guard must fail once its record was {since}, also where that record is {role}"
                );
                duty!(store.get(&keys).await? == before, "a commit that answers `Conflict` must write nothing");
            }
        }
    }

    let only_read = read(store, 1).await?.guard;
    apply(store, ChangeSet::new(vec![present, only_read.clone(), absent], others)).await?;
    let counts = [read(store, 2).await?.count, read(store, 5).await?.count];
    let is_deleted = read(store, 3).await?.guard.version.is_none();
    duty!(counts == [9, 9] && is_deleted, "a commit that answers `Applied` must apply every write");
    duty!(read(store, 1).await?.guard == only_read, "a guard must leave the version of its record as it is");
    Ok(())
}

pub(in crate::testkit) async fn a_large_change_set_and_a_large_page_are_whole(bare: Bare) -> Checked {
    let keys: Vec<_> = (0..1000).map(key).collect();
    let guards = keys.iter().map(|key| Guard { key: key.clone(), version: None }).collect();
    apply(&*bare.store, ChangeSet::new(guards, (0..1000).map(|id| Put(cell(id, 0))).collect())).await?;

    let page = bare.store.scan(&Scan::new(Index::PINS_BY_AGE, []).limited_to(999)).await?;
    duty!(page.len() == 999, "`scan` must fill its page while there are records: {} of 999", page.len());
    let is_in_order = page.iter().map(|found| found.record.key()).eq(keys[..999].iter().cloned());
    duty!(is_in_order, "sequences must follow the order of the writes, also in a change set of 1,000");
    let found = bare.store.get(&keys[..999]).await?;
    duty!(found.into_iter().eq(page.into_iter().map(Some)), "`get` of 999 keys must answer as `scan` does");
    Ok(())
}
