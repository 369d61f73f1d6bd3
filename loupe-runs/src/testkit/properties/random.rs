//! The random choices that the seeded tests share.

use fastrand::Rng;

/// Shorthands on a random number generator. Each draws once.
pub(super) trait RngExt {
    /// Is true once in so many times.
    fn one_in(&mut self, times: u8) -> bool;

    /// One of `options`. An option that is listed twice is twice as likely.
    fn pick<T: Copy>(&mut self, options: &[T]) -> T;
}

impl RngExt for Rng {
    fn one_in(&mut self, times: u8) -> bool {
        self.u8(..times) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())]
    }
}
