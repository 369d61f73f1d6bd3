//! How each job stands, by its schedule and its latest runs.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    record::{ExpectedJob, Schedule},
    value::{CronLine, LabelValue, Labels, MicroUsd, RunId, State, Subject, TimeZone, Timestamp, named_enum},
    view::{Field, Flag, Matches, Part, Parts, Segment, time_of},
};

/// How many runs of each job are shown.
const RECENT_RUNS: usize = 14;
/// Of the jobs that have no schedule, only those with the latest runs are listed. Each command line that is wrapped with
/// no name is a job.
const MOST_UNSCHEDULED_JOBS: usize = 200;

named_enum! {
    /// How a job stands. It is the first of these that holds.
    pub enum JobState {
        /// No run has started in time for a due time, and none since.
        Missed = "missed",
        /// One of its runs is open.
        Running = "running",
        /// Its last run has ended in a way that can need attention.
        Failing = "failing",
        /// None of that.
        Ok = "ok",
    }
}

/// The jobs of a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobList {
    /// Each that has a schedule, and the 200 others that have run last, by name.
    pub jobs: Vec<JobStatus>,
}

/// One job: the runs that have its name as their label `job`, and when the next is expected.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobStatus {
    /// Its name.
    pub name: LabelValue,
    /// How it stands.
    pub status: JobState,
    /// Its due times; `None` for a job that has no schedule.
    pub cron: Option<CronLine>,
    /// Their zone.
    pub time_zone: Option<TimeZone>,
    /// How long after a due time a run may start.
    pub late_seconds: Option<u32>,
    /// The due time that waits for a run. Of a missed job, it is the first that it has missed.
    pub due_at: Option<Timestamp>,
    /// The first due time that is still to come, and that no run has met.
    pub next_due_at: Option<Timestamp>,
    /// Its latest run that the caller may read.
    pub last_run: Option<JobRun>,
    /// When its latest run that succeeded has ended.
    pub last_success_at: Option<Timestamp>,
    /// Its 14 latest runs that the caller may read, the latest first.
    pub recent_runs: Vec<JobRun>,
}

/// One run of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobRun {
    /// Its id; `None` once the sweep has taken it.
    pub id: Option<RunId>,
    /// Where it stands.
    pub state: State,
    /// Whether it has ended in a way that can need attention.
    #[serde(rename = "failed")]
    pub has_failed: bool,
    /// When it started. Of one that never did, it is when it was first reported.
    pub started_at: Timestamp,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// What it cost; `None` where that is unknown.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
}

/// The latest runs of jobs, gathered from a walk of the view that meets the latest segments first.
pub(crate) struct Histories {
    by_job: BTreeMap<LabelValue, History>,
    /// How many more jobs it takes than those that it was made with.
    room: usize,
}

#[derive(Default)]
pub(crate) struct History {
    /// The latest first.
    runs: Vec<Met>,
    has_open_run: bool,
    last_success_at: Option<Timestamp>,
    /// How many of its runs were met in stored segments. Those come in the order of their arrival, and others in none.
    stored_runs: usize,
}

struct Met {
    sequence: i64,
    run: JobRun,
    /// Whether it is a prompt of an agent that the job has started, which says nothing of how the job has ended.
    is_prompt: bool,
}

impl Histories {
    /// Of these jobs alone.
    pub(crate) fn of(jobs: impl IntoIterator<Item = LabelValue>) -> Self {
        Self { by_job: jobs.into_iter().map(|job| (job, History::default())).collect(), room: 0 }
    }

    /// Also of the other jobs that have run last.
    pub(crate) fn and_of_others(self) -> Self {
        Self { room: MOST_UNSCHEDULED_JOBS, ..self }
    }

