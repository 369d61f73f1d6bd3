//! Deleting a project's view, because it has an earlier version or is to be rebuilt.
//!
//! The view's *manifest* lists its *segments*, whose bytes are stored in records called *chunks*.

use futures_util::StreamExt;

use crate::{
    Result, Runs,
    record::Record,
    service::tx::{Abort, Tx},
    store::{Scan, StoreErrorKind, Table},
    value::ProjectId,
    view::Manifest,
};

const SEGMENTS_PER_COMMIT: usize = 4;
const CHUNKS_PER_COMMIT: usize = 128;

impl Runs {
    /// Deletes a project's segments, the latest first, so that the backfill starts again. It needs none of them to be
    /// readable.
    pub(super) async fn discard_view(&self, project: ProjectId) -> Result<()> {
        if let Err(error) = self.manifest(project).await
            && error.kind() == StoreErrorKind::Corrupt
        {
            // No fold gets past a damaged manifest, so it goes last.
            self.erase(segment_chunks_of(project)).await?;
            self.erase_keys(&[Manifest::key(project)]).await?;
            return Ok(());
        }
        loop {
            let is_done = self.retry(|| self.discard_latest_segments(project)).await?;
            if is_done {
                return Ok(());
            }
        }
    }

    /// Deletes some records of an outdated view, or its manifest once those are gone. `tx` has read that manifest, so
    /// this never deletes what another replica has filled in since.
    pub(super) async fn discard_outdated_chunks(&self, mut tx: Tx<'_>, project: ProjectId) -> Result<(), Abort> {
        let mut chunks = self.walk::<Record>(segment_chunks_of(project)).take(CHUNKS_PER_COMMIT);
        let mut has_chunks = false;
        while let Some(chunk) = chunks.next().await {
            let key = match chunk {
                Ok(chunk) => chunk.record.key(),
                Err(error) => error.damaged_key().cloned().ok_or(error)?,
            };
            tx.delete(key);
            has_chunks = true;
        }
        if !has_chunks {
            tx.delete(Manifest::key(project));
        }
        tx.commit(()).await
    }

    /// Deletes the last few segments in one commit. Returns whether there is nothing more to do.
    async fn discard_latest_segments(&self, project: ProjectId) -> Result<bool, Abort> {
        let mut tx = self.begin_in_project(project);
        let mut manifest = tx.manifest(project).await?;
        if manifest.is_outdated {
            // The fold deletes all of an outdated view.
            return Ok(true);
        }

        let kept = manifest.entries.len().saturating_sub(SEGMENTS_PER_COMMIT);
        let discarded = manifest.entries.split_off(kept);
        for entry in &discarded {
            tx.delete_segment(project, entry);
        }
        // `filled` is the last run that the view has, by its sequence. The backfill goes on after it.
        manifest.filled = match discarded.first() {
            Some(earliest) => (earliest.start - 1).clamp(0, manifest.filled),
            None => 0,
        };
        tx.put(manifest.to_record(project));
        tx.commit(manifest.entries.is_empty()).await
    }
}

/// A scan of the records of a project's view, other than its manifest.
fn segment_chunks_of(project: ProjectId) -> Scan {
    // The manifest has the lowest key of the project.
    let manifest_position = Manifest::key(project).values()[1..].to_vec();
    Scan::new(Table::VIEW.key(), [project.into()]).starting_after(Some(manifest_position))
}
