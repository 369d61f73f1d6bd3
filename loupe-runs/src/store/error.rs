//! How a store fails.

use std::{error::Error, fmt, sync::Arc};

type Cause = Box<dyn Error + Send + Sync>;

/// A store could not answer. It can be cloned, since one failed batch fails many callers.
#[derive(Debug, Clone)]
pub struct StoreError {
    kind: StoreErrorKind,
    cause: Arc<dyn Error + Send + Sync>,
}

/// What a caller can do about a [`StoreError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// A passing fault, such as a lost connection, a full disk or a full queue. Try again later.
    Unavailable,
    /// Stored data cannot be read. An operator must look.
    Corrupt,
}

impl StoreError {
    /// A passing fault.
    pub fn unavailable(cause: impl Into<Cause>) -> Self {
        Self { kind: StoreErrorKind::Unavailable, cause: cause.into().into() }
    }

    /// Stored data that cannot be read.
    pub fn corrupt(cause: impl Into<Cause>) -> Self {
        Self { kind: StoreErrorKind::Corrupt, cause: cause.into().into() }
    }

    /// What can be done about it.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// The store's own error. The message includes it already.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            StoreErrorKind::Unavailable => write!(f, "the store is unavailable: {}", self.cause),
            StoreErrorKind::Corrupt => write!(f, "the store holds unreadable data: {}", self.cause),
        }
    }
}

impl Error for StoreError {}
