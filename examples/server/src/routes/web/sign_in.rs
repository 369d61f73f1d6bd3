//! Signing in with a token, and out again.

use std::sync::Arc;

use askama::Template;
use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use loupe_runs_http::{ApiError, pages::Sessions};
use serde::Deserialize;

use super::{forbidden, render, stale_form};
use crate::{access::sessions::SIGN_IN_PATH, app::App};

/// The fields of the sign-in form and of the sign-out form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    token: String,
    /// The path to go to after the sign-in.
    next: String,
    #[serde(rename = "_csrf_token")]
    csrf_token: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    root: &'a str,
    next: &'a str,
    was_refused: bool,
}

/// A redirect to the sign-in form, which then leads on to the server's own `route`.
pub(super) fn redirect(app: &App, route: &str) -> Response {
    Redirect::to(&app.sessions.sign_in_url(&format!("{}{route}", app.root))).into_response()
}

pub(super) async fn form(State(app): State<Arc<App>>, Query(fields): Query<Fields>) -> Result<Response, ApiError> {
    render(
        StatusCode::OK,
        &Page { root: &app.root, next: &local_path_or_home(&app.root, &fields.next), was_refused: false },
    )
}

pub(super) async fn submit(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, ApiError> {
    // Another site could otherwise sign a person in to an account of its own.
    if headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site") {
        return Err(forbidden("sign in on this server's own form"));
    }
    let came_by_https = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let next = &local_path_or_home(&app.root, &fields.next);
    match app.sessions.begin(fields.token.trim(), came_by_https).await? {
        Some(cookie) => Ok((cookie, Redirect::to(next)).into_response()),
        None => render(StatusCode::FORBIDDEN, &Page { root: &app.root, next, was_refused: true }),
    }
}

pub(super) async fn sign_out(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<impl IntoResponse, ApiError> {
    let session = app.sessions.find(&headers).await?;
    if let Some(session) = &session
        && !session.has_csrf_token(&fields.csrf_token)
    {
        return Err(stale_form());
    }
    let cookies = app.sessions.end(session, &headers).await?;
    Ok((cookies, Redirect::to(&format!("{}{SIGN_IN_PATH}", app.root))))
}

/// `next` if it is a path on this server, else the home page. A browser reads `//host` and `/\host` as another site.
fn local_path_or_home(root: &str, next: &str) -> String {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let home = format!("{root}/");
    if is_plain && next.starts_with(&home) && !next.starts_with("//") { next.to_owned() } else { home }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_leads_to_no_other_site() {
        assert_eq!(local_path_or_home("", "/projects/1/spend?days=7"), "/projects/1/spend?days=7");
        for next in ["", "https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "/é"] {
            assert_eq!(local_path_or_home("", next), "/", "{next:?}");
        }
        assert_eq!(local_path_or_home("/runs", "/another/app"), "/runs/");
    }
}
