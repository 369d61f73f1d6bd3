//! Comparing a run's cost with what its job usually costs.
//!
//! A run is *dear* if it costs over three times the median of the job's earlier runs, and at least a dollar more. A
//! run's *sequence* is its number in the order of arrival.

use std::collections::BTreeMap;

use super::command_costs::{CommandCosts, cost_of_prompts_since};
use crate::{
    alert::Alert,
    engine::jobs::{BASELINE_RUNS, can_be_dear, usual_cost_if_dear},
    query::RunFilter,
    record::Run,
    service::view::View,
    store::{StoreError, Stored},
    value::{Labels, MicroUsd},
    view::{Field, Flag, Part, Parts, Selection},
};

impl View<'_> {
    /// The parts that a view needs for [`alert_if_dear`](Self::alert_if_dear).
    pub(crate) fn parts_for_dear_runs() -> Parts {
        Part::Runs | Part::Figures | Part::Subjects | Part::Sessions | Part::Labels
    }

    /// The alert for a run, if it is dear against the runs of its job that arrived before it.
    pub(crate) async fn alert_if_dear(&self, stored: Stored<Run>) -> Result<Option<Alert>, StoreError> {
        let Stored { record: run, sequence, .. } = stored;
        let Some((key, job)) = run.labels.iter().find(|(key, _)| key.as_str() == Labels::JOB) else { return Ok(None) };
        let of_job = RunFilter { labels: vec![(key.clone(), job.clone())], ..RunFilter::default() };
        if !run.has_agent() {
            return self.alert_if_command_is_dear(run, sequence, &of_job).await;
        }

        let Some(cost) = run.cost() else { return Ok(None) };
        let earlier_costs = costs_before(self, &Selection::of(&of_job), sequence).await?;
        Ok(usual_cost_if_dear(cost, earlier_costs).map(|usual| Alert::DearRun(Box::new(run), usual)))
    }

    /// The alert for the run of a plain command, which has this `sequence`, if its prompts make it dear.
    async fn alert_if_command_is_dear(
        &self,
        run: Run,
        sequence: i64,
        of_job: &RunFilter,
    ) -> Result<Option<Alert>, StoreError> {
        let Some(start) = run.started_at else { return Ok(None) };
        // Most commands start no agent, and this reads only the latest segments to find that out.
        if !can_be_dear(cost_of_prompts_since(self, of_job, start).await?) {
            return Ok(None);
        }

        let costs = CommandCosts::read(self, &Selection::of(of_job), sequence).await?;
        let Some(cost) = costs.of(sequence) else { return Ok(None) };
        let usual = usual_cost_if_dear(cost, costs.before(sequence));
        Ok(usual.map(|usual| Alert::DearCommand { run: Box::new(run), cost, usual }))
    }
}

/// The costs of the last ten closed runs of a job that arrived before the run with the sequence `before`. A run that
/// has cost nothing, such as one that could not log in, says nothing of what is usual, and is left out.
async fn costs_before(view: &View<'_>, of_job: &Selection, before: i64) -> Result<Vec<MicroUsd>, StoreError> {
    let mut costs = BTreeMap::new();
    let mut walk = view.walk(of_job, Part::Figures | Part::Subjects);
    while let Some(matches) = walk.next().await? {
        let segment = &matches.segment;
        for &row in &matches.rows {
            let is_open = Flag::Open.is_in(segment.column(Field::Flags).get(row));
            let micros = segment.cost_micros(row).unwrap_or(0);
            if segment.sequence(row) < before && !is_open && !segment.is_prompt(row) && micros > 0 {
                costs.insert(segment.sequence(row), MicroUsd::new(micros));
            }
        }
        while costs.len() > BASELINE_RUNS {
            costs.pop_first();
        }

        // The walk has met every run from `remaining.end` on, so none that is yet to come can replace one of those.
        let are_the_latest = costs.keys().all(|&sequence| sequence >= walk.remaining.end);
        if costs.len() == BASELINE_RUNS && are_the_latest {
            break;
        }
    }
    Ok(costs.into_values().collect())
}
