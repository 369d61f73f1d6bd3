//! The Postgres store for [`loupe_runs`], on the host's own [`PgPool`](sqlx::PgPool).
//!
//! ```no_run
//! use loupe_runs::Runs;
//! use loupe_runs_pg::PgStore;
//!
//! # async fn start() -> Result<(), Box<dyn std::error::Error>> {
//! let pool = sqlx::PgPool::connect("postgres://localhost/app").await?;
//! let runs = Runs::new(PgStore::open(pool).await?);
//! # Ok(()) }
//! ```
//!
//! Any number of processes can use one database, with no leader. It needs Postgres 13 or later, encoded in UTF-8.
//!
//! # In the host's database
//!
//! - Everything is in the schema `loupe_runs`, which has its own migration table. Commits go through one function
//!   there, which runs with its caller's rights.
//! - No session state is set, so a transaction pooler that supports prepared statements works.
//! - A [`PgStore`] uses at most four connections at a time and a [`PgRateLimiter`] one. None waits for a connection
//!   while it holds another, and each gives its connection back between batches, so a pool of one works.
//!   In a pool of under eight that is after 20 ms at the latest, and in a larger one after 250 ms.
//! - A snapshot, as for an export, takes one more connection out of the pool, and closes it when it is dropped.
//! - Each commit checks the format, so a replica stops writing once a newer release has migrated the database.
//! - A commit is durable before it is acknowledged, also where the database has `synchronous_commit = off`.
//! - A commit takes an advisory lock for each record that it guards or writes, up to 256 for a table, and above that
//!   one for the table. Their keys are 64-bit hashes.
//!
//! # Limits
//!
//! A call fails as [unavailable](loupe_runs::store::StoreErrorKind::Unavailable) at once where its queue is full,
//! after the pool's own `acquire_timeout` where there is no connection, after 5 s of waiting for a lock, and after 10 s
//! without an answer. Postgres ends the transaction of a process that stalls for 10 s, which frees its locks. Opening
//! waits a minute for another's migration.
//!
//! Where a connection is silent for 2 s, fails or turns out to be read-only, all idle ones of the pool are tested, and
//! those that cannot write are closed. So after a failover service returns within one time-out. A session of the same
//! role that has waited 8 s inside one of the store's commits, as for an absent standby, is ended.
//!
//! # Features
//!
//! - `testkit`: throwaway databases for tests, on Unix.

mod commit;
mod error;
mod guesses;
mod lane;
mod limiter;
mod migrate;
mod read;
mod recovery;
mod snapshot;
mod sql;
mod store;
#[cfg(all(feature = "testkit", unix))]
pub mod testkit;
mod transaction;

pub use error::MigrateError;
pub use limiter::PgRateLimiter;
pub use store::PgStore;
