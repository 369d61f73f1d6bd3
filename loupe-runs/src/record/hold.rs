//! Cards whose agents are paused.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{AccountId, ProjectId, RunId, SubjectId, Timestamp, named_enum};

/// A pause of the agents on one card. It refuses a resume and nothing else; bridges read it to start no new work.
///
/// Its serde form is how it is stored, which may change with each [format](crate::store::FORMAT).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// The card's project.
    pub project: ProjectId,
    /// The card.
    pub card: SubjectId,
    /// The run that the host stopped for the hold, if it named one. The retention sweep may have taken that run since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: Option<RunId>,
    /// Who placed the hold; `None` once that account is deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_by: Option<AccountId>,
    /// When the hold began.
    pub held_at: Timestamp,
}

/// Who asks for a [`Hold`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct HoldRequest {
    pub(crate) by: AccountId,
    pub(crate) actor: Actor,
    pub(crate) stopped: Option<RunId>,
}

impl HoldRequest {
    /// A request by the account `by`, made in person or through an agent.
    pub fn new(by: AccountId, actor: Actor) -> Self {
        Self { by, actor, stopped: None }
    }

    /// Remembers the run that the host stopped for the hold. The hold itself stops none.
    pub fn stopped(self, run: RunId) -> Self {
        Self { stopped: Some(run), ..self }
    }
}

named_enum! {
    /// Whether a person acted, or an agent on a person's behalf.
    pub enum Actor {
        /// A person.
        Human = "human",
        /// An agent.
        Agent = "agent",
    }
}
