//! Every answer that any test here gets is checked against the OpenAPI document.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex, PoisonError},
};

use axum::http::{Method, StatusCode};
use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::host::{Host, ID, RUN, report, violation_paths};

static DOCUMENT: LazyLock<Value> = LazyLock::new(loupe_runs_http::openapi);
static VALIDATOR: LazyLock<Mutex<Validator>> = LazyLock::new(Mutex::default);

/// Panics unless the document describes this answer. A route that the document does not have is not checked.
pub(crate) fn check(method: &Method, path: &str, status: StatusCode, body: &Value) {
    if let Err(fault) = validate_answer(method, path, status, body) {
        panic!("{method} {path} answers {status} with {body}, but {fault}");
    }
}

fn validate_answer(method: &Method, path: &str, status: StatusCode, body: &Value) -> Result<(), String> {
    let Some(operation) = find_operation(method, path) else { return Ok(()) };
    let mut response = format!("{operation}/responses/{}", status.as_u16());
    let described = DOCUMENT.pointer(&response).ok_or("the document has no such status")?;
    if let Some(reference) = described["$ref"].as_str() {
        response = reference.trim_start_matches('#').to_owned();
    }
    if body.is_null() {
        return Ok(());
    }

    let content = DOCUMENT.pointer(&response).unwrap()["content"].as_object().ok_or("the document gives it no body")?;
    let mut validator = VALIDATOR.lock().unwrap_or_else(PoisonError::into_inner);
    let mut faults = String::new();
    for media_type in content.keys().filter(|media_type| media_type.ends_with("json")) {
        match validator.validate(format!("{response}/content/{}/schema", escape(media_type)), body) {
            Ok(()) => return Ok(()),
            Err(fault) => faults += &fault,
        }
    }
    Err(faults)
}

/// The JSON pointer to the operation that serves `path`.
fn find_operation(method: &Method, path: &str) -> Option<String> {
    let method = method.as_str().to_lowercase();
    let path = path.replacen("/api/v1/bridge", "/api", 1);
    for (pattern, operations) in DOCUMENT["paths"].as_object().unwrap() {
        if matches_pattern(&path, pattern) && operations.get(&method).is_some() {
            return Some(format!("/paths/{}/{method}", escape(pattern)));
        }
    }
    None
}

fn matches_pattern(path: &str, pattern: &str) -> bool {
    if path.split('/').count() != pattern.split('/').count() {
        return false;
    }
    let mut segments = path.split('/').zip(pattern.split('/'));
    segments.all(|(given, wanted)| given == wanted || (wanted.starts_with('{') && !given.is_empty()))
}

/// A key as a segment of a JSON pointer.
fn escape(key: &str) -> String {
    key.replace('/', "~1")
}

/// Compiles each schema of the document when it is first needed.
#[derive(Default)]
struct Validator {
    schemas: Schemas,
    by_pointer: HashMap<String, SchemaIndex>,
}

impl Validator {
    /// Validates `body` against the schema at the JSON pointer `pointer`.
    fn validate(&mut self, pointer: String, body: &Value) -> Result<(), String> {
        let schema = *self.by_pointer.entry(pointer).or_insert_with_key(|pointer| {
            let mut compiler = Compiler::new();
            compiler.add_resource("urn:openapi", DOCUMENT.clone()).unwrap();
            let location = format!("urn:openapi#{}", pointer.replace('{', "%7B").replace('}', "%7D"));
            compiler.compile(&location, &mut self.schemas).unwrap()
        });
        self.schemas.validate(body, schema).map_err(|fault| format!("{fault:#}"))
    }
}

#[test]
fn an_answer_that_the_document_does_not_describe_is_found() {
    let validate = |status, body| validate_answer(&Method::GET, "/api/projects/demo/worker-runs", status, &body);
    assert_eq!(validate(StatusCode::OK, json!({ "runs": [], "next": null })), Ok(()));
    assert!(validate(StatusCode::OK, json!({ "runs": [{ "id": 7 }], "next": null })).is_err());
    assert!(validate(StatusCode::IM_A_TEAPOT, Value::Null).is_err());
}

#[tokio::test]
async fn each_read_takes_every_parameter_that_the_document_names_and_no_other() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    let mut count = 0;
    for (path, item) in DOCUMENT["paths"].as_object().unwrap() {
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        let names: Vec<_> = parameters
            .filter(|parameter| parameter["in"] == "query")
            .map(|parameter| parameter["name"].as_str().unwrap())
            .collect();
        if names.is_empty() {
            continue;
        }
        count += names.len();
        let path = path.replace("{handle}", "demo");
        let path: Vec<_> = path.split('/').map(|part| if part.starts_with('{') { ID } else { part }).collect();
        // Every known parameter is sent empty, so only the unknown one may be named as a fault.
        let query: String = names.iter().map(|name| format!("{name}=&")).collect();
        let (status, problem) = host.get(&format!("{}?{query}unheard=1", path.join("/"))).await;
        assert_eq!((status, violation_paths(&problem)), (422, vec!["unheard"]), "{path:?}");
    }
    assert!(count > 50);
}

#[test]
fn no_description_has_a_link_that_only_rustdoc_can_follow() {
    let text = DOCUMENT.to_string();
    let link = ["[`", "](crate::", "](Self::", "](super::"].iter().find_map(|sign| text.find(sign));
    assert_eq!(link.map(|at| &text[at..at + 80]), None);
}
