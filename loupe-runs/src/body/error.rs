//! Why a report is refused.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::named_enum;

/// Why a request's body is not a valid report.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    /// The body is not JSON, or is past the limits on nesting or on the number of values. The text names the cause.
    #[error("{0}")]
    Malformed(String),
    /// The body breaks rules.
    #[error(transparent)]
    Invalid(#[from] Violations),
    /// The body has one of the faults that the API answers with a code of their own.
    #[error("the report is refused as {0}")]
    Fault(Fault),
}

named_enum! {
    /// A fault that has an error code of its own in place of a violation.
    pub enum Fault {
        /// A run's id is not a uuid.
        InvalidRunId = "invalid_run_id",
        /// A session's id is not a uuid.
        InvalidSessionId = "invalid_session_id",
        /// A card's id is not a uuid.
        InvalidCardId = "invalid_card_id",
        /// An experiment's name is not a valid [`ExperimentName`](crate::value::ExperimentName).
        InvalidExperiment = "invalid_experiment",
        /// A pin's variants are not 1 to 32 different names that include the candidate.
        InvalidVariants = "invalid_variants",
        /// A command's answer is neither `done` nor `refused`.
        InvalidState = "invalid_state",
        /// An answer's reason is not a string.
        InvalidReason = "invalid_reason",
        /// An answer's reason has more than 1000 characters.
        ReasonTooLong = "reason_too_long",
    }
}

impl std::error::Error for Fault {}

impl From<Fault> for ReportError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// One broken rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Violation {
    /// The field, as a JSON path such as `usage.models[opus].costUsd`.
    pub property_path: String,
    /// The rule, such as "must be a uuid".
    pub title: String,
}

/// The rules that one input breaks, up to 100 of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Vec<Violation>")]
#[schemars(inline)]
pub struct Violations(Vec<Violation>);

impl Violations {
    const MAX: usize = 100;

    /// Records that the field at `path` breaks `rule`.
    pub fn add(&mut self, path: impl fmt::Display, rule: impl fmt::Display) {
        if self.0.len() < Self::MAX {
            self.0.push(Violation { property_path: path.to_string(), title: rule.to_string() });
        }
    }

    /// The violations, in the order found.
    pub fn as_slice(&self) -> &[Violation] {
        &self.0
    }

    /// Whether no rule is broken.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns `value` if no rule is broken, and otherwise the violations. `value` must be `Some` if no rule is broken.
    pub(crate) fn into_result<T>(self, value: Option<T>) -> Result<T, Self> {
        match value {
            Some(value) if self.is_empty() => Ok(value),
            _ => Err(self),
        }
    }
}

/// Keeps the first 100 violations.
impl From<Vec<Violation>> for Violations {
    fn from(mut violations: Vec<Violation>) -> Self {
        violations.truncate(Self::MAX);
        Self(violations)
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, violation) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { "; " };
            write!(f, "{separator}{} {}", violation.property_path, violation.title)?;
        }
        Ok(())
    }
}

impl std::error::Error for Violations {}
