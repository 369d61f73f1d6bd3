//! The stylesheet, the script and the icon, and answers that a browser can revalidate.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

/// Where they are, below the host's prefix.
pub(super) const PATH: &str = "/loupe-runs/assets";

const FILES: [(&str, &str, &str); 3] = [
    ("pages.css", "text/css; charset=utf-8", include_str!("../../assets/pages.css")),
    ("pages.js", "text/javascript; charset=utf-8", include_str!("../../assets/pages.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

pub(super) fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (name, content_type, text)| {
        let headers = [(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "no-cache")];
        let serve = move |request: HeaderMap| async move { (headers, unless_held(&request, text)) };
        router.route(&format!("{PATH}/{name}"), get(serve))
    })
}

/// `text` with an ETag, or 304 where the request shows that the browser holds it.
pub(super) fn unless_held(request: &HeaderMap, text: impl Hash + Into<Body>) -> Response {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("\"{:016x}\"", hasher.finish());
    // A list may name several tags, and a proxy that compresses puts `W/` before one.
    let is_held =
        request.get(header::IF_NONE_MATCH).and_then(|held| held.to_str().ok()).is_some_and(|held| held.contains(&tag));
    let (status, body) =
        if is_held { (StatusCode::NOT_MODIFIED, Body::empty()) } else { (StatusCode::OK, text.into()) };
    (status, [(header::ETAG, tag)], body).into_response()
}
