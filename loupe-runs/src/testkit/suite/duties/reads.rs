//! What `get`, `scan` and `snapshot` must answer.
//!
//! A record's *position* in an index is its value for each of the index's columns. A scan takes the records whose
//! positions begin with its *prefix*. `counter(id, count)` is a small record to test with, and the *specimens* are
//! records of every kind.

use uuid::Uuid;

use super::BareStore;
use crate::{
    record::{BridgeSample, Content, Flags, Hold, HostSample, Record, RunToolCall, ToolCall},
    store::{Write::*, *},
    testkit::suite::{
        CaseResult,
        counters::*,
        failure::{broken_duty, duty},
        specimens::specimens,
        world::at,
    },
    value::*,
};

pub(crate) async fn an_empty_store_answers_every_call(bare: BareStore) -> CaseResult {
    let store = &*bare.store;
    duty!(store.get(&[]).await?.is_empty(), "`get` of no keys must answer with an empty list");
    let found = store.get(&[key(1), Key::flags()]).await?;
    duty!(found == [None, None], "`get` must answer `None` for each key that names nothing");
    duty!(store.commit(ChangeSet::default()).await? == Commit::Applied, "`commit` must apply an empty change set");

    // The delete of an absent record is no error, and leaves nothing behind.
    write(store, [Delete(key(1))]).await?;
    for index in all_indexes() {
        for scan in [Scan::new(index, []), Scan::new(index, []).descending()] {
            duty!(store.scan(&scan).await?.is_empty(), "`{}` must be empty in a new store", index.name());
        }
    }
    Ok(())
}

pub(crate) async fn every_kind_of_record_reads_back_whole_and_in_the_order_asked(bare: BareStore) -> CaseResult {
    let records: Vec<_> = specimens().await?.into_iter().map(|stored| stored.record).collect();
    write(&*bare.store, records.iter().cloned().map(Put)).await?;

    // The keys mix tables, three of them come twice, and the last names nothing.
    let mut keys = Vec::new();
    let mut expected_records = Vec::new();
    for record in records.iter().rev().chain(&records[..3]) {
        keys.push(record.key());
        expected_records.push(Some(record));
    }
    keys.push(key(1));
    expected_records.push(None);

    let found = bare.replica.get(&keys).await?;
    duty!(found.len() == keys.len(), "`get` must answer once for each key: {} for {}", found.len(), keys.len());
    for (found, expected) in found.into_iter().zip(expected_records) {
        let found = found.map(|found| found.record);
        let is_in_its_place = found.as_ref().map(Record::key) == expected.map(Record::key);
        duty!(is_in_its_place, "`get` must answer in the order of its keys, also across tables and for a repeated key");
        if let (Some(found), Some(expected)) = (found, expected) {
            let table = found.table().name();
            duty!(
                found == *expected,
                "a record must read back as it was written, floats too; one of `{table}` differs"
            );
        }
    }

    write(&*bare.replica, records.iter().map(|record| Delete(record.key()))).await?;
    for index in all_indexes() {
        let left = bare.store.scan(&Scan::new(index, [])).await?;
        duty!(left.is_empty(), "a delete must take a record out of every index; one is left in `{}`", index.name());
    }
    Ok(())
}

pub(crate) async fn every_index_is_scanned_by_prefix_position_and_direction(bare: BareStore) -> CaseResult {
    let all = specimens().await?;

    // A restore keeps each record's sequence number, which is a column of some indexes.
    write(&*bare.store, all.iter().map(|stored| Restore(stored.record.clone(), stored.sequence))).await?;
    for index in all_indexes() {
        check_scans(&*bare.replica, index, &all).await?;
    }
    Ok(())
}

