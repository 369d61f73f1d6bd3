//! What people do to runs, cards and bridges.

mod commands;
mod dismissal;
mod holds;
mod interactive;
mod pauses;
mod standing;

pub(crate) use commands::pending_command_key;
pub use standing::Standing;

use super::Runs;

/// What a page needs in order to offer controls, and the close of one interactive run. See [`Runs::controls`].
#[derive(Debug, Clone, Copy)]
pub struct Controls<'a> {
    runs: &'a Runs,
}

impl Runs {
    /// What a page needs in order to offer controls, and the close of one interactive run.
    pub fn controls(&self) -> Controls<'_> {
        Controls { runs: self }
    }
}
