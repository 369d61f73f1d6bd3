//! Collecting the latest runs of each job from the view.
//!
//! The view holds runs as the *rows* of *segments*. A run's *sequence* is its number in the order of arrival, and a
//! *code* stands for one label within one segment.

use std::{cmp::Reverse, collections::BTreeMap};

use super::JobRun;
use crate::{
    value::{LabelValue, Labels, MicroUsd, RunId, State, Timestamp},
    view::{Field, Flag, Matches, Part, Parts, Segment, decode_time},
};

/// How many runs of each job are shown.
const RECENT_RUNS: usize = 14;
/// How many jobs with no schedule are listed, by their latest runs. There can be very many, since each command line
/// that is wrapped with no name is a job.
const MAX_UNSCHEDULED_JOBS: usize = 200;

/// The latest runs of several jobs, collected from a walk of the view that visits the latest segments first.
pub(crate) struct Histories {
    by_job: BTreeMap<LabelValue, History>,
    /// How many more jobs it adds as it finds their runs.
    free_slots: usize,
}

/// The latest runs of one job.
#[derive(Default)]
pub(crate) struct History {
    /// The latest comes first.
    runs: Vec<RecentRun>,
    has_open_run: bool,
    last_success_at: Option<Timestamp>,
    /// How many of the job's runs came from stored segments. Only those come in the order of their arrival, so only
    /// they show that no later run is still to come.
    stored_runs: usize,
}

struct RecentRun {
    sequence: i64,
    run: JobRun,
    /// Whether the run is a prompt of an agent that the job has started. A prompt says nothing of how the job ended.
    is_prompt: bool,
}

impl Histories {
    /// Collects the runs of only these jobs.
    pub(crate) fn of(jobs: impl IntoIterator<Item = LabelValue>) -> Self {
        Self { by_job: jobs.into_iter().map(|job| (job, History::default())).collect(), free_slots: 0 }
    }

    /// Also collects the runs of the other jobs that ran most recently.
    pub(crate) fn with_unscheduled_jobs(self) -> Self {
        Self { free_slots: MAX_UNSCHEDULED_JOBS, ..self }
    }

    /// The parts that [`add`](Self::add) reads.
    pub(crate) fn parts() -> Parts {
        Part::Labels | Part::Figures | Part::Names | Part::Sessions | Part::Subjects
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &LabelValue> {
        self.by_job.keys()
    }

    pub(crate) fn get(&self, job: &LabelValue) -> Option<&History> {
        self.by_job.get(job)
    }

    /// Whether no earlier run can add anything, so that the walk can end.
    pub(crate) fn is_complete(&self) -> bool {
        self.free_slots == 0 && self.by_job.values().all(History::is_complete)
    }

    /// Adds the runs of one segment. `is_stored` says whether they come in the order of their arrival.
    pub(crate) fn add(&mut self, Matches { segment, rows }: &Matches, is_stored: bool) {
        let wanted = self.wanted_jobs(segment);
        if wanted.is_empty() {
            return;
        }

        let codes = segment.label_codes(Labels::JOB);
        for &row in rows.iter().rev() {
            let Some(name) = codes[row].and_then(|code| wanted.get(&code)) else { continue };
            if self.free_slots > 0 && !self.by_job.contains_key(name) {
                self.free_slots -= 1;
                self.by_job.insert(name.clone(), History::default());
            }
            if let Some(history) = self.by_job.get_mut(name)
                && !history.is_complete()
            {
                history.add(segment, row);
                if is_stored {
                    history.stored_runs += 1;
                }
            }
        }
    }

    /// The sequences of all runs that it shows, sorted.
    pub(crate) fn sequences(&self) -> Vec<i64> {
        let runs = self.by_job.values().flat_map(|history| &history.runs);
        let mut sequences: Vec<_> = runs.map(|recent| recent.sequence).collect();
        sequences.sort_unstable();
        sequences
    }

    /// Gives each run the id that `ids` has for its sequence.
    pub(crate) fn set_ids(&mut self, ids: &BTreeMap<i64, RunId>) {
        for recent in self.by_job.values_mut().flat_map(|history| &mut history.runs) {
            recent.run.id = ids.get(&recent.sequence).copied();
        }
    }

    /// The jobs in `segment` that still need runs, by the code of their label. It reads only the dictionary of labels.
    fn wanted_jobs(&self, segment: &Segment) -> BTreeMap<u64, LabelValue> {
        let mut wanted = BTreeMap::new();
        for code in segment.codes_of_label_key(Labels::JOB) {
            let Some(name) = segment.label_value(code).and_then(|name| name.parse().ok()) else { continue };
            let is_wanted = match self.get(&name) {
                Some(history) => !history.is_complete(),
                None => self.free_slots > 0,
            };
            if is_wanted {
                wanted.insert(code, name);
            }
        }
        wanted
    }
}

impl History {
    /// When the job's latest run started. Prompts do not count.
    pub(crate) fn last_start(&self) -> Option<Timestamp> {
        self.last_own_run().map(|recent| recent.run.started_at)
    }

    /// The job's latest run, or its latest prompt if it has only prompts.
    pub(super) fn last_run(&self) -> Option<JobRun> {
        self.last_own_run().or(self.runs.first()).map(|recent| recent.run)
    }

    pub(super) fn recent_runs(&self) -> Vec<JobRun> {
        self.runs.iter().map(|recent| recent.run).collect()
    }

    pub(super) fn has_open_run(&self) -> bool {
        self.has_open_run
    }

    pub(super) fn last_success_at(&self) -> Option<Timestamp> {
        self.last_success_at
    }

    fn last_own_run(&self) -> Option<&RecentRun> {
        self.runs.iter().find(|recent| !recent.is_prompt)
    }

    /// Whether no earlier run can add anything: it has all the runs that are shown, and the latest success.
    fn is_complete(&self) -> bool {
        self.stored_runs >= RECENT_RUNS && self.last_success_at.is_some()
    }

    fn add(&mut self, segment: &Segment, row: usize) {
        let Some(recent) = RecentRun::read(segment, row) else { return };
        self.has_open_run |= recent.run.state.is_open();
        if recent.run.state == State::Succeeded && !recent.is_prompt {
            self.last_success_at = self.last_success_at.max(recent.run.ended_at);
        }

        self.runs.push(recent);
        self.runs.sort_by_key(|recent| Reverse((recent.run.started_at, recent.sequence)));
        if self.runs.len() > RECENT_RUNS {
            // The earliest run goes. But the job's own last run stays, however many prompts have followed it.
            let earliest = RECENT_RUNS;
            let last_own = self.runs.iter().position(|recent| !recent.is_prompt);
            self.runs.remove(if last_own == Some(earliest) { earliest - 1 } else { earliest });
        }
    }
}

impl RecentRun {
    /// The run in `row`. It has no id yet, since ids are in a large part that is read only for the runs that are shown.
    fn read(segment: &Segment, row: usize) -> Option<Self> {
        let time = |field| decode_time(segment.column(field).get(row));
        let flags = segment.column(Field::Flags).get(row);
        let run = JobRun {
            id: None,
            state: segment.parse(Field::State, row)?,
            has_failed: Flag::Failed.is_in(flags),
            started_at: time(Field::Started),
            ended_at: if Flag::HasEnded.is_in(flags) { Some(time(Field::Ended)) } else { None },
            cost: segment.cost_micros(row).map(MicroUsd::new),
        };
        Some(Self { sequence: segment.sequence(row), run, is_prompt: segment.is_prompt(row) })
    }
}
