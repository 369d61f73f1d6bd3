//! What a page says, once, of the control that led to it.

use loupe_runs::Refusal;
use serde::{Deserialize, Serialize};

/// A notice serializes as a bare name, which a cookie carries to the next page.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Notice {
    Refused(Refusal),
    Done(Confirmation),
}

/// What a control has done. Only a control whose effect is not plain from the next page has a confirmation.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Confirmation {
    RunDismissed,
    RunDeleted,
    SessionClosed,
    BudgetSaved,
    BudgetRemoved,
    JobRemoved,
}

impl Confirmation {
    pub(super) fn message(self) -> &'static str {
        match self {
            Self::RunDismissed => "The run is dismissed, and needs no attention any more.",
            Self::RunDeleted => "The run is deleted. Its cost still counts.",
            Self::SessionClosed => "The session is closed.",
            Self::BudgetSaved => "The budget is saved.",
            Self::BudgetRemoved => "The budget is removed.",
            Self::JobRemoved => "The schedule is removed. The job's next run with --expect sets it again.",
        }
    }
}
