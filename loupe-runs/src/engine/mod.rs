//! The rules, as functions of the stored records, the input and the time.
//!
//! Nothing here does I/O, reads a clock or is async. Only new ids are random.
//!
//! | Subject | Modules |
//! |---|---|
//! | The life of a run | `run`, `transition`, `liveness`, `interactive`, `import`, `telemetry`, `effects` |
//! | What a run sends as it goes | `progress`, `output`, `tool_calls` |
//! | What a run costs | `usage`, `requests`, `tally`, `cache_rebuild`, `dating` |
//! | A run's other metrics | `buckets`, `measure` |
//! | What people may do | `access`, `control` |
//! | Bridges and projects | `heartbeat`, `pin`, `budget`, `forecast`, `jobs` |

mod access;
pub(crate) mod buckets;
pub(crate) mod budget;
pub(crate) mod cache_rebuild;
pub(crate) mod control;
pub(crate) mod dating;
pub(crate) mod effects;
#[cfg(test)]
pub(crate) mod fixtures;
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
pub(crate) mod requests;
mod run;
pub(crate) mod tally;
pub(crate) mod telemetry;
#[cfg(test)]
mod tests;
pub(crate) mod tool_calls;
pub(crate) mod transition;
pub(crate) mod usage;
