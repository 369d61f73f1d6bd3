//! The duties of a store whose data outlives it, checked through a [`DurableFixture`].
//!
//! `counter(id, count)` is a small record to test with. Its *version* changes with each write, and its *sequence* tells
//! the order in which records were created.

use std::sync::Arc;

use super::{
    CaseResult,
    counters::{counter, key, read, read_stored, write},
    failure::{broken_duty, duty},
    specimens::specimens,
};
use crate::{
    Runs,
    record::{Content, Mark, Record, ViewChunk},
    store::{FORMAT, Scan, Store, StoreErrorKind, Table, Write::*},
    testkit::DurableFixture,
};

/// The text that must be erased from a store's files.
const SECRET: &[u8] = b"secret";
const SECRET_IN_BASE64: &[u8] = b"c2VjcmV0";

/// The data of the store under test.
type Data = Arc<dyn DurableFixture>;

pub(super) async fn an_acknowledged_commit_outlives_a_kill(data: Data) -> CaseResult {
    let store = open(&data).await?;
    write(&*store, [Put(counter(1, 1)), Put(counter(2, 1))]).await?;
    write(&*store, [Put(counter(1, 2)), Delete(key(2))]).await?;

    let reopened = match data.open_as_after_a_kill().await {
        Ok(store) => store,
        Err(refusal) => return Err(broken_duty(format!("a store must open after a kill: {refusal}"))),
    };

    // A counter that was deleted reads as 0.
    let counts = [read(&*reopened, 1).await?.count, read(&*reopened, 2).await?.count];
    duty!(counts == [2, 0], "`commit` must answer `Applied` only once its writes are durable");
    Ok(())
}

pub(super) async fn every_record_and_its_numbers_outlive_the_store(data: Data) -> CaseResult {
    let store = open(&data).await?;
    let records: Vec<_> = specimens().await?.into_iter().map(|stored| stored.record).collect();
    let keys: Vec<_> = records.iter().map(Record::key).collect();
    write(&*store, records.into_iter().map(Put)).await?;
    let before = store.get(&keys).await?;

    write(&*store, [Put(counter(1, 0))]).await?;
    let deleted = read_stored(&*store, 1).await?;
    write(&*store, [Delete(key(1))]).await?;
    drop(store);

    let store = open(&data).await?;
    duty!(store.get(&keys).await? == before, "a store must open with every record, version and sequence as it was");

    write(&*store, [Put(counter(1, 0))]).await?;
    let recreated = read_stored(&*store, 1).await?;
    duty!(
        recreated.version != deleted.version,
        "a key's version must never come back, not even after a delete and a restart"
    );
    Ok(())
}

pub(super) async fn data_of_a_newer_format_is_refused_and_left_as_it_is(data: Data) -> CaseResult {
    write(&*open(&data).await?, [Put(counter(1, 7))]).await?;
    data.set_format(FORMAT + 1).await;

    // The second try shows that the first has left the number of the format alone.
    for _ in 0..2 {
        duty!(data.open().await.is_err(), "a store must refuse data whose format is above `FORMAT`; see `Upgrade`");
    }

    data.set_format(FORMAT).await;
    duty!(read(&*open(&data).await?, 1).await?.count == 7, "a store must not change data that it refuses");
    Ok(())
}

pub(super) async fn the_target_of_an_unfinished_copy_never_answers(data: Data) -> CaseResult {
    write(&*open(&data).await?, [Put(Mark::Copying.into_record())]).await?;
    // The store may refuse it as it opens. Otherwise the service does.
    if let Ok(store) = data.open().await {
        let is_refused = Runs::new(store).upkeep().migrate(|_progress| ()).await.is_err();
        duty!(is_refused, "a store must keep the mark of an unfinished copy, as it keeps every record");
    }
    Ok(())
}

