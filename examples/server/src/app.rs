//! The server's state, and all of its routes.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use axum::{
    Router,
    extract::{OriginalUri, Request, State},
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state},
    routing::{get, post},
};
use loupe_runs::{Export, Project, Runs, store::Store, value::AccountId};
use loupe_runs_agents::prices::{InstalledPrices, InvalidPrices};
use loupe_runs_http::{Api, ApiError};
use tokio::sync::Semaphore;
use tower::ServiceExt;

use crate::{
    admin,
    cli::ConfigFile,
    config::Config,
    demo,
    directory::{Directory, Listing},
    invitations::{self, Guesses},
    openapi,
    otlp::AgentLogs,
    prices, small_body,
    storage::Storage,
    web::{self, CookieSessions},
};

/// Shared as an `Arc<App>`.
pub(crate) struct App {
    pub(crate) directory: Arc<Directory>,
    pub(crate) config_file: PathBuf,
    pub(crate) guesses: Guesses,
    /// The path below which people reach it, with no slash at its end.
    pub(crate) root: String,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) runs: Runs,
    pub(crate) installed_prices: InstalledPrices,
    /// Whether the made-up models have prices too.
    pub(crate) has_demo: AtomicBool,
    pub(crate) sessions: CookieSessions,
    pub(crate) api: Api,
    agent_logs: AgentLogs,
    /// Each export or backup holds a snapshot, a thread and pages of records.
    pub(crate) exports: Arc<Semaphore>,
}

impl App {
    pub(crate) fn new(config: Config, file: &ConfigFile, storage: &Storage) -> Arc<Self> {
        let runs = Runs::new(Arc::clone(&storage.store)).with_events(config.events.wanted().iter().copied());
        let runs = runs.with_alerts(config.alerts.iter().map(|alerts| &alerts.webhook.0));
        let (root, limits) = (config.root().to_owned(), config.rate_limit);
        let directory = Arc::new(Directory::new(config, runs.clone()));
        let api = Api::new(runs.clone(), Arc::clone(&directory), Arc::clone(&directory)).with_rate_limits(limits);
        let api = storage.share_rate_limits(api);
        let sessions = CookieSessions::new(Arc::clone(&directory), storage.sign_ins.clone());
        let store = Arc::clone(&storage.store);
        Arc::new(Self {
            directory,
            config_file: file.path().to_owned(),
            guesses: Guesses::default(),
            root,
            store,
            runs,
            installed_prices: prices::beside(file),
            has_demo: AtomicBool::new(false),
            sessions,
            api,
            agent_logs: AgentLogs::new(),
            exports: Arc::new(Semaphore::new(2)),
        })
    }

    /// Prices requests from now on by the built-in table, with the installed one over it.
    pub(crate) fn use_installed_prices(&self) -> Result<(), InvalidPrices> {
        let mut prices = self.installed_prices.load()?;
        if self.has_demo.load(Relaxed) {
            prices = demo::prices(&prices)?;
        }
        self.agent_logs.use_prices(prices.clone());
        // Every clone shares the setting.
        drop(self.runs.clone().with_prices(prices));
        Ok(())
    }

    /// As it was last loaded.
    pub(crate) fn config(&self) -> Arc<Listing> {
        self.directory.config()
    }

    /// The projects that the config gives an account, and those of its runs that the config no longer lists.
    pub(crate) async fn projects_of(&self, account: AccountId) -> loupe_runs::Result<Vec<Project>> {
        let (config, mut unlisted) = (self.config(), self.runs.upkeep().projects_held_for(account).await?);
        unlisted.retain(|&id| config.projects.iter().all(|listed| listed.id != id));
        let unlisted = unlisted.into_iter().map(|id| Project::new(id, account, id.to_string()));
        Ok(config.projects_of(account).map(Into::into).chain(unlisted).collect())
    }

    pub(crate) async fn export(&self, account: AccountId) -> loupe_runs::Result<Export> {
        Ok(self.runs.export(account, self.projects_of(account).await?))
    }

    pub(crate) fn router(self: &Arc<Self>) -> Router {
        let own = (admin::routes()
            .merge(web::routes())
            .route(invitations::PATH, post(invitations::redeem))
            .route_layer(from_fn(small_body::read)))
        .fallback(async || ApiError::problem(StatusCode::NOT_FOUND, "the server has no such route"))
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(Arc::clone(self), web::explain));
        let routes = own
            .merge(self.api.bridge_routes())
            .merge(self.api.read_routes())
            .merge(self.api.control_routes())
            .merge(self.api.mcp_routes())
            .merge(self.api.otlp_routes(self.agent_logs.clone()))
            .merge(self.api.page_routes(self.sessions.clone()))
            .route("/openapi.json", get(openapi::document))
            .route("/healthz", get(health))
            .method_not_allowed_fallback(wrong_method)
            .with_state(Arc::clone(self));
        if self.root.is_empty() {
            return routes;
        }
        let root = self.root.clone();
        Router::new().fallback_service(routes.map_request(move |request| below(&root, request)))
    }
}

/// Serves a path with or without `root` before it, as the proxy likes. Links have it either way.
fn below(root: &str, mut request: Request) -> Request {
    let whole = request.uri().path_and_query().map_or("/", |whole| whole.as_str());
    let rest = whole.strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?'])).unwrap_or(whole);
    let rest = format!("/{}", rest.strip_prefix('/').unwrap_or(rest));
    if let (Ok(own), Ok(public)) = (rest.parse(), format!("{root}{rest}").parse()) {
        *request.uri_mut() = own;
        request.extensions_mut().insert(OriginalUri(public));
    }
    request
}

async fn wrong_method() -> ApiError {
    ApiError::problem(StatusCode::METHOD_NOT_ALLOWED, "the route takes another method")
}

/// An overdue pass is named and no failure: the replica serves, and a restart would not help.
async fn health(State(app): State<Arc<App>>) -> Result<String, ApiError> {
    let mut text = "ok\n".to_owned();
    for pass in app.runs.upkeep().check_health().await?.overdue_passes {
        text += &format!("overdue: {pass}\n");
    }
    Ok(text)
}
