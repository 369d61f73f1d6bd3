//! The small values that reports and records are made of. None of them can hold what its rule forbids.
//!
//! Text and ids come from [`str::parse`], and the error states the rule:
//!
//! ```
//! use loupe_runs::value::Slug;
//!
//! assert!("claude-code".parse::<Slug>().is_ok());
//! assert!("Claude Code".parse::<Slug>().unwrap_err().to_string().contains("lower-case"));
//! ```

pub(crate) mod calendar;
mod cause;
mod cron;
mod error_line;
mod id;
mod labels;
mod macros;
mod money;
mod name;
mod number;
mod pattern;
mod result;
mod state;
mod subject;
mod text;
mod time;
mod zone;

use std::borrow::Cow;

pub use cause::Cause;
pub use cron::CronLine;
pub(crate) use error_line::{error_line, output_lines};
pub use id::{AccountId, BridgeId, CommandId, EventId, ProjectId, RunId, RunKey, SessionId, SubjectId, WorkRequestId};
pub use labels::Labels;
pub(crate) use macros::{inline_schema, named_enum, serde_as_text};
pub(crate) use money::Dollars;
pub use money::MicroUsd;
pub use name::{
    ExperimentName, HarnessAccount, HarnessSessionId, LabelKey, MetricKey, ModelName, RuleId, Slug, VariantName,
};
pub(crate) use number::mul_div;
pub use number::{CallSeq, CardNumber, Count, ExitCode, Percent, RequestSeq};
pub use result::{ResultFields, ResultReason, ResultStatus};
pub use state::{RunKind, State};
pub use subject::Subject;
pub(crate) use text::{AskId, case_folded, without_escapes, without_nul};
pub use text::{
    BackgroundId, BridgeName, BudgetName, CliVersion, LabelValue, Output, Purpose, Reason, RequestId, ServiceName,
    Signature, SkipReason, ThreadId, Title, ToolInput, ToolName, UsageModel,
};
pub use time::Timestamp;
pub use zone::TimeZone;

/// A value broke its rule. The message states the rule, as in "must be a uuid".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(Cow<'static, str>);

impl InvalidValue {
    pub(crate) fn new(rule: impl Into<Cow<'static, str>>) -> Self {
        Self(rule.into())
    }
}
