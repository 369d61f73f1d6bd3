//! The objects in which the API wraps lists of figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ExperimentSummary, Spend, ToolStats};
use crate::{
    Project,
    answer::{ProjectName, list_types},
};

list_types! {
    /// The experiments of a project.
    ExperimentList {
        /// The experiments, sorted by name.
        experiments: ExperimentSummary
    }
    /// Every tool that was called.
    ToolList {
        /// The tools, sorted by their time, the most first.
        tools: ToolStats
    }
}

/// What several projects spent together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SpendAcrossProjects {
    /// The spend of all the projects.
    #[serde(flatten)]
    pub spend: Spend,
    /// The projects that the spend covers.
    pub projects: Vec<ProjectName>,
}

impl SpendAcrossProjects {
    /// The spend of `projects`.
    pub fn new(spend: Spend, projects: &[Project]) -> Self {
        Self { spend, projects: projects.iter().map(ProjectName::from).collect() }
    }
}
