//! What a host can tune.

/// How a [`RedbStore`](crate::RedbStore) is opened. No option weakens durability.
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

    /// Whether the file stands alone and its pages go unchecked. It then has no log and no page sums beside it, and no
    /// start reads it as a whole.
    ///
    /// Commits are slower under load. Damage fails only the records that it hits, but in an index it may go unnoticed
    /// until a snapshot of the closed file is taken.
    ///
    /// Default: `false`, with which each page is checked before it is used.
    pub fn quick_repair(self, enabled: bool) -> Self {
        Self { quick_repair: enabled, ..self }
    }
}
