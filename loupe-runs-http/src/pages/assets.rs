//! The stylesheet, the script and the icon, and responses that a browser can revalidate.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

/// The path of the assets, below the host's prefix.
pub(crate) const PATH: &str = "/loupe-runs/assets";

const ASSETS: [Asset; 3] = [
    Asset { name: "pages.css", media_type: "text/css; charset=utf-8", text: include_str!("../../assets/pages.css") },
    Asset {
        name: "pages.js",
        media_type: "text/javascript; charset=utf-8",
        text: include_str!("../../assets/pages.js"),
    },
    Asset { name: "icon.svg", media_type: "image/svg+xml", text: include_str!("../../assets/icon.svg") },
];

struct Asset {
    name: &'static str,
    media_type: &'static str,
    text: &'static str,
}

pub(crate) fn routes() -> Router {
    let mut router = Router::new();
    for Asset { name, media_type, text } in ASSETS {
        let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "no-cache")];
        let serve = move |request: HeaderMap| async move { (headers, with_etag(&request, text)) };
        router = router.route(&format!("{PATH}/{name}"), get(serve));
    }
    router
}

/// Responds with `text` and its ETag, or with 304 if the request shows that the browser has that text already.
pub(crate) fn with_etag(request: &HeaderMap, text: impl Hash + Into<Body>) -> Response {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let etag = format!("\"{:016x}\"", hasher.finish());

    // The header may list several tags, and a proxy that compresses puts `W/` before a tag.
    if let Some(cached) = request.get(header::IF_NONE_MATCH)
        && cached.to_str().unwrap_or_default().contains(&etag)
    {
        return (StatusCode::NOT_MODIFIED, [(header::ETAG, etag)], Body::empty()).into_response();
    }
    let body: Body = text.into();
    ([(header::ETAG, etag)], body).into_response()
}
