//! Parses the request bodies that tests write as JSON values.

use serde_json::Value;

use crate::report::ReportError;

/// Parses `body` as the service would parse a request, and panics if it is refused.
#[track_caller]
pub(crate) fn parsed<T>(from_json: fn(&[u8]) -> Result<T, ReportError>, body: &Value) -> T {
    match from_json(body.to_string().as_bytes()) {
        Ok(report) => report,
        Err(refusal) => panic!("{body} is valid, but: {refusal}"),
    }
}
