//! The reads of spend and experiments.

use std::sync::Arc;

use axum::Router;

use crate::Api;

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
}
