//! Comparing a run's cost with what its job usually costs.

use std::collections::BTreeMap;

use crate::{
    engine::jobs::{RUNS_OF_A_USUAL_COST, usual_cost_if_dear},
    query::RunFilter,
    record::{Alert, Run},
    service::{Runs, view::View},
    store::{StoreError, Stored},
    value::{Labels, MicroUsd, Subject},
    view::{Field, Flag, Part, Selection},
};

impl Runs {
    /// The alert for a run, if it is dear against the runs of its job that arrived before it.
    pub(crate) async fn alert_if_dear(&self, stored: Stored<Run>) -> Result<Option<Alert>, StoreError> {
        let Stored { record: run, sequence, .. } = stored;
        let Some((key, job)) = run.labels.iter().find(|(key, _)| key.as_str() == Labels::JOB) else { return Ok(None) };
        let Some(cost) = run.cost() else { return Ok(None) };

        let of_job = Selection::of(&RunFilter { labels: vec![(key.clone(), job.clone())], ..RunFilter::default() });
        let view = self.view(run.project, of_job.parts() | Part::Figures | Part::Subjects).await?;
        let earlier_costs = costs_before(&view, &of_job, sequence).await?;
        Ok(usual_cost_if_dear(cost, earlier_costs).map(|usual| Alert::DearRun(Box::new(run), usual)))
    }
}

/// The costs of the last ten closed runs of a job that arrived before the run with the sequence `before`. A run that has
/// cost nothing, such as one that could not log in, says nothing of what is usual, and is left out.
async fn costs_before(view: &View<'_>, of_job: &Selection, before: i64) -> Result<Vec<MicroUsd>, StoreError> {
    let mut costs = BTreeMap::new();
    let mut walk = view.walk(of_job, Part::Figures | Part::Subjects);
    while let Some(matches) = walk.next().await? {
        let segment = &matches.segment;
        for &row in &matches.rows {
            let is_open = Flag::Open.is_in(segment.column(Field::Flags).get(row));
            let is_prompt = segment.column(Field::SubjectKind).text(row) == Subject::SESSION.as_bytes();
            // The column holds 0 for an unknown cost, and otherwise the cost plus 1.
            let micros = segment.column(Field::Cost).get(row).saturating_sub(1);
            if segment.sequence(row) < before && !is_open && !is_prompt && micros > 0 {
                costs.insert(segment.sequence(row), MicroUsd::new(micros));
            }
        }
        while costs.len() > RUNS_OF_A_USUAL_COST {
            costs.pop_first();
        }

        let are_the_latest = costs.keys().all(|&sequence| sequence >= walk.left.end);
        if costs.len() == RUNS_OF_A_USUAL_COST && are_the_latest {
            break;
        }
    }
    Ok(costs.into_values().collect())
}
