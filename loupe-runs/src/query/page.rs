//! Paging by position, so that a walk meets each row once whatever is written meanwhile.
//!
//! A row's *sequence* is its number in the list's own order, such as that in which runs arrived.

use std::{fmt, str::FromStr};

use crate::value::{InvalidValue, inline_schema, serde_as_text};

/// Which page of a list to read. The default is the first 20 rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PageRequest {
    pub(crate) limit: usize,
    pub(crate) cursor: Option<Cursor>,
}

impl PageRequest {
    /// The rows on a page for which no limit is given.
    pub const DEFAULT_LIMIT: usize = 20;
    /// The most rows that a page can have.
    pub const MAX_LIMIT: usize = 500;

    /// The first page, of at most `limit` rows.
    ///
    /// # Errors
    /// The limit is not from 1 to 500.
    pub fn new(limit: usize) -> Result<Self, InvalidValue> {
        if !(1..=Self::MAX_LIMIT).contains(&limit) {
            return Err(InvalidValue::new("must be an integer from 1 to 500"));
        }
        Ok(Self { limit, cursor: None })
    }

    /// The page that starts at the `next` of the one before; the first page for `None`.
    #[must_use]
    pub fn at(self, cursor: Option<Cursor>) -> Self {
        Self { cursor, ..self }
    }
}

impl Default for PageRequest {
    fn default() -> Self {
        Self { limit: Self::DEFAULT_LIMIT, cursor: None }
    }
}

/// A place in a list. Its text is safe in a URL, and means nothing to a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cursor {
    /// The row's value of what the list is sorted by. It is 0 in a list that is sorted by sequence alone.
    pub(crate) value: u64,
    /// The row's sequence.
    pub(crate) sequence: i64,
}

serde_as_text!(Cursor);
inline_schema!(Cursor, { "type": "string" });

impl Cursor {
    /// A place in a list that is sorted by sequence alone.
    pub(crate) fn at(sequence: i64) -> Self {
        Self { value: 0, sequence }
    }

    /// Reads `c`, the sequence and an optional `_` with the value, both in hexadecimal.
    fn decode(text: &str) -> Option<Self> {
        let text = text.strip_prefix('c')?;
        let (sequence, value) = text.split_once('_').unwrap_or((text, "0"));
        let sequence = i64::from_str_radix(sequence, 16).ok()?;
        let value = u64::from_str_radix(value, 16).ok()?;
        if sequence > 0 { Some(Self { value, sequence }) } else { None }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{:x}", self.sequence)?;
        if self.value > 0 {
            write!(f, "_{:x}", self.value)?;
        }
        Ok(())
    }
}

impl FromStr for Cursor {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Self::decode(text).ok_or(InvalidValue::new(NOT_A_CURSOR))
    }
}

/// The rule that a malformed cursor breaks.
pub(crate) const NOT_A_CURSOR: &str = "must be the `next` of an earlier page";
