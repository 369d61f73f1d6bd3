//! The fold, which moves what has changed into the segments of the derived view.
//!
//! Each step reads the manifest before any run, and commits under its guard, so no step can put an older row over a
//! newer one. A note is deleted only afterwards, and only while its run is as it was folded.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures_util::{StreamExt, TryStreamExt, future::try_join_all};
use uuid::Uuid;

use super::{STRIDE, arrivals::Arrivals, lacks_a_segment, unfolded_of};
use crate::service::{
    Pass, Runs, Upkeep, damage,
    tx::{Abort, Tx},
};
use crate::{
    Result,
    record::{Identity, Record, Unfolded},
    store::{
        ChangeSet, Column, Commit, Guard, Index, Key, Scan, StoreError, StoreErrorKind, Stored, Table, Value, Write,
    },
    value::{ProjectId, RunId},
    view::{Draft, Entry, Manifest, Parts, Segment},
};

/// Each fold rewrites a segment, so it waits for this many runs of a project, or for one that has waited this long.
const WORTH_A_FOLD: usize = 32;
const LONGEST_WAIT_SECONDS: i64 = 600;
const NOTES_A_STEP: usize = 1024;
const NOTES_A_COMMIT: usize = 32;
const CHUNKS_A_COMMIT: usize = 128;

/// Whether this process has looked for projects whose view is missing or outdated.
#[derive(Default)]
pub(crate) struct Surveyed(AtomicBool);

#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    /// It leaves a few runs for later, and a project to the replica that is at work on it.
    WhenWorthIt,
    Now,
}

impl Upkeep<'_> {
    /// How many runs wait for the [fold](crate::Runs::fold), counted up to 10,000. A few dozen for each project are usual.
    ///
    /// # Errors
    /// The store failed.
    pub async fn fold_lag(self) -> Result<u64> {
        let notes = self.runs.walk_sound::<Unfolded>(Scan::new(Table::UNFOLDED.key(), [])).take(10_000);
        Ok(notes.try_fold(0, |count, _| std::future::ready(Ok(count + 1))).await?)
    }
}

