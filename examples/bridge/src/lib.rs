//! The wrapper that records what an agent did and cost: `loupe-runs-bridge run -- claude -p …`.
//!
//! - [`client`] reports to a server from your own Rust code.
//! - [`agents`] reads what the agents print and store, and [`prices`] says what that costs.
//! - [`local`] is how the program `loupe-runs` gives the same commands a store in place of a server.
//! - [`main`] is the whole program. With a reader of your own, it records one more agent:
//!
//! ```no_run
//! # use loupe_runs_bridge::agents::Codex as MyAgent;
//! use loupe_runs_bridge::agents;
//!
//! fn main() -> std::process::ExitCode {
//!     loupe_runs_bridge::main(|| {
//!         let mut agents = agents::known();
//!         agents.push(Box::<MyAgent>::default());
//!         agents
//!     })
//! }
//! ```
#![cfg(unix)]
#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod app;
mod cli;
pub mod client;
mod display;
mod exit;
mod files;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod import;
mod job;
mod joining;
mod ledger;
pub mod local;
mod notice;
mod reports;
mod repository;
mod secrets;
mod state;
mod turns;

pub use cli::{main, main_with_local_store};
pub use loupe_runs_agents::{self as agents, prices};

fn now() -> loupe_runs::value::Timestamp {
    std::time::SystemTime::now().into()
}
