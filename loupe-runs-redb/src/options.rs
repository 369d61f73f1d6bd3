//! What a host can tune.

use std::path::Path;

use crate::{OpenError, RedbStore, file::StoreFile};

/// How a [`RedbStore`] is opened. No option weakens durability.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("loupe-runs.redb");
/// let store = loupe_runs_redb::Options::new().cache_bytes(256 << 20).quick_repair(true).open(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Options {
    pub(crate) cache_bytes: usize,
    pub(crate) quick_repair: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { cache_bytes: 32 << 20, quick_repair: false }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most memory that pages of the file may take. The operating system caches the rest. Default: 32 MiB.
    pub fn cache_bytes(self, bytes: usize) -> Self {
        Self { cache_bytes: bytes, ..self }
    }

    /// Whether a start takes the file on trust, and so the same short time at any size, also after a crash. Each commit
    /// is slower for it, and damage is found only where it is read, or by a snapshot of the closed file.
    /// Default: `false`, with which each start checks the sums of the whole file.
    pub fn quick_repair(self, enabled: bool) -> Self {
        Self { quick_repair: enabled, ..self }
    }

    /// [`RedbStore::open`] with these options.
    ///
    /// # Errors
    /// See [`OpenErrorKind`](crate::OpenErrorKind).
    pub fn open(self, path: impl AsRef<Path>) -> Result<RedbStore, OpenError> {
        RedbStore::start(StoreFile::at(path.as_ref(), self)?)
    }
}
