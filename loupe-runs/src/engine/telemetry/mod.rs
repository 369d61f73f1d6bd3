//! How telemetry becomes runs, in any order and however often it comes, and counts nothing that another run has recorded.

pub(crate) mod claims;
pub(crate) mod prompts;
pub(crate) mod run;
