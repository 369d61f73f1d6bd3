//! Why a database could not be opened.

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
    /// The database holds no store, and was only to be read.
    #[error("the database has no schema `loupe_runs`: check its name")]
    NoStore,
    /// A copy into the database was cut short, or is under way.
    #[error("the schema `loupe_runs` is the target of a copy that has not ended: drop it, and copy again")]
    UnfinishedCopy,
    /// Another session has held a lock that the migration needs, for a minute.
    #[error("the schema `loupe_runs` stayed locked by another session: look for it in pg_locks, and end it")]
    Locked,
    /// The database has this encoding, which cannot hold all text.
    #[error("the database is encoded in {0}, which cannot hold all text: create one with ENCODING 'UTF8'")]
    Encoding(String),
    /// Postgres could not be reached, or refused a statement. The message includes the cause.
    #[error("the schema `loupe_runs` could not be opened: {0}")]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for MigrateError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}
