//! How long a job has shown no sign of work.

use std::time::Duration;

use tokio::time::Instant;

use super::reporting::reporter::SignsOfWork;

/// Measures the time since a job's signs of work last changed.
pub(super) struct IdleTimer {
    signs: SignsOfWork,
    changed_at: Instant,
}

impl IdleTimer {
    pub(super) fn new() -> Self {
        Self { signs: SignsOfWork::default(), changed_at: Instant::now() }
    }

    /// Takes the present signs, and returns for how long they have been as they are.
    pub(super) fn update(&mut self, signs: SignsOfWork) -> Duration {
        if signs != self.signs {
            *self = Self { signs, changed_at: Instant::now() };
        }
        self.changed_at.elapsed()
    }
}
