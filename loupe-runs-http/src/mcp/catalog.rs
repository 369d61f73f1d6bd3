//! What the tools are called, what they take and what they answer. Each is a read of the OpenAPI document, so that the
//! two cannot drift apart.

use std::sync::{Arc, LazyLock};

use loupe_runs::report::Violations;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::{
    openapi::{self, Operation},
    params::Params,
};

/// What a tool calls the `{handle}` of its route.
pub(super) const PROJECT: &str = "project";

pub(super) static CATALOG: LazyLock<Vec<Tool>> =
    LazyLock::new(|| openapi::reads().iter().filter(|read| read.is_tool).map(tool).collect());

fn tool(read: &Operation) -> Tool {
    let mut properties = JsonObject::new();
    let mut required = Vec::new();
    for parameter in &read.parameters {
        let name = match parameter.name.as_str() {
            // A tool answers in JSON alone.
            "format" => continue,
            "handle" => PROJECT,
            name => name,
        };
        if read.has_in_path(parameter) {
            required.push(name);
        }
        properties.insert(name.to_owned(), parameter.schema.clone());
    }
    let input =
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Tool::new(read.id, read.description, object(input))
        .with_title(read.summary)
        .with_raw_output_schema(Arc::new(object(read.answer_written_out())))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

fn object(schema: Value) -> JsonObject {
    if let Value::Object(keys) = schema { keys } else { JsonObject::new() }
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
