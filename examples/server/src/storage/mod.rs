//! Opening the store that `--store` names.

#[cfg(feature = "postgres")]
mod postgres;
mod sign_ins;

use std::{path::Path, sync::Arc};

use anyhow::{Result, bail, ensure};
use loupe_runs::store::Store;
use loupe_runs_http::Api;
use loupe_runs_redb::RedbStore;
pub(crate) use sign_ins::SignIns;

const URL_FORM: &str = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";

/// A store, and the list of sign-ins that lives with it.
pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) sign_ins: SignIns,
}

enum Kind {
    File,
    #[cfg(feature = "postgres")]
    Postgres,
}

impl Storage {
    /// Opens the store, creating and migrating it as needed.
    pub(crate) async fn open(location: &str) -> Result<Self> {
        match kind_of(location)? {
            Kind::File => Ok(Self { store: Arc::new(RedbStore::open(location)?), sign_ins: SignIns::beside(location) }),
            #[cfg(feature = "postgres")]
            Kind::Postgres => postgres::open(location).await,
        }
    }

    /// Opens a store that must exist already. It is for a command that would do nothing on a new store, where a mistyped
    /// name would pass for success.
    pub(crate) async fn open_existing(location: &str) -> Result<Self> {
        match kind_of(location)? {
            Kind::File => ensure_exists(location)?,
            #[cfg(feature = "postgres")]
            Kind::Postgres => drop(postgres::open_snapshot(location).await?),
        }
        Self::open(location).await
    }

    /// The store as it is now, for a command that only reads. Nothing is created, migrated or repaired.
    pub(crate) async fn open_snapshot(location: &str) -> Result<Self> {
        match kind_of(location)? {
            Kind::File => {
                ensure_exists(location)?;
                Ok(Self { store: Arc::new(RedbStore::open_snapshot(location)?), sign_ins: SignIns::beside(location) })
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres => postgres::open_snapshot(location).await,
        }
    }

    /// Has the replicas of one database share their rate limits, as they share their sign-ins.
    pub(crate) fn share_rate_limits(&self, api: Api) -> Api {
        match &self.sign_ins {
            SignIns::Folder(_) => api,
            #[cfg(feature = "postgres")]
            SignIns::Table(pool) => api.with_rate_limiter(loupe_runs_pg::PgRateLimiter::new(pool.clone())),
        }
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        Ok(loupe_runs::store::is_empty(&*self.store).await?)
    }
}

/// Where a store is, in words that hold no password.
pub(crate) fn describe(location: &str) -> String {
    match kind_of(location) {
        Ok(Kind::File) => std::path::absolute(location).unwrap_or_else(|_| location.into()).display().to_string(),
        #[cfg(feature = "postgres")]
        Ok(Kind::Postgres) => postgres::describe(location).unwrap_or_else(|| "the database".to_owned()),
        Err(_) => "the store".to_owned(),
    }
}

fn ensure_exists(file: &str) -> Result<()> {
    ensure!(Path::new(file).exists(), "there is no store at {file}; check the path");
    Ok(())
}

/// The kind of store that `location` names. No error shows a URL, which can hold a password.
fn kind_of(location: &str) -> Result<Kind> {
    let Some((scheme, _)) = location.split_once("://") else {
        ensure!(
            !looks_like_a_database_address(location) || Path::new(location).exists(),
            "the store is neither a file's name nor a URL; for Postgres, write {URL_FORM}"
        );
        return Ok(Kind::File);
    };
    match scheme.trim() {
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => Ok(Kind::Postgres),
        #[cfg(not(feature = "postgres"))]
        "postgres" | "postgresql" => bail!("this server was built without the feature `postgres`; give a redb file"),
        _ => bail!("no store speaks {scheme}://; give a redb file or a postgres:// URL"),
    }
}

/// Whether `location` looks like libpq's `host=… password=…`, or like a URL that has lost a slash or its scheme.
///
/// Taken for a file's name, such a text would show its password.
fn looks_like_a_database_address(location: &str) -> bool {
    let location = location.trim().to_lowercase();
    sets_a_connection_key(&location)
        || has_a_login(&location)
        || location.starts_with("postgres:")
        || location.starts_with("postgresql:")
}

fn sets_a_connection_key(location: &str) -> bool {
    const KEYS: [&str; 9] = ["host", "hostaddr", "port", "user", "password", "dbname", "database", "service", "server"];
    location.match_indices('=').any(|(index, _)| {
        let before_sign = location[..index].trim_end();
        KEYS.iter().any(|key| before_sign.ends_with(key))
    })
}

/// Whether `location` has `USER:PASSWORD@`. A colon in its first two bytes, as after a drive letter, does not count.
fn has_a_login(location: &str) -> bool {
    let Some((login, _)) = location.split_once('@') else { return false };
    login.get(2..).unwrap_or_default().contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_never_taken_for_a_file() {
        for address in ["host=db password=x", "Host = db;", "postgres:/me:x@db", "me:x@db/runs", "postgresql:runs"] {
            assert!(looks_like_a_database_address(address), "{address}");
        }
        for file in ["runs.redb", "/data/year=2026/me@work.redb", r"C:\me@work\runs", "postgres.redb"] {
            assert!(!looks_like_a_database_address(file), "{file}");
        }
    }
}
