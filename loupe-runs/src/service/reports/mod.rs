//! Taking what bridges report about runs.

mod covers;
pub(super) mod guess;
mod import;
mod interactive;
mod measure;
mod output;
mod pins;
mod progress;
mod requests;
mod session_usage;
mod state;
mod telemetry;
mod tool_calls;
mod withdrawal;

pub(crate) use requests::requests_of;
pub(crate) use tool_calls::calls_of;

use super::Runs;

/// The reports other than a run's state, progress and output. See [`Runs::reports`].
#[derive(Debug, Clone, Copy)]
pub struct Reports<'a> {
    runs: &'a Runs,
}

impl Runs {
    /// The reports other than a run's state, progress and output.
    pub fn reports(&self) -> Reports<'_> {
        Reports { runs: self }
    }
}
