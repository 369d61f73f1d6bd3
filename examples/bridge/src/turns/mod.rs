//! Reporting an agent's turns as runs of their own, for an import and for the prompts of a job.
//!
//! A turn is one prompt and the work that followed it.

pub(crate) mod batches;
pub(crate) mod calls;
pub(crate) mod open;
pub(crate) mod reporter;
