//! The bound on the bodies of the server's own routes. The library's routes have theirs.

use std::time::Duration;

use axum::{body::to_bytes, extract::Request, http::StatusCode, middleware::Next, response::Response};
use loupe_runs_http::ApiError;

const LIMIT: usize = 64 * 1024;
const WITHIN: Duration = Duration::from_secs(10);

/// Middleware that reads the whole body before the handler runs.
pub(crate) async fn read(request: Request, next: Next) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let bytes = tokio::time::timeout(WITHIN, to_bytes(body, LIMIT))
        .await
        .map_err(|_| ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?
        .map_err(|_| {
            ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, "the body is over this route's limit of 64 KiB")
        })?;
    Ok(next.run(Request::from_parts(head, bytes.into())).await)
}
