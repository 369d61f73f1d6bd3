//! The fold, which moves what has changed into the segments of the derived view.
//!
//! The *view* is a copy of a project's runs in columns. Its *manifest* lists its *segments*, and a *note* says that it
//! is behind on one run.
//!
//! Each step reads the manifest before any run, and commits only if that is unchanged, so no step can put an older row
//! over a newer one. A note is deleted only afterwards, and only while its run is as it was folded.

mod backfill;
mod discard;
mod notes;
#[cfg(test)]
mod tests;
mod write;

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures_util::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::notes_of;
use crate::{
    Error, Result,
    record::{Record, Unfolded},
    service::{
        Pass, Runs, Upkeep, damage,
        tx::{Abort, Tx},
    },
    store::{Column, Index, Scan, StoreError, StoreErrorKind, Table, Value},
    value::ProjectId,
    view::{Manifest, Parts, SegmentEntry},
};

/// Whether this process has made a fold, and so has looked for projects whose view is missing or outdated.
#[derive(Default)]
pub(crate) struct HasFoldedOnce(AtomicBool);

#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    /// Leave a few runs for later, and leave a project to another replica that is at work on it.
    WhenWorthIt,
    /// Fold every run of every project, and try again after a conflict.
    Now,
}

/// What one step of a project's fold has done.
struct Step {
    folded_runs: u64,
    /// The notes for the next step, or `None` if the project's fold is over.
    remaining_notes: Option<Scan>,
}

impl Upkeep<'_> {
    /// How many runs wait for the [fold](crate::Runs::fold), counted up to 10,000. A few dozen for each project are
    /// usual.
    ///
    /// # Errors
    /// The store failed.
    pub async fn fold_lag(self) -> Result<u64> {
        let notes = self.runs.walk_undamaged::<Unfolded>(Scan::new(Table::UNFOLDED.key(), [])).take(10_000);
        Ok(notes.try_fold(0, |count, _| std::future::ready(Ok(count + 1))).await?)
    }
}

impl Runs {
    /// The fold: brings the derived view up to date, and returns how many runs that took. Run it every few seconds.
    ///
    /// It changes no answer. Each question reads whole the runs that have not been folded, so a fold that lags only
    /// makes them slow. Where an upgrade has changed the view's columns, it makes the view anew, at tens of thousands
    /// of runs a second.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::StateReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let stopped = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now()).build()?;
    /// runs.report_state(&project, RunKey::random(), &stopped).await?;
    /// assert!(runs.fold().await? > 0);
    /// assert_eq!(runs.fold().await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. The next fold goes on where this one ended.
    pub async fn fold(&self) -> Result<u64> {
        // The first fold of a process looks at every project, since an upgrade may have made any view outdated.
        let urgency = if self.has_folded_once.0.load(Relaxed) { Urgency::WhenWorthIt } else { Urgency::Now };
        let count = self.fold_all(urgency).await?;
        self.has_folded_once.0.store(true, Relaxed);
        self.refresh_cached_open_runs().await?;
        self.pass_succeeded(Pass::Fold);
        Ok(count)
    }

    /// Folds everything that was committed before the call.
    pub(crate) async fn fold_now(&self) -> Result<u64> {
        self.fold_all(Urgency::Now).await
    }

    /// Deletes a project's view and fills it in again. It reads no segment, so it mends any damage.
    pub(crate) async fn rebuild_view(&self, project: ProjectId) -> Result<()> {
        self.discard_view(project).await?;
        self.fold_project(project, Urgency::Now).await?;
        Ok(())
    }

    async fn fold_all(&self, urgency: Urgency) -> Result<u64> {
        let mut count = 0;
        for project in self.projects_to_fold(urgency).await? {
            match self.fold_project(project, urgency).await {
                // One project's damaged view must not stop the fold of the others.
                Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt => {
                    tracing::error!(%project, "{error}; its derived view stays behind");
                }
                outcome => count += damage::skip_if_damaged_or_deleted(outcome)?,
            }
        }
        Ok(count)
    }

    async fn projects_to_fold(&self, urgency: Urgency) -> Result<BTreeSet<ProjectId>, StoreError> {
        let mut projects = self.projects_in(Table::UNFOLDED.key(), Uuid::max().into()).await?;
        // A project whose runs are all still open has no note. Without a view, each question would read them twice.
        projects.extend(self.open_runs_cache.projects());
        if urgency == Urgency::Now {
            for index in [Index::RUNS_BY_PROJECT, Index::FACTS_BY_PROJECT] {
                projects.append(&mut self.projects_in(index, i64::MAX.into()).await?);
            }
        }
        Ok(projects)
    }

    /// The projects that have a record in `index`, which sorts by the project and one more column. `max_value` is the
    /// highest value of that column, by which the scan skips from one project to the next.
    async fn projects_in(&self, index: Index, max_value: Value) -> Result<BTreeSet<ProjectId>, StoreError> {
        let mut projects = BTreeSet::new();
        let mut scan = Scan::new(index, []).limited_to(1);
        while let Some(first) = self.walk_undamaged::<Record>(scan.clone()).try_next().await?
            && let Some(Value::Uuid(project)) = first.record.value(Column::PROJECT)
        {
            projects.insert(project.into());
            scan = scan.starting_after(Some(vec![project.into(), max_value.clone()]));
        }
        Ok(projects)
    }

    /// Folds one project, step by step, and returns how many runs that took.
    async fn fold_project(&self, project: ProjectId, urgency: Urgency) -> Result<u64> {
        let mut count = 0;
        let mut remaining_notes = Some(notes_of(project));
        while let Some(notes) = remaining_notes.clone() {
            match self.fold_step(project, notes, urgency).await {
                Ok(step) => {
                    count += step.folded_runs;
                    remaining_notes = step.remaining_notes;
                }
                Err(Abort::Failed(error)) => return Err(error),
                // Another fold has changed the manifest.
                Err(Abort::Conflict) => match urgency {
                    Urgency::Now => continue,
                    Urgency::WhenWorthIt => break,
                },
            }
        }
        metrics::counter!("loupe_runs_folded_runs_total").increment(count);
        Ok(count)
    }

    /// Does a bounded part of the first thing that the view needs: to be discarded, to be filled in, or to take the
    /// runs of `notes`.
    async fn fold_step(&self, project: ProjectId, notes: Scan, urgency: Urgency) -> Result<Step, Abort> {
        let mut tx = self.begin_in_project(project);
        let manifest = tx.manifest(project).await?;
        if manifest.is_outdated {
            self.discard_outdated_chunks(tx, project).await?;
            return Ok(Step { folded_runs: 0, remaining_notes: Some(notes) });
        }
        if manifest.filled < Manifest::FILLED_TO_THE_END {
            let folded_runs = self.backfill_view(tx, project, manifest).await?;
            return Ok(Step { folded_runs, remaining_notes: Some(notes) });
        }
        self.fold_notes(tx, project, manifest, notes, urgency).await
    }
}

impl Tx<'_> {
    /// Reads the project's manifest, so that the commit applies only while that is unchanged.
    async fn manifest(&mut self, project: ProjectId) -> Result<Manifest, StoreError> {
        Manifest::from_record(self.get(Manifest::key(project)).await?)
    }

    fn delete_segment(&mut self, project: ProjectId, entry: &SegmentEntry) {
        for part in Parts::ALL.iter() {
            for key in entry.keys(project, part) {
                self.delete(key);
            }
        }
    }
}
