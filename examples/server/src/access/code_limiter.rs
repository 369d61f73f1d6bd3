//! The limit on wrong invitation codes, which keeps anybody from guessing one.

use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
};

use loupe_runs::value::Timestamp;

/// The limit holds for all clients together, since behind a proxy they have one address.
const MAX_WRONG_CODES_PER_MINUTE: usize = 60;

/// Counts the wrong codes of the last minute.
#[derive(Default)]
pub(crate) struct WrongCodeLimiter {
    /// The arrival time of each code that was wrong, or is still being checked.
    attempts: Mutex<VecDeque<Timestamp>>,
}

impl WrongCodeLimiter {
    /// Whether one more code may be checked. If so, it counts as wrong from now on, so that many codes that are sent at
    /// once cannot pass the limit.
    pub(crate) fn try_admit(&self, now: Timestamp) -> bool {
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        let window = now.plus_seconds(-60)..=now.plus_seconds(60);
        attempts.retain(|at| window.contains(at));
        if attempts.len() >= MAX_WRONG_CODES_PER_MINUTE {
            return false;
        }
        attempts.push_back(now);
        true
    }

    /// Stops counting the code that was admitted at `admitted_at`, since it was right.
    pub(crate) fn refund(&self, admitted_at: Timestamp) {
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = attempts.iter().position(|&at| at == admitted_at) {
            attempts.remove(index);
        }
    }
}
