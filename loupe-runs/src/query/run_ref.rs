//! How a reader names a run.

use std::str::FromStr;

use crate::value::{InvalidValue, RunId, RunKey};

/// Names one run of a project. It comes from a [`RunId`], from a [`RunKey`] that only one run of the project has, or
/// from a text that may be either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RunRef {
    pub(crate) id: Option<RunId>,
    pub(crate) key: Option<RunKey>,
}

impl From<RunId> for RunRef {
    fn from(id: RunId) -> Self {
        Self { id: Some(id), key: None }
    }
}

impl From<RunKey> for RunRef {
    fn from(key: RunKey) -> Self {
        Self { id: None, key: Some(key) }
    }
}

impl FromStr for RunRef {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Ok(Self { id: Some(text.parse()?), key: Some(text.parse()?) })
    }
}
