//! The log records that an agent exports over OpenTelemetry, and the settings that make it do so.

#![expect(clippy::exhaustive_structs, reason = "each agent's exporter makes these")]

use std::borrow::Cow;

use loupe_runs::value::{Cause, Timestamp};

use crate::{Charge, model::spend::MAX_TOKENS_OF_A_REQUEST};

/// One log record, whatever its encoding.
pub trait LogRecord {
    /// An attribute of the record, else of its resource, as text.
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>>;

    /// The time that the record itself states.
    fn logged_at(&self) -> Option<Timestamp>;
}

/// What one agent exports.
pub trait Exporter: Send + Sync {
    /// Decodes a record whose `event.name` is `name`. Returns `None` for a record of another program, or with no
    /// bearing on a run. It reads no attribute that holds a prompt, a command or their output.
    ///
    /// # Errors
    /// The record is one that counts, and an attribute of it is missing or wrong.
    fn decode(&self, name: &str, record: &dyn LogRecord) -> Result<Option<Exported>, BadAttribute>;

    /// The file that takes its [settings](Self::settings): a user's own, or the one that a team manages.
    fn settings_file(&self, is_managed: bool) -> &'static str;

    /// The settings that send its log records to `receiver`.
    fn settings(&self, receiver: &Receiver<'_>) -> String;
}

/// Where an agent is to send its log records.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "it holds a token")]
pub struct Receiver<'a> {
    /// The whole address, which ends in `/v1/logs`.
    pub endpoint: &'a str,
    /// The value of the header `Loupe-Project`.
    pub project: &'a str,
    /// The bearer token.
    pub token: &'a str,
}

/// What a log record says.
#[derive(Debug, Clone, PartialEq)]
pub struct Exported {
    /// The agent's id of the session.
    pub session: String,
    /// The agent's id of the prompt that it is part of, where its records have one.
    pub prompt: Option<String>,
    /// What happened.
    pub kind: ExportedKind,
}

/// The kinds of [`TelemetryKind`](loupe_runs::report::TelemetryKind), before an agent's ids have become keys and its
/// tokens have a price.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ExportedKind {
    /// A prompt begins.
    Prompt {
        /// The [id](crate::Turn::id) that its turn has in the session's files, where the record tells it.
        turn: Option<String>,
    },
    /// What the record's prompt spends belongs to the prompt before it.
    Continuation,
    /// A request was paid for.
    Request(Charge),
    /// A request failed.
    Failure(Cause),
    /// The session is a subagent of the session with this id.
    SubagentOf(String),
}

/// The name of an attribute that a record lacks, or has with a value that cannot be right. It quotes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("its attribute `{0}` is missing or wrong")]
pub struct BadAttribute(pub &'static str);

impl dyn LogRecord + '_ {
    /// An attribute that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.attribute(name).filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// An attribute that the record must have.
    pub fn required(&self, name: &'static str) -> Result<String, BadAttribute> {
        self.text(name).ok_or(BadAttribute(name))
    }

    /// A count of tokens, if the record has it.
    pub fn count(&self, name: &'static str) -> Result<Option<u64>, BadAttribute> {
        let Some(text) = self.attribute(name) else { return Ok(None) };
        match text.trim().parse() {
            Ok(count) if count <= MAX_TOKENS_OF_A_REQUEST => Ok(Some(count)),
            _ => Err(BadAttribute(name)),
        }
    }

    /// When its event happened.
    pub fn time(&self) -> Result<Timestamp, BadAttribute> {
        let stated = self.attribute("event.timestamp").and_then(|text| text.parse().ok());
        stated.or_else(|| self.logged_at()).ok_or(BadAttribute("event.timestamp"))
    }
}
