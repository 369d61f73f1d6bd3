//! Stores that an earlier release wrote. See `tests/formats/README.md`.

use std::{collections::BTreeMap, sync::Arc};

use loupe_runs::{
    ExportPart, Project, Runs,
    insight::SpendQuery,
    store::{self, ChangeSet, Commit, Scan, Store, Stored, Table, Write},
    value::Timestamp,
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use loupe_runs_redb::RedbStore;
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{ACCOUNT, Folder, config};

/// The files of one format, and what they hold.
struct Format {
    redb: &'static [u8],
    sql: &'static str,
    backup: &'static [u8],
    records: &'static str,
    answers: &'static str,
}

macro_rules! format_files {
    ($number:literal) => {
        Format {
            redb: include_bytes!(concat!("../formats/", $number, ".redb")),
            sql: include_str!(concat!("../formats/", $number, ".sql")),
            backup: include_bytes!(concat!("../formats/", $number, ".backup")),
            records: include_str!(concat!("../formats/", $number, ".json")),
            answers: include_str!(concat!("../formats/", $number, ".answers.json")),
        }
    };
}

const FORMATS: [Format; 3] = [format_files!(1), format_files!(2), format_files!(3)];

#[tokio::test]
async fn a_redb_file_of_each_format_opens_whole() {
    for format in &FORMATS {
        let folder = Folder::empty();
        std::fs::write(folder.join("old.redb"), format.redb).unwrap();
        check(RedbStore::open(folder.join("old.redb")).unwrap(), format).await;
    }
}

#[tokio::test]
async fn a_redb_store_of_format_3_that_was_killed_opens_whole_with_its_log() {
    const LOG_BYTES: usize = 8 << 20;

    let folder = Folder::empty();
    std::fs::write(folder.join("old.redb"), include_bytes!("../formats/3.killed.redb")).unwrap();
    assert!(RedbStore::open(folder.join("old.redb")).is_err(), "the fixture must depend on its log");

    let mut log = include_bytes!("../formats/3.killed.wal").to_vec();
    log.resize(LOG_BYTES, 0);
    std::fs::write(folder.join("old.redb.wal"), log).unwrap();
    check(RedbStore::open(folder.join("old.redb")).unwrap(), &FORMATS[2]).await;
}

#[tokio::test]
async fn a_postgres_dump_of_each_format_opens_whole() {
    for format in &FORMATS {
        let Some(database) = TestDatabase::create().await else { return };
        database.pool().execute(format.sql).await.unwrap();
        check(PgStore::open(database.pool()).await.unwrap(), format).await;
    }
}

#[tokio::test]
async fn a_backup_of_each_format_restores_whole_into_both_stores() {
    for format in &FORMATS {
        let folder = Folder::empty();
        std::fs::write(folder.join("old.backup"), format.backup).unwrap();
        folder.run(&["restore", "old.backup", "--store", "new.redb"]);
        check(RedbStore::open(folder.join("new.redb")).unwrap(), format).await;

        let Some(database) = TestDatabase::create().await else { continue };
        folder.run(&["restore", "old.backup", "--store", database.url()]);
        check(PgStore::open(database.pool()).await.unwrap(), format).await;
    }
}

#[tokio::test]
async fn a_copy_and_an_export_read_each_format_and_leave_it_as_it_is() {
    for (number, format) in (1..).zip(&FORMATS) {
        let folder = Folder::with_config(config(""));
        std::fs::write(folder.join("old.redb"), format.redb).unwrap();
        let database = TestDatabase::create().await;
        let mut sources = vec!["old.redb"];
        if let Some(database) = &database {
            database.pool().execute(format.sql).await.unwrap();
            sources.push(database.url());
        }
        for (index, source) in sources.into_iter().enumerate() {
            let copy = format!("copy-{index}.redb");
            folder.run(&["copy", "--from", source, "--to", &copy]);
            folder.run(&["export", ACCOUNT, &format!("{index}.zip"), "--store", source]);
            check(RedbStore::open(folder.join(copy)).unwrap(), format).await;
        }
        assert!(std::fs::read(folder.join("old.redb")).unwrap() == format.redb);
        if let Some(database) = &database {
            let found = sqlx::query_scalar::<_, i32>("SELECT max(version) FROM loupe_runs.migrations");
            assert_eq!(found.fetch_one(&database.pool()).await.unwrap(), number);
        }
    }
}

/// Migrates `store`, and checks its records, indexes and answers against the files of `format`.
async fn check(store: impl Store, format: &Format) {
    let store: Arc<dyn Store> = Arc::new(store);
    // Whether a bridge is live depends on the time, so the clock stands at the last heartbeat in the files.
    let runs = Runs::new(Arc::clone(&store)).with_clock("2027-04-01T10:00:00Z".parse::<Timestamp>().unwrap());
    runs.upkeep().migrate(drop).await.unwrap();

    let mut all = Vec::new();
    for &table in Table::ALL {
        let records = store.scan(&Scan::new(table.key(), []).limited_to(1000)).await.unwrap();
        check_indexes(&*store, table, &records).await;
        all.extend(records);
    }
    check_records(&all, format);
    // The answers hold both before and after the view is filled again.
    check_answers(&runs, format).await;
    assert!(runs.fold().await.unwrap() > 0);
    check_answers(&runs, format).await;
    store::check(&*store, |fault| panic!("{fault}"), drop).await.unwrap();
    check_sequences_go_on(&*store, &all).await;
}

/// Checks that each old record is there under its sequence, with every value that it had, wherever that now stands.
fn check_records(all: &[Stored], format: &Format) {
    let mut old_records: Vec<Value> = serde_json::from_str(format.records).unwrap();
    // The list of sign-outs is no part of a store any more, and the view may be filled again.
    old_records.retain(|old| old["record"].get("revocation").or(old["record"].get("view_chunk")).is_none());
    let mut lost = Vec::new();
    for old in old_records {
        let Some(found) = all.iter().find(|stored| old["sequence"] == stored.sequence) else {
            panic!("{old} is missing");
        };
        let new = values_in("", &json!(found.record));
        for (path, value) in values_in("", &old["record"]) {
            // Amounts were in millionths of a dollar.
            let in_dollars = json!(value.as_f64().map(|micros| micros / 1e6));
            let is_kept = new.iter().any(|(_, new)| *new == value || *new == in_dollars);
            if !is_kept && !NO_LONGER_STORED.iter().any(|prefix| path.starts_with(prefix)) {
                lost.push(format!("{path} = {value}"));
            }
        }
    }
    assert_eq!(lost, [""; 0]);
}

/// The paths of old values that no record holds any more: what is computed now, as the answers show; a mark of the
/// format; and the parts of a waiting event that its JSON never had.
const NO_LONGER_STORED: &[&str] = &[
    "/facts/metrics",
    "/run/v1",
    "/queued_event/event/body/run_closed/subject/number",
    "/queued_alert/event/body/run_closed/subject/number",
    "/queued_event/event/body/command/account",
    "/queued_event/event/body/command/state",
];

/// Each plain value in `json`, with its path below `path`. It also looks into JSON that is stored as text.
fn values_in(path: &str, json: &Value) -> Vec<(String, Value)> {
    match json {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| values_in(&format!("{path}/{key}"), value)).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| values_in(path, item)).collect(),
        Value::String(text) if text.starts_with('{') => values_in(path, &text.parse().unwrap()),
        Value::Null => Vec::new(),
        value => vec![(path.to_owned(), value.clone())],
    }
}

