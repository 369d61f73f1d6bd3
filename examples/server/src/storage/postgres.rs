//! A store in Postgres. No message shows its URL, which can hold a password.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use loupe_runs_pg::PgStore;
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
};

use super::{Storage, URL_FORM};
use crate::{outbound::is_this_machine, web::SignIns};

/// How long a request waits for Postgres before it is answered 503.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

const MOST_CONNECTIONS: u32 = 10;

pub(super) async fn open(url: &str) -> Result<Storage> {
    let pool = connect(url).await?;
    Ok(Storage { store: Arc::new(PgStore::open(pool.clone()).await?), sign_ins: SignIns::Table(pool) })
}

pub(super) async fn read(url: &str) -> Result<Storage> {
    let pool = connect(url).await?;
    Ok(Storage { store: Arc::new(PgStore::open_snapshot(&pool).await?), sign_ins: SignIns::Table(pool) })
}

pub(super) fn describe(url: &str) -> Option<String> {
    let options: PgConnectOptions = url.parse().ok()?;
    let database = options.get_database().unwrap_or(options.get_username());
    Some(format!("the database {database} at {}:{}", options.get_host(), options.get_port()))
}

async fn connect(url: &str) -> Result<PgPool> {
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
    Ok(pool.connect_lazy_with(options))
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
}
