//! How jobs stand, by their schedules and their latest runs.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt};

use super::Jobs;
use crate::{
    Project, Result,
    insight::{
        JobList, JobStatus,
        jobs::{Histories, History},
    },
    record::{ExpectedJob, Miss},
    service::{Runs, view::View},
    store::{Index, Rows, Scan, StoreError, Stored, Table},
    value::{LabelValue, ProjectId, RunId, Timestamp},
    view::{Field, Part, Selection},
};

impl Jobs<'_> {
    /// How each job stands, also those that have runs and no schedule. Every caller sees each job's status, and only
    /// the runs that they may read.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn list(self, project: &Project) -> Result<JobList> {
        let expected = self.expected_jobs(project).await?;
        let histories = Histories::of(expected.keys().cloned()).with_unscheduled_jobs();
        self.statuses(project, &expected, histories).await
    }

    /// Like [`list`](Self::list), but only the jobs that have a schedule.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn scheduled(self, project: &Project) -> Result<JobList> {
        let expected = self.expected_jobs(project).await?;
        let histories = Histories::of(expected.keys().cloned());
        self.statuses(project, &expected, histories).await
    }

    /// Up to `most` of the jobs that are missed now, the latest miss first. It reads no run.
    ///
    /// # Errors
    /// The store failed.
    pub async fn missed(self, project: &Project, most: usize) -> Result<Vec<Miss>> {
        Ok(self.runs.missed_jobs(project.id).take(most).map_ok(|job| job.record.miss()).try_collect().await?)
    }

    /// Fills the empty histories `all` with the latest runs of their jobs. A caller who may not read all runs also gets
    /// histories of only their own.
    pub(super) async fn recent_runs(self, project: &Project, mut all: Histories) -> Result<RecentRuns, StoreError> {
        let readable = Selection::default().readable_in(project);
        let view = self.runs.view(project.id, Histories::parts() | readable.parts() | Part::Ids).await?;
        fill(&mut all, &view, &Selection::default()).await?;
        if project.may_read_all() {
            all.set_ids(&ids_of(&view, all.sequences()).await?);
            return Ok(RecentRuns { all, own: None });
        }

        let mut own = Histories::of(all.names().cloned());
        fill(&mut own, &view, &readable).await?;
        own.set_ids(&ids_of(&view, own.sequences()).await?);
        Ok(RecentRuns { all, own: Some(own) })
    }

    async fn expected_jobs(self, project: &Project) -> Result<BTreeMap<LabelValue, ExpectedJob>> {
        self.runs.ensure_not_deleted(project).await?;
        let jobs = self.runs.walk::<ExpectedJob>(Scan::new(Table::JOBS.key(), [project.id.into()]));
        Ok(jobs.map_ok(|job| (job.record.name.clone(), job.record)).try_collect().await?)
    }

    /// The status of each job that the empty `histories` are for.
    async fn statuses(
        self,
        project: &Project,
        expected: &BTreeMap<LabelValue, ExpectedJob>,
        histories: Histories,
    ) -> Result<JobList> {
        let recent = self.recent_runs(project, histories).await?;
        let mut jobs = Vec::new();
        for name in recent.all.names() {
            jobs.push(recent.status_of(name.clone(), expected.get(name), self.runs.now()));
        }
        Ok(JobList { jobs })
    }
}

impl Runs {
    /// The jobs of a project that are missed now, the latest miss first.
    pub(in crate::service) fn missed_jobs(&self, project: ProjectId) -> Rows<Stored<ExpectedJob>> {
        self.walk(Scan::new(Index::JOBS_MISSED, [project.into()]).descending())
    }
}

/// The latest runs of some jobs.
pub(super) struct RecentRuns {
    /// Everybody's runs, which decide a job's status.
    all: Histories,
    /// The runs that are shown to a caller who may read only their own.
    own: Option<Histories>,
}

impl RecentRuns {
    pub(super) fn last_start_of(&self, name: &LabelValue) -> Option<Timestamp> {
        self.all.get(name)?.last_start()
    }

    pub(super) fn status_of(&self, name: LabelValue, expected: Option<&ExpectedJob>, now: Timestamp) -> JobStatus {
        let no_runs = History::default();
        let all = self.all.get(&name).unwrap_or(&no_runs);
        let readable = match &self.own {
            Some(own) => own.get(&name).unwrap_or(&no_runs),
            None => all,
        };
        JobStatus::of(name, expected, all, readable, now)
    }
}

/// Adds the selected runs to `histories`, the latest first, until no earlier run could change them.
async fn fill(histories: &mut Histories, view: &View<'_>, selection: &Selection) -> Result<(), StoreError> {
    let mut walk = view.walk(selection, Histories::parts());
    while !histories.is_complete()
        && let Some(matches) = walk.next().await?
    {
        histories.add(&matches, walk.last_was_cold());
    }
    Ok(())
}

/// The ids of the runs with these sorted `sequences`, which number runs by their arrival. A run that the retention
/// sweep has taken has no id in the view.
async fn ids_of(view: &View<'_>, sequences: Vec<i64>) -> Result<BTreeMap<i64, RunId>, StoreError> {
    let mut ids = BTreeMap::new();
    let Some(&first) = sequences.first() else { return Ok(ids) };
    let selection = Selection::default().among(sequences.into());
    let mut walk = view.walk_sparse(&selection, Part::Ids.into());
    walk.remaining.start = first;
    while let Some(matches) = walk.next().await? {
        for &row in &matches.rows {
            if let Ok(id) = uuid::Uuid::from_slice(matches.segment.column(Field::Id).text(row)) {
                ids.insert(matches.segment.sequence(row), id.into());
            }
        }
    }
    Ok(ids)
}
