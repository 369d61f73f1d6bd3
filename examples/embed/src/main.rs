//! A larger server in miniature: a board with its own accounts, tokens, pool and migrations, which embeds loupe-runs.
//!
//! ```sh
//! DATABASE_URL=postgres://localhost/board cargo run -p loupe-runs-embed
//! ```

mod board;
mod directory;
mod login;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result};
use axum::Router;
use board::Cards;
use directory::Directory;
use loupe_runs::{Passes, Runs, record::EventType};
use loupe_runs_http::Api;
use loupe_runs_pg::{PgRateLimiter, PgStore};
use sqlx::{PgPool, migrate::Migrator};
use tokio::net::TcpListener;

/// Where the library's routers are nested. A bridge is given this as part of the server's address.
const PREFIX: &str = "/agents";

#[derive(Clone)]
struct App {
    pool: PgPool,
    runs: Runs,
    api: Api,
}

impl App {
    async fn new(pool: PgPool) -> Result<Self> {
        let runs = Runs::new(PgStore::open(pool.clone()).await?).with_events([EventType::FixOpened]);
        let api = Api::new(runs.clone(), Directory(pool.clone()), Directory(pool.clone()))
            .with_rate_limiter(PgRateLimiter::new(pool.clone()))
            .with_board(Cards(pool.clone()));
        Ok(Self { pool, runs, api })
    }

    /// The timed work, with the delivery of events to the board.
    fn passes(&self) -> Passes {
        let pool = self.pool.clone();
        self.runs.passes().deliver_events(move |event| board::on_event(pool.clone(), event))
    }

    fn router(&self) -> Router {
        let agents = Router::new()
            .merge(self.api.bridge_routes())
            .merge(self.api.read_routes())
            .merge(self.api.control_routes())
            .merge(self.api.mcp_routes())
            .merge(self.api.page_routes(login::Cookies(self.pool.clone())));
        Router::new().nest(PREFIX, agents).merge(board::routes()).merge(login::routes()).with_state(self.clone())
    }
}

/// The host's own migrations. They may run before or after those of `PgStore::open`.
async fn migrate(pool: &PgPool) -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations");
    Migrator::new(folder).await?.run(pool).await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    tracing_subscriber::fmt::init();
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a Postgres database for the board")?;
    let pool = PgPool::connect(&url).await?;
    migrate(&pool).await?;
    let app = App::new(pool).await?;
    let listener = TcpListener::bind("127.0.0.1:8090").await?;

    let (project, token) = directory::sign_up(&app.pool).await?;
    let address = format!("http://{}{PREFIX}", listener.local_addr()?);
    println!("A made-up account, new with each start, has the token {token}\n");
    println!("  {address}/projects/{project}/worker-runs");
    println!("  cargo run -p loupe-runs-bridge -- run --url {address} --project {project} --token {token} -- sleep 60");

    tokio::spawn(app.passes().run());
    Ok(axum::serve(listener, app.router()).await?)
}
