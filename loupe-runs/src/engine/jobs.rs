//! When an expected job is missed, when it has recovered, and when one of its runs costs unusually much.
//!
//! A due time is *met* by a run that starts no earlier than a minute before it. The job is *missed* while a due time is
//! unmet after its deadline, and has *recovered* once that is over.

use super::dating::arrival_if_misdated;
use crate::{
    Project,
    record::{EventBody, ExpectedJob, Facts, Miss, Schedule, Uptime},
    value::{LabelValue, Labels, MicroUsd, State, Timestamp},
};

/// The most jobs that a project can expect.
pub(crate) const MAX_JOBS: u32 = 10_000;
/// How long before its due time a run may start, since two machines' clocks differ.
const EARLY_SECONDS: i64 = 60;

/// A job's usual cost is the median of this many earlier runs.
pub(crate) const BASELINE_RUNS: usize = 10;
/// With fewer earlier runs than this, a job has no usual cost.
const MIN_BASELINE_RUNS: usize = 3;
/// One dollar, in micro-dollars.
const DOLLAR: u64 = 1_000_000;

impl ExpectedJob {
    /// A job that is declared `now`. Only the due times after the declaration count.
    ///
    /// `last_start` is the start of the job's latest run, which may have come early for the first due time, and then
    /// meets it.
    pub(crate) fn new(
        project: &Project,
        name: LabelValue,
        schedule: Schedule,
        last_start: Option<Timestamp>,
        now: Timestamp,
    ) -> Self {
        let met_until = match last_start {
            Some(start) => start.min(now).plus_seconds(EARLY_SECONDS).max(now),
            None => now,
        };
        let due_at = schedule.next_after(met_until);
        Self { project: project.id, name, schedule, declared_by: project.reporter(), due_at, missed_at: None }
    }

    /// The last moment at which a run can start and still meet the job's due time.
    pub(crate) fn deadline(&self) -> Timestamp {
        self.deadline_of(self.due_at)
    }

    /// Marks the job as missed if no run has started by its deadline, and returns the event of that. A job that is
    /// missed already raises no second event.
    ///
    /// The server's own outage misses no job, since a run's report may still wait in a spool. So a due time counts only
    /// if the server, which has been up since `up_since`, was up for all the time in which its run could start.
    pub(crate) fn check(&mut self, up_since: Timestamp, now: Timestamp) -> Option<EventBody> {
        if self.missed_at.is_some() {
            return None;
        }

        let earliest_that_counts = up_since.plus_seconds(EARLY_SECONDS);
        let mut due_at = self.due_at;
        if due_at < earliest_that_counts {
            // One second less, so that a due time at exactly that moment counts.
            due_at = self.schedule.next_after(earliest_that_counts.plus_seconds(-1));
        }
        if now <= self.deadline_of(due_at) {
            return None;
        }

        self.due_at = due_at;
        self.missed_at = Some(now);
        Some(EventBody::JobMissed(Box::new(self.miss())))
    }

    /// Records the start of a run, which meets every due time up to a minute after it. Returns the event of a recovery,
    /// if the job was missed.
    ///
    /// A run that is reported late brings no recovery if a due time after its start is missed too.
    pub(crate) fn record_start(&mut self, start: Timestamp, now: Timestamp) -> Option<EventBody> {
        let met_until = arrival_if_misdated(start, now).unwrap_or(start).plus_seconds(EARLY_SECONDS);
        if met_until < self.due_at {
            return None;
        }

        let miss = self.miss();
        self.due_at = self.schedule.next_after(met_until);
        let is_next_missed_too = self.deadline() < now;
        if self.missed_at.is_none() || is_next_missed_too {
            return None;
        }

        self.missed_at = None;
        Some(EventBody::JobRecovered(Box::new(miss)))
    }

    /// The job's present due time, as an event or an alert describes its miss.
    pub(crate) fn miss(&self) -> Miss {
        Miss { name: self.name.clone(), schedule: self.schedule.clone(), due_at: self.due_at }
    }

    fn deadline_of(&self, due_at: Timestamp) -> Timestamp {
        due_at.plus_seconds(self.schedule.late_seconds().into())
    }
}

impl Project {
    /// Whether the caller may change or remove a job. A member may do so only with their own, or they could end the
    /// watch over another person's.
    pub(crate) fn may_change(&self, job: &ExpectedJob) -> bool {
        self.may_manage() || self.has_declared(job)
    }

    /// Whether the caller is the person who declared the job.
    pub(crate) fn has_declared(&self, job: &ExpectedJob) -> bool {
        let caller = self.reporter();
        caller.member == job.declared_by.member && caller.user == job.declared_by.user
    }
}

impl Uptime {
    /// The uptime after a replica has said that it was up from `since` until `now`. That extends the `stored` uptime if
    /// there is no gap between the two, and otherwise replaces it.
    pub(crate) fn extended(stored: Option<Self>, since: Timestamp, now: Timestamp) -> Self {
        match stored {
            Some(stored) if since <= stored.until => Self { since: stored.since.min(since), until: now },
            _ => Self { since, until: now },
        }
    }
}

/// The start of a run of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct JobStart {
    pub(crate) job: String,
    pub(crate) at: Timestamp,
}

impl Facts {
    /// When the run started as a run of its job. It is `None` for a run of no job, and for one that has not started.
    pub(crate) fn job_start(&self) -> Option<JobStart> {
        let job = self.job()?;
        let at = match self.started_at {
            Some(start) => start,
            // An outcome shows that the run started, though the report of its start was lost.
            None if self.state.is_outcome() && self.state != State::NotStarted => self.ended_at?,
            None => return None,
        };
        Some(JobStart { job: job.to_owned(), at })
    }

    /// Whether the run is a finished run of a job, and has cost enough that it may be [dear](usual_cost_if_dear): far
    /// costlier than usual. A command's run always may be, since its cost is in the runs of its prompts.
    pub(crate) fn may_be_dear(&self) -> bool {
        let is_started_command = !self.has_agent() && self.started_at.is_some();
        self.state.is_final() && self.job().is_some() && (is_started_command || self.cost().is_some_and(can_be_dear))
    }

    /// The job that this is a run of.
    fn job(&self) -> Option<&str> {
        // A prompt of an agent that a job has started has the job's label too, but is only a part of that job's run.
        if self.subject.is_session() {
            return None;
        }
        self.labels.get(Labels::JOB)
    }
}

/// Whether `cost` is high enough to be [dear](usual_cost_if_dear), however little is usual.
pub(crate) fn can_be_dear(cost: MicroUsd) -> bool {
    cost.get() >= DOLLAR
}

/// A run is dear if its `cost` is over three times the median of its job's `earlier` costs, and at least a dollar more.
/// Returns that median if the run is dear.
pub(crate) fn usual_cost_if_dear(cost: MicroUsd, mut earlier: Vec<MicroUsd>) -> Option<MicroUsd> {
    if earlier.len() < MIN_BASELINE_RUNS {
        return None;
    }
    earlier.sort_unstable();
    let lower_middle = earlier[(earlier.len() - 1) / 2];
    let upper_middle = earlier[earlier.len() / 2];
    let median = lower_middle.get().midpoint(upper_middle.get());

    let is_dear = cost.get() > median.saturating_mul(3) && cost.get() >= median.saturating_add(DOLLAR);
    if is_dear { Some(MicroUsd::new(median)) } else { None }
}

#[cfg(test)]
mod tests;
