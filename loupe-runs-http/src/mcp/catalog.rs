//! What the tools are called and what they take. Both come from the OpenAPI file, so that the two cannot drift apart.

use std::sync::LazyLock;

use loupe_runs::report::Violations;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::{OPENAPI, params::Params};

/// What a tool calls the `{handle}` of its route.
pub(super) const PROJECT: &str = "project";

const OPERATIONS: [&str; 11] = [
    "worker_run_list",
    "worker_run_get",
    "worker_run_tool_calls",
    "worker_run_output",
    "summary_get",
    "budget_list",
    "spend_get",
    "spend_across_projects",
    "tool_stats_get",
    "experiment_get",
    "bridge_list",
];

pub(super) static CATALOG: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let document: Value = serde_json::from_str(OPENAPI).expect("the OpenAPI file is JSON");
    let reads = || document["paths"].as_object().into_iter().flatten().map(|(_, path)| &path["get"]);
    let describe = |name| Some(tool(&document, name, reads().find(|read| read["operationId"] == name)?));
    OPERATIONS.into_iter().filter_map(describe).collect()
});

fn tool(document: &Value, name: &'static str, operation: &Value) -> Tool {
    let (mut properties, mut required) = (JsonObject::new(), Vec::new());
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        let parameter = resolved(document, parameter);
        let name = parameter["name"].as_str().filter(|&name| name != "handle").unwrap_or(PROJECT);
        let mut schema = resolved(document, &parameter["schema"]);
        schema["description"] = parameter["description"].clone();
        required.extend((parameter["required"] == true).then(|| name.to_owned()));
        properties.insert(name.to_owned(), schema);
    }
    // A tool answers in JSON alone.
    properties.remove("format");
    let schema = [
        ("type", json!("object")),
        ("properties", properties.into()),
        ("required", required.into()),
        ("additionalProperties", false.into()),
    ];
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let text = |key: &str| operation[key].as_str().unwrap_or_default().to_owned();
    Tool::new(name, text("description"), schema)
        .with_title(text("summary"))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

/// `object` with its `$ref` written out, since few clients follow one.
fn resolved(document: &Value, object: &Value) -> Value {
    let target = object["$ref"].as_str().and_then(|pointer| document.pointer(pointer.strip_prefix('#')?));
    let entries = target.into_iter().chain([object]).filter_map(Value::as_object).flatten();
    entries.filter(|(key, _)| *key != "$ref").map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The arguments as a route would get them. An unknown one is refused, or an agent would take the whole list for a
/// filtered one.
pub(super) fn params(tool: &Tool, arguments: JsonObject) -> Result<Params, Violations> {
    let known = tool.input_schema.get("properties").and_then(Value::as_object);
    let mut violations = Violations::default();
    for name in arguments.keys().filter(|&name| !known.is_some_and(|known| known.contains_key(name))) {
        let names: Vec<_> = known.into_iter().flat_map(JsonObject::keys).map(String::as_str).collect();
        violations.add(name, format_args!("is not a parameter of this tool, which takes {}", names.join(", ")));
    }
    let repeats = |name: &str| known.and_then(|known| known.get(name)).is_some_and(|schema| schema["type"] == "array");
    let pairs = arguments.into_iter().flat_map(|(name, value)| match value {
        Value::Array(items) if repeats(&name) => items.into_iter().map(|item| (name.clone(), as_text(item))).collect(),
        value => vec![(name, as_text(value))],
    });
    let params: Params = pairs.collect();
    let required = tool.input_schema.get("required").and_then(Value::as_array).into_iter().flatten();
    for name in required.filter_map(Value::as_str).filter(|name| params.text(name).is_none()) {
        violations.add(name, "is required");
    }
    if violations.is_empty() { Ok(params) } else { Err(violations) }
}

/// Agents send a number as text, and a list where a comma list is asked for.
fn as_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(items) => items.into_iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
