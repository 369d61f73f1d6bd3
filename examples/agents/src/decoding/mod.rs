//! Helpers that the decoders of several agents share.

pub(crate) mod cause;
pub(crate) mod json;
pub(crate) mod tools;
