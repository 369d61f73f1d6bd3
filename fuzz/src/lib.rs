//! What each fuzz target does with its input. A panic is a finding.

mod backup;
mod bodies;
mod cursor;
mod host;
#[cfg(fuzzing)]
mod row;
mod store;
#[cfg(fuzzing)]
mod wrapper;

pub use backup::backup;
pub use bodies::*;
pub use cursor::cursor;
pub use loupe_runs::testkit::{__fuzz_operations as operations, __fuzz_view as view};
#[cfg(fuzzing)]
pub use {row::redb_record, wrapper::*};

// The code that these targets call is public only in a build by cargo-fuzz. Any other build gets stand-ins.
#[cfg(not(fuzzing))]
pub use {unavailable as prices, unavailable as redb_record, unavailable as secrets, unavailable as spool};

/// Stands in for a target that needs a build by cargo-fuzz.
#[cfg(not(fuzzing))]
pub fn unavailable(_: &[u8]) {
    panic!("run this target with `cargo fuzz run`");
}

#[cfg(not(fuzzing))]
pub fn agent_lines(_harness: &str, input: &[u8]) {
    unavailable(input);
}
