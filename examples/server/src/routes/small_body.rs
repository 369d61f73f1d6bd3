//! The limits on the bodies of the server's own routes. The library's routes have their own limits.

use std::time::Duration;

use axum::{body::to_bytes, extract::Request, http::StatusCode, middleware::Next, response::Response};
use loupe_runs_http::ApiError;

const MAX_BYTES: usize = 64 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Middleware that reads the whole body before the handler runs.
pub(super) async fn buffer(request: Request, next: Next) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let Ok(read) = tokio::time::timeout(READ_TIMEOUT, to_bytes(body, MAX_BYTES)).await else {
        return Err(ApiError::problem(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"));
    };
    let Ok(bytes) = read else {
        return Err(ApiError::problem(StatusCode::PAYLOAD_TOO_LARGE, "the body is over this route's limit of 64 KiB"));
    };
    Ok(next.run(Request::from_parts(head, bytes.into())).await)
}
