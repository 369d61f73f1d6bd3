//! What a run prints while it goes.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, ReportError},
    value::{BridgeId, Count},
};

/// A bridge sends more of a run's output.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OutputReport {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// How many bytes of UTF-8 come before the text.
    pub offset: Count,
    /// The text, which is kept as it is.
    pub text: String,
    /// Whether the bridge leaves out what follows, so that the output is capped after this text.
    #[serde(rename = "capped", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

impl OutputReport {
    /// The most bytes of a run's output that are kept.
    pub const MAX_BYTES: usize = 8 << 20;

    /// A report that `text` follows the first `offset` bytes of the output.
    pub fn new(bridge: BridgeId, offset: u64, text: impl Into<String>) -> Self {
        Self { bridge, offset: Count::new(offset), text: text.into(), is_cut: false }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/output`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let bridge = report.required("bridgeId");
            let offset = report.required("offset");
            let is_cut = report.optional("capped").unwrap_or(false);
            let text = report.required_field("text")?.string()?.to_owned();
            Some(Self { bridge: bridge?, offset: offset?, text, is_cut })
        })
    }
}
