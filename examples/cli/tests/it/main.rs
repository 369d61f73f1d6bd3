//! The program `loupe-runs`, in made-up homes.
#![expect(clippy::unwrap_used, reason = "tests")]

mod crowds;
mod faults;
mod formats;
mod joining;
mod reports;
mod statusline;
mod support;
mod ui;
