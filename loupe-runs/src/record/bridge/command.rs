//! The commands that a bridge is asked to carry out.

use serde::{Deserialize, Serialize};

use crate::{
    record::{Harness, Work, is_default},
    value::{
        AccountId, BridgeId, CommandId, ProjectId, Reason, RunId, RunKey, SessionId, Subject, Timestamp, named_enum,
    },
};

named_enum! {
    /// What a person can ask a bridge to do with a run.
    pub enum Control {
        /// Stop a queued or running run.
        Stop = "stop",
        /// Resume the session of an ended run, as a new run.
        Resume = "resume",
        /// Run the command of a failed command run again, as a new run.
        Rerun = "rerun",
    }
}

named_enum! {
    /// What a command asks for.
    pub enum CommandKind {
        /// [`Control::Stop`].
        StopRun = "stop-run",
        /// [`Control::Resume`].
        ResumeRun = "resume-run",
        /// [`Control::Rerun`].
        RerunCommand = "rerun-command",
        /// Report the usage of an interactive run that has closed.
        CollectSessionUsage = "collect-session-usage",
    }
}

impl From<Control> for CommandKind {
    fn from(control: Control) -> Self {
        match control {
            Control::Stop => Self::StopRun,
            Control::Resume => Self::ResumeRun,
            Control::Rerun => Self::RerunCommand,
        }
    }
}

named_enum! {
    /// Where a command stands. It leaves `pending` once.
    pub enum CommandState {
        /// The command waits for the bridge.
        Pending = "pending",
        /// The bridge carried the command out.
        Done = "done",
        /// The bridge refused to carry the command out.
        Refused = "refused",
        /// The bridge did not answer in time.
        Expired = "expired",
        /// A person withdrew the command.
        Cancelled = "cancelled",
    }
}

/// A request to a bridge about one run, with that run as it was when the request was made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Command {
    /// The command's id.
    pub(crate) id: CommandId,
    /// What the command asks for.
    pub(crate) kind: CommandKind,
    /// Where the command stands.
    pub(crate) state: CommandState,
    /// What the bridge said when it answered the command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reason: Option<Reason>,
    /// When the command was asked for.
    pub(crate) requested_at: Timestamp,
    /// When the command stops being offered to the bridge.
    pub(crate) expires_at: Timestamp,
    /// When the command left `pending`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled_at: Option<Timestamp>,
    /// The account of the bridge.
    pub(crate) account: AccountId,
    /// The bridge that the command is for.
    pub(crate) bridge: BridgeId,
    /// The run's project.
    pub(crate) project: ProjectId,
    /// The run.
    pub(crate) run: RunId,
    /// The bridge's id of the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) run_key: Option<RunKey>,
    /// The run's session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) session: Option<SessionId>,
    /// What the run is about.
    pub(crate) subject: Subject,
    /// What the run was asked to do.
    pub(crate) work: Work,
    /// The run's harness, without the harness's id of the session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) harness: Harness,
    /// The run's start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) started_at: Option<Timestamp>,
    /// The run's end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) ended_at: Option<Timestamp>,
}
