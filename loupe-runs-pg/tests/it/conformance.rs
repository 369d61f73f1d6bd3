//! The core's conformance suite. Its races run between two stores, each with a pool of its own.

use loupe_runs::testkit::Fixture;
use loupe_runs_pg::PgStore;

async fn fresh() -> Option<Fixture> {
    let (database, _, store) = crate::support::open().await?;
    let replica = PgStore::open(database.pool()).await.unwrap();
    Some(Fixture::new(store).with_replica(replica).keeping(database))
}

loupe_runs::conformance_suite!(fresh);
