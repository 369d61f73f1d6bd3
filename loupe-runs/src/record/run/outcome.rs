//! How a process ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    body::Node,
    value::{ExitCode, Reason, ResultReason, ResultStatus, RunKind, SkipReason},
};

/// How a process ended. All of it is unknown until a report brings an outcome.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// The exit code. A process that never started has none.
    pub exit_code: Option<ExitCode>,
    /// Whether the worker gave a structured result.
    pub has_result: Option<bool>,
    /// The result's status.
    pub result_status: Option<ResultStatus>,
    /// The result's reason. A code that the server does not know is stored as `other`.
    pub result_reason: Option<ResultReason>,
    /// Why the process never started.
    pub failure_reason: Option<Reason>,
    /// Why the bridge did not resume a run that did not finish.
    pub resume_skipped: Option<SkipReason>,
}

impl Outcome {
    /// Reads the outcome's fields from a state report's body. On a command run `hasResult` is ignored, whatever its
    /// type.
    pub(crate) fn read_from(report: &Node<'_>, kind: RunKind) -> Self {
        Self {
            exit_code: report.optional("exitCode"),
            has_result: if kind == RunKind::Command { None } else { report.optional("hasResult") },
            result_status: report.optional("resultStatus"),
            result_reason: report.unless_empty("resultReason"),
            failure_reason: report.unless_blank("failureReason"),
            resume_skipped: report.optional("resumeSkipped"),
        }
    }
}
