//! The smallest real host of loupe-runs.
//!
//! - [`main`] is the program `loupe-runs-server`. Its accounts, projects and tokens come from one config file.
//! - [`personal`] is the same service for one person, with no config and no token. The program `loupe-runs` has it inside.
//!
//! The feature `postgres`, which is on by default, lets `--store` name a Postgres database.

// Each module uses only those that are listed in its own group or below it.

// The entry points.
mod commands;
pub mod personal;
mod serve;

// What a running server does.
mod delivery;
mod routes;
mod task;

// The shared state, and its parts.
mod access;
mod app;
mod demo;
mod export;
mod otlp;
mod storage;

// Settings, and the surroundings of the process.
mod cli;
mod config;
mod monitoring;
mod net;
mod process;

pub use commands::main;
pub use process::turn_store_faults_into_errors;
