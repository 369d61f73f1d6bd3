//! Reading an index in order.

use std::{ops::Deref, sync::Arc};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{Column, FirstPages, Index, Store, StoreError, Stored, Table, Value};
use crate::{record::Content, value::Timestamp};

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
        Self { index, prefix, after: None, descending: false, limit: FIRST_PAGE.min(largest_page(index)) }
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

    /// The scan of the page that follows `page`, unless that was the last.
    pub(crate) fn following(&self, page: &[Stored]) -> Result<Option<Self>, StoreError> {
        let Some(last) = page.last().filter(|_| page.len() >= self.limit) else { return Ok(None) };
        let misplaced = || StoreError::corrupt(format!("`{}` holds a record that is not its own", self.index.name()));
        let position = self.position_of(last).ok_or_else(misplaced)?;
        Ok(Some(self.clone().starting_after(Some(position)).limited_to((self.limit * 4).min(largest_page(self.index)))))
    }
}

/// Most walks end within a few records, so pages start small and grow.
const FIRST_PAGE: usize = 32;

fn largest_page(index: Index) -> usize {
    match index.table() {
        Table::VIEW => 16,
        Table::OUTPUT => 32,
        _ => 256,
    }
}

pub(crate) type Rows<T> = BoxStream<'static, Result<T, StoreError>>;

/// Every record from the start of `scan` on, a page in memory at a time.
///
/// A [damaged](StoreError::damaged) record is an error in its own place, behind which the stream goes on. Any other
/// error ends it.
pub(crate) fn walk<'a, T: Content>(
    store: impl Deref<Target = dyn Store> + Send + 'a,
    scan: Scan,
) -> BoxStream<'a, Result<Stored<T>, StoreError>> {
    walk_from(store, scan, None)
}

/// A [`walk`] that takes its first page from `first_pages`, if it is there.
pub(crate) fn walk_from<'a, T: Content>(
    store: impl Deref<Target = dyn Store> + Send + 'a,
    scan: Scan,
    first_pages: Option<Arc<FirstPages>>,
) -> BoxStream<'a, Result<Stored<T>, StoreError>> {
    let walk = Walk { store, first_pages, next: Some(scan), singly: 0 };
    let pages = stream::unfold(walk, |mut walk| async move {
        let scan = walk.next.take()?;
        let rows = match walk.read(scan).await {
            Ok(page) => stream::iter(page).map(Stored::downcast).left_stream(),
            Err(error) => stream::iter([Err(error)]).right_stream(),
        };
        Some((rows, walk))
    });
    pages.flatten().boxed()
}

struct Walk<S> {
    store: S,
    first_pages: Option<Arc<FirstPages>>,
    next: Option<Scan>,
    /// How many records are still to be read one at a time. Damage fails its whole page, sound records and all.
    singly: usize,
}

impl<S: Deref<Target = dyn Store>> Walk<S> {
    async fn read(&mut self, scan: Scan) -> Result<Vec<Stored>, StoreError> {
        let scan = if self.singly > 0 { scan.limited_to(1) } else { scan };
        self.singly = self.singly.saturating_sub(1);
        let store: &dyn Store = &*self.store;
        let page = match self.first_pages.as_ref().and_then(|first_pages| first_pages.take(&scan)) {
            Some(page) => Ok(page),
            None => store.scan(&scan).await,
        };
        let error = match page {
            Ok(page) => {
                self.next = scan.following(&page)?;
                return Ok(page);
            }
            Err(error) => error,
        };
        let position = error.damaged_position().filter(|position| position.len() == scan.index.columns().len());
        match position.and_then(|position| position.strip_prefix(scan.prefix())) {
            Some(_) if scan.limit > 1 => {
                (self.singly, self.next) = (scan.limit, Some(scan));
                return Ok(Vec::new());
            }
            Some(damaged) => (self.singly, self.next) = (0, Some(scan.starting_after(Some(damaged.to_vec())))),
            None => {}
        }
        Err(error)
    }
}
