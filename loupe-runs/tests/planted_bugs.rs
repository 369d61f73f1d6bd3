//! The store suite finds a store's bug, and names the duty that it breaks in a few lines.

#![cfg(feature = "testkit")]
#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

use std::sync::{Arc, Mutex};

use loupe_runs::{
    async_trait,
    store::*,
    testkit::{__run_case, __run_durability_case, DurableFixture, Fixture},
};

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

#[derive(Clone)]
struct Buggy {
    bug: Bug,
    memory: Arc<MemoryStore>,
    /// All that was ever written, as in a file that is only added to.
    file: Arc<Mutex<Vec<u8>>>,
}

impl Buggy {
    fn with(bug: Bug) -> Self {
        Self { bug, memory: Arc::default(), file: Arc::default() }
    }
}

#[async_trait]
impl Store for Buggy {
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
impl SnapshotReader for Buggy {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.memory.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.memory.scan(scan).await
    }
}

#[async_trait]
impl DurableFixture for Buggy {
    async fn open(&self) -> Result<Arc<dyn Store>, String> {
        Ok(Arc::new(self.clone()))
    }

    async fn open_as_after_a_kill(&self) -> Result<Arc<dyn Store>, String> {
        Ok(Arc::new(MemoryStore::new()))
    }

    async fn set_format(&self, _: u32) {}

    async fn damage(&self, _: &Stored) {}

    async fn bytes_of_files(&self) -> Vec<u8> {
        self.file.lock().unwrap().clone()
    }
}

#[track_caller]
fn assert_named(case: impl FnOnce() + std::panic::UnwindSafe, words: &str) {
    let message = *std::panic::catch_unwind(case).expect_err("the bug is not found").downcast::<String>().unwrap();
    assert!(message.starts_with("broken duty: ") && message.contains(words) && message.len() < 700, "{message}");
}

#[test]
fn each_bug_of_a_bare_store_is_named() {
    for (bug, case, words) in [
        (Bug::IgnoresGuardsOnAbsentRecords, "one_failed_guard_stops_every_write", "once its record was created"),
        (
            Bug::IgnoresGuardsOnRecordsThatAreOnlyRead,
            "a_guard_on_a_record_that_is_only_read_holds_in_a_race",
            "a record that it only read",
        ),
        (Bug::ScansOnlyUpwards, "every_index_is_scanned_by_prefix_position_and_direction", "down `"),
        (
            Bug::AnswersInItsOwnOrder,
            "every_kind_of_record_reads_back_whole_and_in_the_order_asked",
            "order of its keys",
        ),
        (Bug::ForgetsRestoredSequences, "a_restored_record_keeps_its_sequence_and_later_ones_are_higher", "restored"),
        (Bug::HasALiveSnapshot, "a_snapshot_sees_no_later_commit_and_holds_none_up", "a snapshot's `get`"),
    ] {
        assert_named(|| __run_case(case, async { Some(Fixture::new(Buggy::with(bug))) }), words);
    }
}

#[test]
fn each_bug_of_durability_is_named() {
    for (bug, case, words) in [
        (Bug::ErasesNothing, "what_was_deleted_or_replaced_is_erased_from_the_files", "`erase_deleted`"),
        (Bug::AcknowledgesBeforeItIsDurable, "an_acknowledged_commit_outlives_a_kill", "durable"),
        (Bug::OpensAnyFormat, "data_of_a_newer_format_is_refused_and_left_as_it_is", "above `FORMAT`"),
    ] {
        assert_named(|| __run_durability_case(case, async { Some(Buggy::with(bug)) }), words);
    }
}
