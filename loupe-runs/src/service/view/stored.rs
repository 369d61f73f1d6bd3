//! Reading a project's manifest, and the parts of its segments, from the store.
//!
//! A *segment* holds runs in columns, and the *manifest* lists the segments. A *part* is a group of columns, and is
//! stored in one or more records called *chunks*.

use std::sync::Arc;

use crate::{
    Runs,
    record::ViewChunk,
    store::{FirstPages, Store, StoreError, Stored},
    value::ProjectId,
    view::{Manifest, Part, Parts, Segment, SegmentEntry},
};

/// Why a segment could not be read.
#[derive(Debug)]
pub(super) enum ReadError {
    /// One of its records is gone. Unless the view is damaged, a later manifest has replaced the segment.
    Missing,
    Store(StoreError),
}

impl From<StoreError> for ReadError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Runs {
    pub(super) async fn manifest(&self, project: ProjectId) -> Result<Arc<Manifest>, StoreError> {
        self.manifest_from(project, &FirstPages::default()).await
    }

    /// The project's manifest, from `first_pages` if it is there.
    pub(super) async fn manifest_from(
        &self,
        project: ProjectId,
        first_pages: &FirstPages,
    ) -> Result<Arc<Manifest>, StoreError> {
        let record = match first_pages.take_or_read(&*self.store, &Manifest::scan(project)).await?.pop() {
            Some(stored) => Some(stored.downcast()?.record),
            None => None,
        };
        Ok(Arc::new(Manifest::from_record(record)?))
    }

    /// As [`read_parts`](Self::read_parts) for one segment, but its text comes through the cache.
    pub(super) async fn read_for_search(
        &self,
        project: ProjectId,
        entry: &SegmentEntry,
        segment: &mut Segment,
        parts: Parts,
    ) -> Result<(), ReadError> {
        if parts.without(segment.parts()).has(Part::Text) {
            segment.decode_text(&self.compressed_text(project, entry).await?)?;
        }
        self.read_parts(project, vec![(entry, segment)], parts).await
    }

    async fn compressed_text(&self, project: ProjectId, entry: &SegmentEntry) -> Result<Arc<[u8]>, ReadError> {
        if let Some(text) = self.segments.get_text(project, entry) {
            return Ok(text);
        }
        let keys: Vec<_> = entry.keys(project, Part::Text).collect();
        let text = Arc::from(concatenate(self.store.get(&keys).await?.into_iter())?);
        self.segments.put_text(project, entry, Arc::clone(&text));
        Ok(text)
    }

    /// Gives each segment those of `parts` that it lacks, with one read of the store.
    pub(super) async fn read_parts(
        &self,
        project: ProjectId,
        mut segments: Vec<(&SegmentEntry, &mut Segment)>,
        parts: Parts,
    ) -> Result<(), ReadError> {
        segments.retain(|(_, segment)| !segment.has(parts));
        let mut keys = Vec::new();
        for (entry, segment) in &segments {
            for part in parts.without(segment.parts()).iter() {
                keys.extend(entry.keys(project, part));
            }
        }
        let chunks = if keys.is_empty() { Vec::new() } else { self.store.get(&keys).await? };

        // The chunks are in the order of the keys.
        let mut chunks = chunks.into_iter();
        for (entry, segment) in segments {
            for part in parts.without(segment.parts()).iter() {
                let chunk_count = entry.keys(project, part).count();
                segment.decode(part, concatenate(chunks.by_ref().take(chunk_count))?)?;
            }
        }
        Ok(())
    }
}

/// The error for a segment that is missing although the latest manifest lists it.
pub(super) fn missing_segment() -> StoreError {
    StoreError::corrupt("the derived view lacks a segment; run `rebuild-run-facts`")
}

/// The bytes of a part, given its records. The first record's bytes are not copied.
fn concatenate(chunks: impl Iterator<Item = Option<Stored>>) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    for chunk in chunks {
        let chunk = chunk.ok_or(ReadError::Missing)?.downcast::<ViewChunk>()?.record;
        if bytes.is_empty() {
            bytes = chunk.bytes;
        } else {
            bytes.extend(chunk.bytes);
        }
    }
    Ok(bytes)
}
