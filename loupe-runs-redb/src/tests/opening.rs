//! Files that are held, foreign, newer, older or damaged.

use std::{fs, path::Path, sync::Arc};

use loupe_runs::{
    Error, Runs,
    store::{ChangeSet, Commit, Scan, Store, StoreErrorKind, Table, Upgrade, Write},
};
use redb::{ReadableTable, TableDefinition};
use tempfile::NamedTempFile;

use super::{disk::Disk, edit, project, queue_a_run, report_output};
use crate::{OpenErrorKind, Options, RedbStore, format};

#[track_caller]
fn assert_refused(path: &Path, kind: OpenErrorKind, words: &str) {
    let error = RedbStore::open(path).unwrap_err();
    let line = error.to_string();
    assert_eq!(error.kind(), kind, "{line}");
    assert!(line.contains(words) && line.contains(path.to_str().unwrap()) && !line.contains('\n'), "{line}");
}

fn empty_store() -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    RedbStore::open(&file).unwrap();
    file
}

/// Makes the store merge its pending index changes, by a commit that changes thousands of entries.
pub(super) async fn merge_what_is_pending(store: &RedbStore) {
    let tombstone = |_| serde_json::json!({"tombstone": {"of": {"project": uuid::Uuid::new_v4()}, "erased": true}});
    let writes = (0..5000).map(tombstone).map(|json| Write::Put(serde_json::from_value(json).unwrap()));
    assert_eq!(store.commit(ChangeSet::new(Vec::new(), writes.collect())).await.unwrap(), Commit::Applied);
}

#[tokio::test]
async fn entries_read_alike_before_and_after_they_are_merged_and_the_file_is_opened_again() {
    let file = empty_store();
    let project = project();
    let mut store = Arc::new(RedbStore::open(&file).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let mut keys = Vec::new();
    for round in 0..6 {
        for _ in 0..20 {
            queue_a_run(&Runs::new(store.clone()), &project).await.unwrap();
        }
        let all = store.scan(&Scan::new(runs_table().key(), []).limited_to(999)).await.unwrap();
        assert!(all.len() == keys.len() + 20 && all.is_sorted_by_key(|run| run.record.key()));
        let (gone, kept): (Vec<_>, _) = all.iter().map(|run| run.record.key()).partition(|_| random.u8(..3) == 0);
        let before = store.snapshot().await.unwrap();
        let deletes = gone.into_iter().map(Write::Delete).collect();
        assert_eq!(store.commit(ChangeSet::new(Vec::new(), deletes)).await.unwrap(), Commit::Applied);
        if round % 2 == 0 {
            merge_what_is_pending(&store).await;
        }
        assert_eq!(before.scan(&Scan::new(runs_table().key(), []).limited_to(999)).await.unwrap(), all);
        drop((before, store));
        store = Arc::new(RedbStore::open(&file).unwrap());
        keys = kept;

        let last = store.scan(&Scan::new(runs_table().key(), []).descending().limited_to(7)).await.unwrap();
        assert!(last.iter().map(|run| run.record.key()).eq(keys.iter().rev().take(7).cloned()));
        loupe_runs::store::check(&store, |fault| panic!("{fault}"), |_| ()).await.unwrap();
    }
}

fn runs_table() -> Table {
    *Table::ALL.iter().find(|table| table.name() == "runs").unwrap()
}

#[test]
fn a_held_file_is_refused_until_its_store_is_dropped() {
    let file = empty_store();
    let store = Options::new().quick_repair(true).open(&file).unwrap();
    assert_refused(file.path(), OpenErrorKind::Held, "stop that process");
    drop(store);
    RedbStore::open(&file).unwrap();
}

#[test]
fn a_file_of_another_kind_is_refused_and_left_as_it_was() {
    for text in ["x".to_owned(), "Dear diary\n".repeat(1000)] {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, &text).unwrap();
        assert_refused(file.path(), OpenErrorKind::Foreign, "name another file");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn the_redb_file_of_another_program_is_refused() {
    let file = NamedTempFile::new().unwrap();
    edit(file.path(), |write| drop(write.open_table(TableDefinition::<u64, u64>::new("runs")).unwrap()));
    assert_refused(file.path(), OpenErrorKind::Foreign, "not a loupe-runs store");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let file = empty_store();
    edit(file.path(), |write| drop(write.open_table(format::META).unwrap().insert(format::META_FORMAT, 7).unwrap()));
    assert_refused(file.path(), OpenErrorKind::Newer, "format 7");
}

#[test]
fn an_index_of_a_newer_release_is_refused_by_name() {
    let file = empty_store();
    edit(file.path(), |write| drop(write.open_table(TableDefinition::<&[u8], ()>::new("runs_by_mood")).unwrap()));
    assert_refused(file.path(), OpenErrorKind::Newer, "`runs_by_mood`");
}

#[test]
fn a_file_that_was_cut_short_is_damaged() {
    let file = empty_store();
    file.as_file().set_len(5000).unwrap();
    assert_refused(file.path(), OpenErrorKind::Damaged, "restore it from a backup");
}

#[test]
fn a_missing_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&folder.path().join("absent/runs.redb"), OpenErrorKind::Io, "check that its folder exists");
}

#[test]
fn a_file_that_lacks_an_index_is_damaged() {
    let file = empty_store();
    let index = format::secondary(runs_table()).next().unwrap();
    edit(file.path(), |write| assert!(write.delete_table(format::entries_of(index)).unwrap()));
    assert_refused(file.path(), OpenErrorKind::Damaged, index.name());
}

