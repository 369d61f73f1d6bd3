//! The report with which a bridge keeps imports from counting its work twice.

use schemars::JsonSchema;
use serde::Serialize;

use super::ImportBatch;
use crate::{
    body::{self, ReportError},
    value::{BridgeId, HarnessSessionId, RunKey},
};

/// A bridge names the imports whose work one of its own runs has recorded, so that nothing counts twice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CoverReport {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The keys that an import would give that work.
    #[serde(rename = "runIds")]
    #[schemars(length(max = 500))]
    pub keys: Vec<RunKey>,
    /// The agent's sessions in which that work was done.
    #[serde(rename = "harnessSessionIds")]
    #[schemars(default, length(max = 500))]
    pub sessions: Vec<HarnessSessionId>,
}

impl CoverReport {
    /// A report that a run of `bridge` has recorded the work of the imports `keys`.
    pub fn new(bridge: BridgeId, keys: Vec<RunKey>) -> Self {
        Self { bridge, keys, sessions: Vec::new() }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/covers`, which has at most
    /// [`ImportBatch::MAX`] keys.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let bridge = report.required("bridgeId");
            let keys = report.required_list("runIds", 0..=ImportBatch::MAX)?;
            let sessions = match report.field("harnessSessionIds") {
                Some(sessions) => sessions.list(0..=ImportBatch::MAX)?,
                None => Vec::new(),
            };
            Some(Self { bridge: bridge?, keys, sessions })
        })
    }
}
