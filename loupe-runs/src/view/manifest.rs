//! The list of a project's segments, and where new rows go in it.

use std::{collections::BTreeMap, ops::RangeInclusive};

use uuid::Uuid;

use super::{
    Draft, Field, Flag, Part, Parts, Segment, VERSION,
    block::{Block, BlockWriter},
    draft::weight_of,
};
use crate::{
    record::ViewChunk,
    store::{Key, StoreError},
    value::ProjectId,
};

/// The most bytes of a part that one record holds. With its frame it fits 128 KiB, which is a size of page in redb.
const CHUNK: usize = 127 << 10;
const FIGURES: usize = 8 + Part::ALL.len();

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Manifest {
    /// The segments have every run up to this sequence. Later ones are from before the view, and yet to be filled in.
    pub(crate) filled: i64,
    /// By sequence. Each one's range reaches to the start of the next, and the first starts at 0.
    pub(crate) entries: Vec<Entry>,
    /// The stored view has another [`VERSION`], so it counts as empty. The fold deletes it, and fills a new one.
    pub(crate) is_outdated: bool,
}

/// What is known of a segment without reading it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) id: Uuid,
    pub(crate) start: i64,
    /// The sequence of its last row.
    pub(crate) last: i64,
    weight: u64,
    pub(super) live_rows: u64,
    /// The span of the dates, the ends and the payments of its runs.
    pub(super) dated: RangeInclusive<u64>,
    /// The stored bytes of each part.
    sizes: [u64; Part::ALL.len()],
}

impl Manifest {
    /// [`filled`](Self::filled), once that is through.
    pub(crate) const WHOLE: i64 = i64::MAX;

    pub(crate) fn key(project: ProjectId) -> Key {
        Key::view_chunk(project, Uuid::nil(), 0)
    }

    pub(crate) fn to_record(&self, project: ProjectId) -> ViewChunk {
        let (mut block, figures) = (BlockWriter::default(), Vec::from_iter(self.entries.iter().map(Entry::figures)));
        block.numbers(&[self.filled.cast_unsigned()]);
        (0..FIGURES).for_each(|place| block.numbers(&Vec::from_iter(figures.iter().map(|entry| entry[place]))));
        ViewChunk { project, segment: Uuid::nil(), place: 0, layout: VERSION, bytes: block.finish().bytes().to_vec() }
    }

    /// A project that has none has nothing filled in.
    pub(crate) fn of(record: Option<ViewChunk>) -> Result<Self, StoreError> {
        match record {
            None => Ok(Self::default()),
            Some(record) if record.layout != VERSION => Ok(Self { is_outdated: true, ..Self::default() }),
            Some(record) => Self::decode(record.bytes),
        }
    }

    pub(super) fn decode(bytes: Vec<u8>) -> Result<Self, StoreError> {
        let block = Block::decode(bytes, 1 + FIGURES)?;
        let columns: [_; FIGURES] = std::array::from_fn(|place| block.column(1 + place));
        let entry = |row| Entry::from_figures(columns.each_ref().map(|column| column.get(row)));
        let entries = (0..columns[0].len()).map(entry).collect();
        Ok(Self { filled: block.column(0).get(0).cast_signed(), entries, is_outdated: false })
    }

    /// The place of the segment whose range has `sequence`, unless there is no segment.
    pub(crate) fn place_of(&self, sequence: i64) -> Option<usize> {
        self.entries.partition_point(|entry| entry.start <= sequence).checked_sub(1)
    }

    /// The segment that a run goes into; `None` for a new one at the end. `full` is the weight of a full one.
    pub(crate) fn home_of(&self, sequence: i64, full: usize) -> Option<usize> {
        let place = self.place_of(sequence)?;
        let Entry { last, weight, .. } = self.entries[place];
        let is_beyond_the_full_end =
            place + 1 == self.entries.len() && sequence > last && weight >= full as u64 * 7 / 8;
        (!is_beyond_the_full_end).then_some(place)
    }

