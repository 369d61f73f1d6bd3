//! A mutex that a panic does not poison.

use std::sync::{self, MutexGuard, PoisonError};

/// A [`sync::Mutex`] that can still be locked after a thread has panicked while holding it. One failed call then does
/// not fail every later one.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
