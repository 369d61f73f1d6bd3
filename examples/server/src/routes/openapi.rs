//! The description of the server's JSON routes: the library's, and the operating routes.

use std::sync::{Arc, LazyLock};

use axum::{Json, extract::State};
use loupe_runs::record::Flags;
use serde_json::{Value, json};

use crate::app::App;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = loupe_runs_http::openapi();
    merge(&mut document, serde_json::from_str(include_str!("../../openapi.json")).expect("the file is JSON"));
    document["components"]["schemas"]["Flags"] = flags_schema();
    document
});

pub(super) async fn document(State(app): State<Arc<App>>) -> Json<Value> {
    let mut document = DOCUMENT.clone();
    if !app.root.is_empty() {
        document["servers"] = json!([{ "url": app.root }]);
    }
    Json(document)
}

fn flags_schema() -> Value {
    let mut schema = schemars::schema_for!(Flags);
    schema.remove("$schema");
    schema.insert("additionalProperties".to_owned(), false.into());
    schema.insert("description".to_owned(), "Settings that an operator changes while the server runs.".into());
    schema.into()
}

/// Merges objects key by key, and appends to arrays. Any other value is replaced.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            for (key, value) in more {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(into), Value::Array(more)) => into.extend(more),
        (into, more) => *into = more,
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, path::Path};

    use axum::{body::Body, extract::Request, http::StatusCode};
    use loupe_runs::store::MemoryStore;
    use tower::ServiceExt;

    use super::*;
    use crate::{
        config::Config,
        routes,
        storage::{SignIns, Storage},
    };

    /// The document leaves out what a browser gets, and the MCP endpoint, which describes itself.
    fn is_left_out(method: &str, path: &str) -> bool {
        ["/projects", "/loupe-runs/assets/", "/sign-", "/mcp"].iter().any(|prefix| path.starts_with(prefix))
            || path == "/"
            || (method, path) == ("post", "/admin/feature-flags")
    }

    #[tokio::test]
    async fn the_document_has_exactly_the_routes_of_the_server() {
        let config = Config::parse(format!("cookie_secret = '{:064}'", 0).as_bytes()).unwrap();
        let storage = Storage { store: Arc::new(MemoryStore::new()), sign_ins: SignIns::beside("none") };
        let router = routes::router(&App::new(config, Path::new("loupe-runs.toml"), &storage));
        // A router lists its paths nowhere else.
        let listing = format!("{router:?}");
        let paths = listing.split('"').filter(|text| text.starts_with('/') && !text.contains("__private__"));

        let mut served = BTreeSet::new();
        for path in paths {
            for method in ["get", "put", "post", "patch", "delete"] {
                let request = Request::builder().method(&*method.to_uppercase()).uri(path.replace(['{', '}'], ""));
                let status = router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap().status();
                if status != StatusCode::METHOD_NOT_ALLOWED && !is_left_out(method, path) {
                    served.insert(format!("{method} {path}"));
                }
            }
        }
        assert_eq!(served, documented_routes());
    }

    /// Each operation as `method path`. A bridge route is also served below `/api/v1/bridge`.
    fn documented_routes() -> BTreeSet<String> {
        let mut routes = BTreeSet::new();
        for (path, item) in DOCUMENT["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
                routes.insert(format!("{method} {path}"));
                if operation["tags"][0] == "bridge" {
                    routes.insert(format!("{method} {}", path.replacen("/api", "/api/v1/bridge", 1)));
                }
            }
        }
        routes
    }

    #[test]
    fn every_reference_leads_somewhere() {
        let text = DOCUMENT.to_string();
        let references: Vec<_> =
            text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert!(!references.is_empty());
        assert_eq!(references.iter().find(|pointer| DOCUMENT.pointer(pointer).is_none()), None);
    }
}
