//! How far a run has got.

use schemars::JsonSchema;
use serde::Serialize;

use super::Origin;
use crate::{
    body::{self, ReportError},
    record::Usage,
    value::{BridgeId, Count, Title},
};

/// A bridge says that a run is alive, and what it has spent so far. Where an optional field is missing, the last value
/// stays.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProgressReport {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The report's place among the run's progress reports. The highest holds.
    pub seq: Count,
    /// All that the run has spent so far. It reads as estimated, whatever its source.
    pub usage: Option<Usage>,
    /// The largest context of the main session so far.
    pub peak_context_tokens: Option<Count>,
    /// What the run is doing. Of a body's text the first line is kept, cut to 200 characters.
    #[schemars(with = "Option<String>")]
    pub activity: Option<Title>,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

impl ProgressReport {
    /// A sign of life that says nothing more.
    pub fn new(bridge: BridgeId, seq: Count) -> Self {
        Self { bridge, seq, usage: None, peak_context_tokens: None, activity: None, origin: Origin::Rust }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/progress`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let bridge = report.required("bridgeId");
            let seq = report.required("seq");
            let usage = report.optional("usage");
            let peak_context_tokens = report.optional("peakContextTokens");
            let activity = report.text("activity").and_then(Title::cut);
            Some(Self { bridge: bridge?, seq: seq?, usage, peak_context_tokens, activity, origin: Origin::Body })
        })
    }
}
