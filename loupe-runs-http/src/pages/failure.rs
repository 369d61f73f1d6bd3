//! Why there is no page to show.

use std::fmt::Display;

use askama::Template;
use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use loupe_runs::Error;

use crate::HostError;

/// The message is written for the person at the browser.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Failure {
    #[error("You are signed out. Sign in, then try again.")]
    SignedOut,
    #[error("The form is out of date, so nothing was done. Reload the page, then try again.")]
    BadCsrfToken,
    #[error("Your role in this project does not allow that. Its owner and managers can do it.")]
    MayNotControl,
    #[error("The token that you signed in with lacks the scope `control`, so it can only read.")]
    LacksScope,
    #[error(
        "There is nothing at this address that you can view. A run is deleted once it is past the retention window."
    )]
    NotFound,
    /// What is wrong with the query string.
    #[error("{0}")]
    BadQuery(String),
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

    pub(super) fn page(&self, assets: &str, home: &str) -> Response {
        let page = FailurePage { failure: self, assets, home }.render();
        (self.status(), page.map(Html).map_err(|_| self.to_string())).into_response()
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    failure: &'a Failure,
    assets: &'a str,
    home: &'a str,
}

/// Only carries the failure out to [`admit`](super::visit::admit), which knows the paths that its page needs.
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
