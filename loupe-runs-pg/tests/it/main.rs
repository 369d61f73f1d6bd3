//! The store against a real Postgres.
#![expect(clippy::unwrap_used, reason = "a helper fails its test as the test itself would")]

mod batches;
mod cluster;
mod conformance;
mod durability;
mod failover;
mod guesses;
mod limiter;
mod migrations;
mod plans;
mod reads;
mod support;
