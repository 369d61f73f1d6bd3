//! The embedded store for [`loupe_runs`]: one file, no server.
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
//!   disk. It never waits for more: a lone report costs one commit, and many share one. A commit flushes twice, so
//!   that damage in the last one before a crash is not taken for a write that never ended.
//! - Reads come from a snapshot of the last commit, and do not wait for the writer.
//! - The writer's queue is bounded by bytes. When it is full, a commit fails at once as unavailable. Small change sets
//!   have room of their own, so large ones cannot crowd them out.
//! - After an I/O error, such as a full disk, commits fail as unavailable, and reads go on if they can. It tries again
//!   after pauses of up to 10 s, so service returns once the fault is gone.
//! - Opening checks the sum of every page, and a read that of each record. Damage is an error, never an answer.
//! - Where over two thirds of the file are free, as after a large sweep, opening gives that room back.
//! - A new file can be read only by its user. After a deletion it is written afresh beside the old one, which takes room
//!   for a second copy, so that nothing deleted stays in it.
//!
//! The histogram `loupe_runs_commit_batch_size` of the `metrics` crate has the change sets of each transaction.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod error;
mod file;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod migrate;
mod options;
mod pending;
mod queue;
mod reading;
mod request;
mod rewrite;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod untouched;
mod writer;

pub use error::{OpenError, OpenErrorKind};
pub use options::Options;
pub use store::RedbStore;
