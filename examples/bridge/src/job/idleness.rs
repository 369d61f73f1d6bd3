//! How long a job has shown no sign of work.

use std::time::Duration;

use loupe_runs::{record::Usage, value::Title};
use tokio::time::Instant;

/// All that changes when a job prints, pays for a request, or begins or ends a tool call.
#[derive(Default, PartialEq)]
pub(super) struct Signs {
    pub(super) printed_bytes: u64,
    pub(super) usage: Option<Usage>,
    pub(super) calls: usize,
    pub(super) activities: Vec<Option<Title>>,
}

pub(super) struct Idleness {
    signs: Signs,
    since: Instant,
}

impl Idleness {
    pub(super) fn new() -> Self {
        Self { signs: Signs::default(), since: Instant::now() }
    }

    /// For how long the signs have been as they are now.
    pub(super) fn with(&mut self, signs: Signs) -> Duration {
        if signs != self.signs {
            *self = Self { signs, since: Instant::now() };
        }
        self.since.elapsed()
    }
}
