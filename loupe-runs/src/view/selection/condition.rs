//! One condition on a column, and the loops that apply it to the rows of a segment.
//!
//! Each row is a run. A *list*, such as the labels, has any number of *items* for each run. A column of texts holds
//! *codes*, each of which stands for one text.

use std::{
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use crate::{
    query::GroupBy,
    view::{Column, Field, Segment, layout::label_text},
};

#[derive(Debug, Clone)]
pub(super) enum Condition {
    /// The run's text is one of these.
    OneOf(Field, Vec<Vec<u8>>),
    /// The run's text begins with this prefix.
    StartsWith(Field, Vec<u8>),
    /// The run's number is in this range.
    Within(Field, RangeInclusive<u64>),
    /// The run has an item with this text in a list.
    HasItem(Field, Vec<u8>),
    /// The run has no item in a list whose text begins with this prefix.
    LacksItem(Field, Vec<u8>),
    /// The run's sequence is one of these, which are sorted.
    SequenceIn(Arc<[i64]>),
}

impl Condition {
    /// A condition that no run meets.
    pub(super) const NEVER: Self = Self::OneOf(Field::State, Vec::new());

    /// The run's text in `field` is `text`.
    pub(super) fn equals(field: Field, text: impl Into<Vec<u8>>) -> Self {
        Self::OneOf(field, vec![text.into()])
    }

    /// The run has no value for `dimension`.
    pub(super) fn without(dimension: &GroupBy) -> Self {
        match (dimension, Field::of(dimension)) {
            (GroupBy::Label(key), _) => Self::LacksItem(Field::Label, label_text(key, "")),
            (GroupBy::Model, _) => Self::LacksItem(Field::Model, Vec::new()),
            (_, Some(field)) => Self::equals(field, ""),
            // Every run has a date and a project.
            (_, None) => Self::NEVER,
        }
    }

    /// The column that the condition reads.
    pub(super) fn field(&self) -> Field {
        match *self {
            Self::OneOf(field, _)
            | Self::StartsWith(field, _)
            | Self::Within(field, _)
            | Self::HasItem(field, _)
            | Self::LacksItem(field, _) => field,
            Self::SequenceIn(_) => Field::Sequence,
        }
    }

    /// Keeps the rows that meet the condition.
    pub(super) fn retain_matching(&self, segment: &Segment, rows: &mut Vec<usize>) {
        let column = segment.column(self.field());
        match self {
            Self::OneOf(_, texts) => {
                let codes: Vec<_> = texts.iter().filter_map(|text| column.code_of(text)).collect();
                match codes[..] {
                    [] => rows.clear(),
                    [only] => retain_by_value(rows, column, |code| code == only),
                    _ => retain_by_value(rows, column, |code| codes.contains(&code)),
                }
            }
            Self::StartsWith(_, prefix) => {
                let codes = column.codes_with_prefix(prefix);
                if codes.is_empty() {
                    rows.clear();
                } else {
                    retain_by_value(rows, column, |code| codes.contains(&code));
                }
            }
            Self::Within(_, range) => {
                if !overlaps(range, &column.span()) {
                    rows.clear();
                } else if !column.lies_within(range) {
                    retain_by_value(rows, column, |number| range.contains(&number));
                }
            }
            Self::HasItem(field, text) => match column.code_of(text) {
                Some(code) => retain_by_items(rows, segment, *field, code..code + 1, Keep::RunsWithItem),
                None => rows.clear(),
            },
            Self::LacksItem(field, prefix) => {
                retain_by_items(rows, segment, *field, column.codes_with_prefix(prefix), Keep::RunsWithoutItem);
            }
            Self::SequenceIn(sequences) => {
                let wanted = segment.rows_of(sequences);
                if wanted.is_empty() {
                    rows.clear();
                } else {
                    rows.retain(|row| wanted.binary_search(row).is_ok());
                }
            }
        }
    }
}

/// Keeps the rows whose number or code in `column` passes `predicate`.
#[inline]
pub(super) fn retain_by_value(rows: &mut Vec<usize>, column: Column<'_>, predicate: impl Fn(u64) -> bool) {
    // Unpacking the whole column is worth it only if most of it is needed.
    let unpacked = if rows.len() * 2 > column.len() { column.all() } else { Vec::new() };

    // Unlike `Vec::retain`, this loop has no branch on the predicate for the processor to mispredict. It writes every
    // row, and moves on only past those that are kept.
    let slots = rows.as_mut_slice();
    let mut kept = 0;
    for index in 0..slots.len() {
        let row = slots[index];
        let value = unpacked.get(row).copied().unwrap_or_else(|| column.get(row));
        slots[kept] = row;
        kept += usize::from(predicate(value));
    }
    rows.truncate(kept);
}

pub(super) fn overlaps(a: &RangeInclusive<u64>, b: &RangeInclusive<u64>) -> bool {
    a.start() <= b.end() && b.start() <= a.end()
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    RunsWithItem,
    RunsWithoutItem,
}

/// Keeps the runs that have an item with one of `codes` in `field`, or those that have none.
fn retain_by_items(rows: &mut Vec<usize>, segment: &Segment, field: Field, codes: Range<u64>, keep: Keep) {
    let must_have_item = keep == Keep::RunsWithItem;
    let column = segment.column(field);
    let owner = field.part().fields()[0];

    // For a few rows, looking up the items of each is faster than a pass over all items.
    if rows.len() * 64 < column.len() {
        rows.retain(|&row| {
            let has_item = segment.items(owner, row).any(|item| codes.contains(&column.get(item)));
            has_item == must_have_item
        });
        return;
    }

    let owners = segment.column(owner);
    let mut has_item = vec![false; segment.row_count()];
    for (item, code) in column.all().into_iter().enumerate() {
        if codes.contains(&code)
            && let Some(row_has_item) = has_item.get_mut(owners.get(item) as usize)
        {
            *row_has_item = true;
        }
    }
    rows.retain(|&row| has_item[row] == must_have_item);
}
