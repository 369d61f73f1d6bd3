//! The parts of the benchmark. `--only` chooses among them by these names.

pub(crate) mod crowds;
pub(crate) mod exhaustion;
pub(crate) mod footprint;
pub(crate) mod interfaces;
pub(crate) mod interference;
pub(crate) mod jobs;
pub(crate) mod live;
pub(crate) mod questions;
pub(crate) mod reads;
pub(crate) mod savings;
pub(crate) mod telemetry;
pub(crate) mod throughput;
pub(crate) mod transfer;
pub(crate) mod upgrade;
pub(crate) mod variations;