    pub(crate) fn parts() -> Parts {
        Part::Labels | Part::Figures | Part::Names | Part::Sessions | Part::Subjects
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &LabelValue> {
        self.by_job.keys()
    }

    pub(crate) fn get(&self, job: &LabelValue) -> Option<&History> {
        self.by_job.get(job)
    }

    /// Whether no earlier run can add to it.
    pub(crate) fn is_complete(&self) -> bool {
        self.room == 0 && self.by_job.values().all(History::is_complete)
    }

    /// A segment whose jobs all have their runs costs only a look at its names.
    pub(crate) fn add(&mut self, Matches { segment, rows }: &Matches, is_stored: bool) {
        let labels = segment.column(Field::Label);
        let mut wanted = BTreeMap::new();
        for code in labels.codes_from(format!("{}\0", Labels::JOB).as_bytes()) {
            let name = str::from_utf8(&labels.entry(code)[Labels::JOB.len() + 1..]).ok();
            let Some(name) = name.and_then(|name| name.parse::<LabelValue>().ok()) else { continue };
            if self.by_job.get(&name).map_or(self.room > 0, |history| !history.is_complete()) {
                wanted.insert(code, name);
            }
        }
        if wanted.is_empty() {
            return;
        }

        let codes = segment.label_codes(Labels::JOB);
        for &row in rows.iter().rev() {
            let Some(name) = codes[row].and_then(|code| wanted.get(&code)) else { continue };
            if self.room > 0 && !self.by_job.contains_key(name) {
                self.room -= 1;
                self.by_job.insert(name.clone(), History::default());
            }
            if let Some(history) = self.by_job.get_mut(name).filter(|history| !history.is_complete()) {
                history.add(segment, row);
                history.stored_runs += usize::from(is_stored);
            }
        }
    }

    /// The sequences of the runs that it shows, in order.
    pub(crate) fn sequences(&self) -> Vec<i64> {
        let mut sequences: Vec<_> = self.by_job.values().flat_map(|job| &job.runs).map(|met| met.sequence).collect();
        sequences.sort_unstable();
        sequences
    }

    pub(crate) fn set_ids(&mut self, ids: &BTreeMap<i64, RunId>) {
        for met in self.by_job.values_mut().flat_map(|job| &mut job.runs) {
            met.run.id = ids.get(&met.sequence).copied();
        }
    }
}

impl History {
    fn is_complete(&self) -> bool {
        self.stored_runs >= RECENT_RUNS && self.last_success_at.is_some()
    }

    fn add(&mut self, segment: &Segment, row: usize) {
        let Some(state) = segment.parse::<State>(Field::State, row) else { return };
        let number = |field| segment.column(field).get(row);
        let flags = number(Field::Flags);
        let run = JobRun {
            id: None,
            state,
            has_failed: Flag::Failed.is_in(flags),
            started_at: time_of(number(Field::Started)),
            ended_at: Flag::HasEnded.is_in(flags).then(|| time_of(number(Field::Ended))),
            cost: number(Field::Cost).checked_sub(1).map(MicroUsd::new),
        };
        let is_prompt = segment.column(Field::SubjectKind).text(row) == Subject::SESSION.as_bytes();

        self.has_open_run |= state.is_open();
        if state == State::Succeeded && !is_prompt {
            self.last_success_at = self.last_success_at.max(run.ended_at);
        }
        self.runs.push(Met { sequence: segment.sequence(row), run, is_prompt });
        self.runs.sort_by_key(|met| Reverse((met.run.started_at, met.sequence)));
        if self.runs.len() > RECENT_RUNS {
            // The job's own last run stays, however many prompts have followed it.
            let own = self.runs.iter().position(|met| !met.is_prompt);
            self.runs.remove(if own == Some(RECENT_RUNS) { RECENT_RUNS - 1 } else { RECENT_RUNS });
        }
    }

    fn last_run(&self) -> Option<JobRun> {
        self.runs.iter().find(|met| !met.is_prompt).or(self.runs.first()).map(|met| met.run)
    }

    /// When its latest run has started.
    pub(crate) fn last_start(&self) -> Option<Timestamp> {
        self.runs.iter().find(|met| !met.is_prompt).map(|met| met.run.started_at)
    }
}

impl JobStatus {
    /// The same for a caller who may read no run.
    #[must_use]
    pub fn without_runs(self) -> Self {
        Self { last_run: None, last_success_at: None, recent_runs: Vec::new(), ..self }
    }

    /// Its state goes by `all` of its runs, and it shows those that are `readable`.
    pub(crate) fn of(
        name: LabelValue,
        expected: Option<&ExpectedJob>,
        all: &History,
        readable: &History,
        now: Timestamp,
    ) -> Self {
        let status = if expected.is_some_and(|job| job.missed_at.is_some()) {
            JobState::Missed
        } else if all.has_open_run {
            JobState::Running
        } else if all.last_run().is_some_and(|run| run.has_failed) {
            JobState::Failing
        } else {
            JobState::Ok
        };
        let schedule = expected.map(|job| &job.schedule);
        let next_due_at = |job: &ExpectedJob| if job.due_at > now { job.due_at } else { job.schedule.next_after(now) };
        Self {
            name,
            status,
            cron: schedule.map(|schedule| schedule.cron.clone()),
            time_zone: schedule.map(|schedule| schedule.time_zone.clone()),
            late_seconds: schedule.map(Schedule::late_seconds),
            due_at: expected.map(|job| job.due_at),
            next_due_at: expected.map(next_due_at),
            last_run: readable.last_run(),
            last_success_at: all.last_success_at,
            recent_runs: readable.runs.iter().map(|met| met.run).collect(),
        }
    }
}

impl JobList {
    /// Its jobs as people want to see them: the missed, the failing, the running and then the others, and within each of
    /// those the scheduled ones first.
    pub fn worst_first(mut self) -> Vec<JobStatus> {
        let order = [JobState::Missed, JobState::Failing, JobState::Running, JobState::Ok];
        self.jobs.sort_by_key(|job| (order.iter().position(|&state| state == job.status), job.cron.is_none()));
        self.jobs
    }
}
