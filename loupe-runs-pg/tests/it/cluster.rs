//! The store while its Postgres server is stopped and restarted.

use std::time::Duration;

use loupe_runs::store::{Commit, Store, StoreErrorKind};
use loupe_runs_pg::{
    PgStore,
    testkit::{Cluster, Fsync},
};
use sqlx::postgres::PgPoolOptions;

use crate::support::{hold, put};

#[tokio::test]
async fn the_store_is_unavailable_while_postgres_is_down_and_has_lost_nothing_after() {
    let Some(cluster) = Cluster::start(Fsync::Off) else { return };
    let pool = PgPoolOptions::new().acquire_timeout(Duration::from_secs(3)).connect(cluster.url()).await.unwrap();
    let socket = pool.connect_options().get_socket().unwrap().clone();
    let store = PgStore::open(pool).await.unwrap();
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
    let keys = [hold(1).key(), hold(2).key()];

    cluster.stop();
    let (read, commit) = tokio::join!(store.get(&keys), store.commit(put([2])));
    assert_eq!([read.unwrap_err().kind(), commit.unwrap_err().kind()], [StoreErrorKind::Unavailable; 2]);

    cluster.restart();
    assert_eq!(store.commit(put([2])).await.unwrap(), Commit::Applied);
    let [Some(before), Some(after)] = &store.get(&keys).await.unwrap()[..] else { panic!("a hold is lost") };
    assert!(before.sequence < after.sequence);

    drop(cluster);
    assert!(!socket.exists());
}
