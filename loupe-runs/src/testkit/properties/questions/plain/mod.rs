//! The answers, each by one loop over whole records. It shares no code with the view.
//!
//! A run is *swept* once its detail has been removed for its age. Only its *facts*, which sums need, are left then.

mod filter;
mod grouping;
mod spend;

use std::{cmp::Reverse, collections::BTreeMap};

pub(super) use grouping::ZONE;
pub(super) use spend::Group;

use crate::{
    insight::ToolStats,
    query::{Order, RunFilter},
    record::{Facts, Kind, Run},
    store::Stored,
    value::{ProjectId, RunId, State},
};

/// Every run of a store.
pub(super) struct PlainModel {
    /// The runs, the latest to arrive first.
    runs: Vec<PlainRun>,
}

struct PlainRun {
    facts: Facts,
    /// The whole run, unless it is swept.
    live: Option<Run>,
}

impl PlainModel {
    pub(super) fn new(mut records: Vec<Stored>) -> Self {
        // A record's sequence tells the order in which the runs arrived.
        records.sort_by_key(|stored| Reverse(stored.sequence));
        let mut runs = Vec::new();
        for stored in &records {
            match &stored.record.0 {
                Kind::Run(run) => {
                    let run = with_its_progress(run, &records);
                    runs.push(PlainRun { facts: run.facts.clone(), live: Some(run) });
                }
                Kind::Facts(facts) => runs.push(PlainRun { facts: Facts::clone(facts), live: None }),
                _ => {}
            }
        }
        Self { runs }
    }

    pub(super) fn count_open(&self, project: ProjectId) -> u64 {
        self.list(project, &RunFilter { states: State::OPEN.to_vec(), ..RunFilter::default() }).len() as u64
    }

    pub(super) fn count_needing_attention(&self, project: ProjectId) -> u64 {
        self.list(project, &RunFilter { needs_attention: true, ..RunFilter::default() }).len() as u64
    }

    /// The number of runs in an experiment whose card has kept to one variant.
    pub(super) fn count_runs_in_experiments(&self, project: ProjectId) -> u64 {
        let mut variants_by_card = BTreeMap::<_, Vec<_>>::new();
        for PlainRun { facts, .. } in &self.runs {
            if facts.project == project
                && let Some(experiment) = &facts.experiment
            {
                variants_by_card.entry(facts.subject.id()).or_default().push(&experiment.variant);
            }
        }

        let mut count = 0;
        for variants in variants_by_card.values() {
            if variants.iter().all(|variant| *variant == variants[0]) {
                count += variants.len() as u64;
            }
        }
        count
    }

    /// The runs that match `filter` and are not swept, in the filter's order.
    pub(super) fn list(&self, project: ProjectId, filter: &RunFilter) -> Vec<RunId> {
        let mut runs = self.matching(project, filter);
        runs.retain(|run| run.live.is_some());
        match filter.order {
            Order::Arrival => {}
            Order::Cost => runs.sort_by_key(|run| Reverse(run.facts.metrics().cost.map(|cost| cost.get()))),
            Order::Duration => runs.sort_by_key(|run| Reverse(run.facts.metrics().duration_ms.map(|ms| ms.get()))),
        }
        runs.iter().map(|run| run.facts.id).collect()
    }

    /// The sums of each tool over the runs that match `filter`, the one that took longest first.
    pub(super) fn tool_stats(&self, project: ProjectId, filter: &RunFilter) -> Vec<ToolStats> {
        let mut tools = BTreeMap::new();
        for (tool, tally) in self.matching(project, filter).into_iter().flat_map(|run| &run.facts.tools) {
            let stats = tools.entry(tool).or_insert_with(|| ToolStats { tool: tool.clone(), ..ToolStats::default() });
            stats.calls += tally.calls;
            stats.errors += tally.errors;
            stats.duration_ms += tally.ms;
            stats.longest_ms = stats.longest_ms.max(tally.longest_ms);
        }
        let mut tools: Vec<_> = tools.into_values().collect();
        tools.sort_by_key(|stats| Reverse(stats.duration_ms));
        tools
    }

    fn matching(&self, project: ProjectId, filter: &RunFilter) -> Vec<&PlainRun> {
        self.matching_in_any(&[project], filter)
    }

    /// The runs of `projects` that match `filter`, swept ones too, the latest to arrive first.
    fn matching_in_any(&self, projects: &[ProjectId], filter: &RunFilter) -> Vec<&PlainRun> {
        let mut runs = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let later_runs = &self.runs[..index];
            if projects.contains(&run.facts.project) && filter::matches(filter, run, later_runs) {
                runs.push(run);
            }
        }
        runs
    }
}

/// A run as it reads: while it is open, that includes its record of progress among `records`.
fn with_its_progress(run: &Run, records: &[Stored]) -> Run {
    let mut run = run.clone();
    for stored in records {
        if let Kind::Progress(progress) = &stored.record.0
            && progress.of == run.identity()
            && run.state.is_open()
        {
            run.take_progress(progress);
        }
    }
    run
}
