//! How the store fails.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
};

use loupe_runs::store::{NewerFormat, StoreError};

use crate::page_sums::DamagedPage;

/// The file could not be opened. The message is one line that names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("cannot open the store {}: {reason}", path.display())]
pub struct OpenError {
    path: PathBuf,
    reason: Reason,
}

/// Why a file could not be opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpenErrorKind {
    /// Another process, or another [`RedbStore`](crate::RedbStore), has it open.
    Held,
    /// It is not a store of loupe-runs.
    Foreign,
    /// A later release wrote it, in a format that this one does not know.
    Newer,
    /// Its contents are damaged, or are a part of a copy.
    Damaged,
    /// The operating system refused, as for a missing folder or a full disk.
    Io,
}

impl OpenError {
    /// Why the file could not be opened.
    pub fn kind(&self) -> OpenErrorKind {
        match self.reason {
            Reason::Held => OpenErrorKind::Held,
            Reason::Foreign => OpenErrorKind::Foreign,
            Reason::NewerFormat(_) | Reason::UnknownTree(_) => OpenErrorKind::Newer,
            Reason::Damaged(_) | Reason::LogMissing | Reason::UnfinishedCopy => OpenErrorKind::Damaged,
            Reason::Io(_) => OpenErrorKind::Io,
        }
    }

    pub(crate) fn new(path: &Path, reason: impl Into<Reason>) -> Self {
        Self { path: path.to_owned(), reason: reason.into() }
    }
}

/// Why a file could not be opened, in the words of the message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("another process has it open; stop that process, or name another file")]
    Held,
    #[error("it is not a loupe-runs store; name another file, or move this one away")]
    Foreign,
    #[error(transparent)]
    NewerFormat(NewerFormat),
    #[error("it holds `{0}`, which a newer release added; upgrade loupe-runs")]
    UnknownTree(String),
    #[error("it is damaged ({0}); restore it from a backup")]
    Damaged(String),
    #[error(
        "it was not closed, and its last commits are in a file of its name plus `.wal`, which is missing or is another \
         store's; put that file beside it, or an empty one to go on without those commits"
    )]
    LogMissing,
    #[error("it is the target of a copy that was cut short; delete it, and copy again")]
    UnfinishedCopy,
    #[error("{0}; check that its folder exists, can be written and has room")]
    Io(redb::Error),
}

impl<E: Into<Fault>> From<E> for Reason {
    fn from(error: E) -> Self {
        match error.into() {
            Fault::BadRecord(cause) | Fault::File(redb::Error::Corrupted(cause)) => Self::Damaged(cause),
            Fault::NamedBadRecord(error) => Self::Damaged(error.to_string()),
            Fault::File(redb::Error::DatabaseAlreadyOpen | redb::Error::LockProtocolMismatch) => Self::Held,
            Fault::File(redb::Error::UpgradeRequired(_) | redb::Error::TableTypeMismatch(_)) => Self::Foreign,
            Fault::File(redb::Error::Io(error)) => match error.kind() {
                // This is how redb says that its magic number is missing.
                io::ErrorKind::InvalidData => Self::Foreign,
                io::ErrorKind::UnexpectedEof => Self::Damaged(error.to_string()),
                _ => Self::Io(error.into()),
            },
            Fault::File(error) => Self::Io(error),
        }
    }
}

/// Turns a panic of `work` into an error. redb panics on a damaged page of a file whose pages go unchecked.
pub(crate) fn catch_panic<T, E: From<redb::Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => Err(redb::Error::Corrupted("redb cannot read one of its pages".to_owned()).into()),
    }
}

/// A failure of an open store.
#[derive(Debug)]
pub(crate) enum Fault {
    /// One record is unreadable, for the reason given. The others are not affected.
    BadRecord(String),
    /// One record is unreadable, and the error names its key.
    NamedBadRecord(StoreError),
    /// redb failed. After an I/O error it refuses all work until the file is opened again.
    File(redb::Error),
}

impl<E: Into<redb::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        match error.into() {
            redb::Error::Io(error) if error.get_ref().is_some_and(|cause| cause.is::<DamagedPage>()) => {
                Self::File(redb::Error::Corrupted(error.to_string()))
            }
            error => Self::File(error),
        }
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::BadRecord(cause) | Fault::File(redb::Error::Corrupted(cause)) => Self::corrupt(cause),
            Fault::NamedBadRecord(error) => error,
            Fault::File(error) => Self::unavailable(error.to_string()),
        }
    }
}
