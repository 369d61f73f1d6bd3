//! What a [`SessionLedger`](super::SessionLedger) counts: which spend, and which rows of a segment for which session.

use std::ops::RangeInclusive;

use crate::view::{Field, Segment};

/// Which of the spend of the selected runs is counted.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    /// The period in which the spend must lie, as columns hold times.
    pub(crate) period: RangeInclusive<u64>,
    /// If it is given, only this model's spend counts.
    pub(crate) only_model: Option<&'a str>,
    /// The model whose tokens are to be priced as another's.
    pub(crate) replaced_model: Option<&'a str>,
}

impl Scope<'_> {
    /// Whether spend for `model` at the time `at` counts.
    pub(super) fn includes(&self, at: u64, model: &[u8]) -> bool {
        self.period.contains(&at) && self.only_model.is_none_or(|only| only.as_bytes() == model)
    }

    pub(super) fn replaces(&self, model: &[u8]) -> bool {
        self.replaced_model.is_some_and(|replaced| replaced.as_bytes() == model)
    }
}

/// A session's index among the figures of its ledger.
pub(super) type SessionIndex = u32;

/// The rows of one segment that a ledger takes, each with its session.
pub(super) struct SessionRows<'a> {
    pub(super) segment: &'a Segment,
    /// Indexed by row. It is `None` for a row that is not taken.
    sessions: Vec<Option<SessionIndex>>,
}

/// One item of a list in a segment.
pub(super) struct Item {
    pub(super) item: usize,
    /// The row of the item's run.
    pub(super) row: usize,
    pub(super) session: SessionIndex,
}

impl<'a> SessionRows<'a> {
    /// Begins with none of the segment's rows.
    pub(super) fn new(segment: &'a Segment) -> Self {
        Self { segment, sessions: vec![None; segment.row_count()] }
    }

    pub(super) fn insert(&mut self, row: usize, session: SessionIndex) {
        self.sessions[row] = Some(session);
    }

    /// The items that the taken rows have in one list, such as that of payments. `owner` is the list's column that has
    /// the row of each item's run.
    pub(super) fn items(&self, owner: Field) -> impl Iterator<Item = Item> {
        self.segment.column(owner).all().into_iter().enumerate().filter_map(|(item, row)| {
            let row = row as usize;
            let session = self.sessions.get(row).copied().flatten()?;
            Some(Item { item, row, session })
        })
    }
}
