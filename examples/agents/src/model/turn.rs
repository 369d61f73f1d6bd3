//! What the fold makes of a session.

use std::path::PathBuf;

use loupe_runs::{
    record::Extent,
    value::{Cause, RunKey, Timestamp},
};
use uuid::Uuid;

use crate::{Calls, Spend};

/// The version of the decoders and the fold. Raise it with each change that reads the same lines differently. The next
/// import then reads everything again, and corrects what an earlier reader has stored.
pub const READER_VERSION: u32 = 2;

/// All turns of one session.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct History {
    /// The turns, oldest first.
    pub turns: Vec<Turn>,
    /// The ids that may have been imported as turns, but are not turns.
    pub not_turns: Vec<String>,
    /// The number of the session's files that are missing or cut short.
    pub lacking_files: usize,
}

/// One prompt and the work that followed. No secret in it is masked yet.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// The turn's id, which is the same in every copy and fork of its session.
    pub id: String,
    /// The agent's id of its session.
    pub session: String,
    /// When it began.
    pub started_at: Timestamp,
    /// The time of its last activity.
    pub ended_at: Timestamp,
    /// Whether it is known to be over. Otherwise it is under way, or was killed.
    pub has_ended: bool,
    /// Its prompt.
    pub prompt: Option<String>,
    /// The latest model of its main conversation.
    pub model: Option<String>,
    /// Why it failed.
    pub failure: Option<Cause>,
    /// What it spent, its subagents included.
    pub spend: Spend,
    /// The largest prompt of its main conversation.
    pub peak_context: Option<u64>,
    /// Its tool calls, its subagents' included.
    pub calls: Calls,
    /// The folder that it worked in.
    pub folder: Option<PathBuf>,
    /// The address of the Git repository there, where the agent states it. It may hold a password.
    pub origin: Option<String>,
    /// The Git branch there.
    pub branch: Option<String>,
    /// How much of it the files hold.
    pub extent: Extent,
    /// Whether it began during the run that is watched. In an import, every turn is new.
    pub(crate) is_new: bool,
    /// Whether its lines state its failure. Otherwise they only break off.
    pub has_stated_failure: bool,
    /// Whether the model has answered in it.
    pub(crate) has_answer: bool,
    /// Whether its lines end while it waits for a tool or for the model.
    pub(crate) breaks_off: bool,
}

/// The key of the run that a turn is imported as. Servers have stored it, so it must never change.
pub fn key_of_turn(harness: &str, turn: &str) -> RunKey {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{harness}:{turn}").as_bytes()).into()
}

/// An id for a turn that has none, as in the old releases of some agents.
pub(crate) fn id_by_time(session: &str, at: Timestamp) -> String {
    format!("{session}@{}", at.unix_millis())
}
