//! Getting over a failover: no connection that has died or leads to a standby may cost a call of its own.

use std::time::Duration;

use sqlx::{PgPool, Postgres, pool::PoolConnection};
use tokio::{task::JoinSet, time::timeout};

use crate::commit;

const PROBE_WITHIN: Duration = Duration::from_secs(1);

/// Gives a connection back. The pool tests it then, and would wait for ever on one that has just died.
pub(crate) fn give_back(mut connection: PoolConnection<Postgres>) {
    tokio::spawn(timeout(crate::lane::PATIENCE, connection.return_to_pool()));
}

/// Tests all idle connections at once, and closes those that cannot write. The host's are among them, and as dead.
pub(crate) async fn weed(pool: &PgPool) {
    let probe = async |mut connection: PoolConnection<Postgres>| {
        let mode = sqlx::query_scalar::<_, bool>("SELECT current_setting('transaction_read_only') = 'off'");
        match timeout(PROBE_WITHIN, mode.fetch_one(&mut *connection)).await {
            Ok(Ok(true)) => give_back(connection),
            _ => drop(connection.detach()),
        }
    };
    let idle: Vec<_> = std::iter::from_fn(|| pool.try_acquire()).collect();
    idle.into_iter().map(probe).collect::<JoinSet<_>>().join_all().await;
}

/// Ends the sessions whose commits were given up, by this process or another. Postgres does not notice that a client has
/// left while it waits for a standby or for the rest of a statement, and the session keeps its locks.
pub(crate) async fn end_abandoned_commits(pool: PgPool) {
    let end = "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) \
        WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1 \
        AND datname = current_database() AND usename = session_user \
        AND wait_event IN ('SyncRep', 'ClientRead') AND state_change < clock_timestamp() - interval '8 s'";
    // The second look is for a commit that had only just begun to wait.
    for pause in [0, 9] {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        let ended = timeout(crate::lane::PATIENCE, sqlx::query(end).bind(commit::counter_lock()).execute(&pool)).await;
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
