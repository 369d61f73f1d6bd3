//! What the tools are called, what they take and what they answer.
//!
//! Each tool is derived from a read of the OpenAPI document, so that the two cannot drift apart.

use std::sync::{Arc, LazyLock};

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use crate::openapi::{self, Operation};

/// The name of the argument that stands for the `{handle}` in a route's path.
pub(super) const PROJECT: &str = "project";

pub(super) static CATALOG: LazyLock<Vec<Tool>> =
    LazyLock::new(|| openapi::reads().iter().filter(|read| read.is_tool).map(tool_of).collect());

fn tool_of(read: &Operation) -> Tool {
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
    Tool::new(read.id, read.description, for_a_tool(input))
        .with_title(read.summary)
        .with_raw_output_schema(Arc::new(for_a_tool(read.inlined_answer_schema())))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

/// A schema in the form that a tool states it.
fn for_a_tool(schema: Value) -> JsonObject {
    let mut schema = Schema::try_from(schema).unwrap_or_default();
    RecursiveTransform(drop_unsigned_format).transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

/// Drops a format such as `uint64`. No standard has it, so Claude Code warns of each. The schema's `minimum` says the same.
fn drop_unsigned_format(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
    if format.starts_with("uint") {
        schema.remove("format");
    }
}
