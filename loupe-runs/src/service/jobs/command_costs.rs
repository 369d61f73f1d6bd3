//! What the runs of a job have cost where the job is a plain command that starts an agent.
//!
//! Such a run has no cost of its own. Each prompt of its agent is another run, with the job's labels. A prompt counts
//! for the run of the job that was under way on its host when it began, and in equal shares where there were several.
//!
//! A run's *sequence* is its number in the order of arrival.

use std::{collections::BTreeMap, ops::RangeInclusive};

use crate::{
    engine::jobs::BASELINE_RUNS,
    query::RunFilter,
    service::view::View,
    store::StoreError,
    value::{MicroUsd, Timestamp},
    view::{Field, Flag, Matches, Part, Selection},
};

/// How many of a job's earlier runs are searched for ten that have cost something.
const RUNS_TO_SEARCH: usize = 1000;
/// The label that a wrapper gives both a command's run and its prompts.
const HOST: &str = "host";

/// The latest runs of one job, and their prompts.
#[derive(Default)]
pub(super) struct CommandCosts {
    /// By their sequences.
    runs: BTreeMap<i64, JobRun>,
    prompts: Vec<Prompt>,
}

struct JobRun {
    host: Option<Vec<u8>>,
    /// From its start to its end, in the view's numbers. An open run has no end yet.
    span: RangeInclusive<u64>,
    is_open: bool,
    /// Only a run that is an agent's has a cost of its own.
    own_cost: Option<u64>,
}

struct Prompt {
    host: Option<Vec<u8>>,
    started_at: u64,
    cost: u64,
}

impl CommandCosts {
    /// Reads the runs `of_job`, from the latest until it has enough from before the one with the sequence `before`.
    pub(super) async fn read(view: &View<'_>, of_job: &Selection, before: i64) -> Result<Self, StoreError> {
        let mut costs = Self::default();
        let mut walk = view.walk(of_job, View::parts_for_dear_runs());
        while let Some(matches) = walk.next().await? {
            costs.add(&matches);
            // The walk has met every run from `remaining.end` on.
            if costs.runs.range(walk.remaining.end.min(before)..before).count() >= RUNS_TO_SEARCH {
                break;
            }
        }
        Ok(costs)
    }

    /// The cost of the run with this sequence.
    pub(super) fn of(&self, sequence: i64) -> Option<MicroUsd> {
        Some(self.cost_of(self.runs.get(&sequence)?))
    }

    /// The costs of the last ten closed runs before the one with this sequence, leaving out those that have cost
    /// nothing.
    pub(super) fn before(&self, sequence: i64) -> Vec<MicroUsd> {
        let earlier = self.runs.range(..sequence).rev().take(RUNS_TO_SEARCH).map(|(_, run)| run);
        let costs = earlier.filter(|run| !run.is_open).map(|run| self.cost_of(run));
        costs.filter(|&cost| cost != MicroUsd::ZERO).take(BASELINE_RUNS).collect()
    }

    /// The run's own cost, and its share of each prompt that it may have started.
    fn cost_of(&self, run: &JobRun) -> MicroUsd {
        let mut micros = run.own_cost.unwrap_or(0);
        for prompt in self.prompts.iter().filter(|prompt| run.may_have_started(prompt)) {
            let sharers = self.runs.values().filter(|other| other.may_have_started(prompt)).count();
            micros = micros.saturating_add(prompt.cost / sharers as u64);
        }
        MicroUsd::new(micros)
    }

    /// Adds some rows of the view: each is a prompt, or a run of the job, which counts only if it has started.
    fn add(&mut self, Matches { segment, rows }: &Matches) {
        let host_codes = segment.label_codes(HOST);
        for &row in rows {
            let host = host_codes[row].map(|code| segment.column(Field::Label).entry(code).to_vec());
            let started_at = segment.column(Field::Started).get(row);
            let flags = segment.column(Field::Flags).get(row);

            if segment.is_prompt(row) {
                self.prompts.push(Prompt { host, started_at, cost: segment.cost_micros(row).unwrap_or(0) });
            } else if Flag::HasStarted.is_in(flags) {
                let is_open = Flag::Open.is_in(flags);
                let ended_at = if is_open { u64::MAX } else { segment.column(Field::Ended).get(row) };
                let run = JobRun { host, span: started_at..=ended_at, is_open, own_cost: segment.cost_micros(row) };
                self.runs.insert(segment.sequence(row), run);
            }
        }
    }
}

impl JobRun {
    fn may_have_started(&self, prompt: &Prompt) -> bool {
        self.own_cost.is_none() && self.span.contains(&prompt.started_at) && self.host == prompt.host
    }
}

/// What all prompts `of_job` have cost that are open, or have ended from `since` on. A run that started then cannot
/// have cost more.
pub(super) async fn cost_of_prompts_since(
    view: &View<'_>,
    of_job: &RunFilter,
    since: Timestamp,
) -> Result<MicroUsd, StoreError> {
    let open = Selection::of(of_job).with(Flag::Open);
    let ended = Selection::of(&RunFilter { ended_after: Some(since), ..of_job.clone() });
    let parts = Part::Figures | Part::Subjects;

    let mut micros = 0_u64;
    // Every open run is hot, which means that it is in memory, so the first walk reads no stored segment.
    for mut walk in [view.walk(&open, parts).only_hot(), view.walk(&ended, parts)] {
        while let Some(Matches { segment, rows }) = walk.next().await? {
            for row in rows {
                if segment.is_prompt(row) {
                    micros = micros.saturating_add(segment.cost_micros(row).unwrap_or(0));
                }
            }
        }
    }
    Ok(MicroUsd::new(micros))
}
