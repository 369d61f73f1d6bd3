//! An address that leads elsewhere for a while, or nowhere.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::try_join_all;
use loupe_runs::store::{Commit, Store, StoreErrorKind};
use loupe_runs_pg::{
    PgStore,
    testkit::{Cluster, Fsync},
};
use sqlx::{
    PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::{io::copy_bidirectional, net::UnixListener, sync::watch};

use crate::support::{execute, hold, put, until};

/// A store whose pool holds six connections, none of which is tested before use.
async fn with_six_connections(options: PgConnectOptions) -> (PgPool, PgStore) {
    let pool = PgPoolOptions::new().max_connections(8).test_before_acquire(false).connect_lazy_with(options);
    let store = PgStore::open(pool.clone()).await.unwrap();
    drop(try_join_all((0..6).map(|_| pool.acquire())).await.unwrap());
    while pool.num_idle() < 6 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    (pool, store)
}

/// How many commits fail before one is applied.
async fn failures(store: &PgStore) -> usize {
    let mut failures = 0;
    while let Err(error) = store.commit(put([1])).await {
        assert_eq!(error.kind(), StoreErrorKind::Unavailable);
        failures += 1;
        assert!(failures < 8, "{error}");
    }
    failures
}

#[tokio::test]
async fn connections_that_fall_silent_cost_one_call_however_many_they_are() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let (direct, folder): (PgConnectOptions, _) = (cluster.url().parse().unwrap(), tempfile::tempdir().unwrap());
    let target = direct.get_socket().unwrap().join(".s.PGSQL.5432");
    let relay = UnixListener::bind(folder.path().join(".s.PGSQL.5432")).unwrap();
    let (silence, forgotten) = (watch::Sender::new(()), Arc::new(Mutex::new(Vec::new())));
    let silenced = silence.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = relay.accept().await {
            let mut server = tokio::net::UnixStream::connect(&target).await.unwrap();
            let (mut silenced, forgotten) = (silenced.subscribe(), Arc::clone(&forgotten));
            tokio::spawn(async move {
                tokio::select! {
                    _ = copy_bidirectional(&mut client, &mut server) => {}
                    _ = silenced.changed() => forgotten.lock().unwrap().push((client, server)),
                }
            });
        }
    });
    let (_pool, store) = with_six_connections(direct.socket(folder.path())).await;

    silence.send_replace(());
    assert_eq!(failures(&store).await, 1);
    assert!(store.get(&[hold(1).key()]).await.unwrap()[0].is_some());
}

#[tokio::test]
async fn connections_to_a_standby_cost_one_call_however_many_they_are() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let (pool, store) = with_six_connections(cluster.url().parse().unwrap()).await;
    for mut connection in try_join_all((0..pool.size()).map(|_| pool.acquire())).await.unwrap() {
        sqlx::raw_sql("SET default_transaction_read_only = on").execute(&mut *connection).await.unwrap();
        connection.return_to_pool().await;
    }
    assert_eq!(failures(&store).await, 1);
}

#[tokio::test]
async fn a_commit_that_waits_for_an_absent_standby_fails_and_leaves_no_session() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let (pool, store) = with_six_connections(cluster.url().parse().unwrap()).await;
    let name_standbys = async |names: &str| {
        execute(&pool, &format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'")).await;
        execute(&pool, "SELECT pg_reload_conf(), pg_sleep(0.5)").await;
    };

    name_standbys("absent").await;
    assert_eq!(store.commit(put([1])).await.unwrap_err().kind(), StoreErrorKind::Unavailable);
    until(&pool, "SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')").await;
    name_standbys("").await;
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
}
