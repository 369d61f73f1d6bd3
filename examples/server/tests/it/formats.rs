//! Stores that an earlier release wrote. See `tests/formats/README.md`.

use std::sync::Arc;

use loupe_runs::{
    Project, Runs,
    insight::SpendQuery,
    store::{ChangeSet, Commit, Scan, Store, Stored, Table, Write},
    value::AccountId,
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use loupe_runs_redb::RedbStore;
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{ACCOUNT, Folder, config};

const RECORDS_OF_FORMAT_1: &str = include_str!("../formats/1.json");

#[tokio::test]
async fn a_redb_file_of_format_1_opens_whole() {
    let folder = Folder::empty();
    std::fs::write(folder.join("1.redb"), include_bytes!("../formats/1.redb")).unwrap();
    check(&RedbStore::open(folder.join("1.redb")).unwrap(), RECORDS_OF_FORMAT_1).await;
}

#[tokio::test]
async fn a_postgres_dump_of_format_1_opens_whole() {
    let Some(database) = TestDatabase::create().await else { return };
    database.pool().execute(include_str!("../formats/1.sql")).await.unwrap();
    check(&PgStore::open(database.pool()).await.unwrap(), RECORDS_OF_FORMAT_1).await;
}

#[tokio::test]
async fn a_redb_file_of_format_2_opens_whole() {
    let folder = Folder::empty();
    std::fs::write(folder.join("2.redb"), include_bytes!("../formats/2.redb")).unwrap();
    check_format_2(Arc::new(RedbStore::open(folder.join("2.redb")).unwrap())).await;
}

#[tokio::test]
async fn a_postgres_dump_of_format_2_opens_whole() {
    let Some(database) = TestDatabase::create().await else { return };
    database.pool().execute(include_str!("../formats/2.sql")).await.unwrap();
    check_format_2(Arc::new(PgStore::open(database.pool()).await.unwrap())).await;
}

#[tokio::test]
async fn a_backup_of_format_2_restores_whole() {
    let folder = Folder::empty();
    std::fs::write(folder.join("2.backup"), include_bytes!("../formats/2.backup")).unwrap();
    folder.run(&["restore", "2.backup", "--store", "2.redb"]);
    check_format_2(Arc::new(RedbStore::open(folder.join("2.redb")).unwrap())).await;
}

/// The records of the view are opaque bytes, so only its answers show that they are still understood.
async fn check_format_2(store: Arc<dyn Store>) {
    let project = Project::new("831d46c8-2c3a-413f-9a3c-1fc016ac6167".parse().unwrap(), AccountId::random(), "Old");
    let runs = Runs::new(Arc::clone(&store));
    let spend = runs.spend(&project, &SpendQuery::new("label:source".parse().unwrap())).await.unwrap();
    let sums = spend.groups.iter().map(|it| json!([it.key, it.sums.cost])).collect::<Value>();
    // A swept run, a folded one and the progress of an open one; then an import.
    assert_eq!(sums, json!([[null, 2 * 999_999_999_999_u64 + 100_000], ["import", 1_500_000]]));
    assert_eq!(runs.tool_stats(&project, &Default::default()).await.unwrap()[0].calls.get(), 3);
    check(&*store, include_str!("../formats/2.json")).await;
}

#[tokio::test]
async fn a_copy_and_an_export_read_format_1_and_leave_it_as_it_is() {
    let (folder, file) = (Folder::with_config(config("")), include_bytes!("../formats/1.redb"));
    std::fs::write(folder.join("1.redb"), file).unwrap();
    let database = TestDatabase::create().await;
    if let Some(database) = &database {
        database.pool().execute(include_str!("../formats/1.sql")).await.unwrap();
    }
    for (place, source) in ["1.redb"].into_iter().chain(database.as_ref().map(TestDatabase::url)).enumerate() {
        let copy = format!("copy-{place}.redb");
        folder.run(&["copy", "--from", source, "--to", &copy]);
        folder.run(&["export", ACCOUNT, &format!("{place}.zip"), "--store", source]);
        check(&RedbStore::open(folder.join(copy)).unwrap(), RECORDS_OF_FORMAT_1).await;
    }
    assert!(std::fs::read(folder.join("1.redb")).unwrap() == file);
    if let Some(database) = &database {
        let format = sqlx::query_scalar::<_, i32>("SELECT max(version) FROM loupe_runs.migrations");
        assert_eq!(format.fetch_one(&database.pool()).await.unwrap(), 1);
    }
}

#[tokio::test]
async fn a_store_of_format_1_gives_the_same_sums_before_and_after_its_view_is_filled_in() {
    let folder = Folder::empty();
    std::fs::write(folder.join("1.redb"), include_bytes!("../formats/1.redb")).unwrap();
    let mut services = vec![Runs::new(RedbStore::open(folder.join("1.redb")).unwrap())];
    let database = TestDatabase::create().await;
    if let Some(database) = &database {
        database.pool().execute(include_str!("../formats/1.sql")).await.unwrap();
        services.push(Runs::new(PgStore::open(database.pool()).await.unwrap()));
    }
    // The sums of the live and the swept runs in `1.json`.
    let before = json!({
        "model": [["opus", 3, 2_000_000_249_998_u64, 1020], [null, 1, 0, 0]],
        "day": [["2026-09-13", 3, 1_000_000_249_999_u64, 680], ["2027-04-01", 1, 999_999_999_999_u64, 340]],
    });
    let project = Project::new("e19568a6-b832-4ea5-98bc-732351acaefa".parse().unwrap(), AccountId::random(), "Old");
    for (runs, is_filled) in services.iter().flat_map(|runs| [(runs, false), (runs, true)]) {
        for (group_by, expected) in before.as_object().unwrap() {
            let spend = runs.spend(&project, &SpendQuery::new(group_by.parse().unwrap())).await.unwrap();
            let sums = spend.groups.iter().map(|it| json!([it.key, it.sums.runs, it.sums.cost, it.sums.tokens.output]));
            assert_eq!(sums.collect::<Value>(), *expected, "{group_by}");
        }
        assert_eq!(runs.tool_stats(&project, &Default::default()).await.unwrap()[0].calls.get(), 3);
        assert_eq!(runs.fold().await.unwrap() == 0, is_filled);
    }
}

async fn check(store: &dyn Store, expected: &str) {
    let mut all = Vec::new();
    for &table in Table::ALL {
        let records = store.scan(&Scan::new(table.key(), []).limited_to(1000)).await.unwrap();
        check_indexes(store, table, &records).await;
        all.extend(records);
    }
    // The expected records stay raw JSON, so that a field which this release forgets is missed on one side only.
    let found = all.iter().map(|stored| json!({ "sequence": stored.sequence, "record": stored.record }));
    assert_eq!(found.collect::<Value>(), serde_json::from_str::<Value>(expected).unwrap());
    check_numbers_go_on(store, &all).await;
}

/// Each record is found under the key and at the places that this release computes for it.
async fn check_indexes(store: &dyn Store, table: Table, records: &[Stored]) {
    let keys: Vec<_> = records.iter().map(|stored| stored.record.key()).collect();
    assert!(store.get(&keys).await.unwrap().iter().flatten().eq(records), "{}", table.name());

    for index in table.indexes() {
        let mut placed: Vec<_> = records
            .iter()
            .filter_map(|stored| Some((stored.record.position(index, stored.sequence)?, stored)))
            .collect();
        placed.sort_by(|(a, _), (b, _)| a.cmp(b));
        let scanned = store.scan(&Scan::new(index, []).limited_to(1000)).await.unwrap();
        assert!(scanned.iter().eq(placed.iter().map(|(_, stored)| *stored)), "{}", index.name());
        for (position, stored) in placed {
            let prefix = &position[..position.len() - 1];
            assert!(store.scan(&Scan::new(index, prefix)).await.unwrap().contains(stored), "{}", index.name());
        }
    }
}

/// A new record gets a sequence above all the old ones.
async fn check_numbers_go_on(store: &dyn Store, all: &[Stored]) {
    let (record, key) = (all[0].record.clone(), all[0].record.key());
    for write in [Write::Delete(key.clone()), Write::Put(record)] {
        assert_eq!(store.commit(ChangeSet::new(Vec::new(), vec![write])).await.unwrap(), Commit::Applied);
    }
    let new = store.get(&[key]).await.unwrap().remove(0).unwrap();
    assert!(all.iter().all(|old| old.sequence < new.sequence));
}
