//! The real program against the real routes.
#![cfg(test)]

mod agents;
mod controls;
mod delivery;
mod import;
mod job;
mod login;
mod support;
#[cfg(target_os = "linux")]
mod terminal;
mod watching;