pub(crate) async fn values_sort_as_their_rust_types_do(bare: BareStore) -> CaseResult {
    let project = ProjectId::from(Uuid::max());
    let run = RunId::from(Uuid::nil());
    let mut records = Vec::new();
    // A collation for people would skip punctuation, and a careless encoding would confuse a text with its prefix.
    for name in ["a", "a-", "a-z", "a0", "a_", "aa", "b", "9"] {
        records.push(pin(project, name, 1, at(0)));
    }

    // These ids, times and numbers lie where a sign, a byte order or a comparison as text would change the order.
    for card in [0, 0x7f, 0x80, 0xff, 1 << 64, 1 << 127, u128::MAX] {
        records.push(pin(project, "a", card, at(0)));
    }
    for millis in [i64::MIN, -1001, -1, 0, 1, 256, i64::MAX] {
        let sample = HostSample::new(Timestamp::from_unix_millis(millis), Count::ZERO, Count::ZERO);
        records.push(
            BridgeSample { user: None, account: Uuid::max().into(), bridge: Uuid::max().into(), sample }.into_record(),
        );
    }
    for seq in [1, 9, 10, 255, 256, 65_536, i32::MAX] {
        let call = ToolCall::new(i64::from(seq).try_into()?, "Read".parse()?, at(0));
        records.push(RunToolCall { project, run, call }.into_record());
    }
    write(&*bare.store, records.iter().rev().cloned().map(Put)).await?;

    let keys: Vec<_> = records.iter().map(Record::key).collect();
    let all: Vec<_> = bare.store.get(&keys).await?.into_iter().flatten().collect();
    duty!(all.len() == keys.len(), "keys that differ in any value must name different records");
    for index in [Table::PINS.key(), Table::SAMPLES.key(), Index::SAMPLES_BY_AGE, Table::TOOL_CALLS.key()] {
        check_scans(&*bare.replica, index, &all).await?;
    }
    Ok(())
}

pub(crate) async fn a_write_moves_a_record_within_into_and_out_of_an_index(bare: BareStore) -> CaseResult {
    let [first, second] = [1, 2].map(|id| AccountId::from(Uuid::from_u128(id)));
    let hold = |card, held_by| {
        let card = Uuid::from_u128(card).into();
        Put(Hold { project: Uuid::max().into(), card, run: None, held_by, held_at: at(0) }.into_record())
    };

    // The index has the holds that have a holder, in the order of their holders.
    for (writes, cards_in_index) in [
        ([hold(1, Some(first)), hold(2, None)], &[1][..]),
        ([hold(1, Some(second)), hold(2, Some(first))], &[2, 1]),
        ([hold(2, Some(first)), hold(1, Some(first))], &[1, 2]),
        ([hold(1, None), hold(2, Some(second))], &[2]),
    ] {
        write(&*bare.store, writes).await?;
        let found = bare.replica.scan(&Scan::new(Index::HOLDS_BY_HOLDER, [])).await?;
        let cards = found.iter().map(|found| found.record.value(Column::SUBJECT));
        duty!(
            cards.eq(cards_in_index.iter().map(|&card| Some(Uuid::from_u128(card).into()))),
            "a put must remove the record's old position in each index, and add the new one where it has one"
        );
    }
    Ok(())
}

pub(crate) async fn a_snapshot_sees_no_later_commit_and_holds_none_up(bare: BareStore) -> CaseResult {
    let flags = Flags::default().into_record();
    write(&*bare.replica, [Put(counter(1, 1)), Put(counter(2, 1))]).await?;
    let before = [read_stored(&*bare.store, 1).await?, read_stored(&*bare.store, 2).await?];

    // Nothing is read before the writes: a database may begin its snapshot only with the first read.
    let snapshot = bare.store.snapshot().await?;
    for store in bare.both_connections() {
        write(&*store, [Put(counter(1, 2)), Delete(key(2)), Put(counter(3, 2)), Put(flags.clone())]).await?;
    }
    let found = snapshot.get(&[key(1), key(2), key(3), flags.key()]).await?;
    let expected = [Some(before[0].clone()), Some(before[1].clone()), None, None];
    duty!(found == expected, "a snapshot's `get` must see no commit that came after `snapshot` returned");
    for index in [Table::PINS.key(), Index::PINS_BY_AGE] {
        let found = snapshot.scan(&Scan::new(index, [])).await?;
        duty!(found == before, "a snapshot's `scan` must see no commit that came after `snapshot` returned");
    }

    let later = read(&bare.store.snapshot().await?, 1).await?;
    duty!(later.count == 2, "a snapshot must see every commit that was acknowledged before it was taken");
    Ok(())
}

