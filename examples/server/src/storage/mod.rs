//! Opening the store that `--store` names.

#[cfg(feature = "postgres")]
mod postgres;

use std::{path::Path, sync::Arc};

use anyhow::{Result, bail, ensure};
use loupe_runs::store::Store;
use loupe_runs_http::Api;
use loupe_runs_redb::RedbStore;

use crate::web::SignIns;

const URL_FORM: &str = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";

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

    /// For a command that would do nothing on a new store, so that a slip in its name does not pass for success.
    pub(crate) async fn open_existing(location: &str) -> Result<Self> {
        match kind_of(location)? {
            Kind::File => ensure_exists(location)?,
            #[cfg(feature = "postgres")]
            Kind::Postgres => drop(postgres::read(location).await?),
        }
        Self::open(location).await
    }

    /// The store as it is now, for a command that only reads. Nothing is created, migrated or repaired.
    pub(crate) async fn read(location: &str) -> Result<Self> {
        match kind_of(location)? {
            Kind::File => {
                ensure_exists(location)?;
                Ok(Self { store: Arc::new(RedbStore::open_snapshot(location)?), sign_ins: SignIns::beside(location) })
            }
            #[cfg(feature = "postgres")]
            Kind::Postgres => postgres::read(location).await,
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

/// No message shows a URL, which can hold a password.
fn kind_of(location: &str) -> Result<Kind> {
    let Some((scheme, _)) = location.split_once("://") else {
        ensure!(
            !is_meant_as_an_address(location) || Path::new(location).exists(),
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

/// As libpq's `host=… password=…`, or a URL that has lost a slash or its scheme. As a file's name it would show a password.
fn is_meant_as_an_address(location: &str) -> bool {
    let location = location.trim().to_lowercase();
    let keys = ["host", "hostaddr", "port", "user", "password", "dbname", "database", "service", "server"];
    let sets_a_key =
        location.match_indices('=').any(|(at, _)| keys.iter().any(|key| location[..at].trim_end().ends_with(key)));
    let has_a_login =
        location.split_once('@').is_some_and(|(before, _)| before.get(2..).is_some_and(|it| it.contains(':')));
    sets_a_key || has_a_login || location.starts_with("postgres:") || location.starts_with("postgresql:")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_never_taken_for_a_file() {
        for address in ["host=db password=x", "Host = db;", "postgres:/me:x@db", "me:x@db/runs", "postgresql:runs"] {
            assert!(is_meant_as_an_address(address), "{address}");
        }
        for file in ["runs.redb", "/data/year=2026/me@work.redb", r"C:\me@work\runs", "postgres.redb"] {
            assert!(!is_meant_as_an_address(file), "{file}");
        }
    }
}
