//! A command as its bridge receives it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    record::{Command, CommandKind, Work},
    value::{
        BridgeId, CommandId, HarnessAccount, ModelName, ProjectId, RunId, RunKey, SessionId, Slug, Subject, Timestamp,
    },
};

/// A request to a bridge about one run, with that run as it was when the request was made.
///
/// Loupe's bridge silently drops a command of any other shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BridgeCommand {
    r#type: MessageType,
    /// The command's id.
    #[serde(rename = "commandId")]
    pub id: CommandId,
    /// What the command asks for.
    pub kind: CommandKind,
    /// When the command stops being offered to the bridge.
    pub expires_at: Timestamp,
    /// The bridge that the command is for.
    #[serde(rename = "bridgeId")]
    pub bridge: BridgeId,
    /// The run's project.
    #[serde(rename = "projectId")]
    pub project: ProjectId,
    /// The server's id of the run.
    #[serde(rename = "runId")]
    pub run: RunId,
    /// The bridge's id of the run.
    pub run_key: Option<RunKey>,
    /// The run's session.
    #[serde(rename = "sessionId")]
    pub session: Option<SessionId>,
    /// What the run is about.
    #[serde(flatten)]
    pub run_subject: Subject,
    /// What the run was asked to do.
    #[serde(flatten)]
    pub work: Work,
    /// The run's harness.
    pub harness: Option<Slug>,
    /// The run's harness account.
    pub account: Option<HarnessAccount>,
    /// The run's model.
    pub run_model: Option<ModelName>,
    /// The run's start.
    pub started_at: Option<Timestamp>,
    /// The run's end.
    pub ended_at: Option<Timestamp>,
    subject: MessageSubject,
    cause: MessageCause,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
enum MessageType {
    #[serde(rename = "bridge.command")]
    Command,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[schemars(inline)]
enum MessageSubject {
    BridgeCommand { id: CommandId },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum MessageCause {
    Person,
}

impl From<Command> for BridgeCommand {
    fn from(command: Command) -> Self {
        let mut work = command.work;
        // An interactive run's kind of work is free text, which the bridge would refuse.
        if let Some(kind) = &work.kind
            && kind.parse::<Slug>().is_err()
        {
            work.kind = None;
        }
        Self {
            r#type: MessageType::Command,
            id: command.id,
            kind: command.kind,
            expires_at: command.expires_at,
            bridge: command.bridge,
            project: command.project,
            run: command.run,
            run_key: command.run_key,
            session: command.session,
            run_subject: command.subject,
            work,
            harness: command.harness.name,
            account: command.harness.account,
            run_model: command.harness.model,
            started_at: command.started_at,
            ended_at: command.ended_at,
            subject: MessageSubject::BridgeCommand { id: command.id },
            cause: MessageCause::Person,
        }
    }
}
