//! What the host supplies: its tokens and its projects.

mod projects;
mod scope;
mod tokens;

pub use projects::{Access, Handle, Projects};
pub use scope::Scope;
pub use tokens::{Grant, Tokens};

/// A lookup of the host failed. The error is logged, so it must not hold a token. The client gets a 503 and tries
/// again.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;
