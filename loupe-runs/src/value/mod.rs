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

mod about;
mod cron;
mod error_line;
mod id;
mod named;
mod number;
mod pattern;
mod result;
mod schema;
mod state;
mod subject;
mod text;
mod time;
mod zone;

use std::borrow::Cow;

pub use about::{Cause, Labels};
pub use cron::CronLine;
pub(crate) use error_line::{error_line, lines};
pub use id::{AccountId, BridgeId, CommandId, EventId, ProjectId, RunId, RunKey, SessionId, SubjectId, WorkRequestId};
pub(crate) use named::named_enum;
pub(crate) use number::Dollars;
pub use number::{CallSeq, CardNumber, Count, ExitCode, MicroUsd, Percent, RequestSeq};
pub use result::{ResultFields, ResultReason, ResultStatus};
pub(crate) use schema::{inline_schema, serde_as_text};
pub use state::{RunKind, State};
pub use subject::Subject;
pub(crate) use text::{AskId, folded, without_escapes, without_nul};
pub use text::{
    BackgroundId, BridgeName, BudgetName, CliVersion, ExperimentName, HarnessAccount, HarnessSessionId, LabelKey,
    LabelValue, MetricKey, ModelName, Output, Purpose, Reason, RequestId, RuleId, ServiceName, Signature, SkipReason,
    Slug, ThreadId, Title, ToolInput, ToolName, UsageModel, VariantName,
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
