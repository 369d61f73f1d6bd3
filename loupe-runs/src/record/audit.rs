//! The audit list: what people have done in a project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Control;
use crate::value::{AccountId, EventId, ProjectId, Timestamp, named_enum};

named_enum! {
    /// What a person has done.
    pub enum AuditAction {
        /// Asked for the stop of a run.
        Stop = "stop",
        /// Asked for the resume of a run.
        Resume = "resume",
        /// Asked for a command to run again.
        Rerun = "rerun",
        /// Withdrew the request that waited on a run.
        CancelCommand = "cancel-command",
        /// Said that a run needs no attention.
        Dismiss = "dismiss",
        /// Closed an interactive run.
        Close = "close",
        /// Deleted a run.
        DeleteRun = "delete-run",
        /// Set or changed a budget.
        SetBudget = "set-budget",
        /// Removed a budget.
        RemoveBudget = "remove-budget",
        /// Set or changed the schedule of a job.
        SetJob = "set-job",
        /// Removed the schedule of a job.
        RemoveJob = "remove-job",
        /// Paused the agents on a card.
        HoldCard = "hold-card",
        /// Ended the pause of a card.
        ReleaseCard = "release-card",
        /// Paused a bridge.
        PauseBridge = "pause-bridge",
        /// Ended the pause of a bridge.
        UnpauseBridge = "unpause-bridge",
    }
}

impl From<Control> for AuditAction {
    fn from(control: Control) -> Self {
        match control {
            Control::Stop => Self::Stop,
            Control::Resume => Self::Resume,
            Control::Rerun => Self::Rerun,
        }
    }
}

/// One control, deletion or change that was carried out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditEntry {
    /// When it was done, on the server's clock.
    pub at: Timestamp,
    /// Who did it: the `user` that their token stamps, else their name.
    pub actor: String,
    /// What they did.
    pub action: AuditAction,
    /// The id of the run, the card or the bridge, or the name of the budget or the job.
    pub subject: String,
}

/// An [`AuditEntry`] as it is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AuditRow {
    pub(crate) project: ProjectId,
    pub(crate) id: EventId,
    /// The actor's account. It is `None` once that account is deleted.
    pub(crate) account: Option<AccountId>,
    pub(crate) entry: AuditEntry,
}

impl AuditRow {
    /// Removes who did it, and keeps what was done.
    pub(crate) fn forget_actor(&mut self) {
        self.account = None;
        self.entry.actor = "a deleted account".to_owned();
    }
}
