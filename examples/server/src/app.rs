//! The server's state, and all of its routes.

use std::sync::Arc;

use axum::{Router, extract::State, http::StatusCode, middleware::from_fn, routing::get};
use loupe_runs::{Export, Project, Runs, value::AccountId};
use loupe_runs_http::{Api, ApiError};
use loupe_runs_pg::PgRateLimiter;
use tokio::sync::Semaphore;

use crate::{
    admin,
    config::Config,
    directory::Directory,
    openapi, small_body,
    storage::Storage,
    web::{self, CookieSessions},
};

/// Shared as an `Arc<App>`.
pub(crate) struct App {
    pub(crate) config: Arc<Config>,
    pub(crate) runs: Runs,
    pub(crate) sessions: CookieSessions,
    pub(crate) api: Api,
    /// Each export holds a snapshot, a thread and pages of records.
    pub(crate) exports: Arc<Semaphore>,
}

impl App {
    pub(crate) fn new(config: Config, storage: &Storage) -> Arc<Self> {
        let config = Arc::new(config);
        let runs = Runs::new(Arc::clone(&storage.store)).with_events(config.events.wanted().iter().copied());
        let runs = runs.with_alerts(config.alerts.iter().map(|alerts| &alerts.webhook.0));
        let directory = Arc::new(Directory::new(Arc::clone(&config), runs.clone()));
        let mut api =
            Api::new(runs.clone(), Arc::clone(&directory), Arc::clone(&directory)).with_rate_limits(config.rate_limit);
        if let Some(pool) = &storage.pool {
            api = api.with_rate_limiter(PgRateLimiter::new(pool.clone()));
        }
        let sessions = CookieSessions::new(Arc::clone(&config), directory);
        Arc::new(Self { config, runs, sessions, api, exports: Arc::new(Semaphore::new(2)) })
    }

    /// The projects that the config gives an account, and those of its runs that the config no longer lists.
    pub(crate) async fn projects_of(&self, account: AccountId) -> loupe_runs::Result<Vec<Project>> {
        let mut unlisted = self.runs.projects_held_for(account).await?;
        unlisted.retain(|&id| self.config.projects.iter().all(|listed| listed.id != id));
        let unlisted = unlisted.into_iter().map(|id| Project::new(id, account, id.to_string()));
        Ok(self.config.projects_of(account).map(Into::into).chain(unlisted).collect())
    }

    pub(crate) async fn export(&self, account: AccountId) -> loupe_runs::Result<Export> {
        Ok(self.runs.export(account, self.projects_of(account).await?))
    }

    pub(crate) fn router(self: &Arc<Self>) -> Router {
        Router::new()
            .merge(self.api.bridge_routes())
            .merge(self.api.read_routes())
            .merge(self.api.control_routes())
            .merge(self.api.mcp_routes())
            .merge(self.api.page_routes(self.sessions.clone()))
            .merge(admin::routes().merge(web::routes()).route_layer(from_fn(small_body::read)))
            .route("/openapi.json", get(openapi::document))
            .route("/healthz", get(health))
            .fallback(async || ApiError::problem(StatusCode::NOT_FOUND, "the server has no such route"))
            .method_not_allowed_fallback(async || {
                ApiError::problem(StatusCode::METHOD_NOT_ALLOWED, "the route takes another method")
            })
            .with_state(Arc::clone(self))
    }
}

async fn health(State(app): State<Arc<App>>) -> Result<&'static str, ApiError> {
    app.runs.check_health().await?;
    Ok("ok\n")
}
