//! Turning the arguments of a tool's call into the parameters that its route would get.

use loupe_runs::report::Violations;
use rmcp::model::{JsonObject, Tool};
use serde_json::Value;

use crate::request::Params;

/// Converts `arguments`, and checks that each is known and that none of the required ones is missing.
///
/// An unknown argument is refused, or an agent would take the whole list for a filtered one.
pub(super) fn to_params(tool: &Tool, arguments: JsonObject) -> Result<Params, Violations> {
    let no_properties = JsonObject::new();
    let properties = tool.input_schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);

    let mut violations = Violations::default();
    let mut pairs = Vec::new();
    for (name, value) in arguments {
        let Some(schema) = properties.get(&name) else {
            let accepted = properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            violations.add(&name, format_args!("is not a parameter of this tool, which takes {accepted}"));
            continue;
        };
        match value {
            // An array in the schema is a parameter that repeats in a query string.
            Value::Array(items) if schema["type"] == "array" => {
                pairs.extend(items.into_iter().map(|item| (name.clone(), to_text(item))));
            }
            value => pairs.push((name, to_text(value))),
        }
    }
    let params = Params::from_iter(pairs);

    for name in required_names(tool) {
        if params.text(name).is_none() {
            violations.add(name, "is required");
        }
    }
    if violations.is_empty() { Ok(params) } else { Err(violations) }
}

fn required_names(tool: &Tool) -> impl Iterator<Item = &str> {
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    required.into_iter().flatten().filter_map(Value::as_str)
}

/// Any type of value is accepted, since agents send a number as text, and an array where a comma list is asked for.
fn to_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(items) => items.into_iter().map(to_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
