//! What a run was asked to do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    body::Node,
    value::{RuleId, Slug, WorkRequestId},
};

/// What a run was asked to do with its subject, as its first report said.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Work {
    /// The kind of work, such as `implement`. It is a slug, except on an interactive run, where it is free text.
    #[serde(rename = "workKind")]
    pub kind: Option<String>,
    /// The host's work request.
    #[serde(rename = "workRequestId")]
    pub request: Option<WorkRequestId>,
    /// The rule that opened the request.
    #[serde(rename = "ruleId")]
    pub rule: Option<RuleId>,
}

impl Work {
    /// Reads the work's fields from a state report's body.
    pub(crate) fn read_from(report: &Node<'_>) -> Self {
        Self {
            request: report.unless_empty("workRequestId"),
            kind: report.optional::<Slug>("workKind").map(String::from),
            rule: report.optional("ruleId"),
        }
    }
}
