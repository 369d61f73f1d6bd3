//! How an imported run was read from its source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::named_enum;

named_enum! {
    /// How much of a run an importer has found in its source.
    pub enum Extent {
        /// A copy of the run, as in a fork of its session. The copy may lack work, and have other times.
        Copy = "copy",
        /// Perhaps only a part of the run, as when a file is cut or missing.
        Part = "part",
        /// All of the run, to its end.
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
    /// How much of the run the reader found. Default: `part`.
    pub extent: Extent,
}

impl Reading {
    /// A reading in which the version `reader` has found this much of a run.
    pub fn new(reader: u32, extent: Extent) -> Self {
        Self { reader, extent }
    }
}

impl Default for Reading {
    fn default() -> Self {
        Self::new(0, Extent::Part)
    }
}
