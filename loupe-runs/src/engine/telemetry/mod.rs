//! How telemetry becomes runs, in any order and however often it comes, and counts nothing that another run has
//! recorded.
//!
//! Each session has a [`SessionLog`](crate::record::SessionLog), which lists its *prompts* and its *claims*. A claim is
//! a stretch of the session that an import, a wrapper or a bridge has recorded. A prompt that a claim covers *gives
//! way* to it: the prompt gets no run, or its run is withdrawn.

pub(crate) mod claims;
pub(crate) mod prompts;
pub(crate) mod run;
#[cfg(test)]
mod tests;
