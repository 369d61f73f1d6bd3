//! Creating and upgrading the schema.
//!
//! sqlx's migrator is not used: its lock belongs to a session, which a transaction pooler does not keep.

use sqlx::{Executor, PgPool};

/// The nth of them turns format n - 1 into format n.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001_create.sql")];
const _: () = assert!(loupe_runs::store::FORMAT == 1, "a new format of the core needs a migration");

/// The lock's key is "louperun" in ASCII. It never changes.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'6c6f75706572756e'::bigint)";

/// Why a database could not be made ready. It was left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MigrateError {
    /// A later release has migrated the database.
    #[error(
        "the schema `loupe_runs` has format {found}, and this release of loupe-runs reads formats up to {supported}: \
         use a newer release"
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The database's format.
        found: u32,
        /// The newest format that this release knows.
        supported: u32,
    },
    /// The database has this encoding, which cannot hold all text.
    #[error("the database is encoded in {0}, which cannot hold all text: create one with ENCODING 'UTF8'")]
    Encoding(String),
    /// Postgres could not be reached, or refused a statement. The message includes the cause.
    #[error("the schema `loupe_runs` could not be migrated: {0}")]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for MigrateError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

pub(crate) async fn run(pool: &PgPool) -> Result<(), MigrateError> {
    let mut transaction = pool.begin_with(BEGIN).await?;
    // `IF NOT EXISTS` would need the right to create even where there is nothing to create.
    let survey = "SELECT current_setting('server_encoding'), \
        EXISTS (SELECT FROM pg_namespace WHERE nspname = 'loupe_runs'), \
        EXISTS (SELECT FROM pg_tables WHERE schemaname = 'loupe_runs' AND tablename = 'migrations')";
    let (encoding, has_schema, has_format): (String, bool, bool) =
        sqlx::query_as(survey).fetch_one(&mut *transaction).await?;
    // `SQL_ASCII` keeps whatever bytes it is given.
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(MigrateError::Encoding(encoding));
    }

    let mut found = 0;
    if has_format {
        let newest = sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM loupe_runs.migrations");
        found = i32::unsigned_abs(newest.fetch_one(&mut *transaction).await?);
    } else if !has_schema {
        transaction.execute("CREATE SCHEMA loupe_runs").await?;
    }
    let supported = MIGRATIONS.len() as u32;
    if found > supported {
        return Err(MigrateError::NewerFormat { found, supported });
    }

    for (version, &migration) in (1_i32..).zip(MIGRATIONS).skip(found as usize) {
        transaction.execute(migration).await?;
        let record = sqlx::query("INSERT INTO loupe_runs.migrations (version) VALUES ($1)");
        record.bind(version).execute(&mut *transaction).await?;
        tracing::info!(format = version, "migrating the schema `loupe_runs`");
    }
    Ok(transaction.commit().await?)
}
