//! The tool calls of a run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCall {
    /// Its place in the run.
    pub seq: CallSeq,
    /// The tool, such as `Bash`.
    pub tool: ToolName,
    /// What it does. A bridge that is older than call kinds does not say.
    pub kind: Option<CallKind>,
    /// When it started, to the millisecond.
    #[serde(serialize_with = "with_millis")]
    pub started_at: Timestamp,
    /// How long it took, unless the stream holds no result of it.
    pub duration_ms: Option<Count>,
    /// Whether the tool answered with an error, unless the stream holds no result of it.
    pub is_error: Option<bool>,
    /// Whether a subagent made it.
    pub in_subagent: bool,
    /// The background task that it started.
    pub background_id: Option<BackgroundId>,
    /// The background task that it reads.
    pub waits_on: Option<BackgroundId>,
    /// For a shell call, each command's program and subcommand; for any other, the tool.
    #[schemars(length(max = 20))]
    pub signatures: Vec<Signature>,
    /// Its whole input. Stored only where the project collects it.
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

pub(super) fn with_millis<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        serializer.collect_str(&format_args!("{time:#}"))
    } else {
        time.serialize(serializer)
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

/// Calls are most of a store, and their JSON, which has every key, would take a quarter more room than this.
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
    /// `None` once a call of the main session has no kind.
    pub(crate) subagent_ms: Option<Count>,
}

/// What a run's calls of each tool add up to.
pub(crate) type ToolTallies = BTreeMap<String, ToolTally>;

/// A run's tallies are in its record, so the calls of any further tools are counted under one name.
const MOST_TOOLS: usize = 256;
const OTHER_TOOLS: &str = "(other tools)";

pub(crate) fn count_by_tool(tools: &mut ToolTallies, call: &ToolCall) {
    let has_room = tools.len() < MOST_TOOLS || tools.contains_key(call.tool.as_str());
    let tally = tools.entry(if has_room { call.tool.as_str() } else { OTHER_TOOLS }.to_owned()).or_default();
    tally.calls += 1.into();
    tally.errors += u32::from(call.is_error == Some(true)).into();
    tally.ms += call.duration_ms.unwrap_or_default();
    tally.longest_ms = tally.longest_ms.max(call.duration_ms);
}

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
