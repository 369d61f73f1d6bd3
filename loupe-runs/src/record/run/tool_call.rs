//! The tool calls of a run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    record::{is_default, with_millis},
    value::{BackgroundId, CallSeq, Count, ProjectId, RunId, Signature, Timestamp, ToolInput, ToolName, named_enum},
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCall {
    /// The call's place in the run.
    pub seq: CallSeq,
    /// The tool, such as `Bash`.
    pub tool: ToolName,
    /// What the call does. A bridge that is older than call kinds does not say.
    pub kind: Option<CallKind>,
    /// When the call started, to the millisecond.
    #[serde(serialize_with = "with_millis")]
    pub started_at: Timestamp,
    /// How long the call took. It is unknown if the stream holds no result of the call.
    pub duration_ms: Option<Count>,
    /// Whether the tool answered with an error. It is unknown if the stream holds no result of the call.
    pub is_error: Option<bool>,
    /// Whether a subagent made the call.
    pub in_subagent: bool,
    /// The background task that the call started.
    pub background_id: Option<BackgroundId>,
    /// The background task that the call reads.
    pub waits_on: Option<BackgroundId>,
    /// For a shell call, each command's program and subcommand; for any other, the tool.
    #[schemars(length(max = 20))]
    pub signatures: Vec<Signature>,
    /// The call's whole input. Stored only where the project collects it.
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
    #[serde(with = "WithoutNulls")]
    pub(crate) call: ToolCall,
}

/// The stored form of a [`ToolCall`]. Calls are most of a store, and their form in the API, which has every key, would
/// take a quarter more room.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolCall")]
struct WithoutNulls {
    seq: CallSeq,
    tool: ToolName,
    #[serde(default, skip_serializing_if = "is_default")]
    kind: Option<CallKind>,
    started_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    duration_ms: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    is_error: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    in_subagent: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    background_id: Option<BackgroundId>,
    #[serde(default, skip_serializing_if = "is_default")]
    waits_on: Option<BackgroundId>,
    #[serde(default, skip_serializing_if = "is_default")]
    signatures: Vec<Signature>,
    #[serde(default, skip_serializing_if = "is_default")]
    full_text: Option<ToolInput>,
}

/// Running totals over a run's tool calls, so that a batch never rereads the earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CallTally {
    pub(crate) count: Count,
    pub(crate) failed: Count,
    pub(crate) longest_ms: Option<Count>,
    /// The summed duration of the main session's calls that start a subagent. It is `None` once a call of the main
    /// session has no kind.
    pub(crate) subagent_ms: Option<Count>,
}

impl CallTally {
    /// The tally of no calls.
    pub(crate) const EMPTY: Self =
        Self { count: Count::ZERO, failed: Count::ZERO, longest_ms: None, subagent_ms: Some(Count::ZERO) };
}

/// What a run's calls add up to, by the name of their tool.
pub(crate) type ToolTallies = BTreeMap<String, ToolTally>;

/// The most tools that have a tally of their own, since the tallies are in the run's record. The calls of any further
/// tools are counted under [`OTHER_TOOLS`].
const MAX_TOOLS: usize = 256;
const OTHER_TOOLS: &str = "(other tools)";

/// Adds a call to the tally of its tool.
pub(crate) fn count_by_tool(tools: &mut ToolTallies, call: &ToolCall) {
    let has_room = tools.len() < MAX_TOOLS || tools.contains_key(call.tool.as_str());
    let name = if has_room { call.tool.as_str() } else { OTHER_TOOLS };

    let tally = tools.entry(name.to_owned()).or_default();
    tally.calls += 1.into();
    if call.is_error == Some(true) {
        tally.errors += 1.into();
    }
    tally.ms += call.duration_ms.unwrap_or_default();
    tally.longest_ms = tally.longest_ms.max(call.duration_ms);
}

/// What a run's calls of one tool add up to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "ToolTallyRow", into = "ToolTallyRow")]
pub(crate) struct ToolTally {
    pub(crate) calls: Count,
    pub(crate) errors: Count,
    pub(crate) ms: Count,
    pub(crate) longest_ms: Option<Count>,
}

/// A [`ToolTally`] is stored as a list of its fields, since a run has one for each of its tools.
type ToolTallyRow = (Count, Count, Count, Option<Count>);

impl From<ToolTallyRow> for ToolTally {
    fn from((calls, errors, ms, longest_ms): ToolTallyRow) -> Self {
        Self { calls, errors, ms, longest_ms }
    }
}

impl From<ToolTally> for ToolTallyRow {
    fn from(tally: ToolTally) -> Self {
        (tally.calls, tally.errors, tally.ms, tally.longest_ms)
    }
}

/// Where a run's time went, as its bridge measured it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timing {
    /// The time that the main session spent in tool calls, overlaps counted once.
    pub tool_time_ms: Option<Count>,
    /// The sum of the pauses of more than 300 seconds.
    pub idle_gap_ms: Option<Count>,
}
