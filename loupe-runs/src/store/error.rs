//! How a store fails.

use std::{error::Error, fmt, sync::Arc};

use super::{Key, Value};

type Cause = Box<dyn Error + Send + Sync>;

/// A store could not answer. It can be cloned, since one failed batch fails many callers.
#[derive(Debug, Clone)]
pub struct StoreError {
    kind: StoreErrorKind,
    cause: Arc<dyn Error + Send + Sync>,
    damaged: Option<Arc<DamagedRecord>>,
}

#[derive(Debug)]
struct DamagedRecord {
    key: Key,
    position: Vec<Value>,
}

/// What a caller can do about a [`StoreError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// A temporary fault, such as a lost connection, a full disk or a full queue. Try again later.
    Unavailable,
    /// Stored data cannot be read. An operator must look.
    Corrupt,
    /// The store is a snapshot, and something was to be written. No later try can succeed.
    ReadOnly,
}

impl StoreError {
    /// A temporary fault.
    pub fn unavailable(cause: impl Into<Cause>) -> Self {
        Self { kind: StoreErrorKind::Unavailable, cause: cause.into().into(), damaged: None }
    }

    /// Stored data that cannot be read. Where one record is to blame, [`damaged`](Self::damaged) says more.
    pub fn corrupt(cause: impl Into<Cause>) -> Self {
        Self { kind: StoreErrorKind::Corrupt, cause: cause.into().into(), damaged: None }
    }

    /// The record under `key` cannot be read. `position` has the record's value for each column of the index that was
    /// scanned, or the values of its key if it was read by key. The position lets a scan go on past the record, and the
    /// key lets a deletion remove it.
    pub fn damaged(key: Key, position: Vec<Value>, cause: impl Into<Cause>) -> Self {
        Self { damaged: Some(Arc::new(DamagedRecord { key, position })), ..Self::corrupt(cause) }
    }

    pub(crate) fn read_only(cause: &str) -> Self {
        Self { kind: StoreErrorKind::ReadOnly, ..Self::unavailable(cause) }
    }

    /// What can be done about it.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// The key of the record that cannot be read, where one is to blame.
    pub fn damaged_key(&self) -> Option<&Key> {
        self.damaged.as_deref().map(|record| &record.key)
    }

    /// The position that was given to [`damaged`](Self::damaged).
    pub fn damaged_position(&self) -> Option<&[Value]> {
        self.damaged.as_deref().map(|record| record.position.as_slice())
    }

    /// The store's own error. The message includes it already.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.damaged_key()) {
            (StoreErrorKind::Unavailable, _) => write!(f, "the store is unavailable: {}", self.cause),
            (StoreErrorKind::ReadOnly, _) => write!(f, "the store can only be read: {}", self.cause),
            (StoreErrorKind::Corrupt, None) => write!(f, "the store holds unreadable data: {}", self.cause),
            (StoreErrorKind::Corrupt, Some(key)) => write!(f, "the record {key} is damaged: {}", self.cause),
        }
    }
}

impl Error for StoreError {}
