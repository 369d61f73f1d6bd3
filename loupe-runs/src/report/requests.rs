//! A batch of the paid requests of a run.

use schemars::JsonSchema;
use serde::Serialize;

use super::Origin;
use crate::{
    body::{self, Node, Read, ReportError, read_as_text},
    record::{Lane, ModelUsage, Request},
    value::BridgeId,
};

/// Some paid requests of one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestBatch {
    /// The run's bridge.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The requests, in any order. Each replaces an earlier one with its `seq`.
    #[schemars(length(max = 500))]
    pub requests: Vec<Request>,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

impl RequestBatch {
    /// The most requests in a body.
    pub const MAX: usize = 500;

    /// A batch of these requests, for a run of `bridge`.
    pub fn new(bridge: BridgeId, requests: Vec<Request>) -> Self {
        Self { bridge, requests, origin: Origin::Rust }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/requests`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |batch| {
            let bridge = batch.required("bridgeId");
            let requests = batch.required_list("requests", 0..=Self::MAX)?;
            Some(Self { bridge: bridge?, requests, origin: Origin::Body })
        })
    }
}

read_as_text!(Lane);

impl Read for Request {
    fn read(node: &Node<'_>) -> Option<Self> {
        let request = node.object()?;
        let seq = request.required("seq");
        let at = request.required("at");
        let model = request.required("model");
        let lane = request.optional("lane").unwrap_or_default();
        let thread = request.unless_empty("thread");
        let spent = ModelUsage::read(request);
        let cache_write_1h = request.optional("cacheWrite1hTokens").unwrap_or_default();
        let id = request.unless_empty("id");
        let tier = request.unless_empty("tier");
        let region = request.unless_empty("region");
        let searches = request.optional("searches").unwrap_or_default();

        let ModelUsage { tokens, cost } = spent?;
        if cache_write_1h > tokens.cache_write {
            return request.refuse_field("cacheWrite1hTokens", "must not be over cacheWriteTokens, which includes it");
        }
        Some(Self {
            seq: seq?,
            at: at?,
            model: model?,
            lane,
            thread,
            tokens,
            cache_write_1h,
            id,
            tier,
            region,
            searches,
            cost,
        })
    }
}
