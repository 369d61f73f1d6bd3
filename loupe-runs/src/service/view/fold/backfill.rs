//! The backfill, which puts a project's runs into a view that is new or was discarded.
//!
//! It goes through the runs in the order of their *sequences*, which number them by arrival. The view's *manifest*
//! lists its segments, and keeps in `filled` the last sequence that the backfill has reached.

use uuid::Uuid;

use crate::{
    Runs,
    record::{Identity, Unfolded},
    service::{
        tx::{Abort, Tx},
        view::arrivals::Arrivals,
    },
    store::{StoreError, Value},
    value::{ProjectId, RunId, Timestamp},
    view::{Draft, Manifest, Parts},
};

impl Runs {
    /// Adds a segment's worth of the runs that the view lacks, and returns how many those were. `tx` has read
    /// `manifest`.
    pub(super) async fn backfill_view<'a>(
        &'a self,
        mut tx: Tx<'a>,
        project: ProjectId,
        manifest: Manifest,
    ) -> Result<u64, Abort> {
        let mut arrivals = Arrivals::after(project, manifest.filled);
        let mut draft = Draft::new(Parts::ALL);
        let mut filled = manifest.filled;
        // A draft's weight grows with its rows and their text, and `sizes.segment` is that of a full segment.
        while draft.weight() < self.sizes.segment && filled < Manifest::FILLED_TO_THE_END {
            let batch = arrivals.next_batch(self).await?.unwrap_or_default();
            filled = batch.last().map_or(Manifest::FILLED_TO_THE_END, |arrival| arrival.sequence);

            let mut records = Vec::new();
            for arrival in batch {
                match arrival.record {
                    Ok(record) => records.push(record),
                    Err(error) => {
                        let note = note_for_damaged_run(project, &error, tx.now).ok_or(error)?;
                        tx.put(note);
                    }
                }
            }
            self.add_to_draft(&mut draft, records, Parts::ALL).await?;
        }

        let segment = draft.finish();
        self.write_into_view(tx, project, manifest, &segment, filled).await?;
        Ok(segment.row_count() as u64)
    }
}

/// A note that the view is behind on the run whose record `error` names. Each question then reads that record and
/// fails, and does not silently lack the run.
fn note_for_damaged_run(project: ProjectId, error: &StoreError, now: Timestamp) -> Option<Unfolded> {
    match *error.damaged_key()?.values() {
        // The key of a swept run's facts.
        [Value::Uuid(run)] => Some(Unfolded { project, run: RunId::from(run), of: None, at: now }),
        // The key of a live run. Its id cannot be read, so the note has a stand-in.
        [_, Value::Uuid(key), Value::Uuid(reporter)] => {
            let stand_in = Uuid::new_v5(&key, reporter.as_bytes());
            let identity = Identity::new(project, key.into(), reporter.into());
            Some(Unfolded { project, run: RunId::from(stand_in), of: Some(identity), at: now })
        }
        _ => None,
    }
}
