//! What the manifest says of one segment, and the records in which that segment is stored.
//!
//! A *segment* holds the runs of one range of *sequences*, which number runs by arrival, and the *manifest* lists a
//! project's segments. Each *part*, or group of columns, is stored in one or more records.

use std::ops::RangeInclusive;

use uuid::Uuid;

use super::{Draft, Field, Flag, Part, Parts, Segment, VERSION};
use crate::{record::ViewChunk, store::Key, value::ProjectId};

/// The most bytes of a part that one record holds. With its frame the record fits 128 KiB, which is a page size in
/// redb.
const CHUNK_BYTES: usize = 127 << 10;
const MAX_CHUNKS_PER_PART: usize = 1000;

/// What is known of a segment without reading it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SegmentEntry {
    pub(crate) id: Uuid,
    /// The first sequence of the segment's range. No run need have it.
    pub(crate) start: i64,
    /// The sequence of the segment's last run.
    pub(crate) last: i64,
    /// See [`Draft::weight`].
    pub(super) weight: u64,
    /// The number of runs that the retention sweep has not taken.
    pub(super) unswept_rows: u64,
    /// The range that covers the dates, the ends and the payments of all runs.
    pub(super) time_span: RangeInclusive<u64>,
    /// The number of stored bytes of each part.
    sizes: [u64; Part::ALL.len()],
}

impl SegmentEntry {
    /// How many numbers an entry is stored as.
    pub(super) const NUMBERS: usize = 8 + Part::ALL.len();

    /// Finishes `draft` as the segment whose range begins at `start`, and appends its records to `chunks`.
    pub(super) fn write(project: ProjectId, start: i64, draft: Draft<'_>, chunks: &mut Vec<ViewChunk>) -> Self {
        // Ids that sort by time keep the records of a store's latest segments together.
        let id = Uuid::now_v7();
        let weight = draft.weight() as u64;
        let segment = draft.finish();

        let mut sizes = [0; Part::ALL.len()];
        for part in Part::ALL {
            let bytes = segment.encode(part);
            sizes[part as usize] = bytes.len() as u64;
            for (nth, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
                let place = chunk_number(part, nth);
                chunks.push(ViewChunk { project, segment: id, place, layout: VERSION, bytes: chunk.into() });
            }
        }

        let flags = segment.column(Field::Flags);
        let unswept_rows = (0..flags.len()).filter(|&row| Flag::Unswept.is_in(flags.get(row))).count() as u64;
        let last = segment.sequence(segment.row_count() - 1);
        Self { id, start, last, weight, unswept_rows, time_span: time_span_of(&segment), sizes }
    }

    /// Whether the date, the end and the payments of each of the segment's runs are in `period`.
    pub(crate) fn lies_within(&self, period: &RangeInclusive<u64>) -> bool {
        period.contains(self.time_span.start()) && period.contains(self.time_span.end())
    }

    /// The keys of the records that hold `part`, in order.
    pub(crate) fn keys(&self, project: ProjectId, part: Part) -> impl Iterator<Item = Key> {
        let chunks = self.size(part.into()).div_ceil(CHUNK_BYTES).min(MAX_CHUNKS_PER_PART);
        (0..chunks).map(move |nth| Key::view_chunk(project, self.id, chunk_number(part, nth)))
    }

    /// How many bytes it takes to read `parts`.
    pub(crate) fn size(&self, parts: Parts) -> usize {
        parts.iter().map(|part| self.sizes[part as usize] as usize).fold(0, usize::saturating_add)
    }

    /// The entry as the manifest stores it.
    pub(super) fn to_numbers(&self) -> [u64; Self::NUMBERS] {
        let mut numbers = [0; Self::NUMBERS];
        let [id_high, id_low, start, last, weight, unswept_rows, earliest, latest, sizes @ ..] = &mut numbers;
        (*id_high, *id_low) = self.id.as_u64_pair();
        *start = self.start.cast_unsigned();
        *last = self.last.cast_unsigned();
        *weight = self.weight;
        *unswept_rows = self.unswept_rows;
        *earliest = *self.time_span.start();
        *latest = *self.time_span.end();
        *sizes = self.sizes;
        numbers
    }

    pub(super) fn from_numbers(numbers: [u64; Self::NUMBERS]) -> Self {
        let [id_high, id_low, start, last, weight, unswept_rows, earliest, latest, sizes @ ..] = numbers;
        Self {
            id: Uuid::from_u64_pair(id_high, id_low),
            start: start.cast_signed(),
            last: last.cast_signed(),
            weight,
            unswept_rows,
            time_span: earliest..=latest,
            sizes,
        }
    }
}

fn time_span_of(segment: &Segment) -> RangeInclusive<u64> {
    let (mut earliest, mut latest) = segment.column(Field::Dated).span().into_inner();
    for field in [Field::Ended, Field::PaidAt] {
        let times = segment.column(field);
        // An empty column spans the time 0, which must not count.
        if times.len() > 0 {
            earliest = earliest.min(*times.span().start());
            latest = latest.max(*times.span().end());
        }
    }
    earliest..=latest
}

/// The number in the key of the `nth` record of a part.
fn chunk_number(part: Part, nth: usize) -> i64 {
    (part as usize * MAX_CHUNKS_PER_PART + nth) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_has_a_thousand_numbers_in_stored_keys() {
        assert_eq!(chunk_number(Part::ALL[0], 999), 999);
        assert_eq!(chunk_number(Part::ALL[1], 0), 1000);
        assert_eq!(chunk_number(Part::ALL[3], 2), 3002);
    }
}
