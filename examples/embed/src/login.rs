//! A minimal sign-in for the host: the cookie holds a token with the scope `web`.

use axum::{
    Form, Router,
    http::request::Parts,
    response::{Html, IntoResponse},
    routing::get,
};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use loupe_runs_http::{
    HostError, async_trait,
    pages::{Person, Sessions},
};
use serde::Deserialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::{App, directory::digest};

const FORM: &str = r#"<!doctype html><title>Log in</title>
<form method="post"><label>Token <input name="token" type="password"></label> <button>Log in</button></form>"#;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/login", get(Html(FORM)).post(log_in))
}

#[derive(Deserialize)]
struct Login {
    token: Uuid,
}

async fn log_in(jar: CookieJar, Form(login): Form<Login>) -> impl IntoResponse {
    let cookie = Cookie::build(("token", login.token.simple().to_string())).http_only(true).same_site(SameSite::Lax);
    (jar.add(cookie), "Now open the address that the server printed.")
}

/// Tells the library's pages who is signed in.
pub(crate) struct Cookies(pub(crate) PgPool);

#[async_trait]
impl Sessions for Cookies {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        let cookies = CookieJar::from_headers(&request.headers);
        let digest = cookies.get("token").map(|cookie| digest(cookie.value()));
        let query = sqlx::query_as(
            "SELECT account, name, csrf_token FROM tokens JOIN accounts ON accounts.id = account
            WHERE sha256 = $1 AND 'web' = ANY (scopes)",
        );
        let row: Option<(Uuid, String, String)> = query.bind(digest).fetch_optional(&self.0).await?;
        Ok(row.map(|(account, name, csrf_token)| Person::new(account.into(), name, csrf_token)))
    }

    fn sign_in_url(&self, _wanted: &str) -> String {
        "/login".to_owned()
    }
}
