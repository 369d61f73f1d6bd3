//! Real Postgres for tests, with no set-up.
//!
//! ```no_run
//! use loupe_runs_pg::{PgStore, testkit::TestDatabase};
//!
//! # async fn test() {
//! let Some(database) = TestDatabase::create().await else { return };
//! let store = PgStore::open(database.pool()).await.unwrap();
//! # }
//! ```
//!
//! Where there is no Postgres, the constructors say on standard error what to install and return `None`, so that the
//! test can skip itself. Where the variable `CI` is set they panic instead. Any other failure is a panic too.

mod cluster;
mod database;

// For this project's own crash tests and benchmark: no part of the stable API.
#[doc(hidden)]
pub use cluster::{Cluster, Fsync};
pub use database::TestDatabase;
