//! Asking for the spend of one project or of several, in the same way.

use loupe_runs::{
    Moment, Project, Result, Runs,
    insight::{Spend, SpendAcrossProjects, SpendQuery},
};
use serde::Serialize;

/// The projects whose spend is asked for.
#[derive(Clone)]
pub(crate) enum SpendScope {
    One(Project),
    Several(Vec<Project>),
}

/// Spend as the API answers it. An answer about several projects also lists them.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum SpendAnswer {
    One(Spend),
    Several(SpendAcrossProjects),
}

impl SpendScope {
    pub(crate) fn projects(&self) -> &[Project] {
        match self {
            Self::One(project) => std::slice::from_ref(project),
            Self::Several(projects) => projects,
        }
    }

    pub(crate) async fn spend(&self, runs: &Runs, query: &SpendQuery) -> Result<Spend> {
        match self {
            Self::One(project) => runs.spend(project, query).await,
            Self::Several(projects) => runs.questions().spend_across(projects, query).await,
        }
    }

    /// The spend, with a title for each group that is a session.
    pub(crate) async fn spend_with_titles(&self, runs: &Runs, query: &SpendQuery) -> Result<Spend> {
        let mut spend = self.spend(runs, query).await?;
        for project in self.projects() {
            runs.questions().name_sessions(project, query, &mut spend).await?;
        }
        Ok(spend)
    }

    /// The spend as `snapshot` has it.
    pub(crate) async fn spend_in(&self, snapshot: &Moment, query: &SpendQuery) -> Result<Spend> {
        match self {
            Self::One(project) => snapshot.spend(project, query).await,
            Self::Several(projects) => snapshot.spend_across(projects, query).await,
        }
    }

    pub(crate) fn answer(&self, spend: Spend) -> SpendAnswer {
        match self {
            Self::One(_) => SpendAnswer::One(spend),
            Self::Several(projects) => SpendAnswer::Several(SpendAcrossProjects::new(spend, projects)),
        }
    }
}
