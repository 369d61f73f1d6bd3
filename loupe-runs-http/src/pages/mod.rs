//! Web pages on which people see their runs and steer them. Start at [`Api::page_routes`].

mod assets;
mod audit;
mod bridges;
mod budgets;
mod controls;
mod cost;
mod experiments;
mod failure;
mod filter_field;
mod filter_specs;
mod format;
mod jobs;
mod runs;
mod scale;
mod sign_in;
#[cfg(test)]
mod tests;
mod tone;
mod visit;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware::{from_fn_with_state, map_response},
    response::{Redirect, Response},
    routing::get,
};

pub use self::sign_in::{Person, Sessions};
use self::visit::{
    Visit,
    guard::{self, Site},
};
use crate::Api;

/// The `Content-Security-Policy` of the pages. It allows no inline script or style, nothing from another origin, and
/// no framing.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

impl Api {
    /// The pages and their controls, below `/projects/{id}/`, and their assets, below `/loupe-runs/assets/`.
    ///
    /// Merge the router, or nest it under any prefix: links and redirects follow the path of the request.
    /// [`Sessions`] has an example.
    pub fn page_routes<S: Clone + Send + Sync + 'static>(&self, sessions: impl Sessions) -> Router<S> {
        let project_routes = Router::new()
            .route("/", get(async |visit: Visit| Redirect::to(&format!("{}/worker-runs", visit.base))))
            .route("/worker-runs", get(runs::list::page))
            .route("/worker-runs/{run}", get(runs::detail::page))
            .route("/worker-runs/{run}/log", get(runs::detail::log::text_from_offset))
            .route("/worker-runs/card/{card}", get(runs::card::page))
            .route("/budgets", get(budgets::page).post(budgets::set))
            .route("/jobs", get(jobs::page))
            .route("/agents", get(bridges::page))
            .route("/audit", get(audit::page))
            .route("/spend", get(cost::spend::page))
            .route("/sessions", get(cost::sessions::page))
            .route("/sessions/{session}", get(cost::session::page))
            .route("/people", get(cost::people::page))
            .route("/savings", get(cost::savings::page))
            .route("/digest", get(cost::digest::page))
            .route("/experiments", get(experiments::list))
            .route("/experiments/{name}", get(experiments::comparison))
            .merge(controls::routes());

        let site = Site { api: self.clone(), sessions: Arc::new(sessions) };
        Router::new()
            .nest("/projects/{project}", project_routes)
            .route_layer(from_fn_with_state(site, guard::middleware))
            .merge(assets::routes())
            .route_layer(map_response(add_security_headers))
            .with_state(())
    }
}

async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
