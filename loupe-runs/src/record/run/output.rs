//! The stored form of what a run prints while it goes.

use serde::{Deserialize, Serialize};

use crate::record::{Identity, is_default};

/// How much of a run's output is stored. Each new piece is committed with this record, so its version decides between
/// two texts at one offset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputHead {
    pub(crate) of: Identity,
    /// The stored length, in bytes of UTF-8.
    pub(crate) length: u32,
    /// Whether the output takes no more text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_capped: bool,
    /// Whether the removal of the run has begun to delete the pieces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_sealed: bool,
}

impl OutputHead {
    pub(crate) fn empty(of: Identity) -> Self {
        Self { of, length: 0, is_capped: false, is_sealed: false }
    }
}

/// A piece of a run's output. It holds whole characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputPiece {
    pub(crate) of: Identity,
    /// The offset just after the piece, by which it is found.
    pub(crate) end: u32,
    /// The text as bytes. A NUL must be kept, since offsets count it, and not every store takes one in a string.
    #[serde(with = "crate::record::serde_forms::bytes")]
    pub(crate) text: Vec<u8>,
}
