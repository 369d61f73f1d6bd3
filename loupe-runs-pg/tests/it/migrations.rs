//! The schema, and the migrations that make it.

use futures_util::future::try_join_all;
use loupe_runs::store::{ChangeSet, Column, Commit, Scan, Store, Table, ValueKind, Write};
use loupe_runs_pg::{
    MigrateError, PgStore,
    testkit::{Cluster, Fsync, TestDatabase},
};
use sqlx::{PgPool, postgres::PgPoolOptions};

use crate::support::{execute, hold, open, put};

/// The texts that `query` selects, sorted.
async fn select_sorted(pool: &PgPool, query: &'static str) -> Vec<String> {
    let mut lines: Vec<String> = sqlx::query_scalar(query).fetch_all(pool).await.unwrap();
    lines.sort();
    lines
}

fn sql_type(kind: ValueKind) -> &'static str {
    match kind {
        ValueKind::Uuid => "uuid",
        ValueKind::Integer => "int8",
        ValueKind::Time => "timestamptz",
        ValueKind::Text => "text C",
    }
}

/// A line `TABLE COLUMN TYPE` for each column that the core's tables need, sorted.
fn declared_columns() -> Vec<String> {
    let mut lines = Vec::new();
    for table in Table::ALL {
        for column in table.columns().into_iter().chain([Column::SEQUENCE]) {
            lines.push(format!("{} {} {}", table.name(), column.name(), sql_type(column.kind())));
        }
        lines.push(format!("{} version int8", table.name()));
        lines.push(format!("{} record json", table.name()));
    }
    lines.sort();
    lines
}

/// A line `TABLE INDEX COLUMNS` for each index that the core declares, sorted.
fn declared_indexes() -> Vec<String> {
    let mut lines = Vec::new();
    for table in Table::ALL {
        for index in table.indexes() {
            let columns: Vec<_> = index.columns().iter().map(|column| column.name()).collect();
            lines.push(format!("{} {} {}", table.name(), index.name(), columns.join(", ")));
        }
    }
    lines.sort();
    lines
}

/// The conditions of the indexes are not checked here, but by the tests of the plans.
#[tokio::test]
async fn the_migrations_make_the_tables_and_indexes_that_the_core_declares() {
    let Some((_database, pool, _)) = open().await else { return };

    let columns = "SELECT concat_ws(' ', table_name, column_name, udt_name, collation_name) \
        FROM information_schema.columns \
        WHERE table_schema = 'loupe_runs' AND table_name NOT IN ('migrations', 'rate_limits')";
    assert_eq!(select_sorted(&pool, columns).await, declared_columns());

    let indexes = r"SELECT concat_ws(' ', tablename, indexname, substring(indexdef FROM '\(([^)]*)\)')) FROM pg_indexes
        WHERE schemaname = 'loupe_runs' AND tablename NOT IN ('migrations', 'rate_limits')";
    assert_eq!(select_sorted(&pool, indexes).await, declared_indexes());
}

#[tokio::test]
async fn replicas_migrate_at_once_and_touch_nothing_of_the_hosts() {
    let Some(database) = TestDatabase::create().await else { return };
    let pools: Vec<_> = (0..6).map(|_| database.pool()).collect();

    try_join_all(pools.iter().map(PgStore::migrate)).await.unwrap();

    assert_eq!(select_sorted(&pools[0], "SELECT version::text FROM loupe_runs.migrations").await, ["1", "2", "3"]);
    let of_the_host = "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace";
    assert_eq!(select_sorted(&pools[0], of_the_host).await, [""; 0]);
}

#[tokio::test]
async fn a_newer_format_is_refused_by_name() {
    let Some((_database, pool, _)) = open().await else { return };
    execute(&pool, "INSERT INTO loupe_runs.migrations (version) VALUES (99)").await;

    let error = PgStore::open(pool).await.unwrap_err();

    assert!(matches!(error, MigrateError::NewerFormat { found: 99, .. }));
    assert!(error.to_string().contains("has format 99"), "{error}");
}

#[tokio::test]
async fn a_running_store_stops_writing_once_a_newer_release_has_migrated() {
    let Some((_database, pool, store)) = open().await else { return };
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
    execute(&pool, "INSERT INTO loupe_runs.migrations (version) VALUES (99)").await;

    let error = store.commit(put([2])).await.unwrap_err();

    assert!(error.to_string().contains("has format 99"), "{error}");
    assert_eq!(store.get(&[hold(2).key()]).await.unwrap(), [None]);
}

/// The statements that make an empty store of format 1.
const FORMAT_1: &str = concat!(
    "CREATE SCHEMA loupe_runs;",
    include_str!("../../migrations/0001_create.sql"),
    "INSERT INTO loupe_runs.migrations (version) VALUES (1)"
);

