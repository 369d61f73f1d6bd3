//! A database for one test.

use std::{env, sync::LazyLock, thread};

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, PgPool, postgres::PgPoolOptions};
use url::Url;
use uuid::Uuid;

use super::{Cluster, Fsync};

static SHARED: LazyLock<Option<Cluster>> = LazyLock::new(|| Cluster::start(Fsync::Off));

/// An empty database, which is dropped with this value.
#[derive(Debug)]
pub struct TestDatabase {
    server_url: String,
    name: String,
    url: String,
}

impl TestDatabase {
    /// Creates one on the server that `DATABASE_URL` names, whose role must be allowed to. Without that variable it is
    /// on a private cluster, which the tests of a process share.
    ///
    /// # Panics
    /// See the [module](super).
    pub async fn create() -> Option<Self> {
        let server_url = match given_server() {
            Some(url) => url,
            None => SHARED.as_ref()?.url().to_owned(),
        };
        let name = format!("loupe_runs_test_{}", Uuid::new_v4().simple());
        let mut url = Url::parse(&server_url).expect("DATABASE_URL is not a URL");
        url.set_path(&name);
        let create = format!("CREATE DATABASE {name} TEMPLATE template0");
        execute(&server_url, create).await.expect("no test database could be created");
        Some(Self { server_url, name, url: url.into() })
    }

    /// Its URL, for a pool or another process.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A new pool, which shares no connection with an earlier one.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn pool(&self) -> PgPool {
        PgPoolOptions::new().max_connections(5).connect_lazy(&self.url).expect("this URL has worked before")
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let url = self.server_url.clone();
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // The test's own runtime cannot be blocked on, and may be shutting down.
        let dropping = thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(execute(&url, statement))
        });
        // A private cluster goes away whole, so nothing need wait for it.
        if given_server().is_some()
            && let Ok(Err(error)) = dropping.join()
        {
            eprintln!("the test database {} was left behind: {error}", self.name);
        }
    }
}

fn given_server() -> Option<String> {
    env::var("DATABASE_URL").ok().filter(|url| !url.is_empty())
}

async fn execute(url: &str, statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    connection.execute(AssertSqlSafe(statement)).await?;
    connection.close().await
}
