//! Opening the store that `--store` names.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use loupe_runs::store::Store;
use loupe_runs_pg::PgStore;
use loupe_runs_redb::RedbStore;
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
};

use crate::{outbound::is_this_machine, web::SignIns};

/// How long a request waits for Postgres before it is answered 503.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

const MOST_CONNECTIONS: u32 = 10;
const URL_FORM: &str = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";

pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    /// On Postgres, the pool through which replicas also share their rate limits.
    pub(crate) pool: Option<PgPool>,
    pub(crate) sign_ins: SignIns,
}

impl Storage {
    /// Opens the store, creating and migrating it as needed.
    pub(crate) async fn open(location: &str) -> Result<Self> {
        Ok(match connect(location).await? {
            Some(pool) => Self {
                store: Arc::new(PgStore::open(pool.clone()).await?),
                sign_ins: SignIns::Table(pool.clone()),
                pool: Some(pool),
            },
            None => {
                Self { store: Arc::new(RedbStore::open(location)?), pool: None, sign_ins: SignIns::beside(location) }
            }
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
        let (snapshot, sign_ins) = match connect(location).await? {
            Some(pool) => (PgStore::open_snapshot(&pool).await?, SignIns::Table(pool)),
            None => {
                ensure_exists(location)?;
                (RedbStore::open_snapshot(location)?, SignIns::beside(location))
            }
        };
        Ok(Self { store: Arc::new(snapshot), pool: None, sign_ins })
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        Ok(loupe_runs::store::is_empty(&*self.store).await?)
    }
}

/// Where a store is, in words that hold no password.
pub(crate) fn describe(location: &str) -> String {
    match location.parse::<PgConnectOptions>().ok().filter(|_| location.contains("://")) {
        Some(options) => {
            let database = options.get_database().unwrap_or(options.get_username());
            format!("the database {database} at {}:{}", options.get_host(), options.get_port())
        }
        None => std::path::absolute(location).unwrap_or_else(|_| location.into()).display().to_string(),
    }
}

fn ensure_exists(file: &str) -> Result<()> {
    ensure!(Path::new(file).exists(), "there is no store at {file}; check the path");
    Ok(())
}

/// `None` for a location that is a file. No message shows a URL, which can hold a password.
async fn connect(url: &str) -> Result<Option<PgPool>> {
    let Some((scheme, _)) = url.split_once("://") else {
        ensure!(
            !is_meant_as_an_address(url) || Path::new(url).exists(),
            "the store is neither a file's name nor a URL; for Postgres, write {URL_FORM}"
        );
        return Ok(None);
    };
    let is_postgres = ["postgres", "postgresql"].contains(&scheme.trim());
    ensure!(is_postgres, "no store speaks {scheme}://; give a redb file or a postgres:// URL");
    let (options, is_verified_by_default) = options_of(url, |name| std::env::var(name).ok())?;
    // A pool would hide the cause behind its own time-out.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let first = first.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into()))).map_err(|cause| {
        let (host, port) = (options.get_host(), options.get_port());
        if let Some(refusal) = cause.as_database_error() {
            return anyhow!("Postgres at {host}:{port} refuses the connection: {}", refusal.message());
        }
        let advice = if is_verified_by_default {
            ". Off this machine its certificate must verify: add ?sslrootcert=FILE for your own authority, or \
             ?sslmode=disable on a network that you trust"
        } else {
            ""
        };
        anyhow!("cannot connect to Postgres at {host}:{port}: {cause}; check that it runs, and the store's URL{advice}")
    })?;
    first.close().await?;
    // A dead connection fails one request, which is retried. Testing each first would cost every request a round trip.
    let pool = PgPoolOptions::new()
        .max_connections(MOST_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false);
    Ok(Some(pool.connect_lazy_with(options)))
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

/// The options, and whether they verify the server though nothing asked for that.
fn options_of(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<(PgConnectOptions, bool)> {
    let options: PgConnectOptions = url.parse().with_context(|| format!("the store's URL must read {URL_FORM}"))?;
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let is_given = |keys: &[&str], name| {
        variable(name).is_some() || form_urlencoded::parse(query.as_bytes()).any(|(key, _)| keys.contains(&&*key))
    };
    let (has_mode, has_root) = (
        is_given(&["sslmode", "ssl-mode"], "PGSSLMODE"),
        is_given(&["sslrootcert", "ssl-root-cert", "ssl-ca"], "PGSSLROOTCERT"),
    );
    let is_local =
        options.get_socket().is_some() || options.get_host().starts_with('/') || is_this_machine(options.get_host());
    let mode = match options.get_ssl_mode() {
        _ if !has_mode && !is_local => PgSslMode::VerifyFull,
        // As in libpq. sqlx would take any certificate.
        PgSslMode::Require if has_root => PgSslMode::VerifyCa,
        asked => asked,
    };
    Ok((options.ssl_mode(mode).disable_statement_logging(), !has_mode && !is_local))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_postgres_on_another_machine_is_verified_unless_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://db.example/runs", "VerifyFull"),
            ("postgres://localhost/runs?host=db.example", "VerifyFull"),
            ("postgres://db.example/runs?sslmode=disable", "Disable"),
            ("postgres://db.example/runs?sslmode=require", "Require"),
            ("postgres://127.0.0.1/runs?sslmode=require&sslrootcert=root.pem", "VerifyCa"),
            ("postgres://[::1]/runs", "Prefer"),
            ("postgres:///runs?host=/run/postgresql", "Prefer"),
        ] {
            assert_eq!(format!("{:?}", options_of(url, |_| None).unwrap().0.get_ssl_mode()), mode, "{url}");
        }
    }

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
