//! What a bridge is told of its report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommandStatus;
use crate::{
    body::Violations,
    record::CommandState,
    value::{Cause, CommandId, RunId, VariantName},
};

/// A report was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// The server's id of the run.
    pub id: RunId,
    /// Whether the report wrote a history row, as opposed to being a repeat. Over HTTP the status says so: 201 or 200.
    #[serde(skip)]
    pub is_new: bool,
}

impl Receipt {
    pub(crate) fn repeat(id: RunId) -> Self {
        Self { id, is_new: false }
    }
}

/// The usage of a session was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UsageReceipt {
    /// How many runs the report was for.
    pub runs: usize,
    /// How many of those runs went from unknown usage to known, or from estimated to reported.
    pub updated: usize,
}

/// A batch of tool calls was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallsReceipt {
    /// How many of the batch's calls were new.
    pub stored: usize,
}

/// A batch of paid requests was taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestsReceipt {
    /// How many of the batch's requests were new, or have replaced a different one.
    pub stored: usize,
    /// Whether some requests were left out, since their `seq` is past the 50,000 that a run keeps.
    #[serde(rename = "capped")]
    pub is_capped: bool,
}

/// How much of a run's output is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OutputReceipt {
    /// The stored length in bytes of UTF-8, which is the offset at which more is taken.
    pub length: u64,
    /// Whether the output has reached the most that is kept.
    #[serde(rename = "capped")]
    pub is_capped: bool,
}

/// A bridge's answer to a command was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CommandReceipt {
    /// The command.
    #[serde(rename = "commandId")]
    pub id: CommandId,
    /// Where the command stands. A command that was settled already keeps its state.
    pub state: CommandState,
}

impl From<CommandStatus> for CommandReceipt {
    fn from(CommandStatus { id, state, .. }: CommandStatus) -> Self {
        Self { id, state }
    }
}

/// The variant that a card runs with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PinnedVariant {
    /// The variant.
    pub variant: VariantName,
    /// The variant that the card has just had to give up, since the rule no longer offers it.
    pub switched_from: Option<VariantName>,
}

/// What became of one run of an import.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "result", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Imported {
    /// The run is new.
    Created {
        /// The server's id of the run.
        id: RunId,
    },
    /// An earlier import knew less of the run, and is corrected.
    Revised {
        /// The server's id of the run.
        id: RunId,
    },
    /// An earlier import knew as much of the run.
    Known {
        /// The server's id of the run.
        id: RunId,
    },
    /// A bridge's own run has recorded the same work, so the imported run is not stored.
    Covered {
        /// The server's id of that other run.
        id: RunId,
    },
    /// The run breaks rules.
    Refused {
        /// The rules that the run breaks.
        violations: Violations,
    },
}

/// Whether a new run may start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AdmissionAnswer {
    /// Why the run should not start, if a budget stands in its way.
    pub stop: Option<Cause>,
}

impl From<Option<Cause>> for AdmissionAnswer {
    fn from(stop: Option<Cause>) -> Self {
        Self { stop }
    }
}

/// What became of some [telemetry](crate::Reports::telemetry).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TelemetryReceipt {
    /// How many events were left out, since their session is another person's, or is said to be its own subagent.
    pub refused: usize,
}
