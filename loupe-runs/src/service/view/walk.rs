//! A walk over the runs of a [`View`] that a selection keeps.
//!
//! *Hot* runs are open or have just changed. They were read whole, and *mask* their old rows in the stored *segments*,
//! which the view's *manifest* lists. All others are *cold*. The *backfill* puts runs into a new view, and has reached
//! the manifest's `filled`. A run's *sequence* is its number in the order of arrival.

use std::{ops::Range, slice, sync::Arc};

use super::{
    View,
    arrivals::Arrivals,
    reader::SegmentReader,
    stored::{ReadError, missing_segment},
};
use crate::{
    store::StoreError,
    view::{Field, Matches, Part, Parts, Segment, SegmentEntry, Selection},
};

/// A walk over cached segments never has to wait, so it yields to other tasks after this many.
const SEGMENTS_PER_YIELD: usize = 32;

/// Gives the runs that a selection keeps, a segment at a time: first the hot runs, and then the cold ones from the
/// latest to the earliest.
pub(crate) struct Walk<'a> {
    view: &'a View<'a>,
    selection: &'a Selection,
    /// The parts that it reads of every segment.
    parts: Parts,
    /// The parts that it reads only of a segment that has matches.
    lazy_parts: Parts,
    /// The segments of hot runs that are yet to come.
    hot: slice::Iter<'a, Segment>,
    /// The sequences of the cold runs that are yet to come. The end moves down as the walk goes on.
    pub(crate) remaining: Range<i64>,
    /// The sorted sequences that it skips among the cold runs.
    masked: &'a [i64],
    /// Its position among the runs that the backfill has not reached.
    unfilled: Option<Arrivals>,
    reader: SegmentReader<'a>,
    segments_visited: usize,
    last_source: Source,
}

/// Where some matches came from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Hot,
    /// The runs that the backfill has not reached.
    Unfilled,
    /// The segment at this index of the manifest.
    Stored(usize),
}

impl View<'_> {
    /// Walks over the runs that `selection` keeps. `parts` are those that the caller will read of the matches.
    pub(crate) fn walk<'a>(&'a self, selection: &'a Selection, parts: Parts) -> Walk<'a> {
        let parts = parts | selection.parts();
        Walk {
            view: self,
            selection,
            parts,
            lazy_parts: Parts::NONE,
            hot: self.hot.iter(),
            remaining: 0..i64::MAX,
            masked: &self.masked,
            unfilled: None,
            reader: SegmentReader::new(self, selection, parts),
            segments_visited: 0,
            last_source: Source::Hot,
        }
    }

    /// As [`walk`](Self::walk), for a selection that keeps few runs. It reads `parts` only of the segments that have
    /// matches.
    pub(crate) fn walk_sparse<'a>(&'a self, selection: &'a Selection, parts: Parts) -> Walk<'a> {
        Walk { lazy_parts: parts, ..self.walk(selection, Parts::NONE) }
    }
}

