//! Reading stored segments for one walk, through the cache and ahead of need.
//!
//! A *segment* holds runs in columns, which are stored in groups called *parts*. The *manifest* lists the segments.
//!
//! A walk goes from the last segment of the manifest to the first, and reads each in two steps. The reader works ahead
//! in both. It reads the parts that every segment needs for several segments at once. And while one segment's text is
//! searched, the store is already reading the text of the next.

use std::{collections::VecDeque, pin::Pin, sync::Arc};

use futures_util::{
    FutureExt,
    future::{BoxFuture, MaybeDone, maybe_done, poll_immediate},
};

use super::{View, stored::ReadError};
use crate::{
    Runs,
    value::ProjectId,
    view::{Manifest, Part, Parts, Segment, Selection},
};

/// A batch ends with the segment that takes it to this many bytes. The store serves other reads between two batches.
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct SegmentReader<'a> {
    runs: &'a Runs,
    project: ProjectId,
    selection: &'a Selection,
    /// The parts that the walk needs of every segment.
    parts: Parts,
    manifest: Arc<Manifest>,
    ahead: ReadAhead<'a>,
    /// Whether the search has needed the text of a segment before. Text is read ahead only from then on.
    has_read_text: bool,
}

/// What was asked of the store before the walk got there. Each index is one into the current manifest.
#[derive(Default)]
struct ReadAhead<'a> {
    /// The rest of the last batch, in the order of the walk.
    batch: VecDeque<IndexedSegment>,
    text: Option<PendingText<'a>>,
}

struct IndexedSegment {
    index: usize,
    segment: Segment,
}

/// A read of a segment's text that the store is working on.
struct PendingText<'a> {
    index: usize,
    read: MaybeDone<BoxFuture<'a, Result<Segment, ReadError>>>,
}

impl<'a> SegmentReader<'a> {
    pub(super) fn new(view: &View<'a>, selection: &'a Selection, parts: Parts) -> Self {
        Self {
            runs: view.runs,
            project: view.project,
            selection,
            parts,
            manifest: Arc::clone(&view.manifest),
            ahead: ReadAhead::default(),
            has_read_text: false,
        }
    }

    pub(super) fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    /// Goes on with a later manifest, and drops what was read ahead under the old one.
    pub(super) fn switch_to(&mut self, manifest: Arc<Manifest>) {
        self.manifest = manifest;
        self.ahead = ReadAhead::default();
    }

    /// The segment at `index`, with the parts that the walk needs of every segment.
    ///
    /// If it has to ask the store, it reads up to `batch_size` segments, but none that lies before `lowest_sequence`.
    pub(super) async fn read(
        &mut self,
        index: usize,
        batch_size: usize,
        lowest_sequence: i64,
    ) -> Result<Segment, ReadError> {
        if let Some(next) = self.ahead.batch.pop_front_if(|next| next.index == index) {
            return Ok(next.segment);
        }
        let cached = self.cached(index);
        if cached.has(self.parts) {
            return Ok(cached);
        }

        let mut batch = self.plan_batch(index, batch_size, lowest_sequence);
        let entries = &self.manifest.entries;
        let to_read = batch.iter_mut().map(|IndexedSegment { index, segment }| (&entries[*index], segment)).collect();
        self.runs.read_parts(self.project, to_read, self.parts).await?;
        for IndexedSegment { index, segment } in &batch {
            self.runs.segments.put(self.project, &entries[*index], segment);
        }

        let first = batch.pop_front().ok_or(ReadError::Missing)?;
        self.ahead.batch = batch;
        Ok(first.segment)
    }

    /// Adds to the segment at `index` the parts that are read only where rows are left: those that the search needs,
    /// and the walk's `lazy_parts`.
    pub(super) async fn read_more(
        &mut self,
        index: usize,
        mut segment: Segment,
        search_parts: Parts,
        lazy_parts: Parts,
    ) -> Result<Segment, ReadError> {
        // The parts of a search are not cached with their segment, so only lazy parts can add to it.
        let adds_to_cache = !segment.has(lazy_parts);
        if search_parts.has(Part::Text)
            && let Some(with_text) = self.advance_text_read(index).await?
        {
            segment = with_text;
        }

        let entry = &self.manifest.entries[index];
        self.runs.read_for_search(self.project, entry, &mut segment, search_parts | lazy_parts).await?;
        if adds_to_cache {
            self.runs.segments.put(self.project, entry, &segment);
        }
        Ok(segment)
    }

    fn cached(&self, index: usize) -> Segment {
        self.runs.segments.get(self.project, &self.manifest.entries[index])
    }

    /// The segments from `highest_index` downwards that are to be read together, each with what the cache has of it.
    fn plan_batch(&self, highest_index: usize, batch_size: usize, lowest_sequence: i64) -> VecDeque<IndexedSegment> {
        let mut batch = VecDeque::new();
        let mut bytes = 0;
        for index in (0..=highest_index).rev() {
            let entry = &self.manifest.entries[index];
            if !self.selection.may_match(entry) {
                continue;
            }
            let segment = self.cached(index);
            bytes += entry.size(self.parts.without(segment.parts()));
            batch.push_back(IndexedSegment { index, segment });
            if batch.len() >= batch_size || bytes >= BATCH_BYTES || entry.start <= lowest_sequence {
                break;
            }
        }
        batch
    }

    /// Starts to read the text of the segment that follows `index` in the walk. Returns the segment at `index` with its
    /// text, if an earlier call has started to read that.
    async fn advance_text_read(&mut self, index: usize) -> Result<Option<Segment>, ReadError> {
        let current = self.ahead.text.take().filter(|pending| pending.index == index);
        if self.has_read_text && index > 0 {
            self.ahead.text = self.start_text_read(index - 1).await;
        }
        self.has_read_text = true;

        let Some(PendingText { mut read, .. }) = current else { return Ok(None) };
        (&mut read).await;
        Pin::new(&mut read).take_output().transpose()
    }

    /// Starts to read the text at `index`, if the cache has enough of that segment to show that the search will need
    /// it.
    async fn start_text_read(&mut self, index: usize) -> Option<PendingText<'a>> {
        let Self { runs, project, .. } = *self;
        let entry = self.manifest.entries[index].clone();
        let mut segment = self.cached(index);
        if !self.selection.may_match(&entry) || !segment.has(self.parts) {
            return None;
        }
        let search_parts = self.selection.search_parts(&segment)?;
        if !search_parts.has(Part::Text) {
            return None;
        }

        let read = async move {
            runs.read_for_search(project, &entry, &mut segment, search_parts).await?;
            Ok(segment)
        };
        let mut read = maybe_done(read.boxed());
        // One poll hands the read to the store, without waiting for its answer.
        poll_immediate(&mut read).await;
        // The store's own task may be waiting for this thread in order to send the request.
        tokio::task::yield_now().await;
        Some(PendingText { index, read })
    }
}
