//! What a browser gets: sign-in, the home page and the feature flags, around the library's pages.

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Redirect, Response},
};

use crate::app::App;

pub(crate) fn routes(_: &Arc<App>) -> Router<Arc<App>> {
    Router::new()
}

pub(crate) async fn flags_page(_: Arc<App>, _: Request) -> Response {
    Redirect::to("/sign-in").into_response()
}
