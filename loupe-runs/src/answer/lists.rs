//! The objects in which the API wraps what a call gives as a plain list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BridgeStatus, CardHold, Imported};
use crate::{
    Project,
    insight::{ExperimentSummary, Spend, ToolStats},
    query::Cursor,
    record::{AuditEntry, BudgetStatus},
    value::ProjectId,
};

macro_rules! lists {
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

lists! {
    /// The bridges that follow a project.
    BridgeList {
        /// In the order of their first heartbeats.
        bridges: BridgeStatus
    }
    /// How each budget of a project stands.
    BudgetList {
        /// By name.
        budgets: BudgetStatus
    }
    /// The experiments of a project.
    ExperimentList {
        /// By name.
        experiments: ExperimentSummary
    }
    /// The cards whose agents are paused, in all of an account's projects.
    HoldList {
        /// Oldest first.
        holds: CardHold
    }
    /// What became of the runs of an import.
    ImportAnswer {
        /// An answer for each, in their order.
        runs: Imported
    }
    /// Every tool that was called.
    ToolList {
        /// The one with the most time first.
        tools: ToolStats
    }
}

/// A page of what people have done in a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AuditPage {
    /// The latest first.
    pub entries: Vec<AuditEntry>,
    /// Where the next page begins; null on the last.
    pub next: Option<Cursor>,
}

/// A project's id and name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProjectName {
    /// Its id.
    pub id: ProjectId,
    /// Its name.
    pub name: String,
}

impl From<&Project> for ProjectName {
    fn from(project: &Project) -> Self {
        Self { id: project.id, name: project.name.clone() }
    }
}

/// What several projects spent together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SpendAcrossProjects {
    /// Their spend.
    #[serde(flatten)]
    pub spend: Spend,
    /// The projects that it covers.
    pub projects: Vec<ProjectName>,
}

impl SpendAcrossProjects {
    /// The spend of `projects`.
    pub fn new(spend: Spend, projects: &[Project]) -> Self {
        Self { spend, projects: projects.iter().map(ProjectName::from).collect() }
    }
}
