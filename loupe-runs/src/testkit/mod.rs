//! Tools for testing a store or a host.

mod clock;
mod fixture;
mod parse;
mod properties;
mod suite;

pub use clock::ManualClock;
pub use fixture::{DurableFixture, Fixture};
#[doc(hidden)]
pub use properties::{Properties as __Properties, fuzz_operations as __fuzz_operations};
#[doc(hidden)]
pub use suite::{__run_case, __run_durability_case};

#[doc(hidden)]
pub use crate::view::fuzz as __fuzz_view;
