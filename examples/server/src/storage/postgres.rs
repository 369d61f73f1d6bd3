//! A store in Postgres. No message shows its URL, which can hold a password.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use loupe_runs_pg::PgStore;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
};

use super::{SignIns, Storage, URL_FORM};
use crate::net::outbound::is_this_machine;

/// How long a request waits for Postgres before it is answered 503.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

const MAX_CONNECTIONS: u32 = 10;

pub(super) async fn open(url: &str) -> Result<Storage> {
    let pool = connect(url).await?;
    Ok(Storage { store: Arc::new(PgStore::open(pool.clone()).await?), sign_ins: SignIns::Table(pool) })
}

pub(super) async fn open_snapshot(url: &str) -> Result<Storage> {
    let pool = connect(url).await?;
    Ok(Storage { store: Arc::new(PgStore::open_snapshot(&pool).await?), sign_ins: SignIns::Table(pool) })
}

pub(super) fn describe(url: &str) -> Option<String> {
    let options: PgConnectOptions = url.parse().ok()?;
    let database = options.get_database().unwrap_or(options.get_username());
    Some(format!("the database {database} at {}:{}", options.get_host(), options.get_port()))
}

async fn connect(url: &str) -> Result<PgPool> {
    let settings = Settings::parse(url, |name| std::env::var(name).ok())?;

    // One connection is tried directly, since a pool would hide the cause of a failure behind its own time-out.
    let probe = settings.connect_once().await.map_err(|cause| settings.explain(&cause))?;
    probe.close().await?;

    // A dead connection fails one request, which is retried. Testing each first would cost every request a round trip.
    let pool = PgPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false);
    Ok(pool.connect_lazy_with(settings.options))
}

/// How to connect to Postgres.
struct Settings {
    options: PgConnectOptions,
    /// Whether the server's certificate is verified though neither the URL nor the environment asked for that.
    is_verified_by_default: bool,
}

impl Settings {
    /// `env` looks up an environment variable.
    fn parse(url: &str, env: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let options: PgConnectOptions = url.parse().with_context(|| format!("the store's URL must read {URL_FORM}"))?;
        let has_mode = env("PGSSLMODE").is_some() || has_parameter(url, &["sslmode", "ssl-mode"]);
        let has_root =
            env("PGSSLROOTCERT").is_some() || has_parameter(url, &["sslrootcert", "ssl-root-cert", "ssl-ca"]);
        let host = options.get_host();
        let is_local = options.get_socket().is_some() || host.starts_with('/') || is_this_machine(host);

        let is_verified_by_default = !has_mode && !is_local;
        let mode = match options.get_ssl_mode() {
            _ if is_verified_by_default => PgSslMode::VerifyFull,
            // This is what libpq does. sqlx would take any certificate.
            PgSslMode::Require if has_root => PgSslMode::VerifyCa,
            requested => requested,
        };
        Ok(Self { options: options.ssl_mode(mode).disable_statement_logging(), is_verified_by_default })
    }

    async fn connect_once(&self) -> sqlx::Result<PgConnection> {
        match tokio::time::timeout(CONNECT_TIMEOUT, self.options.connect()).await {
            Ok(outcome) => outcome,
            Err(elapsed) => Err(sqlx::Error::Io(elapsed.into())),
        }
    }

    /// The message for a connection that has failed, with what to do about it.
    fn explain(&self, cause: &sqlx::Error) -> anyhow::Error {
        let address = format!("{}:{}", self.options.get_host(), self.options.get_port());
        if let Some(refusal) = cause.as_database_error() {
            return anyhow!("Postgres at {address} refuses the connection: {}", refusal.message());
        }
        let advice = if self.is_verified_by_default {
            ". Off this machine its certificate must verify: add ?sslrootcert=FILE for your own authority, or \
             ?sslmode=disable on a network that you trust"
        } else {
            ""
        };
        anyhow!("cannot connect to Postgres at {address}: {cause}; check that it runs, and the store's URL{advice}")
    }
}

/// Whether the query of `url` sets a parameter by one of these names.
fn has_parameter(url: &str, names: &[&str]) -> bool {
    let Some((_, query)) = url.split_once('?') else { return false };
    form_urlencoded::parse(query.as_bytes()).any(|(name, _)| names.contains(&name.as_ref()))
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
            let settings = Settings::parse(url, |_| None).unwrap();
            assert_eq!(format!("{:?}", settings.options.get_ssl_mode()), mode, "{url}");
        }
    }
}
