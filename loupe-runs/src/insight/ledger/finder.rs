//! Finding the group that a row of a segment belongs to.
//!
//! A *segment* of the view holds runs in columns, one in each row. A group's *place* is its index among the sums.

use super::{Subtotal, subtotal::NO_GROUP};
use crate::{
    insight::{GroupBy, SpendQuery, keys::Codes},
    value::ProjectId,
    view::{Column, Field, Segment},
};

/// Finds the groups of one segment's rows.
///
/// Within a segment, a group is known by one number, its [code](Codes). Most rows have the same code as a row shortly
/// before them, so a small cache of codes spares building and hashing their keys.
pub(super) struct GroupFinder<'a> {
    pub(super) codes: Codes<'a>,
    /// Its length is a power of two, and each code has one slot in it.
    cache: Vec<CachedGroup>,
    /// `None` unless the query groups by subject.
    subjects: Option<SubjectColumns<'a>>,
}

#[derive(Clone, Copy)]
struct CachedGroup {
    code: u64,
    place: u32,
}

const EMPTY_SLOT: CachedGroup = CachedGroup { code: u64::MAX, place: NO_GROUP };

/// The columns from which a group takes the description of its subject.
struct SubjectColumns<'a> {
    sequence: Column<'a>,
    card_number: Column<'a>,
    kind: Column<'a>,
    name: Column<'a>,
}

impl<'a> GroupFinder<'a> {
    pub(super) fn new(query: &'a SpendQuery, project: ProjectId, segment: &'a Segment, rows: &[usize]) -> Self {
        let mut subjects = None;
        if query.group_by.contains(&GroupBy::Subject) {
            subjects = Some(SubjectColumns {
                sequence: segment.column(Field::Sequence),
                card_number: segment.column(Field::CardNumber),
                kind: segment.column(Field::SubjectKind),
                name: segment.column(Field::SubjectName),
            });
        }
        let cache = vec![EMPTY_SLOT; rows.len().next_power_of_two()];
        Self { codes: Codes::new(query, project, segment, rows), cache, subjects }
    }

    /// Prepares for another pass over the rows, from the latest to the first.
    ///
    /// A subject is described by its latest run, which is the first that a pass looks up. The next pass may meet a
    /// later run of the same subject, so it must not find that subject in the cache.
    pub(super) fn begin_another_pass(&mut self) {
        if self.subjects.is_some() {
            self.cache.fill(EMPTY_SLOT);
        }
    }

    /// The place in `sums` of the group with `code`, which is that of `row`. A group that is new is added.
    #[inline(always)]
    pub(super) fn place_of(&mut self, sums: &mut Subtotal, code: u64, row: usize) -> u32 {
        let slot = Codes::hash(code) & (self.cache.len() - 1);
        if self.cache[slot].code != code {
            self.cache[slot] = CachedGroup { code, place: self.look_up(sums, code, row) };
        }
        self.cache[slot].place
    }

    #[inline(never)]
    /// As [`place_of`](Self::place_of), without the cache. It also describes the group's subject by the run in `row`.
    fn look_up(&self, sums: &mut Subtotal, code: u64, row: usize) -> u32 {
        let place = sums.place_of_key(|bytes| self.codes.write_key(code, bytes));
        if let Some(subjects) = &self.subjects {
            sums.describe_subject(place, subjects.sequence.get(row), |bytes| subjects.write_description(row, bytes));
        }
        place
    }
}

impl SubjectColumns<'_> {
    /// Appends what [`SubjectDescription::read`] reads.
    fn write_description(&self, row: usize, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&(self.card_number.get(row) as u32).to_le_bytes());
        bytes.extend_from_slice(self.kind.text(row));
        bytes.push(0);
        bytes.extend_from_slice(self.name.text(row));
    }
}

/// What an answer says of a group's subject, beside its id.
pub(super) struct SubjectDescription<'a> {
    /// It is 0 for a subject that is no card.
    pub(super) card_number: u32,
    pub(super) kind: &'a str,
    /// It is empty for a subject that has no name.
    pub(super) name: &'a str,
}

impl<'a> SubjectDescription<'a> {
    /// `None` for the empty bytes of a group that is of no subject.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (card_number, texts) = bytes.split_first_chunk()?;
        let (kind, name) = str::from_utf8(texts).ok()?.split_once('\0')?;
        Some(Self { card_number: u32::from_le_bytes(*card_number), kind, name })
    }
}