    /// Puts the `rows` of `fresh` into their [home](Self::home_of), which is given with all its parts. They replace its
    /// rows of the same sequence, and where it grows too large it is split. Returns the records of the new segments.
    pub(crate) fn rewrite(
        &mut self,
        project: ProjectId,
        home: Option<(usize, &Segment)>,
        (fresh, rows): (&Segment, &[usize]),
        full: usize,
    ) -> Vec<ViewChunk> {
        let held = home.into_iter().flat_map(|(_, held)| (0..held.rows()).map(move |row| (held, row)));
        let mut merged = BTreeMap::new();
        for (segment, row) in held.chain(rows.iter().map(|&row| (fresh, row))) {
            merged.insert(segment.sequence(row), (segment, row));
        }
        let weight: usize = merged.values().map(|&(segment, row)| weight_of(segment, row)).sum();
        let each = weight.div_ceil(((weight + full / 2) / full).max(1));

        let (places, mut start) = match home {
            Some((place, _)) => (place..place + 1, self.entries[place].start),
            None => (self.entries.len()..self.entries.len(), self.entries.last().map_or(0, |entry| entry.last + 1)),
        };
        let (mut entries, mut records, mut rest) = (Vec::new(), Vec::new(), merged.into_values().peekable());
        while rest.peek().is_some() {
            let mut draft = Draft::new(Parts::ALL);
            while let Some((segment, row)) = rest.next_if(|_| draft.weight() < each) {
                draft.copy(segment, row);
            }
            let entry = Entry::write(project, start, draft, &mut records);
            start = entry.last + 1;
            entries.push(entry);
        }
        self.entries.splice(places, entries);
        records
    }
}

impl Entry {
    /// Whether `period` has the date of each of its runs and payments.
    pub(crate) fn lies_within(&self, period: &RangeInclusive<u64>) -> bool {
        period.contains(self.dated.start()) && period.contains(self.dated.end())
    }

    /// The keys of the records that hold `part`, in order.
    pub(crate) fn keys(&self, project: ProjectId, part: Part) -> impl Iterator<Item = Key> {
        let chunks = self.size(part.into()).div_ceil(CHUNK).min(CHUNKS_OF_A_PART);
        (0..chunks).map(move |nth| Key::view_chunk(project, self.id, place(part, nth)))
    }

    /// How many bytes it takes to read `parts`.
    pub(crate) fn size(&self, parts: Parts) -> usize {
        parts.iter().map(|part| self.sizes[part as usize] as usize).fold(0, usize::saturating_add)
    }

    fn write(project: ProjectId, start: i64, draft: Draft<'_>, records: &mut Vec<ViewChunk>) -> Self {
        // Ids that sort by time keep the records of a store's latest segments together.
        let (id, weight, segment) = (Uuid::now_v7(), draft.weight() as u64, draft.finish());
        let sizes = Part::ALL.map(|part| {
            let bytes = segment.encode(part);
            let record = |(nth, bytes): (_, &[u8])| ViewChunk {
                project,
                segment: id,
                place: place(part, nth),
                layout: VERSION,
                bytes: bytes.into(),
            };
            records.extend(bytes.chunks(CHUNK).enumerate().map(record));
            bytes.len() as u64
        });
        let flags = segment.column(Field::Flags);
        let live_rows = (0..flags.len()).filter(|&row| Flag::Live.is_in(flags.get(row))).count() as u64;
        let last = segment.sequence(segment.rows() - 1);
        let mut dated = segment.column(Field::Dated).span();
        for times in [Field::Ended, Field::PaidAt].map(|field| segment.column(field)) {
            if times.len() > 0 {
                dated = *dated.start().min(times.span().start())..=*dated.end().max(times.span().end());
            }
        }
        Self { id, start, last, weight, live_rows, dated, sizes }
    }

    fn figures(&self) -> [u64; FIGURES] {
        let ((high, low), [start, last]) = (self.id.as_u64_pair(), [self.start, self.last].map(i64::cast_unsigned));
        let own = [high, low, start, last, self.weight, self.live_rows, *self.dated.start(), *self.dated.end()];
        std::array::from_fn(|place| own.get(place).copied().unwrap_or_else(|| self.sizes[place - own.len()]))
    }

    pub(super) fn from_figures(
        [high, low, start, last, weight, live_rows, earliest, latest, sizes @ ..]: [u64; FIGURES],
    ) -> Self {
        let (id, [start, last]) = (Uuid::from_u64_pair(high, low), [start, last].map(u64::cast_signed));
        Self { id, start, last, weight, live_rows, dated: earliest..=latest, sizes }
    }
}

const CHUNKS_OF_A_PART: usize = 1000;

fn place(part: Part, nth: usize) -> i64 {
    (part as usize * CHUNKS_OF_A_PART + nth) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_has_a_thousand_places_in_stored_keys() {
        assert_eq!([place(Part::ALL[0], 999), place(Part::ALL[1], 0), place(Part::ALL[3], 2)], [999, 1000, 3002]);
    }
}