#[tokio::test]
async fn an_unreadable_record_is_named_in_every_index_and_can_be_deleted() {
    let file = empty_store();
    let project = project();
    let store = Arc::new(RedbStore::open(&file).unwrap());
    let broken = queue_a_run(&Runs::new(store.clone()), &project).await.unwrap();
    let stored = store.scan(&Scan::new(runs_table().key(), [])).await.unwrap().remove(0);
    drop(store);
    edit(file.path(), |write| {
        let mut rows = write.open_table(format::rows_of(runs_table())).unwrap();
        let half = rows.get(stored.sequence).unwrap().unwrap().value()[..50].to_vec();
        rows.insert(stored.sequence, half.as_slice()).unwrap();
    });

    let store = Arc::new(RedbStore::open(&file).unwrap());
    let key = stored.record.key();
    assert_eq!(store.get(std::slice::from_ref(&key)).await.unwrap_err().damaged_key(), Some(&key));
    for index in runs_table().indexes() {
        let Some(position) = stored.record.position(index, stored.sequence) else { continue };
        let error = store.scan(&Scan::new(index, [])).await.unwrap_err();
        assert_eq!((error.damaged_key(), error.damaged_position()), (Some(&key), Some(&position[..])));
    }
    let runs = Runs::new(store.clone());
    let read = runs.run(&project, broken).await;
    assert!(matches!(read, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt));
    queue_a_run(&runs, &project).await.unwrap();

    runs.delete_project(project.id).await.unwrap();
    for index in runs_table().indexes() {
        assert_eq!(store.scan(&Scan::new(index, [])).await.unwrap(), [], "{}", index.name());
    }
}

#[tokio::test]
async fn a_snapshot_reads_a_file_that_was_not_closed_and_changes_no_byte() {
    let file = empty_store();
    let crashed = NamedTempFile::new().unwrap();
    let project = project();
    let runs = Runs::new(RedbStore::open(&file).unwrap());
    let id = queue_a_run(&runs, &project).await.unwrap();
    assert_eq!(RedbStore::open_snapshot(&file).unwrap_err().kind(), OpenErrorKind::Held);
    let bytes = fs::read(&file).unwrap();
    fs::write(&crashed, &bytes).unwrap();

    let snapshot = Runs::new(RedbStore::open_snapshot(&crashed).unwrap());
    assert_eq!(snapshot.run(&project, id).await.unwrap().id, id);
    assert!(queue_a_run(&snapshot, &project).await.is_err());
    assert_refused(crashed.path(), OpenErrorKind::Held, "stop that process");
    drop(snapshot);
    assert!(fs::read(&crashed).unwrap() == bytes);
}

#[test]
fn a_snapshot_creates_no_store() {
    let empty = NamedTempFile::new().unwrap();
    let absent = empty.path().with_extension("absent");
    assert_eq!(RedbStore::open_snapshot(&empty).unwrap_err().kind(), OpenErrorKind::Foreign);
    assert_eq!(RedbStore::open_snapshot(&absent).unwrap_err().kind(), OpenErrorKind::Io);
    assert_eq!((fs::read(&empty).unwrap().len(), absent.exists()), (0, false));
}

#[tokio::test]
async fn a_power_cut_at_any_step_of_the_migration_loses_nothing() {
    let file = empty_store();
    let project = project();
    let store = Arc::new(RedbStore::open(&file).unwrap());
    let id = queue_a_run(&Runs::new(store.clone()), &project).await.unwrap();
    merge_what_is_pending(&store).await;
    drop(store);
    edit(file.path(), |write| {
        for &table in Table::ALL.iter().filter(|table| table.first_format() > 1) {
            assert!(write.delete_table(format::rows_of(table)).unwrap());
            assert!(write.delete_table(format::keys_of(table)).unwrap());
            for index in format::secondary(table) {
                assert!(write.delete_table(format::entries_of(index)).unwrap());
            }
        }
        write.delete_table(format::PENDING).unwrap();
        for name in Upgrade::from_format(1).unwrap().dropped_indexes() {
            write.open_table(TableDefinition::<&[u8], ()>::new(name)).unwrap();
        }
        write.open_table(format::META).unwrap().insert(format::META_FORMAT, 1).unwrap();
    });
    let of_format_1 = fs::read(&file).unwrap();

    for steps in 0.. {
        let disk = Disk::holding(of_format_1.clone());
        disk.state().full_after = Some(steps);
        let migrated = disk.try_open().is_ok();
        disk.state().full_after = None;
        // What a power cut leaves, and what a kill does.
        for left in [disk.after_power_cut(), disk] {
            let runs = Runs::new(left.open());
            assert_eq!(runs.run(&project, id).await.unwrap().id, id);
            queue_a_run(&runs, &project).await.unwrap();
        }
        if migrated {
            assert!(steps > 2);
            break;
        }
    }
}

#[tokio::test]
async fn the_space_of_swept_runs_comes_back_at_the_next_start() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.redb");
    let runs = Runs::new(RedbStore::open(&path).unwrap());
    let project = project();
    let text = "x".repeat(4000);
    futures_util::future::join_all((0..2000).map(|_| report_output(&runs, &project, &text))).await;
    let next_year = runs.now().plus_seconds(400 * 86_400);
    let runs = runs.with_clock(next_year);
    let kept = report_output(&runs, &project, "kept").await;
    assert_eq!(runs.purge_expired(drop).await.unwrap(), 2000);
    drop(runs);

    let before = path.metadata().unwrap().len();
    let runs = Runs::new(RedbStore::open(&path).unwrap());
    let after = path.metadata().unwrap().len();
    assert!(after < before / 2, "{before} bytes, then {after}");
    assert_eq!(runs.run(&project, kept).await.unwrap().detail.output.as_str(), "kept");
}
