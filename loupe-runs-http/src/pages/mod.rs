//! Web pages on which people see their runs and steer them. Start at [`Api::page_routes`].

mod agents;
mod assets;
mod audit;
mod budgets;
mod call_chart;
mod card;
mod controls;
mod cookies;
mod cost;
mod experiments;
mod failure;
mod filters;
mod format;
mod glance;
mod jobs;
mod list;
mod log;
mod notice;
mod period;
mod request_chart;
mod row;
mod run;
mod run_facts;
mod sessions;
mod spend;
#[cfg(test)]
mod tests;
mod visit;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware::{from_fn_with_state, map_response},
    response::{Redirect, Response},
    routing::get,
};
use failure::Failure;
pub use sessions::{Person, Sessions};
use visit::{Site, Visit};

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
        let of_a_project = Router::new()
            .route("/", get(async |visit: Visit| Redirect::to(&format!("{}/worker-runs", visit.base))))
            .route("/worker-runs", get(list::page))
            .route("/worker-runs/{run}", get(run::page))
            .route("/worker-runs/{run}/log", get(log::more))
            .route("/budgets", get(budgets::page).post(budgets::set))
            .route("/worker-runs/card/{card}", get(card::page))
            .route("/jobs", get(jobs::page))
            .route("/agents", get(agents::page))
            .route("/audit", get(audit::page))
            .route("/spend", get(spend::page))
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
            .nest("/projects/{project}", of_a_project)
            .route_layer(from_fn_with_state(site, visit::admit))
            .merge(assets::routes())
            .route_layer(map_response(harden))
            .with_state(())
    }
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
