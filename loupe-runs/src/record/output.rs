//! What a run prints while it goes.

use serde::{Deserialize, Serialize};

use super::{Identity, is_default};

/// How much of a run's output is stored. Each piece is added under its version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputHead {
    pub(crate) of: Identity,
    pub(crate) length: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_capped: bool,
    /// The sweep has begun to delete the pieces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_sealed: bool,
}

impl OutputHead {
    pub(crate) fn empty(of: Identity) -> Self {
        Self { of, length: 0, is_capped: false, is_sealed: false }
    }
}

/// Whole characters of an output, which are found by the offset of their end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputPiece {
    pub(crate) of: Identity,
    pub(crate) end: u32,
    /// As bytes, since offsets count a NUL, which not every store takes in a text.
    #[serde(with = "super::bytes")]
    pub(crate) text: Vec<u8>,
}
