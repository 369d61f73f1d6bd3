//! Comparing a run's cost with what its job usually costs.

use std::collections::BTreeMap;

use crate::service::Runs;
use crate::{
    engine::jobs::{RUNS_OF_A_USUAL_COST, usual_cost_if_dear},
    query::RunFilter,
    record::{Alert, Run},
    store::{StoreError, Stored},
    value::{Labels, MicroUsd, Subject},
    view::{Field, Flag, Part, Selection},
};

impl Runs {
    /// The alert for a run, if it is dear against those of its job that arrived before it. A run that has cost nothing,
    /// as one that could not log in, says nothing of what is usual.
    pub(crate) async fn alert_if_dear(&self, found: Stored<Run>) -> Result<Option<Alert>, StoreError> {
        let run = found.record;
        let Some((key, job)) = run.labels.iter().find(|(key, _)| key.as_str() == Labels::JOB) else { return Ok(None) };
        let Some(cost) = run.cost() else { return Ok(None) };
        let selection = Selection::of(&RunFilter { labels: vec![(key.clone(), job.clone())], ..RunFilter::default() });
        let view = self.view(run.project, selection.parts() | Part::Figures | Part::Subjects).await?;
        let mut walk = view.walk(&selection, Part::Figures | Part::Subjects);

        let mut earlier = BTreeMap::new();
        while let Some(matches) = walk.next().await? {
            let segment = &matches.segment;
            for &row in &matches.rows {
                let is_open = Flag::Open.is_in(segment.column(Field::Flags).get(row));
                let micros = segment.column(Field::Cost).get(row).saturating_sub(1);
                let is_prompt = segment.column(Field::SubjectKind).text(row) == Subject::SESSION.as_bytes();
                if segment.sequence(row) < found.sequence && !is_open && !is_prompt && micros > 0 {
                    earlier.insert(segment.sequence(row), MicroUsd::new(micros));
                }
            }
            while earlier.len() > RUNS_OF_A_USUAL_COST {
                earlier.pop_first();
            }
            let oldest = earlier.first_key_value().map(|(&sequence, _)| sequence);
            if earlier.len() == RUNS_OF_A_USUAL_COST && oldest >= Some(walk.left.end) {
                break;
            }
        }
        let usual = usual_cost_if_dear(cost, earlier.into_values().collect());
        Ok(usual.map(|usual| Alert::DearRun(Box::new(run), usual)))
    }
}
