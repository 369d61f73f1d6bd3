//! Creating and upgrading the schema.
//!
//! sqlx's migrator is not used: its lock belongs to a session, which a transaction pooler does not keep.

use loupe_runs::store::{FORMAT, Key, Upgrade};
use sqlx::{Executor, PgConnection, PgPool};

use crate::{
    MigrateError,
    commit::FUNCTION,
    read::{self, Read},
    recovery::with_timeout,
    sql,
    transaction::counter_lock,
};

/// The nth of them turns format n - 1 into format n.
const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../migrations/0001_create.sql"),
    include_str!("../migrations/0002_progress_and_view.sql"),
    include_str!("../migrations/0003_facts_and_detail.sql"),
];

/// Lets only one process migrate at a time. The lock's key is "louperun" in ASCII. It never changes.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'6c6f75706572756e'::bigint)";
/// Commits queue behind a migration that waits for a lock, so it steps back before they would time out.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '3s'";
const TRIES: u32 = 20;
const LOCK_NOT_AVAILABLE: &str = "55P03";

/// Migrates the database. It tries again for about a minute while another session holds a lock that it needs.
pub(crate) async fn run(pool: &PgPool) -> Result<(), MigrateError> {
    for _ in 0..TRIES {
        match with_timeout(pool, try_once(pool)).await {
            Err(MigrateError::Database(error)) if sql::state_of(&error).as_deref() == Some(LOCK_NOT_AVAILABLE) => {
                tracing::warn!("waiting for another session's lock, to check or migrate the schema `loupe_runs`");
            }
            done => return done,
        }
    }
    Err(MigrateError::Locked)
}

async fn try_once(pool: &PgPool) -> Result<(), MigrateError> {
    let mut transaction = pool.begin_with(BEGIN).await?;
    transaction.execute(LOCK).await?;
    let found = format_of(&mut transaction).await?;
    if found < FORMAT {
        // No commit that has checked the format is then still under way.
        let lock = sqlx::query("SELECT pg_advisory_xact_lock($1)");
        lock.bind(counter_lock()).execute(&mut *transaction).await?;
    }
    // `IF NOT EXISTS` would need the right to create even where the schema was made beforehand.
    let lacks_schema = "SELECT NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'loupe_runs')";
    if found == 0 && sqlx::query_scalar(lacks_schema).fetch_one(&mut *transaction).await? {
        transaction.execute("CREATE SCHEMA loupe_runs").await?;
    }
    for (version, migration) in (1_i32..).zip(MIGRATIONS).skip(found as usize) {
        tracing::info!(format = version, "migrating the schema `loupe_runs`");
        transaction.execute(migration).await?;
        let record = sqlx::query("INSERT INTO loupe_runs.migrations (version) VALUES ($1)");
        record.bind(version).execute(&mut *transaction).await?;
    }
    let lacks_function = "SELECT NOT EXISTS \
        (SELECT FROM pg_proc WHERE proname = $1 AND pronamespace = 'loupe_runs'::regnamespace)";
    if sqlx::query_scalar(lacks_function).bind(&FUNCTION.name).fetch_one(&mut *transaction).await? {
        transaction.execute(FUNCTION.definition.as_str()).await?;
    }
    Ok(transaction.commit().await?)
}

/// The format of a database that this release can read, or 0 for one with no store.
pub(crate) async fn format_of(connection: &mut PgConnection) -> Result<u32, MigrateError> {
    let survey = "SELECT current_setting('server_encoding'), \
        EXISTS (SELECT FROM pg_tables WHERE schemaname = 'loupe_runs' AND tablename = 'migrations')";
    let (encoding, has_format): (String, bool) = sqlx::query_as(survey).fetch_one(&mut *connection).await?;
    // `SQL_ASCII` keeps whatever bytes it is given.
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(MigrateError::Encoding(encoding));
    }
    if !has_format {
        return Ok(0);
    }
    let newest = sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM loupe_runs.migrations");
    let found = i32::unsigned_abs(newest.fetch_one(&mut *connection).await?);
    Upgrade::from_format(found).map_err(|newer| MigrateError::NewerFormat { found: newer.found, supported: FORMAT })?;

    // A copy writes this record first, and deletes it last.
    let mark = Key::unfinished_copy();
    if found >= mark.table().first_format() {
        let answers = read::read(connection, &[Read::Get(vec![mark])]).await?;
        if answers.iter().any(|rows| !rows.is_empty()) {
            return Err(MigrateError::UnfinishedCopy);
        }
    }
    Ok(found)
}
