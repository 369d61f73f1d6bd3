//! What the service keeps: runs, bridges, commands and the rest, as its calls return them.
//!
//! A store sees each as a [`Record`], which it only encodes. The JSON of the HTTP API comes from the `to_json` methods.

mod alert;
mod bridge;
mod budget;
mod bytes;
mod command;
mod event;
mod experiment;
mod facts;
mod flags;
mod hold;
mod identity;
mod mark;
mod output;
mod progress;
mod run;
mod stored;
mod tombstone;
mod tool_call;
mod usage;
mod view;

pub use alert::Alert;
pub(crate) use alert::QueuedAlert;
pub(crate) use bridge::BridgeSample;
pub use bridge::{Bridge, HostSample, WorkerPool};
pub use budget::{Budget, BudgetAction, BudgetPeriod, BudgetStatus};
pub(crate) use budget::{Budgets, KeptBudget};
pub use command::{Command, CommandKind, CommandState, Control};
pub(crate) use event::QueuedEvent;
pub use event::{Event, EventBody, EventType};
pub use experiment::Assignment;
pub(crate) use experiment::{Experiment, Pin, Weight};
pub(crate) use facts::SweptKey;
pub use facts::{Facts, HostLoad, Metrics};
pub use flags::Flags;
pub use hold::{Actor, Hold, HoldRequest};
pub(crate) use identity::Identity;
pub(crate) use mark::{Mark, Revocation};
pub(crate) use output::{OutputHead, OutputPiece};
pub(crate) use progress::Progress;
pub(crate) use run::{BucketCache, CallTally};
pub use run::{Harness, HistoryEntry, Outcome, Run, Work};
pub use stored::Record;
pub(crate) use stored::{Content, Kind};
pub(crate) use tombstone::{Owner, Tombstone};
pub use tool_call::{CallKind, Timing, ToolCall};
pub(crate) use tool_call::{RunToolCall, ToolTallies};
pub(crate) use usage::Estimates;
pub use usage::{ModelUsage, TokenCounts, Usage, UsageSource};
pub(crate) use view::{Unfolded, ViewChunk};

/// Keeps a field that has its default out of the serde form.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
