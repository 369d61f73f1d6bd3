//! What the service keeps: runs, budgets, events and the rest.
//!
//! If the API shows a type, such as a [`Usage`] or an [`Event`], then the type's serde form is its JSON in the API. A
//! store sees only [`Record`]s, which it encodes whole.

mod alert;
mod audit;
mod bridge;
mod budget;
mod cost;
mod event;
mod experiment;
mod flags;
mod hold;
mod job;
mod mark;
mod older;
mod run;
mod serde_forms;
mod session_log;
mod stored;
mod tombstone;
mod view;

pub(crate) use alert::{LastDigest, QueuedAlert};
pub(crate) use audit::AuditRow;
pub use audit::{AuditAction, AuditEntry};
pub(crate) use bridge::command::Command;
pub use bridge::command::{CommandKind, CommandState, Control};
pub use bridge::message::BridgeCommand;
pub(crate) use bridge::{Bridge, BridgeSample};
pub use bridge::{HostSample, WorkerPool};
pub use budget::{Budget, BudgetAction, BudgetPeriod, BudgetStatus, BudgetValue};
pub(crate) use budget::{Budgets, RaisedEvents, StoredBudget};
pub(crate) use cost::payment::Payment;
pub use cost::request::{Lane, PricedRequest, Request};
pub(crate) use cost::request_chunk::RequestChunk;
pub use cost::tally::FindingKind;
pub(crate) use cost::tally::{CacheUse, ChunkTally, GroupFinding, PROMPT_SIZES, RequestGroup, Stretch};
pub(crate) use cost::usage::{Estimates, SentUsage};
pub use cost::usage::{ModelUsage, TokenCounts, Usage, UsageSource};
pub(crate) use event::QueuedEvent;
pub use event::{Event, EventBody, EventType};
pub use experiment::{Assignment, Placement};
pub(crate) use experiment::{Experiment, Pin, Weight};
pub use flags::Flags;
pub use hold::{Actor, Hold, HoldRequest};
pub(crate) use job::{ExpectedJob, JobCount, Uptime};
pub use job::{Miss, Schedule};
pub(crate) use mark::{Mark, Migration, StoreName};
pub(crate) use older::Unmigrated;
pub use run::Run;
pub(crate) use run::detail::BucketCache;
pub use run::detail::{Detail, HistoryEntry};
pub use run::facts::Facts;
pub(crate) use run::facts::HostLoad;
pub use run::harness::Harness;
pub(crate) use run::identity::{Identity, SweptKey};
pub use run::outcome::Outcome;
pub(crate) use run::output::{OutputHead, OutputPiece};
pub(crate) use run::progress::Progress;
pub use run::reading::{Extent, Reading};
pub(crate) use run::reporter::Reporter;
pub(crate) use run::spend::agent_has_run;
pub use run::tool_call::{CallKind, Timing, ToolCall};
pub(crate) use run::tool_call::{CallTally, RunToolCall, ToolTallies, count_by_tool};
pub use run::work::Work;
use serde_forms::{is_default, with_millis};
pub(crate) use session_log::{Claim, FailedRequest, LastHeard, Prompt, PromptStart, SessionLog};
pub use stored::Record;
pub(crate) use stored::{AnyFormat, Content, Kind};
pub(crate) use tombstone::{Owner, Tombstone};
pub(crate) use view::{Unfolded, ViewChunk};

// This is only the public path of `Alert`. No record holds one, since it is built from the layers above.
pub use crate::alert::Alert;

/// Replaces the `stored` value with the one that a report has `sent`. A report with no value keeps the stored one.
pub(crate) fn take_if_sent<T: Clone>(stored: &mut Option<T>, sent: &Option<T>) {
    if sent.is_some() {
        stored.clone_from(sent);
    }
}
