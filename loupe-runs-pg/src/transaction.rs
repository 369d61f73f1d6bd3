//! How each transaction begins: its settings and its locks, in one round trip.

use std::{collections::BTreeMap, sync::LazyLock};

use sqlx::{AssertSqlSafe, Connection, PgConnection, PgTransaction};
use uuid::Uuid;

/// Every statement is meant to walk one index. Its plan is made once for a connection, often while the tables are
/// empty and any plan looks cheap, so the other ways are ruled out.
pub(crate) const SETTINGS: [&str; 7] = [
    "plan_cache_mode = force_generic_plan",
    "jit = off",
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_sort = off",
    "enable_incremental_sort = off",
    "lock_timeout = '5s'",
];

/// Begins a transaction. Whatever the host's default is, each statement must see what was committed before it, or a check that follows a
/// lock would prove nothing.
static BEGIN: LazyLock<String> = LazyLock::new(|| begin_statement("READ COMMITTED", "10s"));

/// Begins a snapshot. It may be idle for long, since its reader may wait for a slow client. That holds up no commit,
/// only the vacuum.
pub(crate) static BEGIN_SNAPSHOT: LazyLock<String> =
    LazyLock::new(|| begin_statement("REPEATABLE READ READ ONLY", "10min"));

fn begin_statement(mode: &str, longest_idle: &str) -> String {
    let settings = SETTINGS.map(|setting| format!("SET LOCAL {setting}")).join("; ");
    format!(
        "BEGIN ISOLATION LEVEL {mode}; {settings}; SET LOCAL idle_in_transaction_session_timeout = '{longest_idle}'"
    )
}

/// Takes the lock of each row of `locks (id, exclusive)`, in the order of the rows.
pub(crate) const TAKE_LOCKS: &str =
    "count(CASE WHEN exclusive THEN pg_advisory_xact_lock(id) ELSE pg_advisory_xact_lock_shared(id) END)";

/// Makes the transaction wait for the disk where `synchronous_commit` is `off`. Every other value of that setting
/// waits already, and is kept, since it says how the host wants its standbys treated.
pub(crate) const BE_DURABLE: &str = "CASE current_setting('synchronous_commit') \
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

pub(crate) async fn begin(connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
    connection.begin_with(BEGIN.as_str()).await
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
    pub(crate) fn add(&mut self, id: i64, mode: Mode) {
        let held = self.0.entry(id).or_insert(mode);
        *held = mode.max(*held);
    }

    pub(crate) fn append(&mut self, other: Self) {
        for (id, mode) in other.0 {
            self.add(id, mode);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// In ascending order. Every transaction takes its locks in that order, so none can deadlock.
    pub(crate) fn ids(&self) -> Vec<i64> {
        self.0.keys().copied().collect()
    }

    /// Whether each of the [`ids`](Self::ids) is locked exclusively.
    pub(crate) fn are_exclusive(&self) -> Vec<bool> {
        self.0.values().map(|&mode| mode == Mode::Exclusive).collect()
    }

    /// Begins a durable transaction that holds the locks.
    pub(crate) async fn begin(self, connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
        let ids: Vec<_> = self.ids().iter().map(i64::to_string).collect();
        let exclusive: Vec<_> = self.are_exclusive().iter().map(bool::to_string).collect();
        // A statement with parameters would need a round trip of its own. Only numbers are written into this one.
        let statement = format!(
            "{}; SELECT {BE_DURABLE}, {TAKE_LOCKS} \
             FROM unnest('{{{}}}'::bigint[], '{{{}}}'::boolean[]) AS locks (id, exclusive)",
            *BEGIN,
            ids.join(","),
            exclusive.join(",")
        );
        connection.begin_with(AssertSqlSafe(statement)).await
    }
}

/// The lock on the counter of versions and sequences. Every commit of every format holds it.
pub(crate) fn counter_lock() -> i64 {
    lock_id(b"counter")
}

pub(crate) fn lock_id(name: &[u8]) -> i64 {
    hash(name).as_u64_pair().1.cast_signed()
}

/// A hash of `name`. Replicas of different releases must agree on it, so it never changes.
pub(crate) fn hash(name: &[u8]) -> Uuid {
    Uuid::new_v5(&Uuid::from_bytes(*b"loupe_runs locks"), name)
}
