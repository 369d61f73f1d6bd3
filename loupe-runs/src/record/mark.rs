//! What a store holds about itself, and for its host.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::value::Timestamp;

/// A note on one store. It is no data, and is never copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    /// A copy into the store has begun, and has not ended.
    Copying,
    /// It is written only to learn whether the store takes writes.
    Probe,
    /// A run was deleted, and its text may still be in the view or in the store's files.
    Erasing,
}

impl Mark {
    pub(crate) fn scope(self) -> &'static str {
        match self {
            Self::Copying => "copying",
            Self::Probe => "probe",
            Self::Erasing => "erasing",
        }
    }
}

/// Something that the host has signed and then taken back, such as a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Revocation {
    pub(crate) id: Uuid,
    pub(crate) until: Timestamp,
}
