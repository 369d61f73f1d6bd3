//! Declaring when jobs are expected, and asking how they stand.

mod check;
mod command_costs;
mod dear_runs;
mod status;

use super::{Runs, tx::Tx};
use crate::{
    Error, Project, Refusal, Result,
    engine::jobs::MAX_JOBS,
    insight::{JobStatus, jobs::Histories},
    record::{AuditAction, ExpectedJob, JobCount, Schedule},
    store::Key,
    value::{LabelValue, ProjectId},
};

/// The jobs that are expected at certain times. See [`Runs::jobs`].
///
/// A job's runs are those that have its name as their label `job`. It is **missed** when none has started between a
/// minute before a due time and the schedule's lateness after it.
///
/// ```
/// # use loupe_runs::{Project, Runs, insight::JobState, record::Schedule, store::MemoryStore, value::*};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
/// runs.jobs().expect(&project, "nightly".parse()?, Schedule::new("0 3 * * *".parse()?)).await?;
///
/// let in_two_days = runs.now().plus_seconds(2 * 86_400);
/// let runs = runs.with_clock(in_two_days);
/// assert_eq!(runs.jobs().check().await?, 1);
/// assert_eq!(runs.jobs().list(&project).await?.jobs[0].status, JobState::Missed);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Jobs<'a> {
    runs: &'a Runs,
}

impl Runs {
    /// The jobs that are expected at certain times.
    pub fn jobs(&self) -> Jobs<'_> {
        Jobs { runs: self }
    }
}

impl Jobs<'_> {
    /// Expects a job at the due times of `schedule` that come from now on, and returns how it stands. The same schedule
    /// again changes nothing, so each run may declare it. Another schedule begins anew, and forgets a miss.
    ///
    /// # Errors
    /// [`Error::Forbidden`] where the caller may not report, or would change the job of another person and is no
    /// manager; [`Refusal::TooManyJobs`]; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn expect(self, project: &Project, name: LabelValue, schedule: Schedule) -> Result<JobStatus> {
        self.set(project, name, schedule, Project::may_change).await
    }

    /// Like [`expect`](Self::expect), for a job that declares itself as it runs. It never changes another person's job,
    /// even with a manager's credential, since the agents on many machines can read that credential.
    ///
    /// # Errors
    /// As for [`expect`](Self::expect).
    pub async fn declare(self, project: &Project, name: LabelValue, schedule: Schedule) -> Result<JobStatus> {
        self.set(project, name, schedule, Project::has_declared).await
    }

    /// Stops expecting a job. Its runs stay.
    ///
    /// # Errors
    /// [`Error::JobNotFound`]; [`Error::Forbidden`] where it is another person's and the caller no manager;
    /// [`Error::ProjectDeleted`]; or the store failed.
    pub async fn remove(self, project: &Project, name: &LabelValue) -> Result<()> {
        self.runs.ensure_not_deleted(project).await?;
        let attempt = || async {
            let mut tx = self.runs.begin_as_owner(project);
            let job: ExpectedJob = tx.get(Key::job(project.id, name)).await?.ok_or(Error::JobNotFound)?;
            if !project.may_change(&job) {
                return Err(Error::Forbidden.into());
            }

            tx.delete(Key::job(project.id, name));
            if let Some(jobs) = tx.get::<JobCount>(Key::job_count(project.id)).await? {
                tx.put(JobCount { count: jobs.count.saturating_sub(1), ..jobs });
            }
            tx.audit(project, AuditAction::RemoveJob, name);
            tx.commit(()).await
        };
        self.runs.retry(attempt).await
    }

    /// Stores a job's schedule. `may_change` decides whether the caller may replace another schedule of that job.
    async fn set(
        self,
        project: &Project,
        name: LabelValue,
        schedule: Schedule,
        may_change: fn(&Project, &ExpectedJob) -> bool,
    ) -> Result<JobStatus> {
        // Whoever may report may set a schedule, and so may a manager who may not report.
        if !project.may_report() {
            project.check_manage()?;
        }
        self.runs.ensure_not_deleted(project).await?;
        // The run that declares the job may have come early for the first due time, and then meets it.
        let recent = self.recent_runs(project, Histories::of([name.clone()])).await?;
        let last_start = recent.last_start_of(&name);

        let attempt = || async {
            let mut tx = self.runs.begin_as_owner(project);
            match tx.get::<ExpectedJob>(Key::job(project.id, &name)).await? {
                Some(existing) if existing.schedule == schedule => return tx.commit(existing).await,
                Some(existing) if !may_change(project, &existing) => return Err(Error::Forbidden.into()),
                Some(_) => {}
                None => tx.count_new_job(project.id).await?,
            }
            let job = ExpectedJob::new(project, name.clone(), schedule.clone(), last_start, tx.now);
            tx.put(job.clone());
            tx.audit(project, AuditAction::SetJob, &name);
            tx.commit(job).await
        };
        let job = self.runs.retry(attempt).await?;
        Ok(recent.status_of(name, Some(&job), self.runs.now()))
    }
}

impl Tx<'_> {
    /// Counts one more expected job, unless the project has as many as it may.
    async fn count_new_job(&mut self, project: ProjectId) -> Result<()> {
        let count = self.get::<JobCount>(Key::job_count(project)).await?.map_or(0, |jobs| jobs.count);
        if count >= MAX_JOBS {
            return Err(Refusal::TooManyJobs.into());
        }
        self.put(JobCount { project, count: count + 1 });
        Ok(())
    }
}
