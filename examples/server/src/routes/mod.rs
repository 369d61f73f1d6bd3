//! All routes of the server: its own, and those that the library brings.

mod admin;
mod invitations;
mod openapi;
mod small_body;
mod web;

use std::sync::Arc;

use axum::{
    Router,
    extract::{OriginalUri, Request, State},
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state},
    routing::{get, post},
};
use loupe_runs_http::ApiError;
use tower::ServiceExt;

use crate::app::App;

pub(crate) fn router(app: &Arc<App>) -> Router {
    let routes = own_routes(app)
        .merge(app.api.bridge_routes())
        .merge(app.api.read_routes())
        .merge(app.api.control_routes())
        .merge(app.api.mcp_routes())
        .merge(app.api.otlp_routes(app.log_decoder.clone()))
        .merge(app.api.page_routes(app.sessions.clone()))
        .route("/openapi.json", get(openapi::document))
        .route("/healthz", get(health))
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::clone(app));
    if app.root.is_empty() {
        return routes;
    }
    let root = app.root.clone();
    Router::new().fallback_service(routes.map_request(move |request| strip_root(&root, request)))
}

/// The routes that get this server's limit on bodies, and its error pages.
fn own_routes(app: &Arc<App>) -> Router<Arc<App>> {
    admin::routes()
        .merge(web::routes())
        .route("/api/invitations/redeem", post(invitations::redeem))
        .route_layer(from_fn(small_body::buffer))
        .fallback(async || ApiError::problem(StatusCode::NOT_FOUND, "the server has no such route"))
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(Arc::clone(app), web::errors_as_pages))
}

/// Takes `root` off the request's path, unless a proxy has already done so. Either way, the request's original URI
/// has `root`, so that links do.
fn strip_root(root: &str, mut request: Request) -> Request {
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
    let below_root = match target.strip_prefix(root) {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '?']) => rest,
        _ => target,
    };
    let route = format!("/{}", below_root.strip_prefix('/').unwrap_or(below_root));

    if let (Ok(internal), Ok(public)) = (route.parse(), format!("{root}{route}").parse()) {
        *request.uri_mut() = internal;
        request.extensions_mut().insert(OriginalUri(public));
    }
    request
}

async fn wrong_method() -> ApiError {
    ApiError::problem(StatusCode::METHOD_NOT_ALLOWED, "the route takes another method")
}

/// Lists the overdue passes, but does not fail for them: the replica still serves, and a restart would not help.
async fn health(State(app): State<Arc<App>>) -> Result<String, ApiError> {
    let mut text = "ok\n".to_owned();
    for pass in app.runs.upkeep().check_health().await?.overdue_passes {
        text += &format!("overdue: {pass}\n");
    }
    Ok(text)
}
