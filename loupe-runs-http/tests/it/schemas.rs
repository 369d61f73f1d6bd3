//! Every answer that any test here gets is checked against the OpenAPI document.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex, PoisonError},
};

use axum::http::{Method, StatusCode};
use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::host::{Host, ID, RUN, paths, report};

static DOCUMENT: LazyLock<Value> = LazyLock::new(loupe_runs_http::openapi);
static COMPILED: LazyLock<Mutex<(Schemas, HashMap<String, SchemaIndex>)>> = LazyLock::new(Mutex::default);

pub(crate) fn check(method: &Method, path: &str, status: StatusCode, body: &Value) {
    if let Err(fault) = fault_in(method, path, status, body) {
        panic!("{method} {path} answers {status} with {body}, but {fault}");
    }
}

fn fault_in(method: &Method, path: &str, status: StatusCode, body: &Value) -> Result<(), String> {
    let (method, path) = (method.as_str().to_lowercase(), path.replacen("/api/v1/bridge", "/api", 1));
    let fits = |pattern: &str| {
        let same = |(wanted, given): (&str, &str)| wanted == given || (wanted.starts_with('{') && !given.is_empty());
        pattern.split('/').count() == path.split('/').count() && pattern.split('/').zip(path.split('/')).all(same)
    };
    let mut paths = DOCUMENT["paths"].as_object().unwrap().iter();
    let Some((pattern, _)) = paths.find(|(pattern, item)| fits(pattern) && item.get(&method).is_some()) else {
        return Ok(());
    };
    let own = format!("/paths/{}/{method}/responses/{}", pattern.replace('/', "~1"), status.as_u16());
    let described = DOCUMENT.pointer(&own).ok_or("the document has no such status")?;
    let response = described["$ref"].as_str().map_or(own.as_str(), |shared| &shared[1..]);
    if body.is_null() {
        return Ok(());
    }
    let kinds = DOCUMENT.pointer(response).unwrap()["content"].as_object().ok_or("the document gives it no body")?;
    let (schemas, known) = &mut *COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut faults = String::new();
    for kind in kinds.keys().filter(|kind| kind.ends_with("json")) {
        let place = format!("{response}/content/{}/schema", kind.replace('/', "~1"));
        let schema = *known.entry(place).or_insert_with_key(|place| {
            let mut compiler = Compiler::new();
            compiler.add_resource("urn:openapi", DOCUMENT.clone()).unwrap();
            compiler
                .compile(&format!("urn:openapi#{}", place.replace('{', "%7B").replace('}', "%7D")), schemas)
                .unwrap()
        });
        match schemas.validate(body, schema) {
            Ok(()) => return Ok(()),
            Err(fault) => faults += &format!("{fault:#}"),
        }
    }
    Err(faults)
}

#[test]
fn an_answer_that_the_document_does_not_describe_is_found() {
    let fault = |status, body| fault_in(&Method::GET, "/api/projects/demo/worker-runs", status, &body);
    assert_eq!(fault(StatusCode::OK, json!({ "runs": [], "next": null })), Ok(()));
    assert!(fault(StatusCode::OK, json!({ "runs": [{ "id": 7 }], "next": null })).is_err());
    assert!(fault(StatusCode::IM_A_TEAPOT, Value::Null).is_err());
}

#[tokio::test]
async fn each_read_takes_every_parameter_that_the_document_names_and_no_other() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    let mut count = 0;
    for (path, item) in DOCUMENT["paths"].as_object().unwrap() {
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        let names: Vec<_> =
            parameters.filter(|it| it["in"] == "query").map(|it| it["name"].as_str().unwrap()).collect();
        if names.is_empty() {
            continue;
        }
        count += names.len();
        let path = path.replace("{handle}", "demo");
        let path: Vec<_> = path.split('/').map(|part| if part.starts_with('{') { ID } else { part }).collect();
        let query: String = names.iter().map(|name| format!("{name}=&")).collect();
        let (status, problem) = host.get(&format!("{}?{query}unheard=1", path.join("/"))).await;
        assert_eq!((status, paths(&problem)), (422, vec!["unheard"]), "{path:?}");
    }
    assert!(count > 50);
}

#[test]
fn no_description_has_a_link_that_only_rustdoc_can_follow() {
    let text = DOCUMENT.to_string();
    let link = ["[`", "](crate::", "](Self::", "](super::"].iter().find_map(|sign| text.find(sign));
    assert_eq!(link.map(|at| &text[at..at + 80]), None);
}
