//! Getting over a failover: no connection that has died or leads to a standby may cost a call of its own.

use std::{io, pin::pin, time::Duration};

use sqlx::{PgPool, Postgres, pool::PoolConnection};
use tokio::{task::JoinSet, time::timeout};

use crate::transaction::counter_lock;

/// How long a batch may take. A connection to a host that has vanished never fails by itself.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);
/// After this, the pool's other connections are tested, so that none of them costs the same wait again.
const PROBE_AFTER: Duration = Duration::from_secs(2);
/// How long the test of one connection may take.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// Waits for `work` until the [`TIMEOUT`]. If it is slow, the pool's idle connections are tested meanwhile.
pub(crate) async fn with_timeout<T, E: From<sqlx::Error>>(
    pool: &PgPool,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut work = pin!(work);
    if let Ok(done) = timeout(PROBE_AFTER, &mut work).await {
        return done;
    }
    let pool = pool.clone();
    tokio::spawn(async move { close_dead_connections(&pool).await });
    let silence = || io::Error::new(io::ErrorKind::TimedOut, format!("Postgres gave no answer in {TIMEOUT:?}"));
    timeout(TIMEOUT - PROBE_AFTER, work).await.unwrap_or_else(|_| Err(sqlx::Error::Io(silence()).into()))
}

/// Gives a connection back. The pool tests it then, and would wait for ever on one that has just died.
pub(crate) fn give_back(mut connection: PoolConnection<Postgres>) {
    tokio::spawn(timeout(TIMEOUT, connection.return_to_pool()));
}

/// Tests all idle connections at once, and closes those that cannot write. That includes the ones that the host uses.
pub(crate) async fn close_dead_connections(pool: &PgPool) {
    let probe = async |mut connection: PoolConnection<Postgres>| {
        let can_write = sqlx::query_scalar::<_, bool>("SELECT current_setting('transaction_read_only') = 'off'");
        match timeout(PROBE_TIMEOUT, can_write.fetch_one(&mut *connection)).await {
            Ok(Ok(true)) => give_back(connection),
            _ => drop(connection.detach()),
        }
    };
    // All are taken out before the first is tested, or one that has passed could be taken again.
    let idle: Vec<_> = std::iter::from_fn(|| pool.try_acquire()).collect();
    let mut probes = JoinSet::new();
    for connection in idle {
        probes.spawn(probe(connection));
    }
    probes.join_all().await;
}

/// Ends the sessions whose commits were given up, by this process or another. Postgres does not notice that a client has
/// left while it waits for a standby or for the rest of a statement, and the session keeps its locks.
pub(crate) async fn end_abandoned_commits(pool: PgPool) {
    let end = "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) \
        WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1 \
        AND datname = current_database() AND usename = session_user \
        AND wait_event IN ('SyncRep', 'ClientRead') AND state_change < clock_timestamp() - interval '8 s'";
    // The second look is for a commit that had only just begun to wait.
    for pause_seconds in [0, 9] {
        tokio::time::sleep(Duration::from_secs(pause_seconds)).await;
        let ended = timeout(TIMEOUT, sqlx::query(end).bind(counter_lock()).execute(&pool)).await;
        if let Ok(Ok(ended)) = ended
            && ended.rows_affected() > 0
        {
            tracing::warn!(
                sessions = ended.rows_affected(),
                "ended commits that waited for a standby or a lost client"
            );
        }
    }
}
