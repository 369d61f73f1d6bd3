//! Why there is no page to show.

use std::fmt::Display;

use askama::Template;
use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use loupe_runs::{Error, report::Violations};

use crate::HostError;

/// Why a page cannot be shown or a control cannot be used. The message is written for the person at the browser.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Failure {
    #[error("You are signed out. Sign in, then try again.")]
    SignedOut,
    #[error("The form is out of date, so nothing was done. Reload the page, then try again.")]
    BadCsrfToken,
    #[error("Your role in this project does not allow that. Its owner and managers can do it.")]
    MayNotControl,
    #[error("The token that you signed in with lacks the scope “control”, so it can only read.")]
    LacksScope,
    #[error(
        "There is nothing at this address that you can view. A run is deleted once it is past the retention window."
    )]
    NotFound,
    /// The query string breaks these rules.
    #[error("{0}")]
    BadQuery(Violations),
    #[error("The server cannot answer now. Try again in a moment.")]
    Unavailable,
}

impl Failure {
    fn status(&self) -> StatusCode {
        match self {
            Self::SignedOut | Self::BadCsrfToken | Self::MayNotControl | Self::LacksScope => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::BadQuery(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn title(&self) -> &'static str {
        match self {
            Self::SignedOut | Self::BadCsrfToken | Self::MayNotControl | Self::LacksScope => "Not allowed",
            Self::NotFound => "Not found",
            Self::BadQuery(_) => "This address has a mistake",
            Self::Unavailable => "Unavailable",
        }
    }

    /// The cause goes to the log, and never to the browser.
    fn unavailable(cause: impl Display) -> Self {
        tracing::error!(%cause, "cannot serve a page");
        Self::Unavailable
    }

    /// The page that explains the failure. `assets` is the path of the assets, and `home` the host's home page.
    pub(crate) fn page(&self, assets: &str, home: &str) -> Response {
        let page = FailurePage { failure: self, assets, home };
        match page.render() {
            Ok(html) => (self.status(), Html(html)).into_response(),
            Err(_) => (self.status(), self.to_string()).into_response(),
        }
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    failure: &'a Failure,
    assets: &'a str,
    home: &'a str,
}

/// This response has no page yet. It carries the failure out to the guard, which knows the paths that the page needs.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status(), Extension(self)).into_response()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::ProjectDeleted
            | Error::AccountDeleted
            | Error::RunNotFound
            | Error::SessionNotFound
            | Error::AmbiguousSession
            | Error::BridgeNotInProject => Self::NotFound,
            Error::Forbidden => Self::MayNotControl,
            other => Self::unavailable(other),
        }
    }
}

impl From<Violations> for Failure {
    fn from(violations: Violations) -> Self {
        Self::BadQuery(violations)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self::unavailable(error)
    }
}

impl From<askama::Error> for Failure {
    fn from(error: askama::Error) -> Self {
        Self::unavailable(error)
    }
}
