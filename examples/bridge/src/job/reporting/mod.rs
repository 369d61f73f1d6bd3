//! The run that a job is recorded as.
//!
//! The [`reporter`] writes reports to the run's journal, from the run's [`metadata`], what its agent tells, and its
//! [`ending`]. The [`uplink`] delivers them, and what [`orphans`] finds that other wrappers have left.

pub(super) mod ending;
pub(super) mod metadata;
pub(crate) mod orphans;
mod prompts;
pub(super) mod reporter;
pub(super) mod uplink;
