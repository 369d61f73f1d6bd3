//! Lines that the real agents wrote. See `recorded/README.md`.

#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

#[cfg(feature = "opencode")]
mod opencode;
mod recorded;
mod recording;
