//! The list of a project's segments, and where new rows go in it.
//!
//! A run's *sequence* is its number in the order of arrival, and each segment has one range of sequences. The *fold* is
//! the pass that writes segments, and its *backfill* puts the existing runs into a new view. A segment's *weight* is
//! about its size in bytes.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{
    Draft, Parts, Segment, SegmentEntry, VERSION,
    block::{Block, BlockWriter},
    draft::row_weight,
};
use crate::{
    record::ViewChunk,
    store::{Key, Scan, StoreError, Table},
    value::ProjectId,
};

/// A project's segments. It is stored as a block: one column for `filled`, and one for each number of a
/// [`SegmentEntry`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Manifest {
    /// The backfill has put every run up to this sequence into the segments. The fold has yet to fill in the later
    /// ones.
    pub(crate) filled: i64,
    /// The segments, in the order of their sequences. The first range starts at 0, and each reaches to the next.
    pub(crate) entries: Vec<SegmentEntry>,
    /// Whether the stored view has another [`VERSION`]. It then counts as empty, and the fold replaces it.
    pub(crate) is_outdated: bool,
}

/// The segment that some rows go into.
pub(crate) enum Target {
    /// The segment at `index` in the manifest, with all of its parts.
    Existing { index: usize, segment: Segment },
    /// A new segment after the last.
    New,
}

impl Manifest {
    /// The value of [`filled`](Self::filled) once the backfill is complete.
    pub(crate) const FILLED_TO_THE_END: i64 = i64::MAX;

    pub(crate) fn key(project: ProjectId) -> Key {
        Key::view_chunk(project, Uuid::nil(), 0)
    }

    /// A scan that finds only the record under [`key`](Self::key), so that it can be read together with other scans.
    pub(crate) fn scan(project: ProjectId) -> Scan {
        Scan::new(Table::VIEW.key(), [project.into(), Uuid::nil().into()]).limited_to(1)
    }

    /// Reads the record under [`key`](Self::key). A project that has no such record has nothing filled in.
    pub(crate) fn from_record(record: Option<ViewChunk>) -> Result<Self, StoreError> {
        match record {
            None => Ok(Self::default()),
            Some(record) if record.layout != VERSION => Ok(Self { is_outdated: true, ..Self::default() }),
            Some(record) => Self::decode(record.bytes),
        }
    }

    pub(crate) fn to_record(&self, project: ProjectId) -> ViewChunk {
        let rows: Vec<_> = self.entries.iter().map(SegmentEntry::to_numbers).collect();
        let mut block = BlockWriter::default();
        block.push_numbers(&[self.filled.cast_unsigned()]);
        for index in 0..SegmentEntry::NUMBERS {
            let column: Vec<_> = rows.iter().map(|numbers| numbers[index]).collect();
            block.push_numbers(&column);
        }
        ViewChunk { project, segment: Uuid::nil(), place: 0, layout: VERSION, bytes: block.finish().bytes().to_vec() }
    }

    pub(super) fn decode(bytes: Vec<u8>) -> Result<Self, StoreError> {
        let block = Block::decode(bytes, 1 + SegmentEntry::NUMBERS)?;
        let filled = block.column(0).get(0).cast_signed();
        let columns: [_; SegmentEntry::NUMBERS] = std::array::from_fn(|index| block.column(1 + index));
        let entries = (0..columns[0].len())
            .map(|row| SegmentEntry::from_numbers(columns.each_ref().map(|column| column.get(row))))
            .collect();
        Ok(Self { filled, entries, is_outdated: false })
    }

    /// The index of the segment whose range has `sequence`, or `None` if there is no segment.
    pub(crate) fn index_of(&self, sequence: i64) -> Option<usize> {
        self.entries.partition_point(|entry| entry.start <= sequence).checked_sub(1)
    }

    /// The index of the segment that the run with `sequence` goes into, or `None` for a new segment at the end.
    /// `full_weight` is the weight of a full segment.
    pub(crate) fn target_index(&self, sequence: i64, full_weight: usize) -> Option<usize> {
        let index = self.index_of(sequence)?;
        let entry = &self.entries[index];
        let is_after_all_runs = index + 1 == self.entries.len() && sequence > entry.last;
        let is_nearly_full = entry.weight >= full_weight as u64 * 7 / 8;
        // A run within a segment's range must go there, however full that is.
        if is_after_all_runs && is_nearly_full { None } else { Some(index) }
    }

    /// Merges the `rows` of `source` into `target`, where they replace the rows that have the same sequences. A result
    /// that is too large is split evenly. Returns the records of the new segments.
    pub(crate) fn merge(
        &mut self,
        project: ProjectId,
        target: &Target,
        source: &Segment,
        rows: &[usize],
        full_weight: usize,
    ) -> Vec<ViewChunk> {
        let mut by_sequence = BTreeMap::new();
        if let Target::Existing { segment, .. } = target {
            for row in 0..segment.row_count() {
                by_sequence.insert(segment.sequence(row), (segment, row));
            }
        }
        for &row in rows {
            by_sequence.insert(source.sequence(row), (source, row));
        }

        let total_weight: usize = by_sequence.values().map(|&(segment, row)| row_weight(segment, row)).sum();
        // This rounds to the nearest count, so a segment is split only from one and a half times the full weight.
        let segment_count = ((total_weight + full_weight / 2) / full_weight).max(1);
        let weight_per_segment = total_weight.div_ceil(segment_count);

        let end = self.entries.len();
        let (replaced, mut start) = match *target {
            Target::Existing { index, .. } => (index..index + 1, self.entries[index].start),
            Target::New => (end..end, self.entries.last().map_or(0, |entry| entry.last + 1)),
        };
        let mut entries = Vec::new();
        let mut chunks = Vec::new();
        let mut remaining = by_sequence.into_values();
        while remaining.len() > 0 {
            let mut draft = Draft::new(Parts::ALL);
            while draft.weight() < weight_per_segment
                && let Some((segment, row)) = remaining.next()
            {
                draft.copy_row(segment, row);
            }
            let entry = SegmentEntry::write(project, start, draft, &mut chunks);
            start = entry.last + 1;
            entries.push(entry);
        }
        self.entries.splice(replaced, entries);
        chunks
    }
}
