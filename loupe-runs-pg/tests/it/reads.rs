//! Snapshots, which read on a connection of their own outside the pool.

use loupe_runs::store::{Commit, Store};

use crate::support::{execute, hold, open, put, wait_until};

#[tokio::test]
async fn a_snapshot_that_loses_its_connection_fails_and_never_sees_newer_data() {
    let Some((_database, pool, store)) = open().await else { return };
    let snapshot = store.snapshot().await.unwrap();
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
    let others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
        WHERE datname = current_database() AND pid <> pg_backend_pid()";
    execute(&pool, others).await;
    wait_until(&pool, "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()").await;

    for _ in 0..2 {
        snapshot.get(&[hold(1).key()]).await.unwrap_err();
    }
}
