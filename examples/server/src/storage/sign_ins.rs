//! The list of the sessions that are signed in.
//!
//! A cookie counts only while its session is listed. So a sign-out holds for every copy of the cookie, and a list that
//! is lost, as in a restore, signs everybody out and nobody in.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use loupe_runs::value::Timestamp;
use loupe_runs_http::HostError;
use tokio::task::spawn_blocking;
use uuid::Uuid;

/// The lock's key is "signins!" in ASCII. Without the lock, two replicas would both try to create the table.
#[cfg(feature = "postgres")]
const CREATE_TABLE: &str = "SELECT pg_advisory_xact_lock(x'7369676e696e7321'::bigint); \
    CREATE TABLE IF NOT EXISTS loupe_runs.server_sign_ins (id uuid PRIMARY KEY, ends_at bigint NOT NULL)";

#[derive(Clone)]
pub(crate) enum SignIns {
    /// A folder beside a redb file. Each session is a file in it, which holds the Unix time of the session's end.
    Folder(PathBuf),
    /// A table in the store's database, where all replicas see it.
    #[cfg(feature = "postgres")]
    Table(sqlx::PgPool),
}

impl SignIns {
    /// The list that goes with the redb file `store`.
    pub(crate) fn beside(store: &str) -> Self {
        Self::Folder(format!("{store}.sign-ins").into())
    }

    /// Lists a session, and forgets those that have ended.
    pub(crate) async fn add(&self, id: Uuid, ends_at: Timestamp, now: Timestamp) -> Result<(), HostError> {
        match self {
            Self::Folder(folder) => {
                let folder = folder.clone();
                spawn_blocking(move || add_file(&folder, id, ends_at, now)).await??;
            }
            #[cfg(feature = "postgres")]
            Self::Table(pool) => {
                sqlx::raw_sql(CREATE_TABLE).execute(pool).await?;
                let forget = sqlx::query("DELETE FROM loupe_runs.server_sign_ins WHERE ends_at <= $1");
                forget.bind(now.unix_seconds()).execute(pool).await?;
                let add = sqlx::query("INSERT INTO loupe_runs.server_sign_ins VALUES ($1, $2)");
                add.bind(id).bind(ends_at.unix_seconds()).execute(pool).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn contains(&self, id: Uuid) -> Result<bool, HostError> {
        match self {
            Self::Folder(folder) => Ok(folder.join(id.to_string()).try_exists()?),
            #[cfg(feature = "postgres")]
            Self::Table(pool) => {
                const UNDEFINED_TABLE: &str = "42P01";
                let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM loupe_runs.server_sign_ins WHERE id = $1)");
                match query.bind(id).fetch_one(pool).await {
                    Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(UNDEFINED_TABLE) => Ok(false),
                    answer => Ok(answer?),
                }
            }
        }
    }

    /// Takes a session off the list. The removal is durable once this returns.
    pub(crate) async fn remove(&self, id: Uuid) -> Result<(), HostError> {
        match self {
            Self::Folder(folder) => {
                let folder = folder.clone();
                spawn_blocking(move || remove_file_durably(&folder, id)).await??;
            }
            #[cfg(feature = "postgres")]
            Self::Table(pool) => {
                sqlx::query("DELETE FROM loupe_runs.server_sign_ins WHERE id = $1").bind(id).execute(pool).await?;
            }
        }
        Ok(())
    }
}

fn add_file(folder: &Path, id: Uuid, ends_at: Timestamp, now: Timestamp) -> io::Result<()> {
    create_private_folder(folder)?;
    remove_ended(folder, now)?;
    fs::write(folder.join(id.to_string()), ends_at.unix_seconds().to_string())
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Removes the file of each session that has ended by `now`.
fn remove_ended(folder: &Path, now: Timestamp) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Ok(text) = fs::read_to_string(&path)
            && let Ok(ends_at) = text.parse::<i64>()
            && ends_at <= now.unix_seconds()
        {
            remove_if_present(&path)?;
        }
    }
    Ok(())
}

fn remove_file_durably(folder: &Path, id: Uuid) -> io::Result<()> {
    remove_if_present(&folder.join(id.to_string()))?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Another request may have removed the file first.
fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
