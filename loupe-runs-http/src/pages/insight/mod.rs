//! The spend and experiment pages.

use axum::Router;

/// The routes below `/projects/{project}`.
pub(super) fn routes() -> Router {
    Router::new()
}
