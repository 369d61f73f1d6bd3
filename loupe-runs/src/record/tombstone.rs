//! The record that remembers a deletion.

use serde::{Deserialize, Serialize};

use crate::value::{AccountId, ProjectId};

/// Marks a project or an account as deleted for good. Every write checks that its owners have none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    pub(crate) of: Owner,
    /// Whether all records of the project or the account are gone yet.
    pub(crate) erased: bool,
}

/// A project or an account, which records belong to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Owner {
    Project(ProjectId),
    Account(AccountId),
}
