//! Declaring when jobs are expected, and asking how they stand.

mod check;
mod dear_runs;

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt};

use super::{Runs, view::View};
use crate::{
    Error, Project, Refusal, Result,
    engine::jobs::MOST_JOBS,
    insight::{
        JobList, JobStatus,
        jobs::{Histories, History},
    },
    record::{AuditAction, ExpectedJob, JobCount, Miss, Schedule},
    store::{Index, Key, Rows, Scan, StoreError, Stored, Table},
    value::{LabelValue, ProjectId, RunId},
    view::{Field, Part, Selection},
};

/// The jobs that are expected at certain times. See [`Runs::jobs`].
///
/// A job's runs are those that have its name as their label `job`. It is **missed** when none has started between a minute
/// before a due time and the schedule's lateness after it.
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
    /// again changes nothing, so each run may declare it. Another one begins anew, and forgets a miss.
    ///
    /// # Errors
    /// [`Error::Forbidden`] where the caller may not report, or would change the job of another person and is no manager;
    /// [`Refusal::TooManyJobs`]; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn expect(self, project: &Project, name: LabelValue, schedule: Schedule) -> Result<JobStatus> {
        self.set(project, name, schedule, Project::may_change).await
    }

    /// The same for a job that declares itself as it runs. It never changes another person's job, also with a manager's
    /// credential, since the agents on many machines can read such a one.
    ///
    /// # Errors
    /// As for [`expect`](Self::expect).
    pub async fn declare(self, project: &Project, name: LabelValue, schedule: Schedule) -> Result<JobStatus> {
        self.set(project, name, schedule, Project::has_declared).await
    }

    async fn set(
        self,
        project: &Project,
        name: LabelValue,
        schedule: Schedule,
        may_change: fn(&Project, &ExpectedJob) -> bool,
    ) -> Result<JobStatus> {
        if !project.may_report() {
            project.check_manage()?;
        }
        self.runs.ensure_not_deleted(project).await?;
        let histories = self.histories(project, Histories::of([name.clone()])).await?;
        let last_start = histories.all.get(&name).and_then(History::last_start);

        let declare = || async {
            let mut tx = self.runs.begin_as_owner(project);
            match tx.get::<ExpectedJob>(Key::job(project.id, &name)).await? {
                Some(held) if held.schedule == schedule => return tx.commit(held).await,
                Some(held) if !may_change(project, &held) => return Err(Error::Forbidden.into()),
                Some(_) => {}
                None => {
                    let count = tx.get::<JobCount>(Key::job_count(project.id)).await?.map_or(0, |held| held.count);
                    if count >= MOST_JOBS {
                        return Err(Refusal::TooManyJobs.into());
                    }
                    tx.put(JobCount { project: project.id, count: count + 1 });
                }
            }
            let job = ExpectedJob::new(project, name.clone(), schedule.clone(), last_start, tx.now);
            tx.put(job.clone());
            tx.audit(project, AuditAction::SetJob, &name);
            tx.commit(job).await
        };
        let job = self.runs.retry(declare).await?;
        Ok(histories.status_of(name, Some(&job), self.runs))
    }

    /// Expects a job no more. Its runs stay.
    ///
    /// # Errors
    /// [`Error::JobNotFound`]; [`Error::Forbidden`] where it is another person's and the caller no manager;
    /// [`Error::ProjectDeleted`]; or the store failed.
    pub async fn remove(self, project: &Project, name: &LabelValue) -> Result<()> {
        self.runs.ensure_not_deleted(project).await?;
        let remove = || async {
            let mut tx = self.runs.begin_as_owner(project);
            let job: ExpectedJob = tx.get(Key::job(project.id, name)).await?.ok_or(Error::JobNotFound)?;
            if !project.may_change(&job) {
                return Err(Error::Forbidden.into());
            }
            tx.delete(Key::job(project.id, name));
            if let Some(held) = tx.get::<JobCount>(Key::job_count(project.id)).await? {
                tx.put(JobCount { count: held.count.saturating_sub(1), ..held });
            }
            tx.audit(project, AuditAction::RemoveJob, name);
            tx.commit(()).await
        };
        self.runs.retry(remove).await
    }

    /// How each job stands, also those that have runs and no schedule. Every caller sees each job's status, and only the
    /// runs that they may read.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn list(self, project: &Project) -> Result<JobList> {
        self.statuses(project, Histories::and_of_others).await
    }

    /// The same of the jobs that have a schedule.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn scheduled(self, project: &Project) -> Result<JobList> {
        self.statuses(project, |histories| histories).await
    }

    async fn statuses(self, project: &Project, widen: fn(Histories) -> Histories) -> Result<JobList> {
        self.runs.ensure_not_deleted(project).await?;
        let expected = self.runs.walk::<ExpectedJob>(Scan::new(Table::JOBS.key(), [project.id.into()]));
        let expected: BTreeMap<_, _> =
            expected.map_ok(|job| (job.record.name.clone(), job.record)).try_collect().await?;
        let histories = self.histories(project, widen(Histories::of(expected.keys().cloned()))).await?;

        let mut jobs = Vec::new();
        for name in histories.all.names() {
            jobs.push(histories.status_of(name.clone(), expected.get(name), self.runs));
        }
        Ok(JobList { jobs })
    }

    /// Up to `most` of the jobs that are missed now, those that were found so last first. It reads no run.
    ///
    /// # Errors
    /// The store failed.
    pub async fn missed(self, project: &Project, most: usize) -> Result<Vec<Miss>> {
        Ok(self.runs.missed_jobs(project.id).take(most).map_ok(|job| job.record.miss()).try_collect().await?)
    }

    /// Gathers the latest runs of the jobs that `all` is for.
    async fn histories(self, project: &Project, mut all: Histories) -> Result<Gathered, StoreError> {
        let readable = Selection::default().readable_in(project);
        let view = self.runs.view(project.id, Histories::parts() | readable.parts() | Part::Ids).await?;
        gather(&view, &Selection::default(), &mut all).await?;
        let mut own = None;
        if !project.may_read_all() {
            gather(&view, &readable, own.insert(Histories::of(all.names().cloned()))).await?;
        }

        let shown = own.as_mut().unwrap_or(&mut all);
        shown.set_ids(&ids_of(&view, shown.sequences()).await?);
        Ok(Gathered { all, own })
    }
}

