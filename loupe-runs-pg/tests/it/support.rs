//! Helpers that the tests share. A hold on a card is the smallest record, so it stands for any record.

use std::time::Duration;

use loupe_runs::{
    record::Record,
    store::{ChangeSet, Guard, Write},
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgPool, postgres::PgPoolOptions};
use uuid::Uuid;

/// A fresh database, a pool of one connection to it, and a store on that pool. Keep the database for as long as the
/// other two are used. Returns `None` if there is no Postgres to test against.
pub(crate) async fn open() -> Option<(TestDatabase, PgPool, PgStore)> {
    let database = TestDatabase::create().await?;
    let pool = PgPoolOptions::new().max_connections(1).connect(database.url()).await.unwrap();
    let store = PgStore::open(pool.clone()).await.unwrap();
    Some((database, pool, store))
}

pub(crate) async fn execute(pool: &PgPool, statements: &str) {
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(pool).await.unwrap();
}

/// Waits until `query` selects true.
pub(crate) async fn wait_until(pool: &PgPool, query: &'static str) {
    for _ in 0..3000 {
        if sqlx::query_scalar(query).fetch_one(pool).await.unwrap() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("never true: {query}");
}

/// The hold on the card with this number.
pub(crate) fn hold(card: u128) -> Record {
    let hold = json!({"project": Uuid::from_u128(1), "card": Uuid::from_u128(card), "held_at": "2026-01-01T00:00:00Z"});
    serde_json::from_value(json!({ "hold": hold })).unwrap()
}

/// A change set that puts the holds on these cards, with no guard.
pub(crate) fn put(cards: impl IntoIterator<Item = u128>) -> ChangeSet {
    ChangeSet::new(Vec::new(), cards.into_iter().map(hold).map(Write::Put).collect())
}

/// A change set that puts the holds on these cards, if none of them exists.
pub(crate) fn create(cards: impl IntoIterator<Item = u128>) -> ChangeSet {
    let writes = put(cards).writes;
    ChangeSet::new(writes.iter().map(|write| Guard { key: write.key(), version: None }).collect(), writes)
}
