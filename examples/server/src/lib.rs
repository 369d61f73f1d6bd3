//! The smallest real host of loupe-runs.
//!
//! - [`main`] is the program `loupe-runs-server`. Its accounts, projects and tokens come from one config file.
//! - [`personal`] is the same service for one person, with no config and no token. The program `loupe-runs` has it inside.
//!
//! The feature `postgres`, which is on by default, lets `--store` name a Postgres database.

mod admin;
mod alerts;
mod app;
mod cli;
mod config;
mod console;
mod demo;
mod directory;
mod export;
mod first_start;
mod invitations;
mod listen;
mod openapi;
mod otlp;
mod outbound;
mod pairing;
mod people;
pub mod personal;
mod prices;
mod program;
mod schedule;
mod serve;
mod service;
mod small_body;
mod storage;
mod task;
mod telemetry;
mod token;
mod tokens;
mod web;
mod webhook;

pub use program::{main, survive_faults_of_the_store};
