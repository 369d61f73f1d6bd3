//! The description of the server's JSON routes: the library's, and the operating routes.

use std::sync::{Arc, LazyLock};

use axum::{Json, extract::State};
use loupe_runs::record::Flags;
use serde_json::{Value, json};

use crate::app::App;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = loupe_runs_http::openapi();
    merge(&mut document, serde_json::from_str(include_str!("../openapi.json")).expect("the file is JSON"));
    let mut flags = schemars::schema_for!(Flags);
    flags.remove("$schema");
    flags.insert("additionalProperties".to_owned(), false.into());
    flags.insert("description".to_owned(), "Settings that an operator changes while the server runs.".into());
    document["components"]["schemas"]["Flags"] = flags.into();
    document
});

pub(crate) async fn document(State(app): State<Arc<App>>) -> Json<Value> {
    let mut document = DOCUMENT.clone();
    if !app.root.is_empty() {
        document["servers"] = json!([{ "url": app.root }]);
    }
    Json(document)
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(more)) => into.extend(more),
        (into, more) => *into = more,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use axum::{body::Body, extract::Request, http::StatusCode};
    use loupe_runs::store::MemoryStore;
    use tower::ServiceExt;

    use super::*;
    use crate::{config::Config, storage::Storage, web::SignIns};

    /// What a browser gets, and the MCP endpoint, which describes itself.
    fn is_no_json_route(method: &str, path: &str) -> bool {
        ["/projects", "/loupe-runs/assets/", "/sign-", "/mcp"].iter().any(|prefix| path.starts_with(prefix))
            || path == "/"
            || (method, path) == ("post", "/admin/feature-flags")
    }

    #[tokio::test]
    async fn the_document_has_exactly_the_routes_of_the_server() {
        let config = Config::parse(format!("cookie_secret = '{:064}'", 0).as_bytes()).unwrap();
        let storage = Storage { store: Arc::new(MemoryStore::new()), sign_ins: SignIns::beside("none") };
        let router = App::new(config, &crate::cli::ConfigFile::default(), &storage).router();
        // A router lists its paths nowhere else.
        let listing = format!("{router:?}");
        let paths = listing.split('"').filter(|text| text.starts_with('/') && !text.contains("__private__"));

        let mut served = BTreeSet::new();
        for path in paths {
            for method in ["get", "put", "post", "patch", "delete"] {
                let request = Request::builder().method(&*method.to_uppercase()).uri(path.replace(['{', '}'], ""));
                let status = router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap().status();
                if status != StatusCode::METHOD_NOT_ALLOWED && !is_no_json_route(method, path) {
                    served.insert(format!("{method} {path}"));
                }
            }
        }
        let documented = DOCUMENT["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
            let methods = item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters");
            methods.flat_map(move |(method, operation)| {
                let newer = (operation["tags"][0] == "bridge").then(|| path.replacen("/api", "/api/v1/bridge", 1));
                newer.into_iter().chain([path.clone()]).map(move |path| format!("{method} {path}"))
            })
        });
        assert_eq!(served, documented.collect());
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
