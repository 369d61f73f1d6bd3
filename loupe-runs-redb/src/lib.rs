//! The embedded store for [`loupe_runs`]: a file, no server.
//!
//! ```
//! use loupe_runs::Runs;
//! use loupe_runs_redb::RedbStore;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("loupe-runs.redb");
//! let runs = Runs::new(RedbStore::open(&path)?);
//! runs.upkeep().update_flags(|flags| flags.run_retention_days = 30).await?;
//! drop(runs);
//!
//! let runs = Runs::new(RedbStore::open(&path)?);
//! assert_eq!(runs.flags().await?.run_retention_days, 30);
//! # Ok(()) }
//! ```
//!
//! # How it works
//!
//! - One thread writes. It commits all change sets that wait in one transaction, and answers them once that is on the
//!   disk. It never waits for more: a lone report costs one commit, and many share one.
//! - While it is busy, commits go to a log beside the file, `FILE.wal`. The file takes them over after each 8 MiB, and
//!   after 100 ms without a commit. A store that was killed while busy opens only together with its log.
//! - Reads come from a snapshot of the last commit, and do not wait for the writer.
//! - The writer's queue is bounded by bytes. When it is full, a commit fails at once as unavailable. Small change sets
//!   have a budget of their own, so large ones cannot crowd them out.
//! - After an I/O error, such as a full disk, commits fail as unavailable, and reads go on if they can. It tries again
//!   after pauses of up to 10 s, so service returns once the fault is gone.
//! - Each page is checked against its sum as it is read. Damage is an error, never an answer, and closes the store.
//! - From 32 MiB on, those sums are kept in `FILE.sums`, so a start takes the same short time at any size. Without that
//!   file, as at times after a power cut, opening reads and checks the whole store.
//! - Where over two thirds of the file are free, as after a large sweep, opening gives that space back.
//! - A new file can be read only by its user. After a deletion it is written afresh beside the old one, which takes space
//!   for a second copy, so that nothing deleted stays in it.
//!
//! The histogram `loupe_runs_commit_batch_size` of the `metrics` crate has the number of change sets in each
//! transaction.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod committer;
mod disk;
mod error;
mod file;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod log;
mod migrate;
mod options;
mod overlay;
mod page_sums;
mod pending;
mod queue;
mod reader;
mod request;
mod rewrite;
mod snapshot;
mod store;
mod sync;
#[cfg(test)]
mod tests;
mod transaction;
mod writer;

pub use error::{OpenError, OpenErrorKind};
pub use options::Options;
pub use store::RedbStore;
