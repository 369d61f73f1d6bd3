//! How each transaction begins: its settings and its locks, in one round trip.

use std::collections::BTreeMap;

use sqlx::{AssertSqlSafe, Connection, PgConnection, PgTransaction};
use uuid::Uuid;

/// Every statement is meant to walk one index. Its plan is made once for a connection, often while the tables are
/// empty and any plan looks cheap, so the other ways are ruled out.
macro_rules! settings {
    () => {
        "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off; \
         SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
         SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off; SET LOCAL lock_timeout = '5s'; "
    };
}

/// Whatever the host's default is, each statement must see what was committed before it, or a check that follows a
/// lock would prove nothing.
const BEGIN: &str = concat!(
    "BEGIN ISOLATION LEVEL READ COMMITTED; ",
    settings!(),
    "SET LOCAL idle_in_transaction_session_timeout = '10s'"
);

/// Its reader may wait for a slow client. It holds up no commit, only the vacuum.
pub(crate) const BEGIN_SNAPSHOT: &str = concat!(
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ",
    settings!(),
    "SET LOCAL idle_in_transaction_session_timeout = '10min'"
);

/// Every other value waits for the local disk, and says how the host wants its standbys treated.
const BE_DURABLE: &str = "CASE current_setting('synchronous_commit') \
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

pub(crate) async fn begin(connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
    connection.begin_with(BEGIN).await
}

/// Advisory locks that last until their transaction ends. Unlike a row lock, one can cover a record that is absent.
#[derive(Default)]
pub(crate) struct Locks(BTreeMap<i64, Mode>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Shared,
    Exclusive,
}

impl Locks {
    pub(crate) fn add(&mut self, name: &[u8], mode: Mode) {
        let held = self.0.entry(lock_id(name)).or_insert(mode);
        *held = mode.max(*held);
    }

    /// Begins a durable transaction that holds the locks. All take theirs in ascending order, so none can deadlock.
    pub(crate) async fn begin(self, connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
        let ids: Vec<_> = self.0.keys().map(i64::to_string).collect();
        let exclusive: Vec<_> = self.0.values().map(|&mode| if mode == Mode::Exclusive { "t" } else { "f" }).collect();
        // A statement with parameters would need a round trip of its own. Only numbers are written into this one.
        let statement = format!(
            "{BEGIN}; SELECT {BE_DURABLE}, \
             count(CASE WHEN exclusive THEN pg_advisory_xact_lock(id) ELSE pg_advisory_xact_lock_shared(id) END) \
             FROM unnest('{{{}}}'::bigint[], '{{{}}}'::boolean[]) AS locks (id, exclusive)",
            ids.join(","),
            exclusive.join(",")
        );
        connection.begin_with(AssertSqlSafe(statement)).await
    }
}

pub(crate) fn lock_id(name: &[u8]) -> i64 {
    hash(name).as_u64_pair().1.cast_signed()
}

/// Replicas of different releases must agree on it, so it never changes.
pub(crate) fn hash(name: &[u8]) -> Uuid {
    Uuid::new_v5(&Uuid::from_bytes(*b"loupe_runs locks"), name)
}
