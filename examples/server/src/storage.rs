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
        let Some((scheme, _)) = location.split_once("://") else {
            return Ok(Self { store: Arc::new(RedbStore::open(location)?), pool: None });
        };
        let is_postgres = ["postgres", "postgresql"].contains(&scheme.trim());
        ensure!(is_postgres, "no store speaks {scheme}://; give a redb file or a postgres:// URL");
        let pool = connect(location).await?;
        Ok(Self { store: Arc::new(PgStore::open(pool.clone()).await?), pool: Some(pool) })
    }

    /// For a command that would do nothing on a new file, so that a slip in the path does not pass for success.
    pub(crate) async fn open_existing(location: &str) -> Result<Self> {
        let may_exist = location.contains("://") || Path::new(location).exists();
        ensure!(may_exist, "there is no store at {location}; check the path");
        Self::open(location).await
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

/// No message shows the URL, which can hold a password.
async fn connect(url: &str) -> Result<PgPool> {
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
    Ok(PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT).test_before_acquire(false).connect_lazy_with(options))
}