impl Walk<'_> {
    /// Keeps only the hot runs.
    pub(crate) fn only_hot(self) -> Self {
        Self { remaining: 0..0, ..self }
    }

    /// Keeps only the cold runs that have these sequences.
    pub(crate) fn only_cold(self, sequences: Range<i64>) -> Self {
        Self { hot: [].iter(), remaining: sequences, ..self }
    }

    /// Also gives the rows that the stored segments have for hot runs, although those are out of date.
    pub(crate) fn unmasked(self) -> Self {
        Self { masked: &[], ..self }
    }

    /// The matches of the next segment that has any.
    pub(crate) async fn next(&mut self) -> Result<Option<Matches>, StoreError> {
        loop {
            let matches = if let Some(segment) = self.hot.next() {
                Some(self.selection.select(segment.clone()))
            } else if self.remaining.is_empty() {
                return Ok(None);
            } else if self.remaining.end - 1 > self.reader.manifest().filled {
                Some(self.next_unfilled().await?)
            } else {
                self.next_stored().await?
            };
            if let Some(matches) = matches
                && !matches.rows.is_empty()
            {
                return Ok(Some(matches));
            }
        }
    }

    /// Whether the walk has kept to the view's own manifest, since no segment that it needed was replaced.
    pub(crate) fn kept_its_manifest(&self) -> bool {
        Arc::ptr_eq(self.reader.manifest(), &self.view.manifest)
    }

    /// Whether it has given all hot runs.
    pub(crate) fn is_past_hot_runs(&self) -> bool {
        self.hot.len() == 0
    }

    /// Whether the last matches were of cold runs. Those come in the order of their arrival, the latest first.
    pub(crate) fn last_was_cold(&self) -> bool {
        self.last_source != Source::Hot
    }

    /// The stored segment that the last matches came from, if they came from one.
    pub(crate) fn last_stored(&self) -> Option<&SegmentEntry> {
        match self.last_source {
            Source::Stored(index) => self.reader.manifest().entries.get(index),
            Source::Hot | Source::Unfilled => None,
        }
    }

    /// Reads the next batch of the runs that the backfill has not reached. No segment has them, so they are read whole.
    async fn next_unfilled(&mut self) -> Result<Matches, StoreError> {
        let View { runs, project, .. } = *self.view;
        let unfilled = self.unfilled.get_or_insert_with(|| Arrivals::before(project, self.remaining.end));
        let batch = unfilled.next_batch(runs).await?.unwrap_or_default();

        // The batch may reach down into the runs that the segments have.
        let earliest_in_batch = batch.last().map_or(0, |arrival| arrival.sequence);
        let start = earliest_in_batch.max(self.reader.manifest().filled + 1);
        let mut records = Vec::new();
        for arrival in batch {
            if arrival.sequence >= start {
                records.push(arrival.record?);
            }
        }

        // The sieve only spares a search the read of stored text, and this segment's text is in memory.
        let parts = self.parts.without(Part::Sieve.into()) | self.selection.parts_in_memory() | self.lazy_parts;
        let segment = runs.build_segment(records, parts).await?;
        let rows = self.rows_left(&segment);
        self.remaining.end = start;
        self.last_source = Source::Unfilled;
        Ok(self.selection.select_among(segment, rows))
    }

    /// Visits the next stored segment. Returns `None` if that gave no matches, which need not end the walk.
    async fn next_stored(&mut self) -> Result<Option<Matches>, StoreError> {
        let Some(index) = self.reader.manifest().index_of(self.remaining.end - 1) else {
            self.remaining.end = 0;
            return Ok(None);
        };
        let matches = match self.matches_in_segment(index).await {
            Ok(matches) => matches,
            Err(ReadError::Missing) => {
                self.reload_manifest().await?;
                return Ok(None);
            }
            Err(ReadError::Store(error)) => return Err(error),
        };

        self.remaining.end = self.reader.manifest().entries[index].start;
        self.last_source = Source::Stored(index);
        self.segments_visited += 1;
        if self.segments_visited.is_multiple_of(SEGMENTS_PER_YIELD) {
            tokio::task::yield_now().await;
        }
        Ok(matches)
    }

    /// Applies the selection to the segment at `index`. Each step reads more of it, unless no row is left.
    async fn matches_in_segment(&mut self, index: usize) -> Result<Option<Matches>, ReadError> {
        if !self.selection.may_match(&self.reader.manifest().entries[index]) {
            return Ok(None);
        }

        // A long walk reads far ahead, and a short one hardly does.
        let batch_size = self.segments_visited + 1;
        let segment = self.reader.read(index, batch_size, self.remaining.start).await?;
        let Some(search_parts) = self.selection.search_parts(&segment) else { return Ok(None) };
        let mut rows = self.rows_left(&segment);
        self.selection.apply_conditions(&segment, &mut rows);
        if rows.is_empty() {
            return Ok(None);
        }

        let segment = self.reader.read_more(index, segment, search_parts, self.lazy_parts).await?;
        self.selection.apply_search(&segment, &mut rows);
        Ok(Some(Matches { segment, rows }))
    }

    /// A segment is missing, so a fold has written a later manifest. That is as good for the runs that are left.
    async fn reload_manifest(&mut self) -> Result<(), StoreError> {
        let manifest = self.view.runs.manifest(self.view.project).await?;
        // Even the deletion of a project takes the manifest first, so with the same manifest the view is damaged.
        if manifest == *self.reader.manifest() {
            return Err(missing_segment());
        }
        self.reader.switch_to(manifest);
        self.unfilled = None;
        Ok(())
    }

    /// The rows of a cold segment that are yet to come, and that no hot run masks.
    fn rows_left(&self, segment: &Segment) -> Vec<usize> {
        let sequences = segment.column(Field::Sequence);
        let first = sequences.lower_bound(self.remaining.start.cast_unsigned());
        let end = sequences.lower_bound(self.remaining.end.cast_unsigned());
        let mut rows = (first..end).collect();
        segment.remove_sequences(&mut rows, self.masked);
        rows
    }
}
