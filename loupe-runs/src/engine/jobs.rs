//! When an expected job is missed, when it has recovered, and when a run of it is unusually dear.

use super::dating::arrival_if_misdated;
use crate::{
    Project,
    record::{EventBody, ExpectedJob, Facts, Miss, Schedule, Uptime},
    value::{LabelValue, Labels, MicroUsd, State, Timestamp},
};

/// The most jobs that a project expects.
pub(crate) const MOST_JOBS: u32 = 10_000;
/// A run may start so long before its due time, since two machines' clocks differ.
const EARLY_SECONDS: i64 = 60;

/// A run's cost is compared with the median of so many before it.
pub(crate) const RUNS_OF_A_USUAL_COST: usize = 10;
/// Fewer runs say too little of what is usual.
const FEWEST_RUNS_OF_A_USUAL_COST: usize = 3;
const DOLLAR: u64 = 1_000_000;

impl ExpectedJob {
    /// A job as it is declared `now`. `last_start` is that of its latest run, which may be early for the first due time.
    pub(crate) fn new(
        project: &Project,
        name: LabelValue,
        schedule: Schedule,
        last_start: Option<Timestamp>,
        now: Timestamp,
    ) -> Self {
        let met_until = last_start.map_or(now, |start| start.min(now).plus_seconds(EARLY_SECONDS).max(now));
        let due_at = schedule.next_after(met_until);
        Self { project: project.id, name, schedule, declared_by: project.reporter(), due_at, missed_at: None }
    }

    /// The last moment at which a run meets its due time.
    pub(crate) fn deadline(&self) -> Timestamp {
        self.deadline_of(self.due_at)
    }

    /// Marks it as missed where it is, and returns the event of that.
    ///
    /// A due time counts only where the server has been up for all the time in which its run could start, which is
    /// `up_since` a moment. The report of an earlier run may still wait in a spool.
    pub(crate) fn check(&mut self, up_since: Timestamp, now: Timestamp) -> Option<EventBody> {
        if self.missed_at.is_some() {
            return None;
        }
        let first_that_counts = up_since.plus_seconds(EARLY_SECONDS);
        let mut due_at = self.due_at;
        if due_at < first_that_counts {
            due_at = self.schedule.next_after(first_that_counts.plus_seconds(-1));
        }
        if now <= self.deadline_of(due_at) {
            return None;
        }
        self.due_at = due_at;
        self.missed_at = Some(now);
        Some(EventBody::JobMissed(Box::new(self.miss())))
    }

    /// Takes the start of a run, which meets every due time up to a minute after it. Returns the event of a recovery. A
    /// run that is reported late brings none where a due time after it is missed too.
    pub(crate) fn take_start(&mut self, start: Timestamp, now: Timestamp) -> Option<EventBody> {
        let met_until = arrival_if_misdated(start, now).unwrap_or(start).plus_seconds(EARLY_SECONDS);
        if met_until < self.due_at {
            return None;
        }
        let miss = self.miss();
        self.due_at = self.schedule.next_after(met_until);
        if self.missed_at.is_none() || self.deadline() < now {
            return None;
        }
        self.missed_at = None;
        Some(EventBody::JobRecovered(Box::new(miss)))
    }

    pub(crate) fn miss(&self) -> Miss {
        Miss { name: self.name.clone(), schedule: self.schedule.clone(), due_at: self.due_at }
    }

    fn deadline_of(&self, due_at: Timestamp) -> Timestamp {
        due_at.plus_seconds(self.schedule.late_seconds().into())
    }
}

impl Project {
    /// Whether its caller may change or remove a job. Otherwise any member could end the watch over another's.
    pub(crate) fn may_change(&self, job: &ExpectedJob) -> bool {
        self.may_manage() || self.has_declared(job)
    }

    pub(crate) fn has_declared(&self, job: &ExpectedJob) -> bool {
        let caller = self.reporter();
        caller.member == job.declared_by.member && caller.user == job.declared_by.user
    }
}

impl Uptime {
    /// What is known once a replica says that it has been up from `since` until `now`.
    pub(crate) fn with(held: Option<Self>, since: Timestamp, now: Timestamp) -> Self {
        match held {
            Some(held) if since <= held.until => Self { since: held.since.min(since), until: now },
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
    /// The job that it is a run of. A prompt of an agent that a job has started has the job's label, and is only a part of
    /// that job's run.
    fn job(&self) -> Option<&str> {
        self.labels.get(Labels::JOB).filter(|_| !self.subject.is_session())
    }

    /// `None` for a run of no job, and for one that has not started. An outcome shows a start whose report was lost.
    pub(crate) fn job_start(&self) -> Option<JobStart> {
        let job = self.job()?;
        let has_run = self.state.is_outcome() && self.state != State::NotStarted;
        let at = self.started_at.or(self.ended_at.filter(|_| has_run))?;
        Some(JobStart { job: job.to_owned(), at })
    }

    /// Whether it is the finished run of a job, and has cost enough that it may be [dear](usual_cost_if_dear).
    pub(crate) fn may_be_dear(&self) -> bool {
        self.state.is_final() && self.job().is_some() && self.cost().is_some_and(|cost| cost.get() >= DOLLAR)
    }
}

/// The median of the `earlier` costs, if `cost` is over three times that and at least a dollar more.
pub(crate) fn usual_cost_if_dear(cost: MicroUsd, mut earlier: Vec<MicroUsd>) -> Option<MicroUsd> {
    if earlier.len() < FEWEST_RUNS_OF_A_USUAL_COST {
        return None;
    }
    earlier.sort_unstable();
    let usual = earlier[(earlier.len() - 1) / 2].get().midpoint(earlier[earlier.len() / 2].get());
    let is_dear = cost.get() > usual.saturating_mul(3) && cost.get() >= usual.saturating_add(DOLLAR);
    is_dear.then(|| MicroUsd::new(usual))
}

#[cfg(test)]
mod tests;
