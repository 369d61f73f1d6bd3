//! Assertions that return an error in place of a panic, so that shrinking a failed case prints nothing.

use std::fmt::Debug;

/// The result of a check. Its error says what went wrong.
pub(super) type CheckResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Returns from the function with a formatted error, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    }};
}
pub(super) use ensure;

/// Fails unless the service's answer to `question` is the expected one.
pub(super) fn check_answer<T: PartialEq + Debug>(answer: T, expected: T, question: impl Debug) -> CheckResult {
    ensure!(answer == expected, "the answer is {answer:?}, not {expected:?}, to {question:?}");
    Ok(())
}
