//! What a reader asks for, and what comes back.

mod filter;
mod group_by;
mod page;
mod run_ref;

use std::collections::BTreeMap;

pub use filter::{Order, RunFilter};
pub use group_by::GroupBy;
pub(crate) use page::NOT_A_CURSOR;
pub use page::{Cursor, Page, PageRequest};
pub use run_ref::RunRef;

use crate::{
    record::{Bridge, Command, Run},
    value::{Count, RunId, State},
};

/// A run as a list shows it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ListedRun {
    /// The run.
    pub run: Run,
    /// The stop, resume or rerun that waits on it.
    pub pending_command: Option<Command>,
}

/// A run with everything around it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RunDetail {
    /// The run.
    pub run: Run,
    /// The stop, resume or rerun that waits on it.
    pub pending_command: Option<Command>,
    /// Its whole tree of resumes, itself included, in order of arrival.
    pub series: Vec<RunId>,
    /// The milliseconds that its tool calls took in each of the project's buckets. Empty where it has no call.
    pub bucket_times: BTreeMap<String, Count>,
    /// Every command about it, oldest first.
    pub commands: Vec<Command>,
}

/// A stretch of what a run has printed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputPage {
    /// The text.
    pub text: String,
    /// The offset to ask for next.
    pub next: u64,
    /// How many bytes are stored. Where `next` is less, there is more already.
    pub length: u64,
    /// Whether the output has reached the most that is kept.
    pub is_capped: bool,
    /// Whether the run is closed, so that as a rule nothing more is added.
    pub is_closed: bool,
}

impl OutputPage {
    /// The most bytes of text that one has.
    pub const MOST_BYTES: usize = 256 << 10;
}

/// How many of a project's runs are under way, and how many need a person.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The open runs.
    pub open: u64,
    /// The runs that [need attention](RunFilter::needs_attention).
    pub needs_attention: u64,
    /// Both of these by their state, the commonest first.
    pub by_state: Vec<(State, u64)>,
}

/// A bridge, and whether it is alive.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BridgeStatus {
    /// The bridge.
    pub bridge: Bridge,
    /// Whether its last heartbeat is within the [quiet period](crate::record::Flags::quiet_period).
    pub live: bool,
}
