//! The store during a failover, when its connections lead to a standby or to nothing.

use std::{
    path::Path,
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
use tokio::{
    io::copy_bidirectional,
    net::{UnixListener, UnixStream},
    sync::watch,
};

use crate::support::{execute, hold, put, wait_until};

const SOCKET_NAME: &str = ".s.PGSQL.5432";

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
async fn failures_before_a_commit(store: &PgStore) -> usize {
    let mut failures = 0;
    while let Err(error) = store.commit(put([1])).await {
        assert_eq!(error.kind(), StoreErrorKind::Unavailable);
        failures += 1;
        assert!(failures < 8, "{error}");
    }
    failures
}

/// Relays the connections to a socket in `folder` to the server's socket in `server_folder`.
///
/// A send on the returned channel silences the connections that exist by then: they stay open, and pass on nothing.
fn start_relay(folder: &Path, server_folder: &Path) -> watch::Sender<()> {
    let listener = UnixListener::bind(folder.join(SOCKET_NAME)).unwrap();
    let server_socket = server_folder.join(SOCKET_NAME);
    let silent_connections = Arc::new(Mutex::new(Vec::new()));
    let silence = watch::Sender::new(());

    let subscriptions = silence.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = UnixStream::connect(&server_socket).await.unwrap();
            let mut silenced = subscriptions.subscribe();
            let silent_connections = Arc::clone(&silent_connections);
            tokio::spawn(async move {
                tokio::select! {
                    _ = copy_bidirectional(&mut client, &mut server) => {}
                    _ = silenced.changed() => silent_connections.lock().unwrap().push((client, server)),
                }
            });
        }
    });
    silence
}

#[tokio::test]
async fn connections_that_fall_silent_cost_one_call_however_many_they_are() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let direct: PgConnectOptions = cluster.url().parse().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let silence = start_relay(folder.path(), direct.get_socket().unwrap());
    let (_pool, store) = with_six_connections(direct.socket(folder.path())).await;

    silence.send_replace(());
    assert_eq!(failures_before_a_commit(&store).await, 1);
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
    assert_eq!(failures_before_a_commit(&store).await, 1);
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
    wait_until(&pool, "SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')").await;
    name_standbys("").await;
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
}
