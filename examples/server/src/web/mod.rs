//! What a browser gets around the library's pages: sign-in, the home page and the feature flags.

pub(crate) mod flags;
mod session;
mod sign_in;

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use loupe_runs_http::{ApiError, HostError, Role, pages::CONTENT_SECURITY_POLICY};
pub(crate) use session::CookieSessions;
use session::Session;

use crate::{app::App, config::Project, directory::role_in};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", get(home))
        .route(sign_in::PATH, get(sign_in::form).post(sign_in::submit))
        .route(sign_in::SIGN_OUT_PATH, post(sign_in::sign_out))
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    session: Session,
    projects: Vec<(&'a Project, &'static str)>,
}

async fn home(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.of(&headers).await? else { return Ok(sign_in::redirect("/")) };
    let mut projects = Vec::new();
    for project in &app.config.projects {
        let role = match role_in(project, session.person.account()) {
            None => continue,
            Some(Role::Owner) => "Owner",
            Some(Role::Manager) => "Manager",
            Some(_) => "Viewer",
        };
        if !app.runs.is_project_deleted(&project.into()).await? {
            projects.push((project, role));
        }
    }
    show(StatusCode::OK, &Home { session, projects })
}

fn show(status: StatusCode, page: &impl Template) -> Result<Response, ApiError> {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((status, headers, Html(page.render().map_err(HostError::from)?)).into_response())
}

fn forbidden(detail: &str) -> ApiError {
    ApiError::problem(StatusCode::FORBIDDEN, detail)
}
