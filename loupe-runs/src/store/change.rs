//! What one commit checks and writes.

use super::Key;
use crate::record::Record;

/// Writes that happen together, and only if the records that they were decided on are unchanged.
///
/// It writes each key at most once.
#[derive(Debug, Clone, Default, PartialEq)]
#[expect(clippy::exhaustive_structs, reason = "a store that missed a new part would be wrong")]
pub struct ChangeSet {
    /// The conditions that must all hold.
    pub guards: Vec<Guard>,
    /// The writes, in the order in which they are applied.
    pub writes: Vec<Write>,
}

impl ChangeSet {
    /// A change set that applies `writes` if `guards` hold.
    pub fn new(guards: Vec<Guard>, writes: Vec<Write>) -> Self {
        Self { guards, writes }
    }
}

/// A condition that holds while the record under a key is as it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store that missed a new condition would be wrong")]
pub struct Guard {
    /// The key that was read.
    pub key: Key,
    /// The [version](super::Stored::version) that it had; `None` where there was no record.
    pub version: Option<i64>,
}

/// One change to one record.
#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "a store that missed a new kind of write would be wrong")]
pub enum Write {
    /// Creates the record under its key, or replaces the one that is there.
    Put(Record),
    /// Creates a record with a [sequence](super::Stored::sequence) that it had elsewhere. Sequences that the store
    /// hands out afterwards are higher. The caller must make sure that the key is free.
    Restore(Record, i64),
    /// Removes the record, if there is one.
    Delete(Key),
}

impl Write {
    /// The key that it changes.
    pub fn key(&self) -> Key {
        match self {
            Self::Put(record) | Self::Restore(record, _) => record.key(),
            Self::Delete(key) => key.clone(),
        }
    }
}

/// What became of a [`ChangeSet`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
#[expect(clippy::exhaustive_enums, reason = "a change set is applied or it is not")]
pub enum Commit {
    /// All of it is written, durably.
    Applied,
    /// None of it is written. Read again and decide again.
    Conflict,
}
