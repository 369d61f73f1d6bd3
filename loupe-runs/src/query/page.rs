//! Paging by position, so that a walk meets each row once whatever is written meanwhile.

use std::{fmt, str::FromStr};

use crate::value::InvalidValue;

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page<T> {
    /// Its rows. There may be fewer than were asked for, or none, and yet more to come.
    pub items: Vec<T>,
    /// Where the next page starts. Only `None` ends the list.
    pub next: Option<Cursor>,
}

/// Which page of a list to read. The default is the first 20 rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PageRequest {
    pub(crate) limit: usize,
    pub(crate) cursor: Option<Cursor>,
}

impl PageRequest {
    /// The most rows that a page can have.
    pub const MAX_LIMIT: usize = 500;

    /// The first page, of at most `limit` rows.
    ///
    /// # Errors
    /// The limit is not from 1 to 500.
    pub fn new(limit: usize) -> Result<Self, InvalidValue> {
        let in_range = (1..=Self::MAX_LIMIT).contains(&limit);
        in_range.then_some(Self { limit, cursor: None }).ok_or(InvalidValue::new("must be an integer from 1 to 500"))
    }

    /// The page that starts at the [`next`](Page::next) of the one before; the first page for `None`.
    #[must_use]
    pub fn at(self, cursor: Option<Cursor>) -> Self {
        Self { cursor, ..self }
    }
}

impl Default for PageRequest {
    fn default() -> Self {
        Self { limit: 20, cursor: None }
    }
}

/// A place in a list. Its text is safe in a URL, and means nothing to a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cursor(pub(crate) i64);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{:x}", self.0)
    }
}

impl FromStr for Cursor {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let position = text.strip_prefix('c').and_then(|digits| i64::from_str_radix(digits, 16).ok());
        position
            .filter(|&position| position > 0)
            .map(Self)
            .ok_or(InvalidValue::new("must be the `next` of an earlier page"))
    }
}
