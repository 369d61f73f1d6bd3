//! The ways in which a case fails without a panic.

use std::{fmt, panic::Location};

/// The result of a case, or of a step of one.
pub(crate) type CaseResult<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// The store has broken the duty that this sentence states.
    BrokenDuty(String),
    /// An error that the case did not expect, with the line of the `?` that met it.
    UnexpectedError(String),
}

impl<E: fmt::Display> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::UnexpectedError(format!("{error} ({})", Location::caller()))
    }
}

pub(super) fn broken_duty(sentence: impl Into<String>) -> Failure {
    Failure::BrokenDuty(sentence.into())
}

/// Ends the case with the sentence that states a duty, unless the duty was kept.
macro_rules! duty {
    ($is_kept:expr, $($sentence:tt)+) => {{
        let is_kept: bool = $is_kept;
        if !is_kept {
            return Err($crate::testkit::suite::failure::broken_duty(format!($($sentence)+)));
        }
    }};
}
pub(super) use duty;