#[tokio::test]
async fn a_replica_of_format_1_cannot_commit_after_the_migration() {
    let Some(database) = TestDatabase::create().await else { return };
    let old = PgPoolOptions::new().max_connections(1).connect(database.url()).await.unwrap();
    execute(&old, FORMAT_1).await;
    // Each commit of such a replica draws its sequences with a prepared statement like this one.
    let draw = || sqlx::query("SELECT nextval('loupe_runs.counter')").execute(&old);
    draw().await.unwrap();

    PgStore::migrate(&database.pool()).await.unwrap();

    assert!(draw().await.unwrap_err().to_string().contains("does not exist"));
}

#[tokio::test]
async fn a_role_that_only_serves_has_its_rights_on_the_new_tables() {
    let Some(database) = TestDatabase::create().await else { return };
    let pool = database.pool();
    execute(&pool, FORMAT_1).await;
    execute(&pool, "GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA loupe_runs TO pg_monitor").await;

    PgStore::migrate(&pool).await.unwrap();

    let rights = "SELECT right_ FROM unnest('{SELECT,INSERT,DELETE}'::text[]) AS right_ \
        WHERE has_table_privilege('pg_monitor', 'loupe_runs.progress', right_)";
    assert_eq!(select_sorted(&pool, rights).await, ["INSERT", "SELECT"]);
}

#[tokio::test]
async fn a_role_that_only_serves_can_commit_where_new_functions_are_private() {
    let Some(database) = TestDatabase::create().await else { return };
    let pool = PgPoolOptions::new().max_connections(1).connect(database.url()).await.unwrap();
    execute(&pool, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC").await;
    PgStore::migrate(&pool).await.unwrap();
    let rights = "GRANT USAGE ON SCHEMA loupe_runs TO pg_monitor; \
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA loupe_runs TO pg_monitor; \
        GRANT USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA loupe_runs TO pg_monitor; SET ROLE pg_monitor";
    execute(&pool, rights).await;

    let store = PgStore::open(pool).await.unwrap();

    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
}

#[tokio::test]
async fn a_snapshot_neither_creates_nor_migrates() {
    let Some(database) = TestDatabase::create().await else { return };
    let pool = database.pool();
    assert!(matches!(PgStore::open_snapshot(&pool).await, Err(MigrateError::NoStore)));
    execute(&pool, FORMAT_1).await;

    let snapshot = PgStore::open_snapshot(&pool).await.unwrap();

    for table in Table::ALL {
        assert_eq!(snapshot.scan(&Scan::new(table.key(), [])).await.unwrap(), []);
    }
    assert_eq!(select_sorted(&pool, "SELECT version::text FROM loupe_runs.migrations").await, ["1"]);
}

#[tokio::test]
async fn a_failed_migration_leaves_no_table_and_no_lock() {
    let Some(database) = TestDatabase::create().await else { return };
    let pool = database.pool();
    execute(&pool, "CREATE SCHEMA loupe_runs; CREATE TABLE loupe_runs.events ()").await;

    let error = PgStore::migrate(&pool).await.unwrap_err();

    assert!(error.to_string().contains(r#""events" already exists"#), "{error}");
    assert_eq!(
        select_sorted(&pool, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'loupe_runs'").await,
        ["events"]
    );
    execute(&pool, "DROP TABLE loupe_runs.events").await;
    PgStore::migrate(&database.pool()).await.unwrap();
}

#[tokio::test]
async fn a_database_that_is_up_to_date_is_opened_without_a_write() {
    let Some((_database, pool, _)) = open().await else { return };
    execute(&pool, "SET default_transaction_read_only = on").await;
    PgStore::open(pool).await.unwrap();
}

#[tokio::test]
async fn an_encoding_that_cannot_hold_all_text_is_refused() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let pool = PgPool::connect(cluster.url()).await.unwrap();
    execute(&pool, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0").await;
    let latin = PgPoolOptions::new().connect_lazy_with((*pool.connect_options()).clone().database("latin"));

    let error = PgStore::migrate(&latin).await.unwrap_err();

    assert!(matches!(&error, MigrateError::Encoding(name) if name == "LATIN1"), "{error}");
}

#[tokio::test]
async fn the_target_of_a_copy_that_has_not_ended_does_not_open() {
    let Some((_database, pool, store)) = open().await else { return };
    let mark = serde_json::from_value(serde_json::json!({ "mark": "copying" })).unwrap();
    assert_eq!(store.commit(ChangeSet::new(Vec::new(), vec![Write::Put(mark)])).await.unwrap(), Commit::Applied);

    assert!(matches!(PgStore::open(pool.clone()).await, Err(MigrateError::UnfinishedCopy)));
    assert!(matches!(PgStore::open_snapshot(&pool).await, Err(MigrateError::UnfinishedCopy)));
}