async fn check_answers(runs: &Runs, format: &Format) {
    let expected: Value = serde_json::from_str(format.answers).unwrap();
    let id = |name: &str| expected[name].as_str().unwrap();
    let project = Project::new(id("project").parse().unwrap(), id("owner").parse().unwrap(), "Old");

    for (run, detail) in expected["runs"].as_object().unwrap() {
        let run: loupe_runs::value::RunId = run.parse().unwrap();
        assert_eq!(json!(runs.run_detail(&project, run).await.unwrap()), *detail);
    }
    for (group_by, spend) in expected["spend"].as_object().unwrap() {
        let query = SpendQuery::new(group_by.parse().unwrap());
        assert_eq!(json!(runs.spend(&project, &query).await.unwrap()), *spend, "{group_by}");
    }
    assert_eq!(json!(runs.tool_stats(&project, &Default::default()).await.unwrap()), expected["tools"]);

    // These two questions came with format 3.
    if let Some(sessions) = expected.get("sessions") {
        assert_eq!(json!(runs.questions().sessions(&project, &Default::default()).await.unwrap()), *sessions);
    }
    if let Some(savings) = expected.get("savings") {
        assert_eq!(json!(runs.questions().savings(&project, &Default::default()).await.unwrap()), *savings);
    }

    let mut export = runs.export(project.owner, vec![project.clone()]);
    let mut files = BTreeMap::<_, String>::new();
    let mut name = "";
    while let Some(part) = export.next_part().await.unwrap() {
        match part {
            ExportPart::File(next) => name = next,
            ExportPart::Text(text) => files.entry(name).or_default().push_str(&text),
        }
    }
    for (name, file) in expected["export"].as_object().unwrap() {
        assert_eq!(files[name.as_str()].parse::<Value>().unwrap(), *file, "{name}");
    }
}

/// Checks that each record is found under the key and at the positions that this release computes for it.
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

/// Checks that a new record gets a sequence above all the old ones.
async fn check_sequences_go_on(store: &dyn Store, all: &[Stored]) {
    let record = all[0].record.clone();
    let key = record.key();
    for write in [Write::Delete(key.clone()), Write::Put(record)] {
        assert_eq!(store.commit(ChangeSet::new(Vec::new(), vec![write])).await.unwrap(), Commit::Applied);
    }
    let new = store.get(&[key]).await.unwrap().remove(0).unwrap();
    assert!(all.iter().all(|old| old.sequence < new.sequence));
}
