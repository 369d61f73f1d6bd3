//! How each job stands, by its schedule and its latest runs.

mod history;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::history::{Histories, History};
use crate::{
    record::{ExpectedJob, Schedule},
    value::{CronLine, LabelValue, MicroUsd, RunId, State, TimeZone, Timestamp, named_enum},
};

named_enum! {
    /// How a job stands. It is the first of these that holds.
    pub enum JobState {
        /// No run has started in time for a due time, and none since.
        Missed = "missed",
        /// One of its runs is open.
        Running = "running",
        /// Its last run has ended in a way that can need attention.
        Failing = "failing",
        /// The job is not missed, running or failing.
        Ok = "ok",
    }
}

/// The jobs of a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobList {
    /// Every job that has a schedule, and the 200 others that ran most recently, sorted by name.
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
    /// The time zone of its due times.
    pub time_zone: Option<TimeZone>,
    /// How long after a due time a run may start.
    pub late_seconds: Option<u32>,
    /// The due time that waits for a run. For a missed job, this is the first one that it missed.
    pub due_at: Option<Timestamp>,
    /// The first due time that is still to come, and that no run has met.
    pub next_due_at: Option<Timestamp>,
    /// Its latest run that the caller may read.
    pub last_run: Option<JobRun>,
    /// When its latest successful run ended.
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
    /// When it started. For a run that never started, this is when it was first reported.
    pub started_at: Timestamp,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// What it cost; `None` where that is unknown.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
}

impl JobStatus {
    /// This status without what it says of runs, for a caller who may read none.
    #[must_use]
    pub fn without_runs(self) -> Self {
        Self { last_run: None, last_success_at: None, recent_runs: Vec::new(), ..self }
    }

    /// The status of a job. Its state goes by `all` of its runs, but it lists only those that are `readable`.
    pub(crate) fn of(
        name: LabelValue,
        expected: Option<&ExpectedJob>,
        all: &History,
        readable: &History,
        now: Timestamp,
    ) -> Self {
        let status = if expected.is_some_and(|job| job.missed_at.is_some()) {
            JobState::Missed
        } else if all.has_open_run() {
            JobState::Running
        } else if all.last_run().is_some_and(|run| run.has_failed) {
            JobState::Failing
        } else {
            JobState::Ok
        };
        let schedule = expected.map(|job| &job.schedule);
        Self {
            name,
            status,
            cron: schedule.map(|schedule| schedule.cron.clone()),
            time_zone: schedule.map(|schedule| schedule.time_zone.clone()),
            late_seconds: schedule.map(Schedule::late_seconds),
            due_at: expected.map(|job| job.due_at),
            next_due_at: expected.map(|job| next_due_time(job, now)),
            last_run: readable.last_run(),
            last_success_at: all.last_success_at(),
            recent_runs: readable.recent_runs(),
        }
    }
}

impl JobList {
    /// Its jobs as people want to see them: the missed, the failing, the running and then the others, and within each
    /// of those the scheduled ones first.
    pub fn worst_first(mut self) -> Vec<JobStatus> {
        let order = [JobState::Missed, JobState::Failing, JobState::Running, JobState::Ok];
        self.jobs.sort_by_key(|job| (order.iter().position(|&state| state == job.status), job.cron.is_none()));
        self.jobs
    }
}

/// The job's first due time after `now` that no run has met.
fn next_due_time(job: &ExpectedJob, now: Timestamp) -> Timestamp {
    if job.due_at > now { job.due_at } else { job.schedule.next_after(now) }
}
