//! The objects in which the API wraps lists.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BridgeStatus, CardHold, Imported};
use crate::{
    Project,
    query::Cursor,
    record::{AuditEntry, BudgetStatus},
    value::ProjectId,
};

/// Declares structs that each wrap one list, under the key that it has in the API.
macro_rules! list_types {
    ($(#[$doc:meta] $name:ident { #[$field_doc:meta] $field:ident: $item:ty })+) => {$(
        #[$doc]
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[non_exhaustive]
        pub struct $name {
            #[$field_doc]
            pub $field: Vec<$item>,
        }

        impl From<Vec<$item>> for $name {
            fn from($field: Vec<$item>) -> Self {
                Self { $field }
            }
        }
    )+};
}
pub(crate) use list_types;

list_types! {
    /// The bridges that follow a project.
    BridgeList {
        /// The bridges, in the order of their first heartbeats.
        bridges: BridgeStatus
    }
    /// How each budget of a project stands.
    BudgetList {
        /// The budgets, sorted by name.
        budgets: BudgetStatus
    }
    /// The cards whose agents are paused, in all of an account's projects.
    HoldList {
        /// The holds, oldest first.
        holds: CardHold
    }
    /// What became of the runs of an import.
    ImportAnswer {
        /// An answer for each run, in the order of the import.
        runs: Imported
    }
}

/// A page of what people have done in a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AuditPage {
    /// The entries, the latest first.
    pub entries: Vec<AuditEntry>,
    /// Where the next page begins; null on the last.
    pub next: Option<Cursor>,
}

/// A project's id and name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProjectName {
    /// The project's id.
    pub id: ProjectId,
    /// The project's name.
    pub name: String,
}

impl From<&Project> for ProjectName {
    fn from(project: &Project) -> Self {
        Self { id: project.id, name: project.name.clone() }
    }
}
