//! What bridges say of themselves, and what follows when they fall silent.

mod heartbeat;
mod listing;
mod liveness;

use super::Runs;

/// The calls about a bridge itself: its heartbeat, its inventory, and what is asked of it. See [`Runs::bridges`].
#[derive(Debug, Clone, Copy)]
pub struct Bridges<'a> {
    pub(super) runs: &'a Runs,
}

impl Runs {
    /// The calls about a bridge itself: its heartbeat, its inventory, and what is asked of it.
    pub fn bridges(&self) -> Bridges<'_> {
        Bridges { runs: self }
    }
}
