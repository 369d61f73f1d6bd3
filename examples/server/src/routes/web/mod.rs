//! What a browser gets around the library's pages: sign-in, the home page, the feature flags and error pages.

mod flags;
mod home;
mod sign_in;

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderName, StatusCode, header},
    middleware::Next,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use loupe_runs_http::{ApiError, HostError, pages::CONTENT_SECURITY_POLICY};

use crate::{
    access::sessions::{SIGN_IN_PATH, SIGN_OUT_PATH},
    app::App,
};

/// The most of an error's JSON that is read to make a page of it.
const MAX_PROBLEM_BYTES: usize = 64 << 10;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", get(home::redirect_from_root))
        .route("/projects", get(home::show))
        .route("/admin/feature-flags", get(flags::show).post(flags::save))
        .route(SIGN_IN_PATH, get(sign_in::form).post(sign_in::submit))
        .route(SIGN_OUT_PATH, post(sign_in::sign_out))
}

/// Middleware that turns an error's JSON into a page, if the request asks for HTML.
pub(super) async fn errors_as_pages(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let accepts_html = header_contains(request.headers(), header::ACCEPT, "text/html");
    let response = next.run(request).await;
    let status = response.status();
    let is_json_error = status.as_u16() >= 400 && header_contains(response.headers(), header::CONTENT_TYPE, "json");
    if !accepts_html || !is_json_error {
        return response;
    }

    let body = axum::body::to_bytes(response.into_body(), MAX_PROBLEM_BYTES).await.unwrap_or_default();
    let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let page = ProblemPage {
        root: &app.root,
        title: status.canonical_reason().unwrap_or_default(),
        detail: problem["detail"].as_str().unwrap_or("this address is for programs, which send a token"),
    };
    render(status, &page).into_response()
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    root: &'a str,
    title: &'a str,
    detail: &'a str,
}

fn header_contains(headers: &HeaderMap, name: HeaderName, part: &str) -> bool {
    let Some(value) = headers.get(name) else { return false };
    value.to_str().unwrap_or_default().contains(part)
}

/// A page as a response, with the security headers that every page has.
fn render(status: StatusCode, page: &impl Template) -> Result<Response, ApiError> {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let html = page.render().map_err(HostError::from)?;
    Ok((status, headers, Html(html)).into_response())
}

fn forbidden(detail: &str) -> ApiError {
    ApiError::problem(StatusCode::FORBIDDEN, detail)
}

/// The refusal of a form that lacks the CSRF token of a current session.
fn stale_form() -> ApiError {
    forbidden("the form is out of date; reload the page")
}
