//! The request for one page of an index.

use super::{Column, Index, StoreError, Stored, Table, Value};
use crate::value::Timestamp;

/// Most walks end within a few records, so pages start small and grow.
const FIRST_PAGE_SIZE: usize = 32;

/// One page of an index: the records whose first columns equal a prefix, from a position on.
///
/// It will never gain another condition, so a store that follows its five accessors stays right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scan {
    index: Index,
    prefix: Vec<Value>,
    after: Option<Vec<Value>>,
    descending: bool,
    limit: usize,
}

impl Scan {
    /// The index to read.
    pub fn index(&self) -> Index {
        self.index
    }

    /// The values that the index's first columns must have. At least one column is left over.
    pub fn prefix(&self) -> &[Value] {
        &self.prefix
    }

    /// A value for each column after the prefix. The page starts strictly beyond that position, in the scan's
    /// direction; no record need be there.
    pub fn after(&self) -> Option<&[Value]> {
        self.after.as_deref()
    }

    /// Whether the page goes from higher positions to lower ones.
    pub fn is_descending(&self) -> bool {
        self.descending
    }

    /// How many records the page has, unless fewer are left. At least 1.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The first few records of `index`, ascending, whose first columns equal `prefix`.
    ///
    /// # Panics
    /// `prefix` leaves no column over.
    pub fn new(index: Index, prefix: impl Into<Vec<Value>>) -> Self {
        let prefix = prefix.into();
        assert!(prefix.len() < index.columns().len(), "the prefix leaves no column of `{}` over", index.name());
        Self { index, prefix, after: None, descending: false, limit: FIRST_PAGE_SIZE.min(max_page_size(index)) }
    }

    /// Sets [`Scan::after`].
    ///
    /// # Panics
    /// `position` has not one value for each column after the prefix.
    #[must_use]
    pub fn starting_after(self, position: Option<Vec<Value>>) -> Self {
        let left_over = self.index.columns().len() - self.prefix.len();
        assert!(position.as_ref().is_none_or(|values| values.len() == left_over), "a position has {left_over} values");
        Self { after: position, ..self }
    }

    /// Turns the scan from higher positions to lower ones.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Sets [`Scan::limit`].
    #[must_use]
    pub fn limited_to(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Starts an ascending scan at `time`, inclusive. The column after the prefix must be a time.
    pub(crate) fn since(self, time: Timestamp) -> Self {
        // A scan starts strictly after a position. Sequences are above 0, so `(time, 0)` is before all at that time.
        let position = match self.index.columns().last() {
            Some(&Column::SEQUENCE) => Some(vec![time.into(), 0.into()]),
            _ => time.just_before().map(|before| vec![before.into()]),
        };
        self.starting_after(position)
    }

    /// Where a record of this scan stands, as a value for [`Scan::starting_after`].
    pub(crate) fn position_of(&self, stored: &Stored) -> Option<Vec<Value>> {
        let position = stored.record.position(self.index, stored.sequence)?;
        position.strip_prefix(self.prefix.as_slice()).map(<[_]>::to_vec)
    }

    /// The scan of the next, larger page, given this scan's `page`. Returns `None` if that was the last.
    pub(crate) fn following(&self, page: &[Stored]) -> Result<Option<Self>, StoreError> {
        if page.len() < self.limit {
            return Ok(None);
        }
        let Some(last) = page.last() else { return Ok(None) };
        let Some(position) = self.position_of(last) else {
            return Err(StoreError::corrupt(format!("`{}` holds a record that is not its own", self.index.name())));
        };
        let limit = (self.limit * 4).min(max_page_size(self.index));
        Ok(Some(self.clone().starting_after(Some(position)).limited_to(limit)))
    }
}

/// The size to which the pages of a walk grow. It is lower for the tables whose records are large.
fn max_page_size(index: Index) -> usize {
    match index.table() {
        Table::VIEW => 16,
        Table::OUTPUT => 32,
        _ => 256,
    }
}
