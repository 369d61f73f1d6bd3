//! The plans of the store's queries.
//!
//! Every new database starts empty, and a connection keeps the plans that it made then. So a plan for an empty table
//! must already use the right index.

use loupe_runs::{
    store::{ChangeSet, Column, Commit, Guard, Scan, Store, Table, Value, ValueKind, Write},
    value::Timestamp,
};
use sqlx::{AssertSqlSafe, PgPool, Row};
use uuid::Uuid;

use crate::support::{execute, hold, open, put};

/// An arbitrary value of the right kind for each column.
fn any_values(columns: &[Column]) -> Vec<Value> {
    let any = |column: &Column| match column.kind() {
        ValueKind::Uuid => Value::Uuid(Uuid::nil()),
        ValueKind::Integer => Value::Integer(0),
        ValueKind::Time => Value::Time(Timestamp::MIN),
        ValueKind::Text => Value::Text(String::new()),
    };
    columns.iter().map(any).collect()
}

/// The plan that the pool's one connection has cached for its latest statement that is like `pattern`.
async fn cached_plan(pool: &PgPool, pattern: &str) -> String {
    let latest = "SELECT name, cardinality(parameter_types) FROM pg_prepared_statements \
        WHERE statement LIKE $1 ORDER BY prepare_time DESC";
    let (name, parameters): (String, i32) = sqlx::query_as(latest).bind(pattern).fetch_one(pool).await.unwrap();
    let nulls = vec!["NULL"; parameters as usize].join(", ");
    let explain =
        format!("SET LOCAL plan_cache_mode = force_generic_plan; EXPLAIN (COSTS OFF) EXECUTE {name}({nulls})");
    let lines = sqlx::raw_sql(AssertSqlSafe(explain)).fetch_all(pool).await.unwrap();
    lines.iter().map(|line| line.get::<String, _>(0) + "\n").collect()
}

/// Asserts that the plan is one loop that goes straight to its rows in `index`, by each of `columns`.
fn assert_seeks(plan: &str, index: &str, columns: &[Column]) {
    assert!(plan.contains(&format!(" using {index} on ")), "not by {index}:\n{plan}");
    assert!(!["Seq Scan", "Sort", "Filter", "Join"].iter().any(|waste| plan.contains(waste)), "{index}:\n{plan}");
    let condition = plan.lines().find(|line| line.contains("Index Cond")).unwrap_or_default();
    assert!(columns.iter().all(|column| condition.contains(&format!("wanted.{}", column.name()))), "{index}:\n{plan}");
}

#[tokio::test]
async fn each_scan_of_an_empty_table_walks_its_own_index() {
    for statistics in ["", "VACUUM ANALYZE"] {
        let Some((_database, pool, store)) = open().await else { return };
        execute(&pool, statistics).await;
        for index in Table::ALL.iter().flat_map(|table| table.indexes()) {
            // Each prefix of the index's columns is fixed in turn, and the scan is ordered by the others.
            for (fixed, ordered) in (0..index.columns().len()).map(|length| index.columns().split_at(length)) {
                let first = Scan::new(index, any_values(fixed));
                let later = first.clone().starting_after(Some(any_values(ordered)));
                for scan in [first.clone().descending(), first, later.clone().descending(), later] {
                    assert_eq!(store.scan(&scan).await.unwrap(), []);
                    let given = if scan.after().is_some() { index.columns() } else { fixed };
                    assert_seeks(&cached_plan(&pool, "%wanted.page%").await, index.name(), given);
                }
            }
        }
    }
}

#[tokio::test]
async fn a_get_goes_by_the_key_of_an_empty_table() {
    let Some((_database, pool, store)) = open().await else { return };
    execute(&pool, "VACUUM ANALYZE").await;
    let key = hold(1).key();

    assert_eq!(store.get(std::slice::from_ref(&key)).await.unwrap(), [None]);

    assert_seeks(&cached_plan(&pool, "SELECT place, found%").await, "holds_key", key.table().key().columns());
}

/// The plans within the commit's function cannot be shown, so this counts what they read.
#[tokio::test]
async fn a_guard_a_put_and_a_delete_that_were_planned_for_an_empty_table_read_only_their_own_rows() {
    let Some((_database, pool, store)) = open().await else { return };
    let version: i32 =
        sqlx::query_scalar("SELECT current_setting('server_version_num')::int").fetch_one(&pool).await.unwrap();
    if version < 150_000 {
        eprintln!("skipped: before Postgres 15 a session cannot flush its statistics");
        return;
    }
    execute(&pool, "VACUUM ANALYZE").await;
    let each_kind_of_step = |card| {
        let guard = Guard { key: hold(card).key(), version: None };
        ChangeSet::new(vec![guard], vec![Write::Put(hold(card)), Write::Delete(hold(card / 2).key())])
    };
    assert_eq!(store.commit(each_kind_of_step(2000)).await.unwrap(), Commit::Applied);
    assert_eq!(store.commit(put(0..1000)).await.unwrap(), Commit::Applied);
    let rows_read = async || -> i64 {
        execute(&pool, "SELECT pg_stat_force_next_flush()").await;
        let count = "SELECT pg_stat_get_tuples_returned('loupe_runs.holds'::regclass) \
            + pg_stat_get_tuples_returned('loupe_runs.holds_key'::regclass)";
        sqlx::query_scalar(count).fetch_one(&pool).await.unwrap()
    };
    let before = rows_read().await;

    assert_eq!(store.commit(each_kind_of_step(1500)).await.unwrap(), Commit::Applied);

    assert_eq!(rows_read().await - before, 1, "only the deleted row is there to be read");
}
