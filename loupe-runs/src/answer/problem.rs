//! What the API answers where a request does not succeed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Refusal, body::Violations};

/// An error that a client branches on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ErrorCode {
    /// The error's name, such as `run_not_found`, under the key that older bridges read.
    pub error: String,
    /// The error's name again, under the key that newer bridges read.
    pub code: String,
}

impl ErrorCode {
    /// The error of this name.
    pub fn new(name: impl Into<String>) -> Self {
        let code = name.into();
        Self { error: code.clone(), code }
    }
}

impl From<Refusal> for ErrorCode {
    fn from(refusal: Refusal) -> Self {
        Self::new(serde_json::json!(refusal).as_str().unwrap_or_default())
    }
}

/// A problem object of RFC 9457.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Problem {
    /// Always `about:blank`.
    r#type: String,
    /// The name of the status.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// The cause, in words.
    pub detail: String,
    /// Each rule that the request breaks, where that is the cause.
    #[serde(default, skip_serializing_if = "Violations::is_empty")]
    pub violations: Violations,
    /// The name of the refusal, where a control does not apply.
    #[serde(flatten)]
    pub refusal: Option<ErrorCode>,
}

impl Problem {
    /// A problem with no violations and no refusal.
    pub fn new(status: u16, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank".to_owned(),
            title: title.into(),
            status,
            detail: detail.into(),
            violations: Violations::default(),
            refusal: None,
        }
    }
}
