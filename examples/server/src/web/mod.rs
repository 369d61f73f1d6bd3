//! What a browser gets around the library's pages: sign-in, the home page and the feature flags.

mod flags;
mod session;
mod sign_in;
mod sign_ins;

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use loupe_runs::answer::Summary;
use loupe_runs_http::{ApiError, HostError, Role, pages::CONTENT_SECURITY_POLICY};
pub(crate) use session::CookieSessions;
use session::Session;
pub(crate) use sign_ins::SignIns;

use crate::{
    app::App,
    config::{Config, Project},
};

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", get(front_door))
        .route("/projects", get(home))
        .route("/admin/feature-flags", get(flags::show).post(flags::save))
        .route(sign_in::PATH, get(sign_in::form).post(sign_in::submit))
        .route(sign_in::SIGN_OUT_PATH, post(sign_in::sign_out))
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    root: &'a str,
    session: Session,
    projects: Vec<(&'a Project, &'static str, Summary)>,
}

/// Whoever has one project need not choose it.
async fn front_door(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.of(&headers).await? else { return Ok(sign_in::redirect(&app, "/")) };
    let target = match &projects_of(&app, &app.config(), &session).await?[..] {
        [(only, _)] => format!("{}/projects/{}/worker-runs", app.root, only.id),
        _ => format!("{}/projects", app.root),
    };
    Ok(Redirect::to(&target).into_response())
}

async fn home(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.of(&headers).await? else { return Ok(sign_in::redirect(&app, "/projects")) };
    let (config, mut projects) = (app.config(), Vec::new());
    for (project, role) in projects_of(&app, &config, &session).await? {
        let seen = app.api.project(&session.grant, &project.id.to_string(), role).await?;
        let role = match role {
            Role::Owner => "Owner",
            Role::Manager => "Manager",
            Role::Viewer => "Viewer",
            _ => "Member",
        };
        projects.push((project, role, app.runs.questions().summary(&seen).await?));
    }
    show(StatusCode::OK, &Home { root: &app.root, session, projects })
}

async fn projects_of<'a>(
    app: &App,
    config: &'a Config,
    session: &Session,
) -> Result<Vec<(&'a Project, Role)>, ApiError> {
    let mut projects = Vec::new();
    for project in config.projects.iter().filter(|project| session.person.reaches(project.id)) {
        if let Some(role) = project.role_of(session.person.account())
            && !app.runs.upkeep().is_project_deleted(&project.into()).await?
        {
            projects.push((project, role));
        }
    }
    Ok(projects)
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem<'a> {
    root: &'a str,
    title: &'a str,
    detail: &'a str,
}

/// Turns an error's JSON into a page, for a person at a browser.
pub(crate) async fn explain(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let has = |headers: &HeaderMap, name, part| {
        headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value: &str| value.contains(part))
    };
    let is_for_a_person = has(request.headers(), header::ACCEPT, "text/html");
    let response = next.run(request).await;
    let status = response.status();
    if !is_for_a_person || status.as_u16() < 400 || !has(response.headers(), header::CONTENT_TYPE, "json") {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), 64 << 10).await.unwrap_or_default();
    let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let detail = problem["detail"].as_str().unwrap_or("this address is for programs, which send a token");
    let title = status.canonical_reason().unwrap_or_default();
    show(status, &Problem { root: &app.root, title, detail }).into_response()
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
