//! One run of an import.

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use uuid::Uuid;

use super::Completeness;
use crate::{
    body::{Node, Violations, read_as_text},
    record::{Extent, Reading, Request, Timing, ToolCall, Usage},
    report::{StateReport, state::read_draft},
    value::{BridgeId, Count, RunKey},
};

/// The last report of a run, under a key that is the same wherever and whenever its source is read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = without_bridge)]
pub struct ImportedRun {
    #[serde(rename = "runId")]
    pub(crate) key: RunKey,
    #[serde(flatten)]
    pub(crate) report: StateReport,
    #[serde(flatten)]
    pub(crate) reading: Reading,
    /// All of the run's paid requests. They replace those of an import that knew less, unless the list is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default, length(max = 50_000))]
    pub(crate) requests: Vec<Request>,
    /// All of the run's tool calls. They replace those of an import that knew less, unless the list is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default, length(max = 20_000))]
    pub(crate) tool_calls: Vec<ToolCall>,
    /// Where the run's time went.
    pub(crate) timing: Option<Timing>,
}

impl ImportedRun {
    /// The bridge of every imported run, so that a copy of its source on another machine names the same run.
    pub const BRIDGE: BridgeId = BridgeId::from_uuid(Uuid::from_u128(0x1a90_47ed_0000_8000_8000_0000_0000_0001));

    /// The most tool calls that an imported run has in a body.
    const MAX_TOOL_CALLS: usize = 20_000;

    const STATE_RULE: &str = "must be an outcome or stopped";

    /// The run that `report` closes. The report's own bridge is replaced with [`BRIDGE`](Self::BRIDGE).
    ///
    /// # Errors
    /// The report's state is neither an outcome nor `stopped`.
    pub fn new(key: RunKey, report: StateReport) -> Result<Self, Violations> {
        if report.ending.is_none() {
            let mut violations = Violations::default();
            violations.add("state", Self::STATE_RULE);
            return Err(violations);
        }
        Ok(Self {
            key,
            report: StateReport { bridge: Self::BRIDGE, ..report },
            reading: Reading::default(),
            requests: Vec::new(),
            tool_calls: Vec::new(),
            timing: None,
        })
    }

    /// Says how the run was read, so that it can correct an earlier import.
    #[must_use]
    pub fn read_as(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    /// Gives the run all of its paid requests.
    #[must_use]
    pub fn with_requests(self, requests: Vec<Request>) -> Self {
        Self { requests, ..self }
    }

    /// Gives the run all of its tool calls, and where its time went.
    #[must_use]
    pub fn with_tool_calls(self, tool_calls: Vec<ToolCall>, timing: Option<Timing>) -> Self {
        Self { tool_calls, timing, ..self }
    }

    /// The run's key.
    pub fn key(&self) -> RunKey {
        self.key
    }

    /// What the run spent.
    pub fn usage(&self) -> Option<&Usage> {
        self.report.usage()
    }

    /// The run's paid requests.
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// The run's tool calls.
    pub fn tool_calls(&self) -> &[ToolCall] {
        &self.tool_calls
    }

    /// Where the run's time went.
    pub fn timing(&self) -> Option<Timing> {
        self.timing
    }

    /// How much of the run this report knows.
    pub fn completeness(&self) -> Completeness {
        let ended_at = self.report.ending.as_ref().map(|ending| ending.at);
        let requests = self.requests.len().min(Request::MAX_PER_RUN as usize) as u32;
        Completeness::new(self.usage(), ended_at, self.reading, requests)
    }

    pub(super) fn read(run: &Node<'_>) -> Option<Self> {
        let key = run.required("runId");
        let draft = read_draft(run, Some(Self::BRIDGE));
        let reader = read_reader_version(run);
        let extent = run.optional("extent").unwrap_or(Extent::Part);
        let requests = run.optional_list("requests", 0..=Request::MAX_PER_RUN as usize).unwrap_or_default();
        let tool_calls = run.optional_list("toolCalls", 0..=Self::MAX_TOOL_CALLS).unwrap_or_default();
        let timing = run.optional("timing");
        let report = run.between_fields(|rules| draft.finish(rules))?;

        let Ok(imported) = Self::new(key?, report) else { return run.refuse_field("state", Self::STATE_RULE) };
        Some(Self { reading: Reading::new(reader, extent), requests, tool_calls, timing, ..imported })
    }
}

read_as_text!(Extent);

/// Reads the field `reader` of a batch or a run. It is 0 if it is missing.
pub(super) fn read_reader_version(object: &Node<'_>) -> u32 {
    let version: Count = object.optional("reader").unwrap_or_default();
    version.get().try_into().unwrap_or(u32::MAX)
}

/// Takes `bridgeId` out of the required keys of a schema, since an imported run needs none.
fn without_bridge(schema: &mut Schema) {
    if let Some(required) = schema.get_mut("required").and_then(|keys| keys.as_array_mut()) {
        required.retain(|key| key != "bridgeId");
    }
}
