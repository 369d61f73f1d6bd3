//! Reading the derived view exactly, however far the fold lags, with no snapshot and no commit.
//!
//! The *view* is a copy of a project's runs in columns. Its *manifest* lists its *segments*, and the *fold* is the pass
//! that writes changed runs into them. A run's *sequence* is its number in the order of arrival.
//!
//! A run moves from the open runs to those with an [`Unfolded`](crate::record::Unfolded) note, and from there into a
//! segment. A question looks in that order, so it misses no run. The runs from the first two sources are *hot*: they
//! are read whole, and mask whatever a segment says of them. All others are *cold*.

mod arrivals;
mod build;
mod fold;
mod open;
mod reader;
mod stored;
mod walk;

use std::sync::Arc;

use futures_util::TryStreamExt;

use self::open::{OpenSegments, first_batch_of_open_runs};
pub(crate) use self::{
    arrivals::KeyedFacts,
    fold::HasFoldedOnce,
    open::{OpenRunsCache, PageOpenRuns, open_runs_of},
    walk::Walk,
};
use super::Runs;
use crate::{
    store::{FirstPages, Scan, StoreError, Table},
    value::ProjectId,
    view::{Manifest, Parts, Segment},
};

/// How many whole runs are read at a time.
const RUNS_PER_BATCH: usize = 256;

/// A project's runs, as one question sees them.
pub(crate) struct View<'a> {
    runs: &'a Runs,
    pub(crate) project: ProjectId,
    /// The hot runs, in segments that were built in memory.
    pub(crate) hot: Vec<Segment>,
    /// The sequences of the hot runs, sorted.
    pub(crate) masked: Vec<i64>,
    pub(crate) manifest: Arc<Manifest>,
}

impl Runs {
    /// Reads a project's hot runs, and then its manifest. `parts` must be all that the question will need.
    pub(crate) async fn view(&self, project: ProjectId, parts: Parts) -> Result<View<'_>, StoreError> {
        let shared_open_runs = self.open_runs_of_page(project, parts).await?;

        // The first page of each source is read at once, which on Postgres is one round trip.
        let notes_scan = notes_of(project).limited_to(RUNS_PER_BATCH);
        let mut scans = vec![notes_scan.clone(), Manifest::scan(project)];
        if shared_open_runs.is_none() {
            // The open runs go first, since the sources must be read in the order in which a run moves through them.
            scans.insert(0, first_batch_of_open_runs(project));
        }
        let first_pages = Arc::new(FirstPages::read(&*self.store, scans).await?);

        let OpenSegments { segments: mut hot, sequences: mut hot_sequences } = match shared_open_runs {
            Some(open) => open,
            None => self.read_open_runs(project, parts, &first_pages).await?,
        };

        let notes = self.walk_from(notes_scan, &first_pages).map_ok(|note| note.record);
        let mut batches = notes.try_chunks(RUNS_PER_BATCH);
        while let Some(notes) = batches.try_next().await.map_err(|failed| failed.1)? {
            let mut records = Vec::new();
            for record in self.noted_runs(&notes).await?.into_iter().flatten() {
                let is_new = hot_sequences.insert(record.sequence);
                if is_new {
                    records.push(record);
                }
            }
            hot.push(self.build_segment(records, parts).await?);
        }

        let mut masked = Vec::from_iter(hot_sequences);
        masked.sort_unstable();
        let manifest = self.manifest_from(project, &first_pages).await?;
        Ok(View { runs: self, project, hot, masked, manifest })
    }
}

/// A scan of the notes of the runs on which the project's view is behind.
fn notes_of(project: ProjectId) -> Scan {
    Scan::new(Table::UNFOLDED.key(), [project.into()])
}
