//! The description of the server's JSON routes: the library's, and the operating routes.

use std::sync::LazyLock;

use axum::Json;
use serde_json::Value;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let parse = |text| serde_json::from_str(text).expect("the OpenAPI files are JSON");
    let mut document = parse(loupe_runs_http::OPENAPI);
    merge(&mut document, parse(include_str!("../openapi.json")));
    document
});

pub(crate) async fn document() -> Json<&'static Value> {
    Json(&DOCUMENT)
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
