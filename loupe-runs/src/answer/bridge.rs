//! Bridges, and what is asked of them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    record::{Bridge, BridgeCommand, Command, CommandKind, CommandState, WorkerPool},
    value::{BridgeId, BridgeName, Cause, CliVersion, CommandId, ProjectId, Reason, Slug, SubjectId, Timestamp},
};

/// A bridge as its heartbeats describe it, and whether it is alive.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BridgeStatus {
    /// The id that the bridge gave itself.
    #[serde(rename = "bridgeId")]
    pub id: BridgeId,
    /// The name that the bridge gave itself.
    pub name: Option<BridgeName>,
    /// The version of the bridge's program.
    pub cli_version: CliVersion,
    /// The bridge's last heartbeat, on the server's clock.
    pub last_seen_at: Timestamp,
    /// Whether the bridge's last heartbeat is at most three intervals old.
    pub live: bool,
    /// Whether a person asked the bridge to take no new work.
    pub pause_requested: bool,
    /// Whether the bridge says that it is paused.
    pub paused: bool,
    /// What the bridge can do: `commands`, `rerun-command`, `session-usage`.
    pub capabilities: Vec<Slug>,
    /// The bridge's worker pools.
    #[serde(rename = "workerPools")]
    pub pools: Vec<WorkerPool>,
}

impl BridgeStatus {
    pub(crate) fn new(bridge: Bridge, live: bool) -> Self {
        Self {
            id: bridge.id,
            name: bridge.name,
            cli_version: bridge.cli_version,
            last_seen_at: bridge.last_seen_at,
            live,
            pause_requested: bridge.pause_requested,
            paused: bridge.paused,
            capabilities: bridge.capabilities,
            pools: bridge.pools,
        }
    }
}

/// A command, as its run shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CommandStatus {
    /// The command's id.
    #[serde(rename = "commandId")]
    pub id: CommandId,
    /// What the command asks for.
    pub kind: CommandKind,
    /// Where the command stands.
    pub state: CommandState,
    /// What the bridge said when it answered the command.
    pub reason: Option<Reason>,
    /// When the command was asked for.
    pub requested_at: Timestamp,
    /// When the command stops being offered to the bridge.
    pub expires_at: Timestamp,
    /// When the command left `pending`.
    pub settled_at: Option<Timestamp>,
}

impl From<Command> for CommandStatus {
    fn from(Command { id, kind, state, reason, requested_at, expires_at, settled_at, .. }: Command) -> Self {
        Self { id, kind, state, reason, requested_at, expires_at, settled_at }
    }
}

/// What a bridge learns from its heartbeat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HeartbeatAnswer {
    /// Whether a person asked the bridge to take no new work.
    pub paused: bool,
    /// The commands that wait for the bridge and have not run out of time, oldest first.
    #[serde(deserialize_with = "known_commands")]
    pub commands: Vec<BridgeCommand>,
}

/// What a bridge learns from a run's progress.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProgressAnswer {
    /// The commands that wait on the run and have not run out of time.
    #[serde(deserialize_with = "known_commands")]
    pub commands: Vec<BridgeCommand>,
    /// Why the run must stop although no person asked for that: a blocking budget that covers it is exceeded.
    pub stop: Option<Cause>,
}

/// Leaves out a command of a kind that only a newer server knows, so that the others and the stop still arrive.
fn known_commands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<BridgeCommand>, D::Error> {
    let commands = Vec::<serde_json::Value>::deserialize(deserializer)?;
    Ok(commands.into_iter().filter_map(|command| serde_json::from_value(command).ok()).collect())
}

/// A card whose agents are paused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CardHold {
    /// The card's project.
    #[serde(rename = "projectId")]
    pub project: ProjectId,
    /// The card.
    #[serde(rename = "cardId")]
    pub card: SubjectId,
}
