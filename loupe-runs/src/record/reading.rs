//! How an imported run was read from its source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::named_enum;

named_enum! {
    /// How much of a run an importer has found in its source.
    pub enum Extent {
        /// A copy of it, as in a fork of its session. That may lack work, and have other times.
        Copy = "copy",
        /// Perhaps only a part, as where a file is cut or missing.
        Part = "part",
        /// All of it, to its end.
        Whole = "whole",
    }
}

/// How an imported run was read from its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Reading {
    /// The version of the reader. A higher one corrects what a lower one made of the same lines. Default: 0.
    pub reader: u32,
    /// How much of the run it found. Default: `part`.
    pub extent: Extent,
}

impl Reading {
    /// What the version `reader` has found.
    pub fn new(reader: u32, extent: Extent) -> Self {
        Self { reader, extent }
    }
}

impl Default for Reading {
    fn default() -> Self {
        Self::new(0, Extent::Part)
    }
}
