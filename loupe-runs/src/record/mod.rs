//! What the service keeps: runs, budgets, events and the rest.
//!
//! A type here that the API shows, such as a [`Usage`] or an [`Event`], has its JSON there as its serde form. A store
//! sees only [`Record`]s, which it encodes whole.

mod alert;
mod audit;
mod bridge;
mod bridge_command;
mod budget;
mod bytes;
mod command;
mod detail;
mod event;
mod experiment;
mod facts;
mod flags;
mod harness;
mod hold;
mod identity;
mod job;
mod json_text;
mod mark;
mod older;
mod outcome;
mod output;
mod payment;
mod progress;
mod reading;
mod reporter;
mod request;
mod request_chunk;
mod run;
mod session_log;
mod stored;
mod tally;
mod tombstone;
mod tool_call;
mod usage;
mod view;
mod work;

pub use alert::Alert;
pub(crate) use alert::{LastDigest, QueuedAlert};
pub(crate) use audit::AuditRow;
pub use audit::{AuditAction, AuditEntry};
pub(crate) use bridge::{Bridge, BridgeSample};
pub use bridge::{HostSample, WorkerPool};
pub use bridge_command::BridgeCommand;
pub use budget::{Budget, BudgetAction, BudgetPeriod, BudgetStatus, BudgetValue};
pub(crate) use budget::{Budgets, KeptBudget, Said};
pub(crate) use command::Command;
pub use command::{CommandKind, CommandState, Control};
pub(crate) use detail::BucketCache;
pub use detail::{Detail, HistoryEntry};
pub(crate) use event::QueuedEvent;
pub use event::{Event, EventBody, EventType};
pub use experiment::Assignment;
pub(crate) use experiment::{Experiment, Pin, Weight};
pub use facts::Facts;
pub(crate) use facts::{HostLoad, SweptKey, agent_has_run};
pub use flags::Flags;
pub use harness::Harness;
pub use hold::{Actor, Hold, HoldRequest};
pub(crate) use identity::Identity;
pub(crate) use job::{ExpectedJob, JobCount, Uptime};
pub use job::{Miss, Schedule};
pub(crate) use mark::{Mark, Migration, StoreName};
pub(crate) use older::Unmigrated;
pub use outcome::Outcome;
pub(crate) use output::{OutputHead, OutputPiece};
pub(crate) use payment::{Payment, SentUsage};
pub(crate) use progress::Progress;
pub use reading::{Extent, Reading};
pub(crate) use reporter::Reporter;
pub use request::{Lane, PricedRequest, Request};
pub(crate) use request_chunk::RequestChunk;
pub use run::Run;
pub(crate) use session_log::{Claim, FailedRequest, LastHeard, Prompt, PromptStart, SessionLog};
pub use stored::Record;
pub(crate) use stored::{AnyFormat, Content, Kind};
pub use tally::FindingKind;
pub(crate) use tally::{CacheUse, ChunkTally, Found, PROMPT_SIZES, RequestGroup, Stretch};
pub(crate) use tombstone::{Owner, Tombstone};
pub use tool_call::{CallKind, Timing, ToolCall};
pub(crate) use tool_call::{CallTally, RunToolCall, ToolTallies, count_by_tool};
pub(crate) use usage::Estimates;
pub use usage::{ModelUsage, TokenCounts, Usage, UsageSource};
pub(crate) use view::{Unfolded, ViewChunk};
pub use work::Work;

/// Replaces a value by the one that a report has, if it has one.
pub(crate) fn take_if_sent<T: Clone>(held: &mut Option<T>, sent: &Option<T>) {
    if sent.is_some() {
        held.clone_from(sent);
    }
}

/// Keeps a field that has its default out of the serde form.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
