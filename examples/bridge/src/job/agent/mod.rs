//! What the wrapper does for a job that is, or starts, a coding agent.

mod command;
pub(super) mod watcher;