impl Runs {
    /// The fold: brings the derived view up to date, and returns how many runs that took. Run it every few seconds.
    ///
    /// It changes no answer. Each question reads whole the runs that have not been folded, so a fold that lags only
    /// makes them slow. Where an upgrade has changed the view's columns, it makes the view anew, at tens of thousands of
    /// runs a second.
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
        let is_first = !self.surveyed.0.load(Relaxed);
        let count = self.fold_all(if is_first { Urgency::Now } else { Urgency::WhenWorthIt }).await?;
        self.surveyed.0.store(true, Relaxed);
        self.renew_kept_open_runs().await?;
        self.pass_succeeded(Pass::Fold);
        Ok(count)
    }

    /// Leaves nothing unfolded of what was committed before.
    pub(crate) async fn fold_now(&self) -> Result<u64> {
        self.fold_all(Urgency::Now).await
    }

    /// Throws a project's view away, the latest segments first, and fills it in again. It reads none of them, so it
    /// mends any damage.
    pub(crate) async fn rebuild_view(&self, project: ProjectId) -> Result<()> {
        let drop_some = || async {
            let mut tx = self.begin_in_project(project);
            let mut manifest = tx.manifest(project).await?;
            if manifest.is_outdated {
                // The fold throws all of it away.
                return Ok(true);
            }
            let dropped = manifest.entries.split_off(manifest.entries.len().saturating_sub(4));
            for entry in &dropped {
                tx.delete_segment(project, entry);
            }
            manifest.filled = dropped.first().map_or(0, |entry| (entry.start - 1).clamp(0, manifest.filled));
            tx.put(manifest.to_record(project));
            tx.commit(manifest.entries.is_empty()).await
        };
        match self.manifest(project).await {
            Err(error) if error.kind() == StoreErrorKind::Corrupt => {
                // No fold gets past a damaged manifest, so it goes last.
                self.erase(segments_of(project)).await?;
                self.erase_keys(&[Manifest::key(project)]).await?;
            }
            _ => while !self.retry(drop_some).await? {},
        }
        self.fold_project(project, Urgency::Now).await.map(drop)
    }

    async fn fold_all(&self, urgency: Urgency) -> Result<u64> {
        let mut projects = self.projects_in(Table::UNFOLDED.key(), Uuid::max().into()).await?;
        // One whose runs are all still open has no note, and without a view each question would read them a second time.
        projects.extend(self.kept_open_runs.projects());
        if urgency == Urgency::Now {
            for index in [Index::RUNS_BY_PROJECT, Index::FACTS_BY_PROJECT] {
                projects.append(&mut self.projects_in(index, i64::MAX.into()).await?);
            }
        }
        let mut count = 0;
        for project in projects {
            count += match self.fold_project(project, urgency).await {
                Err(crate::Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt => {
                    tracing::error!(%project, "{error}; its derived view stays behind");
                    0
                }
                other => damage::step(other)?,
            };
        }
        Ok(count)
    }

    /// The projects that have a record in an index by project and one more column, whose values are at most `last`.
    async fn projects_in(&self, index: Index, last: Value) -> Result<BTreeSet<ProjectId>, StoreError> {
        let (mut projects, mut scan) = (BTreeSet::new(), Scan::new(index, []).limited_to(1));
        while let Some(first) = self.walk_sound::<Record>(scan.clone()).try_next().await?
            && let Some(Value::Uuid(project)) = first.record.value(Column::PROJECT)
        {
            projects.insert(project.into());
            scan = scan.starting_after(Some(vec![project.into(), last.clone()]));
        }
        Ok(projects)
    }

    async fn fold_project(&self, project: ProjectId, urgency: Urgency) -> Result<u64> {
        let (mut count, mut next) = (0, Some(unfolded_of(project)));
        while let Some(notes) = next.clone() {
            match self.fold_step(project, notes, urgency).await {
                Ok((folded, following)) => (count, next) = (count + folded, following),
                Err(Abort::Failed(error)) => return Err(error),
                // Another fold has got further.
                Err(Abort::Conflict) if urgency == Urgency::Now => {}
                Err(Abort::Conflict) => break,
            }
        }
        metrics::counter!("loupe_runs_folded_runs_total").increment(count);
        Ok(count)
    }

    /// Returns how many runs it folded, and the notes that are left.
    async fn fold_step(&self, project: ProjectId, scan: Scan, urgency: Urgency) -> Result<(u64, Option<Scan>), Abort> {
        let mut tx = self.begin_in_project(project);
        let manifest = tx.manifest(project).await?;
        if manifest.is_outdated {
            self.discard_some(tx, project).await?;
            return Ok((0, Some(scan)));
        }
        if manifest.filled < Manifest::WHOLE {
            return Ok((self.fill_in(tx, project, manifest).await?, Some(scan)));
        }
        let notes = self.walk_sound::<Unfolded>(scan.clone().limited_to(STRIDE)).take(NOTES_A_STEP);
        let notes: Vec<_> = notes.map_ok(|note| note.record).try_collect().await?;
        let has_waited = |note: &Unfolded| note.at.plus_seconds(LONGEST_WAIT_SECONDS) <= tx.now;
        if urgency == Urgency::WhenWorthIt && notes.len() < WORTH_A_FOLD && !notes.iter().any(has_waited) {
            return Ok((0, None));
        }

        let (mut found, mut settled) = (Vec::new(), Vec::new());
        for (note, run) in self.sound_runs_of(&notes).await? {
            let guard = run.as_ref().map(|run| Guard { key: run.record.key(), version: Some(run.version) });
            settled.push((guard, Key::unfolded(project, note.run)));
            found.extend(run);
        }
        found.sort_unstable_by_key(|run| run.sequence);
        found.dedup_by_key(|run| run.sequence);
        let fresh = self.segment_of(found, Parts::ALL).await?;
        if fresh.rows() > 0 {
            self.put_rows(tx, project, manifest, &fresh, Manifest::WHOLE).await?;
        }
        for some in settled.chunks(4 * NOTES_A_COMMIT) {
            try_join_all(some.chunks(NOTES_A_COMMIT).map(|notes| self.delete_notes(notes))).await?;
        }
        let last = notes.last().filter(|_| notes.len() == NOTES_A_STEP);
        Ok((fresh.rows() as u64, last.map(|note| scan.starting_after(Some(vec![note.run.into()])))))
    }

    /// The note of a damaged run stays, so that an answer which needs the run fails.
    async fn sound_runs_of<'a>(&self, notes: &'a [Unfolded]) -> Result<Vec<(&'a Unfolded, Option<Stored>)>> {
        let mut sound = Vec::new();
        for notes in notes.chunks(STRIDE) {
            match self.unfolded_runs(notes).await {
                Err(error) if error.damaged_key().is_some() => {
                    for note in notes.chunks(1) {
                        sound
                            .extend(note.iter().zip(damage::step(self.unfolded_runs(note).await.map_err(Into::into))?));
                    }
                }
                found => sound.extend(notes.iter().zip(found?)),
            }
        }
        Ok(sound)
    }

    /// Deletes some records of an outdated view, and at last its manifest. `tx` has read that, so it never deletes what
    /// another replica has filled in since.
    async fn discard_some(&self, mut tx: Tx<'_>, project: ProjectId) -> Result<(), Abort> {
        let mut chunks = self.walk::<Record>(segments_of(project)).take(CHUNKS_A_COMMIT);
        let mut is_last = true;
        while let Some(row) = chunks.next().await {
            match row {
                Ok(chunk) => tx.delete(chunk.record.key()),
                Err(error) => tx.delete(error.damaged_key().cloned().ok_or(error)?),
            }
            is_last = false;
        }
        if is_last {
            tx.delete(Manifest::key(project));
        }
        tx.commit(()).await
    }

    /// Adds a segment's worth of the runs that the view lacks.
    async fn fill_in(&self, mut tx: Tx<'_>, project: ProjectId, manifest: Manifest) -> Result<u64, Abort> {
        let (mut arrivals, mut draft) = (Arrivals::after(project, manifest.filled), Draft::new(Parts::ALL));
        let mut filled = manifest.filled;
        while draft.weight() < self.sizes.segment && filled < Manifest::WHOLE {
            let stretch = arrivals.next(self).await?.unwrap_or_default();
            filled = stretch.last().map_or(Manifest::WHOLE, |&(sequence, _)| sequence);
            let mut sound = Vec::new();
            for (_, found) in stretch {
                match found {
                    Ok(run) => sound.push(run),
                    Err(error) => tx.put(note_of_damaged(project, &error, &tx).ok_or(error)?),
                }
            }
            self.add_to(&mut draft, sound, Parts::ALL).await?;
        }
        let fresh = draft.finish();
        self.put_rows(tx, project, manifest, &fresh, filled).await?;
        Ok(fresh.rows() as u64)
    }

    /// Puts `fresh` into the view, in a commit for each segment that changes. `tx` has read `manifest`.
    async fn put_rows<'a>(
        &'a self,
        mut tx: Tx<'a>,
        project: ProjectId,
        mut manifest: Manifest,
        fresh: &Segment,
        filled: i64,
    ) -> Result<(), Abort> {
        let all: Vec<_> = (0..fresh.rows()).collect();
        let (mut left, full) = (all.as_slice(), self.sizes.segment);
        loop {
            if let Some(&first) = left.first() {
                let place = manifest.home_of(fresh.sequence(first), full);
                let rows;
                (rows, left) =
                    left.split_at(left.partition_point(|&row| manifest.home_of(fresh.sequence(row), full) == place));
                let mut held = Segment::default();
                if let Some(entry) = place.map(|place| &manifest.entries[place]) {
                    if !self.read_parts(project, vec![(entry, &mut held)], Parts::ALL).await? {
                        let is_stale = *self.manifest(project).await? != manifest;
                        return Err(if is_stale { Abort::Conflict } else { lacks_a_segment().into() });
                    }
                    tx.delete_segment(project, entry);
                }
                for chunk in manifest.rewrite(project, place.map(|place| (place, &held)), (fresh, rows), full) {
                    tx.put(chunk);
                }
            }
            if left.is_empty() {
                manifest.filled = filled;
            }
            tx.put(manifest.to_record(project));
            tx.commit(()).await?;
            if left.is_empty() {
                return Ok(());
            }
            tx = self.begin_in_project(project);
            if tx.manifest(project).await? != manifest {
                return Err(Abort::Conflict);
            }
        }
    }

    /// Deletes each note whose guard holds.
    async fn delete_notes(&self, notes: &[(Option<Guard>, Key)]) -> Result<(), StoreError> {
        let mut left = vec![notes];
        while let Some(notes) = left.pop() {
            let guards = notes.iter().filter_map(|(guard, _)| guard.clone()).collect();
            let deletes = notes.iter().map(|(_, key)| Write::Delete(key.clone())).collect();
            if self.commit(ChangeSet::new(guards, deletes)).await? == Commit::Conflict && notes.len() > 1 {
                left.extend(notes.chunks(notes.len().div_ceil(2)));
            }
        }
        Ok(())
    }
}

