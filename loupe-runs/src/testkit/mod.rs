//! Tools for testing a store or a host.

mod clock;
mod fixture;
pub mod properties;
mod suite;

pub use clock::ManualClock;
pub use fixture::Fixture;
#[doc(hidden)]
pub use suite::__run_case;
