//! Bytes that have changed on the disk.

use std::{fs, sync::Arc};

use loupe_runs::{
    Error, Runs,
    store::{ChangeSet, Key, Store, StoreErrorKind, Write},
};

use super::{disk::Disk, project, report_output};
use crate::{OpenErrorKind, RedbStore, disk::FileKind};

/// What [`corrupt`] changes.
#[derive(Clone, Copy)]
pub(super) enum Damage {
    OneDigit,
    PageHeader,
}

/// Damages `bytes` wherever they hold the output "paid 100".
pub(super) fn corrupt(bytes: &mut [u8], damage: Damage) {
    let offsets: Vec<_> = memchr::memmem::find_iter(bytes, b"paid 100").collect();
    assert_ne!(offsets.len(), 0);
    for offset in offsets {
        match damage {
            Damage::OneDigit => bytes[offset + 5] = b'9',
            Damage::PageHeader => bytes[offset / 4096 * 4096..][..16].fill(0xff),
        }
    }
}

#[tokio::test]
async fn a_closed_file_that_was_changed_opens_neither_for_writing_nor_for_a_copy() {
    for damage in [Damage::OneDigit, Damage::PageHeader] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("runs.redb");
        report_output(&Runs::new(RedbStore::open(&path).unwrap()), &project(), "paid 100 dollars").await;
        let mut bytes = fs::read(&path).unwrap();
        corrupt(&mut bytes, damage);
        fs::write(&path, bytes).unwrap();
        assert_eq!(RedbStore::open_snapshot(&path).unwrap_err().kind(), OpenErrorKind::Damaged);
        for _ in 0..2 {
            assert_eq!(RedbStore::open(&path).unwrap_err().kind(), OpenErrorKind::Damaged);
        }
    }
}

#[tokio::test]
async fn damage_in_the_last_commit_before_a_crash_is_not_taken_for_a_torn_write() {
    let disk = Disk::default();
    let runs = Runs::new(disk.open());
    report_output(&runs, &project(), "paid 100 dollars").await;
    let after_the_crash = disk.after_power_cut();
    corrupt(after_the_crash.state().written(FileKind::Store), Damage::OneDigit);
    assert_eq!(after_the_crash.try_open().err().map(|error| error.kind()), Some(OpenErrorKind::Damaged));
}

#[tokio::test]
async fn a_change_under_an_open_store_is_an_error_and_no_answer() {
    for damage in [Damage::OneDigit, Damage::PageHeader] {
        let disk = Disk::default();
        let project = project();
        let runs = Runs::new(disk.open());
        let id = report_output(&runs, &project, "paid 100 dollars").await;
        corrupt(disk.state().written(FileKind::Store), damage);
        let read = runs.run(&project, id).await;
        assert!(matches!(&read, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt), "{read:?}");
    }
}

#[tokio::test]
async fn the_target_of_a_copy_opens_only_once_the_copy_has_ended() {
    let disk = Disk::default();
    let store = Arc::new(disk.open());
    let mark = serde_json::from_str(r#"{"mark": "copying"}"#).unwrap();
    for (write, opens) in [(Write::Put(mark), false), (Write::Delete(Key::unfinished_copy()), true)] {
        let _ = store.commit(ChangeSet::new(Vec::new(), vec![write])).await.unwrap();
        let refusal = disk.after_power_cut().try_open().err().map(|error| error.to_string());
        assert_eq!(refusal.map(|message| message.contains("cut short")), if opens { None } else { Some(true) });
    }
}
