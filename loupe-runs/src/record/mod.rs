//! What is stored.
//!
//! The serde form of a [`Record`] is the storage format: fields go by name, one that is absent has its default, and a
//! later release only adds fields and variants. A store may keep it in any self-describing format. It is not the JSON
//! of the HTTP API, which the `to_json` methods give.

mod bridge;
mod command;
mod event;
mod experiment;
mod facts;
mod flags;
mod hold;
mod run;
mod tombstone;
mod tool_call;
mod usage;

pub(crate) use bridge::BridgeSample;
pub use bridge::{Bridge, HostSample, WorkerPool};
pub use command::{Command, CommandKind, CommandState, Control};
pub(crate) use event::QueuedEvent;
pub use event::{Event, EventBody, EventType};
pub use experiment::Assignment;
pub(crate) use experiment::{Experiment, Pin, Weight};
pub use facts::{Facts, HostLoad, Metrics};
pub use flags::Flags;
pub use hold::{Actor, Hold, HoldRequest};
pub(crate) use run::{BucketCache, CallTally};
pub use run::{Harness, HistoryEntry, Outcome, Run, Work};
use serde::{Deserialize, Serialize};
pub(crate) use tombstone::{Owner, Tombstone};
pub(crate) use tool_call::RunToolCall;
pub use tool_call::{CallKind, Timing, ToolCall};
pub use usage::{ModelUsage, TokenCounts, Usage, UsageSource};

use crate::store::Table;

/// Any record. A store keeps it whole, and never needs to know of which kind it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record(pub(crate) Kind);

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident in $table:ident,)+) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum Kind {
            $($(#[$doc])* $name(Box<$name>),)+
        }

        impl Record {
            /// The table that holds records of this kind.
            pub fn table(&self) -> Table {
                match self.0 {
                    $(Kind::$name(_) => Table::$table,)+
                }
            }
        }

        $(
            impl From<$name> for Record {
                fn from(record: $name) -> Self {
                    Self(Kind::$name(Box::new(record)))
                }
            }

            impl TryFrom<Record> for $name {
                type Error = Record;

                fn try_from(record: Record) -> Result<Self, Record> {
                    match record.0 {
                        Kind::$name(record) => Ok(*record),
                        other => Err(Record(other)),
                    }
                }
            }
        )+
    };
}

records! {
    /// A run, with its history.
    Run in RUNS,
    /// What remains of a run after the retention sweep.
    Facts in FACTS,
    /// One tool call of a run.
    RunToolCall in TOOL_CALLS,
    /// A bridge, as its heartbeats describe it.
    Bridge in BRIDGES,
    /// One host sample of a bridge.
    BridgeSample in SAMPLES,
    /// The variant that a card runs with.
    Pin in PINS,
    /// The weights and metrics of an experiment.
    Experiment in EXPERIMENTS,
    /// A command to a bridge.
    Command in COMMANDS,
    /// A card whose agents are paused.
    Hold in HOLDS,
    /// An event that awaits delivery.
    QueuedEvent in EVENTS,
    /// The feature flags.
    Flags in FLAGS,
    /// The memory of a deletion.
    Tombstone in TOMBSTONES,
}

/// Keeps a field that has its default out of the serde form.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
