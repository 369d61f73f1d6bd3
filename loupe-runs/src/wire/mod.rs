//! The JSON of the API, the events and the export. Every key is present, and is null where its value is unknown.

mod bridge;
mod budget;
pub(crate) mod export;
mod import;
mod insight;
mod report;
mod run;

use serde_json::Value;

/// One object with the keys of all of `objects`.
pub(crate) fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let fields = |object| if let Value::Object(fields) = object { Some(fields) } else { None };
    objects.into_iter().filter_map(fields).flatten().collect()
}