impl Runs {
    pub(super) fn missed_jobs(&self, project: ProjectId) -> Rows<Stored<ExpectedJob>> {
        self.walk(Scan::new(Index::JOBS_MISSED, [project.into()]).descending())
    }
}

struct Gathered {
    all: Histories,
    /// Of a caller who may read only their own runs.
    own: Option<Histories>,
}

impl Gathered {
    fn status_of(&self, name: LabelValue, expected: Option<&ExpectedJob>, runs: &Runs) -> JobStatus {
        let none = History::default();
        let all = self.all.get(&name).unwrap_or(&none);
        let readable = self.own.as_ref().unwrap_or(&self.all).get(&name).unwrap_or(&none);
        JobStatus::of(name, expected, all, readable, runs.now())
    }
}

async fn gather(view: &View<'_>, selection: &Selection, histories: &mut Histories) -> Result<(), StoreError> {
    let mut walk = view.walk(selection, Histories::parts());
    while !histories.is_complete()
        && let Some(matches) = walk.next().await?
    {
        histories.add(&matches, walk.is_in_stored_segments());
    }
    Ok(())
}

/// The ids of the runs with these `sequences`, which are in order, as far as they are not swept.
async fn ids_of(view: &View<'_>, sequences: Vec<i64>) -> Result<BTreeMap<i64, RunId>, StoreError> {
    let mut ids = BTreeMap::new();
    let Some(&first) = sequences.first() else { return Ok(ids) };
    let selection = Selection::default().among(sequences.into());
    let mut walk = view.walk_for(&selection, Part::Ids.into(), true);
    walk.left.start = first;
    while let Some(matches) = walk.next().await? {
        for &row in &matches.rows {
            if let Ok(id) = uuid::Uuid::from_slice(matches.segment.column(Field::Id).text(row)) {
                ids.insert(matches.segment.sequence(row), id.into());
            }
        }
    }
    Ok(ids)
}
