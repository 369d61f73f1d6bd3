//! A bridge asks whether a budget stands in the way of a new run.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, ReportError},
    value::Labels,
};

/// A bridge asks whether a run may start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdmissionRequest {
    /// The labels that the run would have.
    #[schemars(default)]
    pub labels: Labels,
}

impl AdmissionRequest {
    /// Asks about a run with these labels.
    pub fn new(labels: Labels) -> Self {
        Self { labels }
    }

    /// Reads the body of `POST /api/projects/{handle}/admission`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body::or_empty_object(body), |body| {
            Some(Self { labels: body.optional("labels").unwrap_or_default() })
        })
    }
}
