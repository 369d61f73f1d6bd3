//! Keeps the truth about coding-agent runs: what runs, what died and why, and what it cost.
//!
//! A *bridge* on someone's machine starts workers, such as Claude Code or Codex, and reports their states: late, twice
//! or never. [`Runs`] takes those [reports](report), keeps one [record](record::Run) for each run in a
//! [`Store`](store::Store), and [answers](answer) [queries](query) about them.
//!
//! ```
//! use loupe_runs::{Project, Runs, report::StateReport, store::MemoryStore};
//! use loupe_runs::value::{AccountId, BridgeId, ProjectId, RunKey, State, Subject, SubjectId};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let runs = Runs::new(MemoryStore::new());
//! let project = Project::new(ProjectId::random(), AccountId::random(), "Website");
//!
//! let bridge = BridgeId::named("build-1");
//! let key = RunKey::named("job-7");
//! let card = Subject::card(SubjectId::random(), 42.try_into()?);
//! let report = |state| StateReport::builder(bridge, card.clone(), state, runs.now());
//! let failed = report(State::Failed).exit_code(1.try_into()?).ended_at(runs.now()).output("2 tests fail".parse()?);
//!
//! // The outcome overtakes the first report. The run is failed all the same.
//! runs.report_state(&project, key, &failed.build()?).await?;
//! let receipt = runs.report_state(&project, key, &report(State::Queued).build()?).await?;
//!
//! let run = runs.run(&project, receipt.id).await?;
//! assert_eq!((run.state, run.reason().as_deref()), (State::Failed, Some("2 tests fail")));
//! # Ok(()) }
//! ```
//!
//! This crate has no database and no HTTP. `loupe-runs-redb` and `loupe-runs-pg` are stores, and `loupe-runs-http` has
//! the routes, the pages and the MCP tools. Calls need a tokio runtime with its timer enabled. Any of them can fail
//! with [`Error::Store`], and any can be dropped while it runs.
//!
//! # Features
//!
//! - `testkit`: the conformance suite for a store, and a clock that tests move by hand.

#![cfg_attr(docsrs, feature(doc_cfg))]

pub mod answer;
pub mod insight;
pub mod limit;
pub mod query;
pub mod record;
pub mod report;
pub mod store;
#[cfg(feature = "testkit")]
pub mod testkit;
pub mod value;

mod alert;
mod body;
mod caller;
mod clock;
mod engine;
mod error;
mod prices;
mod project;
mod service;
mod sync;
mod view;

/// The attribute that an implementation of one of this crate's traits needs.
pub use async_trait::async_trait;
pub use caller::{Caller, Person, Role};
pub use clock::Clock;
pub use error::{Error, Refusal, Result};
pub use prices::{Price, PriceTable, Rates};
pub use project::{BucketRule, Project};
pub use service::{
    Bridges, Controls, Delivery, Export, ExportPart, Health, Jobs, Moment, Pass, Passes, Questions, Reports, Runs,
    Standing, StoreId, Upkeep,
};
/// The crate whose `Uuid` every id converts to and from.
pub use uuid;
