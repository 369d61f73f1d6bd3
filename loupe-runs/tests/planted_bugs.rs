//! The store suite finds a store's bug, and names the duty that it breaks in a few lines.
//!
//! A *duty* is one rule of the `Store` contract, and a *case* is one test of the suite.

#![cfg(feature = "testkit")]
#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

use std::{
    panic::{UnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
};

use loupe_runs::{
    async_trait,
    store::*,
    testkit::{__run_case, __run_durability_case, DurableFixture, Fixture},
};

#[test]
fn ignored_guards_on_absent_records_are_found() {
    let message = failure_of_case("one_failed_guard_stops_every_write", Bug::IgnoresGuardsOnAbsentRecords);
    assert_names_a_duty(&message, "once its record was created");
}

#[test]
fn ignored_guards_on_records_that_are_only_read_are_found() {
    let message = failure_of_case(
        "a_guard_on_a_record_that_is_only_read_holds_in_a_race",
        Bug::IgnoresGuardsOnRecordsThatAreOnlyRead,
    );
    assert_names_a_duty(&message, "a record that it only read");
}

#[test]
fn a_scan_that_only_goes_upwards_is_found() {
    let message = failure_of_case("every_index_is_scanned_by_prefix_position_and_direction", Bug::ScansOnlyUpwards);
    assert_names_a_duty(&message, "down `");
}

#[test]
fn a_get_that_answers_in_its_own_order_is_found() {
    let message =
        failure_of_case("every_kind_of_record_reads_back_whole_and_in_the_order_asked", Bug::AnswersInItsOwnOrder);
    assert_names_a_duty(&message, "order of its keys");
}

#[test]
fn a_restore_that_forgets_the_sequence_is_found() {
    let message = failure_of_case(
        "a_restored_record_keeps_its_sequence_and_later_ones_are_higher",
        Bug::ForgetsRestoredSequences,
    );
    assert_names_a_duty(&message, "restored");
}

#[test]
fn a_snapshot_that_sees_later_commits_is_found() {
    let message = failure_of_case("a_snapshot_sees_no_later_commit_and_holds_none_up", Bug::HasALiveSnapshot);
    assert_names_a_duty(&message, "a snapshot's `get`");
}

#[test]
fn an_erase_that_does_nothing_is_found() {
    let message =
        failure_of_durability_case("what_was_deleted_or_replaced_is_erased_from_the_files", Bug::ErasesNothing);
    assert_names_a_duty(&message, "`erase_deleted`");
}

#[test]
fn a_commit_that_is_acknowledged_before_it_is_durable_is_found() {
    let message =
        failure_of_durability_case("an_acknowledged_commit_outlives_a_kill", Bug::AcknowledgesBeforeItIsDurable);
    assert_names_a_duty(&message, "durable");
}

#[test]
fn a_store_that_opens_any_format_is_found() {
    let message =
        failure_of_durability_case("data_of_a_newer_format_is_refused_and_left_as_it_is", Bug::OpensAnyFormat);
    assert_names_a_duty(&message, "above `FORMAT`");
}

/// The message with which the suite's `case` fails on a store that has `bug`.
fn failure_of_case(case: &str, bug: Bug) -> String {
    panic_message(|| __run_case(case, async { Some(Fixture::new(BuggyStore::with(bug))) }))
}

fn failure_of_durability_case(case: &str, bug: Bug) -> String {
    panic_message(|| __run_durability_case(case, async { Some(BuggyStore::with(bug)) }))
}

fn panic_message(case: impl FnOnce() + UnwindSafe) -> String {
    let payload = catch_unwind(case).expect_err("the bug is not found");
    *payload.downcast::<String>().unwrap()
}

/// Asserts that `message` is short, and states a broken duty with these words in it.
#[track_caller]
fn assert_names_a_duty(message: &str, words: &str) {
    assert!(message.starts_with("broken duty: "), "{message}");
    assert!(message.contains(words), "{message}");
    assert!(message.len() < 700, "{message}");
}

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    IgnoresGuardsOnAbsentRecords,
    IgnoresGuardsOnRecordsThatAreOnlyRead,
    ScansOnlyUpwards,
    AnswersInItsOwnOrder,
    ForgetsRestoredSequences,
    HasALiveSnapshot,
    ErasesNothing,
    AcknowledgesBeforeItIsDurable,
    OpensAnyFormat,
}

/// A store in memory with one bug.
///
/// The last three bugs need no switch: the store always has them, and only the cases of durability notice.
#[derive(Clone)]
struct BuggyStore {
    bug: Bug,
    memory: Arc<MemoryStore>,
    /// All that was ever written, as in a file that is only added to.
    file: Arc<Mutex<Vec<u8>>>,
}

impl BuggyStore {
    fn with(bug: Bug) -> Self {
        Self { bug, memory: Arc::default(), file: Arc::default() }
    }
}

#[async_trait]
impl Store for BuggyStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        let mut found = self.memory.get(keys).await?;
        if self.bug == Bug::AnswersInItsOwnOrder {
            found.sort_by_key(|found| found.as_ref().map(|found| found.sequence));
        }
        Ok(found)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        if self.bug == Bug::ScansOnlyUpwards && scan.is_descending() {
            return self.memory.scan(&Scan::new(scan.index(), scan.prefix()).limited_to(scan.limit())).await;
        }
        self.memory.scan(scan).await
    }

    async fn commit(&self, mut changes: ChangeSet) -> Result<Commit, StoreError> {
        let written: Vec<_> = changes.writes.iter().map(Write::key).collect();
        match self.bug {
            Bug::IgnoresGuardsOnAbsentRecords => changes.guards.retain(|guard| guard.version.is_some()),
            Bug::IgnoresGuardsOnRecordsThatAreOnlyRead => changes.guards.retain(|guard| written.contains(&guard.key)),
            _ => {}
        }
        for write in &mut changes.writes {
            match write {
                Write::Put(record) => serde_json::to_writer(&mut *self.file.lock().unwrap(), record).unwrap(),
                Write::Restore(record, _) if self.bug == Bug::ForgetsRestoredSequences => {
                    *write = Write::Put(record.clone())
                }
                _ => {}
            }
        }
        self.memory.commit(changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        if self.bug == Bug::HasALiveSnapshot { Ok(Snapshot::new(self.clone())) } else { self.memory.snapshot().await }
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

#[async_trait]
impl SnapshotReader for BuggyStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.memory.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.memory.scan(scan).await
    }
}

#[async_trait]
impl DurableFixture for BuggyStore {
    async fn open(&self) -> Result<Arc<dyn Store>, String> {
        Ok(Arc::new(self.clone()))
    }

    /// Nothing outlives a kill, which is the bug of acknowledging a commit too early.
    async fn open_as_after_a_kill(&self) -> Result<Arc<dyn Store>, String> {
        Ok(Arc::new(MemoryStore::new()))
    }

    async fn set_format(&self, _: u32) {}

    async fn damage(&self, _: &Stored) {}

    async fn bytes_of_files(&self) -> Vec<u8> {
        self.file.lock().unwrap().clone()
    }
}
