//! Folding the runs that have a note, and deleting those notes.
//!
//! A *note* says that the view is behind on a run. To *fold* the run is to write its present row into a segment.

use futures_util::{StreamExt, TryStreamExt, future::try_join_all};

use super::{Step, Urgency};
use crate::{
    Result, Runs,
    record::Unfolded,
    service::{
        damage,
        tx::{Abort, Tx},
        view::RUNS_PER_BATCH,
    },
    store::{ChangeSet, Commit, Guard, Key, Scan, StoreError, Stored, Write},
    value::{ProjectId, Timestamp},
    view::{Manifest, Parts},
};

/// Each fold rewrites a segment, so it waits until a project has this many notes, or one has reached
/// [`MAX_WAIT_SECONDS`].
const MIN_NOTES: usize = 32;
const MAX_WAIT_SECONDS: i64 = 600;
pub(super) const NOTES_PER_STEP: usize = 1024;
const NOTES_PER_COMMIT: usize = 32;
const CONCURRENT_COMMITS: usize = 4;

/// The deletion of a note whose run has been folded.
struct NoteDeletion {
    note: Key,
    /// Holds while the run is as it was folded. It is `None` if the run no longer exists.
    guard: Option<Guard>,
}

impl Runs {
    /// Folds the runs of the first notes of `scan`. `tx` has read `manifest`.
    pub(super) async fn fold_notes<'a>(
        &'a self,
        tx: Tx<'a>,
        project: ProjectId,
        manifest: Manifest,
        scan: Scan,
        urgency: Urgency,
    ) -> Result<Step, Abort> {
        let notes = self.walk_undamaged::<Unfolded>(scan.clone().limited_to(RUNS_PER_BATCH)).take(NOTES_PER_STEP);
        let notes: Vec<_> = notes.map_ok(|note| note.record).try_collect().await?;
        if urgency == Urgency::WhenWorthIt && !is_worth_folding(&notes, tx.now) {
            return Ok(Step { folded_runs: 0, remaining_notes: None });
        }

        let mut records = Vec::new();
        let mut deletions = Vec::new();
        for (note, record) in self.undamaged_noted_runs(&notes).await? {
            // A run that changes again needs its note, so the note is deleted only while the run has this version.
            let guard = record.as_ref().map(|run| Guard { key: run.record.key(), version: Some(run.version) });
            deletions.push(NoteDeletion { note: Key::unfolded(project, note.run), guard });
            records.extend(record);
        }
        records.sort_unstable_by_key(|run| run.sequence);
        records.dedup_by_key(|run| run.sequence);

        let segment = self.build_segment(records, Parts::ALL).await?;
        if segment.row_count() > 0 {
            self.write_into_view(tx, project, manifest, &segment, Manifest::FILLED_TO_THE_END).await?;
        }
        for concurrent in deletions.chunks(CONCURRENT_COMMITS * NOTES_PER_COMMIT) {
            try_join_all(concurrent.chunks(NOTES_PER_COMMIT).map(|batch| self.delete_notes(batch))).await?;
        }

        // After a full step more notes may follow.
        let remaining_notes = match notes.last() {
            Some(last) if notes.len() == NOTES_PER_STEP => Some(scan.starting_after(Some(vec![last.run.into()]))),
            _ => None,
        };
        Ok(Step { folded_runs: segment.row_count() as u64, remaining_notes })
    }

    /// Each note with the record of its run. A damaged run is left out, so its note stays, and a question that needs
    /// the run fails.
    async fn undamaged_noted_runs<'a>(&self, notes: &'a [Unfolded]) -> Result<Vec<(&'a Unfolded, Option<Stored>)>> {
        let mut undamaged = Vec::new();
        for batch in notes.chunks(RUNS_PER_BATCH) {
            match self.noted_runs(batch).await {
                Ok(records) => undamaged.extend(batch.iter().zip(records)),
                // One damaged run fails the whole read, so the runs are read again one by one.
                Err(error) if error.damaged_key().is_some() => {
                    for note in batch {
                        let read = self.noted_runs(std::slice::from_ref(note)).await.map_err(Into::into);
                        if let Some(record) = damage::skip_if_damaged_or_deleted(read)?.pop() {
                            undamaged.push((note, record));
                        }
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(undamaged)
    }

    /// Deletes each note whose guard holds. A commit that conflicts is tried again in halves, down to single notes.
    async fn delete_notes(&self, deletions: &[NoteDeletion]) -> Result<(), StoreError> {
        let mut pending = vec![deletions];
        while let Some(batch) = pending.pop() {
            let guards = batch.iter().filter_map(|deletion| deletion.guard.clone()).collect();
            let writes = batch.iter().map(|deletion| Write::Delete(deletion.note.clone())).collect();
            let outcome = self.commit(ChangeSet::new(guards, writes)).await?;
            if outcome == Commit::Conflict && batch.len() > 1 {
                pending.extend(batch.chunks(batch.len().div_ceil(2)));
            }
        }
        Ok(())
    }
}

fn is_worth_folding(notes: &[Unfolded], now: Timestamp) -> bool {
    notes.len() >= MIN_NOTES || notes.iter().any(|note| note.at.plus_seconds(MAX_WAIT_SECONDS) <= now)
}
