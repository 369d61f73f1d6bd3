//! Tools for testing a store or a host.

mod clock;
mod fixture;
pub mod properties;

pub use clock::ManualClock;
pub use fixture::Fixture;
