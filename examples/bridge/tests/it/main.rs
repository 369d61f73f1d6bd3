//! The real program against the real routes.
#![cfg(test)]

mod agents;
mod controls;
mod delivery;
mod expecting;
mod import;
mod job;
mod login;
#[cfg(target_os = "linux")]
mod prompts;
mod support;
mod terminal;
mod watching;