/// A record, and its position in an index.
struct Entry<'a> {
    position: Vec<Value>,
    stored: &'a Stored,
}

/// Compares scans of `index`, for every length of prefix, with what a sorted list of `records` gives.
async fn check_scans(store: &dyn Store, index: Index, records: &[Stored]) -> CaseResult {
    let mut entries = Vec::new();
    for stored in records {
        if let Some(position) = stored.record.position(index, stored.sequence) {
            entries.push(Entry { position, stored });
        }
    }
    entries.sort_by(|left, right| left.position.cmp(&right.position));
    assert!(!entries.is_empty(), "the case has no record in {index:?}");

    let first = &entries[0].position;
    let middle = &entries[entries.len() / 2].position;
    let last = &entries[entries.len() - 1].position;
    for length in 0..index.columns().len() {
        let under_prefix_of = |position: &[Value]| Scan::new(index, &position[..length]);
        let rest_of = |position: &[Value]| Some(position[length..].to_vec());
        for ascending in [
            under_prefix_of(first).limited_to(100),
            under_prefix_of(last).limited_to(1),
            under_prefix_of(middle).starting_after(rest_of(middle)).limited_to(2),
            // Under another record's prefix, a position is mostly one where no record is.
            under_prefix_of(first).starting_after(rest_of(last)).limited_to(100),
        ] {
            for scan in [ascending.clone(), ascending.descending()] {
                compare_rows(&scan, &store.scan(&scan).await?, &expected_rows(&scan, &entries))?;
            }
        }
    }
    Ok(())
}

/// What `scan` must give, where the index has these entries in this order.
fn expected_rows<'a>(scan: &Scan, entries: &[Entry<'a>]) -> Vec<&'a Stored> {
    let mut rows = Vec::new();
    for entry in entries {
        let Some(rest) = entry.position.strip_prefix(scan.prefix()) else { continue };
        let is_beyond_start = match scan.after() {
            None => true,
            Some(after) if scan.is_descending() => rest < after,
            Some(after) => rest > after,
        };
        if is_beyond_start {
            rows.push(entry.stored);
        }
    }
    if scan.is_descending() {
        rows.reverse();
    }
    rows.truncate(scan.limit());
    rows
}

/// Fails with the first row of a scan that is not the expected one.
fn compare_rows(scan: &Scan, found: &[Stored], expected: &[&Stored]) -> CaseResult {
    let position = |row: Option<&Stored>| match row.and_then(|row| scan.position_of(row)) {
        Some(position) => format!("{position:?}"),
        None => "no record".to_owned(),
    };
    for place in 0..found.len().max(expected.len()) {
        let found = found.get(place);
        let expected = expected.get(place).copied();
        if found.map(|row| (&row.record, row.sequence)) != expected.map(|row| (&row.record, row.sequence)) {
            return Err(broken_duty(format!(
                "`scan` must give the records under its prefix and beyond its position, in the order of `Value`, up to \
                 its limit\n  {} `{}`, prefix {:?}, after {:?}, limit {}\n  row {place} is {}\n  and should be {}",
                if scan.is_descending() { "down" } else { "up" },
                scan.index().name(),
                scan.prefix(),
                scan.after(),
                scan.limit(),
                position(found),
                position(expected),
            )));
        }
    }
    Ok(())
}

fn all_indexes() -> impl Iterator<Item = Index> {
    Table::ALL.iter().flat_map(|table| table.indexes())
}
