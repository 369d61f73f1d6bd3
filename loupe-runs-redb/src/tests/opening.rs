//! Files that are held, foreign, newer, older or damaged.

use std::{fs, path::Path};

use loupe_runs::{
    Error, Runs,
    store::{ChangeSet, Scan, Store, StoreErrorKind, Table, Write},
};
use redb::{Database, ReadableTable, TableDefinition, WriteTransaction};
use tempfile::NamedTempFile;

use super::{project, queue_a_run};
use crate::{OpenErrorKind, Options, RedbStore, format};

#[track_caller]
fn assert_refused(path: &Path, kind: OpenErrorKind, words: &str) {
    let error = RedbStore::open(path).unwrap_err();
    let line = error.to_string();
    assert_eq!(error.kind(), kind, "{line}");
    assert!(line.contains(words) && line.contains(path.to_str().unwrap()) && !line.contains('\n'), "{line}");
}

fn edit(path: &Path, change: impl FnOnce(&WriteTransaction)) {
    let database = Database::create(path).unwrap();
    let write = database.begin_write().unwrap();
    change(&write);
    write.commit().unwrap();
}

fn empty_store() -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    RedbStore::open(&file).unwrap();
    file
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

#[tokio::test]
async fn an_index_that_an_older_file_lacks_is_built() {
    let (file, project) = (empty_store(), project());
    let id = queue_a_run(&Runs::new(RedbStore::open(&file).unwrap()), &project).await.unwrap();
    edit(file.path(), |write| {
        for index in format::secondary(runs_table()) {
            assert!(write.delete_table(format::entries_of(index)).unwrap());
        }
    });
    assert_eq!(Runs::new(RedbStore::open(&file).unwrap()).run(&project, id).await.unwrap().id, id);
}

#[tokio::test]
async fn one_unreadable_record_fails_only_the_calls_that_need_it() {
    let (file, project) = (empty_store(), project());
    let store = std::sync::Arc::new(RedbStore::open(&file).unwrap());
    let broken = queue_a_run(&Runs::new(store.clone()), &project).await.unwrap();
    let stored = store.scan(&Scan::new(runs_table().key(), [])).await.unwrap().remove(0);
    drop(store);
    edit(file.path(), |write| {
        let mut rows = write.open_table(format::rows_of(runs_table())).unwrap();
        let half = rows.get(stored.sequence).unwrap().unwrap().value()[..50].to_vec();
        rows.insert(stored.sequence, half.as_slice()).unwrap();
    });

    let store = RedbStore::open(&file).unwrap();
    let overwrite = store.commit(ChangeSet::new(Vec::new(), vec![Write::Put(stored.record)])).await;
    assert_eq!(overwrite.unwrap_err().kind(), StoreErrorKind::Corrupt);
    let runs = Runs::new(store);
    let read = runs.run(&project, broken).await;
    assert!(matches!(read, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt));
    queue_a_run(&runs, &project).await.unwrap();
}
