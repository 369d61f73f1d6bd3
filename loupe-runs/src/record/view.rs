//! The records of the derived view, a copy of a project's runs in columns. Its *manifest* lists its *segments*.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Identity, is_default};
use crate::value::{ProjectId, RunId, Timestamp};

/// A note that the view is behind on a run. It is written with the run's change, and deleted once a segment has that
/// change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Unfolded {
    pub(crate) project: ProjectId,
    pub(crate) run: RunId,
    /// The identity under which the run is stored. A swept run has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) of: Option<Identity>,
    /// When the note was written.
    pub(crate) at: Timestamp,
}

/// A piece of a segment, or a project's manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ViewChunk {
    pub(crate) project: ProjectId,
    pub(crate) segment: Uuid,
    /// The piece's position within its segment.
    pub(crate) place: i64,
    /// The [version of the view](crate::view::VERSION) that wrote the bytes.
    #[serde(default)]
    pub(crate) layout: u32,
    #[serde(with = "super::serde_forms::bytes")]
    pub(crate) bytes: Vec<u8>,
}
