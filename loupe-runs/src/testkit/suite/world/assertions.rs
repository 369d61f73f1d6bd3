//! Assertions on JSON and on errors.

use serde_json::{Map, Value};

/// Asserts that the JSON of a value matches a pattern, in which an object may leave keys out.
macro_rules! assert_like {
    ($actual:expr, $($pattern:tt)+) => {{
        let pattern = serde_json::json!($($pattern)+);
        assert_eq!($crate::testkit::suite::world::only_keys_of(&pattern, &serde_json::json!($actual)), pattern);
    }};
}
pub(crate) use assert_like;

/// Asserts that a call failed with an error that matches a pattern.
macro_rules! assert_fails {
    ($result:expr, $error:pat) => {
        match $result {
            Err($error) => {}
            other => panic!("expected {}, got {other:?}", stringify!($error)),
        }
    };
}
pub(crate) use assert_fails;

/// `actual` with only the keys that `pattern` has, at any depth. An empty object in the pattern keeps all keys.
pub(crate) fn only_keys_of(pattern: &Value, actual: &Value) -> Value {
    match (pattern, actual) {
        (Value::Object(patterns), Value::Object(fields)) if !patterns.is_empty() => {
            let mut kept = Map::new();
            for (key, pattern) in patterns {
                if let Some(field) = fields.get(key) {
                    kept.insert(key.clone(), only_keys_of(pattern, field));
                }
            }
            Value::Object(kept)
        }
        (Value::Array(patterns), Value::Array(items)) if patterns.len() == items.len() => {
            patterns.iter().zip(items).map(|(pattern, item)| only_keys_of(pattern, item)).collect()
        }
        _ => actual.clone(),
    }
}