pub(super) async fn a_damaged_record_is_named_in_every_index_and_can_be_deleted(data: Data) -> CaseResult {
    let store = open(&data).await?;
    write(&*store, [Put(counter(1, 1)), Put(counter(2, 2))]).await?;
    let damaged = read_stored(&*store, 1).await?;
    drop(store);
    data.damage(&damaged).await;

    let store = open(&data).await?;
    let snapshot = store.snapshot().await?;
    for reader in [&*store, &snapshot] {
        let is_named = reader.get(&[key(1)]).await.is_err_and(|error| error.damaged_key() == Some(&key(1)));
        duty!(is_named, "`get` must fail with `StoreError::damaged` and the key of a record that it cannot decode");

        for index in Table::PINS.indexes() {
            let position = damaged.record.position(index, damaged.sequence);
            let is_named = match reader.scan(&Scan::new(index, [])).await {
                Err(error) => error.damaged_key() == Some(&key(1)) && error.damaged_position() == position.as_deref(),
                Ok(_) => false,
            };
            duty!(
                is_named,
                "`scan` must fail with `StoreError::damaged`, the record's key and its position in `{}`",
                index.name()
            );
        }

        let is_other_readable = read(reader, 2).await.is_ok_and(|reading| reading.count == 2);
        duty!(is_other_readable, "a damaged record must keep no other from being read");
    }
    drop(snapshot);

    let deleted = write(&*store, [Delete(key(1))]).await;
    duty!(deleted.is_ok(), "a delete must remove a damaged record too");
    for index in Table::PINS.indexes() {
        let is_gone = store.scan(&Scan::new(index, [])).await.is_ok_and(|left| left.len() == 1);
        duty!(is_gone, "a delete must take a damaged record out of `{}`", index.name());
    }
    Ok(())
}

pub(super) async fn what_was_deleted_or_replaced_is_erased_from_the_files(data: Data) -> CaseResult {
    let store = open(&data).await?;
    let deleted = chunk(1, SECRET.repeat(5000));
    let replaced = chunk(2, SECRET.repeat(5000));
    write(&*store, [Put(deleted.clone()), Put(replaced), Put(counter(1, 1))]).await?;
    let has_files = !data.bytes_of_files().await.is_empty();
    duty!(!has_files || files_hold_secret(&data).await, "`bytes_of_files` must show what a commit has written");

    // While a snapshot still needs the old records, the store may refuse to erase them, but must not pretend to.
    let snapshot = store.snapshot().await?;
    write(&*store, [Delete(deleted.key()), Put(chunk(2, Vec::new()))]).await?;
    match store.erase_deleted().await {
        Ok(()) => {
            duty!(!files_hold_secret(&data).await, "`erase_deleted` must not answer `Ok` while deleted data is left")
        }
        Err(error) => duty!(
            error.kind() == StoreErrorKind::Unavailable,
            "`erase_deleted` must fail as unavailable where a snapshot keeps it from its work"
        ),
    }
    let is_kept = snapshot.get(&[deleted.key()]).await?.pop().flatten().is_some();
    duty!(is_kept, "`erase_deleted` must take nothing from a snapshot that is still held");
    drop(snapshot);

    store.erase_deleted().await?;
    duty!(
        !files_hold_secret(&data).await,
        "`erase_deleted` must leave nothing of deleted and replaced records in the files"
    );
    duty!(read(&*store, 1).await?.count == 1, "`erase_deleted` must keep every other record");
    Ok(())
}

async fn open(data: &Data) -> CaseResult<Arc<dyn Store>> {
    data.open().await.map_err(|refusal| broken_duty(format!("a store must open its own sound data: {refusal}")))
}

/// A record that holds any bytes.
fn chunk(place: i64, bytes: Vec<u8>) -> Record {
    ViewChunk { project: uuid::Uuid::max().into(), segment: uuid::Uuid::max(), place, layout: 0, bytes }.into_record()
}

/// Whether the files have a stretch of the repeated [`SECRET`]. A store may keep it as it is or in Base64.
async fn files_hold_secret(data: &Data) -> bool {
    let bytes = data.bytes_of_files().await;
    [SECRET, SECRET_IN_BASE64].iter().any(|form| memchr::memmem::find(&bytes, &form.repeat(4)).is_some())
}
