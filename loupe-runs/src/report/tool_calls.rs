//! A batch of the tool calls of a run.

use std::io;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, Node, Read, ReportError, read_as_text},
    record::{CallKind, Timing, ToolCall},
};

/// Some tool calls of one run. A bridge sends at most 500 at a time, and the timing with the last of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCallBatch {
    /// The calls, in any order. Of two with one `seq`, the first counts.
    #[schemars(length(max = 500))]
    pub calls: Vec<ToolCall>,
    /// The run's timing, which replaces both stored values.
    pub timing: Option<Timing>,
}

impl ToolCallBatch {
    /// The most calls in a body.
    pub const MAX: usize = 500;

    /// A batch of these calls, with no timing.
    pub fn new(calls: Vec<ToolCall>) -> Self {
        Self { calls, timing: None }
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}/tool-calls`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, Self::read)
    }

    /// Like [`from_json`](Self::from_json), for a body that is read as it arrives. That is slower, but it never holds
    /// the raw body, which can reach 68 MB and still be valid.
    ///
    /// # Errors
    /// The body cannot be read, is not JSON, or breaks rules.
    pub fn from_json_stream(body: &mut dyn io::Read) -> Result<Self, ReportError> {
        body::read_stream(body, Self::read)
    }

    fn read(report: &Node<'_>) -> Option<Self> {
        let timing = report.optional("timing");
        let calls = report.required_list("calls", 0..=Self::MAX)?;
        Some(Self { calls, timing })
    }
}

read_as_text!(CallKind);

impl Read for ToolCall {
    fn read(node: &Node<'_>) -> Option<Self> {
        let call = node.object()?;
        let seq = call.required("seq");
        let tool = call.required("tool");
        let started_at = call.required("startedAt");
        let kind = call.optional("kind");
        let duration_ms = call.optional("durationMs");
        let is_error = call.optional("isError");
        let background_id = call.optional("backgroundId");
        let waits_on = call.optional("waitsOn");
        let in_subagent = call.required("inSubagent");
        let full_text = call.optional("fullText");
        let signatures = call.required_list("signatures", 0..=20)?;

        Some(Self {
            seq: seq?,
            tool: tool?,
            kind,
            started_at: started_at?,
            duration_ms,
            is_error,
            in_subagent: in_subagent?,
            background_id,
            waits_on,
            signatures,
            full_text,
        })
    }
}

impl Read for Timing {
    fn read(node: &Node<'_>) -> Option<Self> {
        let timing = node.object()?;
        Some(Self { tool_time_ms: timing.optional("toolTimeMs"), idle_gap_ms: timing.optional("idleGapMs") })
    }
}
