//! The records that a store keeps about itself.

use serde::{Deserialize, Serialize};

use crate::value::ProjectId;

/// A note about the state of one store. It is not user data, and is never copied to another store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    /// A copy into the store has begun, and has not ended.
    Copying,
    /// A mark that is written only to learn whether the store takes writes.
    Probe,
    /// A run was deleted, and its text may still be in the view or in the store's files.
    Erasing,
}

impl Mark {
    /// The name under which the mark is stored.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Copying => "copying",
            Self::Probe => "probe",
            Self::Erasing => "erasing",
        }
    }
}

/// How far the [migration](crate::store::migration) of one store has got. Like a [`Mark`], it is never copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Migration {
    /// The format that the records are brought to.
    pub(crate) format: u32,
    /// The project and the sequence of the last run that was looked at.
    pub(crate) after: Option<(ProjectId, i64)>,
    /// How many runs were looked at.
    pub(crate) runs: u64,
    pub(crate) is_finished: bool,
}

/// What tells one store from every other. It is never copied, so a restored store has a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoreName {
    pub(crate) id: uuid::Uuid,
    /// How many [checkpoints](crate::Upkeep::checkpoint) were made.
    #[serde(default)]
    pub(crate) checkpoint: u64,
}
