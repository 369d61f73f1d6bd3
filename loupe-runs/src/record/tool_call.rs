//! The tool calls of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{
    BackgroundId, CallSeq, Count, ProjectId, RunId, Signature, Timestamp, ToolInput, ToolName, named_enum,
};

named_enum! {
    /// What a tool call does, as the bridge's harness adapter says.
    pub enum CallKind {
        /// Runs shell commands.
        Shell = "shell",
        /// Starts a subagent.
        Subagent = "subagent",
        /// Anything else.
        Tool = "tool",
    }
}

/// One call of a tool by a worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Its place in the run.
    pub seq: CallSeq,
    /// The tool, such as `Bash`.
    pub tool: ToolName,
    /// What it does; `None` from a bridge older than call kinds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<CallKind>,
    /// When it started, to the millisecond.
    pub started_at: Timestamp,
    /// How long it took; `None` where the stream holds no result of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duration_ms: Option<Count>,
    /// Whether the tool answered with an error; `None` where the stream holds no result of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: Option<bool>,
    /// Whether a subagent made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_subagent: bool,
    /// The background task that it started.
    #[serde(default, skip_serializing_if = "is_default")]
    pub background_id: Option<BackgroundId>,
    /// The background task that it reads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waits_on: Option<BackgroundId>,
    /// For a shell call, each command's program and subcommand; for any other, the tool.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signatures: Vec<Signature>,
    /// Its whole input. Stored only where the project collects it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub full_text: Option<ToolInput>,
}

impl ToolCall {
    /// A call of the main session, of which nothing more is known.
    pub fn new(seq: CallSeq, tool: ToolName, started_at: Timestamp) -> Self {
        Self {
            seq,
            tool,
            kind: None,
            started_at,
            duration_ms: None,
            is_error: None,
            in_subagent: false,
            background_id: None,
            waits_on: None,
            signatures: Vec::new(),
            full_text: None,
        }
    }
}

/// A [`ToolCall`] as it is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunToolCall {
    pub(crate) project: ProjectId,
    pub(crate) run: RunId,
    pub(crate) call: ToolCall,
}

/// What a run's calls of each tool add up to.
pub(crate) type ToolTallies = BTreeMap<String, ToolTally>;

/// It is stored as a list, since a run has one for each of its tools.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Count, Count, Count, Option<Count>)", into = "(Count, Count, Count, Option<Count>)")]
pub(crate) struct ToolTally {
    pub(crate) calls: Count,
    pub(crate) errors: Count,
    pub(crate) ms: Count,
    pub(crate) longest_ms: Option<Count>,
}

impl From<(Count, Count, Count, Option<Count>)> for ToolTally {
    fn from((calls, errors, ms, longest_ms): (Count, Count, Count, Option<Count>)) -> Self {
        Self { calls, errors, ms, longest_ms }
    }
}

impl From<ToolTally> for (Count, Count, Count, Option<Count>) {
    fn from(tally: ToolTally) -> Self {
        (tally.calls, tally.errors, tally.ms, tally.longest_ms)
    }
}

/// Where a run's time went, as its bridge measured it. `None` is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// The time that the main session spent in tool calls, overlaps counted once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_time_ms: Option<Count>,
    /// The sum of the pauses of more than 300 seconds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_gap_ms: Option<Count>,
}
