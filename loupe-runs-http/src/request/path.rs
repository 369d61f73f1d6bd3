//! The named segments of a request's path.

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::{StatusCode, request::Parts},
};
use loupe_runs::{Error, query::RunRef};

use crate::ApiError;

/// The parameters of a path. They are looked up by name, so that the host's prefix may have parameters of its own.
pub(crate) struct PathParams(RawPathParams);

impl PathParams {
    pub(crate) async fn of(request: &mut Parts) -> Result<Self, ApiError> {
        match RawPathParams::from_request_parts(request, &()).await {
            Ok(params) => Ok(Self(params)),
            Err(_) => Err(ApiError::problem(StatusCode::NOT_FOUND, "the path is not valid UTF-8")),
        }
    }

    /// The segment `{name}`, or an empty text if the route has none. If the host's prefix uses the same name, the
    /// route's own segment counts, since it comes last.
    pub(crate) fn get(&self, name: &str) -> &str {
        match self.0.iter().filter(|(key, _)| *key == name).last() {
            Some((_, value)) => value,
            None => "",
        }
    }
}

/// Parses a run's id or key. A text that is neither names no run.
pub(crate) fn parse_run_ref(text: &str) -> Result<RunRef, Error> {
    text.parse().map_err(|_| Error::RunNotFound)
}
