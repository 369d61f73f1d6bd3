//! What each fuzz target does with its input. A panic is a finding.

mod bodies;
mod cursor;
mod host;
#[cfg(fuzzing)]
mod row;
mod store;

pub use bodies::*;
pub use cursor::cursor;
pub use loupe_runs::testkit::__fuzz_operations as operations;
#[cfg(fuzzing)]
pub use row::redb_record;

/// The redb store shows its rows only to a build by cargo-fuzz.
#[cfg(not(fuzzing))]
pub fn redb_record(_: &[u8]) {
    panic!("run this target with `cargo fuzz run`");
}
