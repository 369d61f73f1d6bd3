//! Opening the store that `--store` names.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use loupe_runs::store::{Scan, Store, Table};
use loupe_runs_pg::PgStore;
use loupe_runs_redb::RedbStore;
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

/// How long a request waits for Postgres before it is answered 503.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    /// On Postgres, the pool through which replicas also share their rate limits.
    pub(crate) pool: Option<PgPool>,
}

impl Storage {
    /// Opens the store, creating and migrating it as needed.
    pub(crate) async fn open(location: &str) -> Result<Self> {
        Ok(match connect(location).await? {
            Some(pool) => Self { store: Arc::new(PgStore::open(pool.clone()).await?), pool: Some(pool) },
            None => Self { store: Arc::new(RedbStore::open(location)?), pool: None },
        })
    }

    /// For a command that would do nothing on a new store, so that a slip in its name does not pass for success.
    pub(crate) async fn open_existing(location: &str) -> Result<Self> {
        match connect(location).await? {
            Some(pool) => drop(PgStore::open_snapshot(&pool).await?),
            None => ensure_exists(location)?,
        }
        Self::open(location).await
    }

    /// The store as it is now, for a command that only reads. Nothing is created, migrated or repaired.
    pub(crate) async fn read(location: &str) -> Result<Self> {
        let snapshot = match connect(location).await? {
            Some(pool) => PgStore::open_snapshot(&pool).await?,
            None => ensure_exists(location).and_then(|()| Ok(RedbStore::open_snapshot(location)?))?,
        };
        Ok(Self { store: Arc::new(snapshot), pool: None })
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        for table in Table::ALL {
            if !self.store.scan(&Scan::new(table.key(), []).limited_to(1)).await?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn ensure_exists(file: &str) -> Result<()> {
    ensure!(Path::new(file).exists(), "there is no store at {file}; check the path");
    Ok(())
}

/// `None` for a location that is a file. No message shows a URL, which can hold a password.
async fn connect(url: &str) -> Result<Option<PgPool>> {
    let Some((scheme, _)) = url.split_once("://") else { return Ok(None) };
    let is_postgres = ["postgres", "postgresql"].contains(&scheme.trim());
    ensure!(is_postgres, "no store speaks {scheme}://; give a redb file or a postgres:// URL");
    let options: PgConnectOptions =
        url.parse().context("the store's URL must read postgres://USER:PASSWORD@HOST:PORT/DATABASE")?;
    let options = options.disable_statement_logging();
    // A pool would hide the cause behind its own time-out.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let first = first.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into()))).map_err(|cause| {
        let (host, port) = (options.get_host(), options.get_port());
        anyhow!("cannot connect to Postgres at {host}:{port}: {cause}; check that it runs, and the store's URL")
    })?;
    first.close().await?;
    // A dead connection fails one request, which is retried. Testing each first would cost every request a round trip.
    let pool = PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT).test_before_acquire(false);
    Ok(Some(pool.connect_lazy_with(options)))
}
