//! The rules, as functions of what was read, the input and the time. No I/O, no clock, no async: only new ids are
//! random.

mod access;
pub(crate) mod buckets;
pub(crate) mod budget;
pub(crate) mod control;
pub(crate) mod dating;
pub(crate) mod events;
pub(crate) mod forecast;
pub(crate) mod heartbeat;
pub(crate) mod import;
pub(crate) mod interactive;
pub(crate) mod jobs;
pub(crate) mod liveness;
pub(crate) mod measure;
pub(crate) mod output;
pub(crate) mod pin;
pub(crate) mod progress;
pub(crate) mod rebuild;
pub(crate) mod requests;
pub(crate) mod tally;
pub(crate) mod telemetry;
#[cfg(test)]
mod tests;
pub(crate) mod tool_calls;
pub(crate) mod transition;
pub(crate) mod usage;
