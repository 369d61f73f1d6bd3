//! Who a caller is and what they may reach: tokens, projects and browser sessions.

mod code_limiter;
mod directory;
pub(crate) mod sessions;

pub(crate) use code_limiter::WrongCodeLimiter;
pub(crate) use directory::{ConfigSnapshot, Directory};