impl Tx<'_> {
    async fn manifest(&mut self, project: ProjectId) -> Result<Manifest, StoreError> {
        Manifest::of(self.get(Manifest::key(project)).await?)
    }

    fn delete_segment(&mut self, project: ProjectId, entry: &Entry) {
        for part in Parts::ALL.iter() {
            for key in entry.keys(project, part) {
                self.delete(key);
            }
        }
    }
}

/// The records of a project's view, other than its manifest.
fn segments_of(project: ProjectId) -> Scan {
    let manifest = Manifest::key(project).values()[1..].to_vec();
    Scan::new(Table::VIEW.key(), [project.into()]).starting_after(Some(manifest))
}

/// A note that leads to the record which `error` names. The id of a damaged run cannot be read, so it has a stand-in.
fn note_of_damaged(project: ProjectId, error: &StoreError, tx: &Tx<'_>) -> Option<Unfolded> {
    let (run, of) = match *error.damaged_key()?.values() {
        [Value::Uuid(run)] => (run, None),
        [_, Value::Uuid(key), Value::Uuid(reporter)] => {
            (Uuid::new_v5(&key, reporter.as_bytes()), Some(Identity::new(project, key.into(), reporter.into())))
        }
        _ => return None,
    };
    Some(Unfolded { project, run: RunId::from(run), of, at: tx.now })
}

#[cfg(test)]
mod tests;
