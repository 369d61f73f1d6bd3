//! The lines that Codex stores and prints.

use loupe_runs::value::{Cause, Timestamp};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use uuid::Uuid;

use crate::agents::{
    Tokens,
    json::{Maybe, Text},
    transcript::cause_of_status,
};

/// A line of a rollout.
#[derive(Deserialize)]
pub(super) struct Stored<'a> {
    pub(super) timestamp: Timestamp,
    pub(super) r#type: &'a str,
    #[serde(borrow)]
    pub(super) payload: &'a RawValue,
    #[serde(default)]
    metadata: Maybe<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    compaction_output: bool,
}

impl Stored<'_> {
    /// Whether this is the summary that the next request's usage is for.
    pub(super) fn is_compaction(&self) -> bool {
        self.metadata.0.as_ref().is_some_and(|metadata| metadata.compaction_output)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionMeta {
    pub(super) id: Maybe<Text>,
    session_id: Maybe<Text>,
    pub(super) cwd: Maybe<Text>,
    git: Value,
    pub(super) forked_from_id: Maybe<Text>,
    parent_thread_id: Maybe<Text>,
    source: Value,
}

impl SessionMeta {
    /// The thread that a person or a script began, which for a subagent is an ancestor.
    pub(super) fn root(&self) -> Option<&str> {
        let ancestor = self.session_id.text().or(self.parent_thread_id.text());
        ancestor.filter(|_| self.is_subagent()).or(self.id.text())
    }

    pub(super) fn branch(&self) -> Option<&str> {
        self.git["branch"].as_str()
    }

    pub(super) fn is_subagent(&self) -> bool {
        self.parent_thread_id.0.is_some() || self.source.get("subagent").is_some()
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.source == "cli"
    }
}

/// One request.
#[derive(Deserialize)]
pub(super) struct UsageRecord {
    pub(super) response_id: String,
    pub(super) usage: Usage,
    #[serde(default)]
    pub(super) model: Maybe<Text>,
    #[serde(default)]
    pub(super) thread_token_usage: Maybe<Usage>,
    #[serde(default)]
    pub(super) root_turn_id: Maybe<Text>,
}

/// `input_tokens` includes both counts of the cache.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    #[serde(default)]
    cache_write_input_tokens: u64,
}

impl Usage {
    pub(super) fn tokens(self) -> Tokens {
        let (cache_read, cache_write) = (self.cached_input_tokens, self.cache_write_input_tokens);
        let input = self.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Tokens { input, output: self.output_tokens, cache_read, cache_write, cache_write_1h: 0 }
    }
}

/// A printed line, or the payload of any other stored one. Its type says which of the fields it has.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    pub(super) r#type: String,
    pub(super) thread_id: Maybe<Text>,
    pub(super) turn_id: Maybe<Text>,
    pub(super) model: Maybe<Text>,
    pub(super) message: Maybe<Text>,
    pub(super) item: Maybe<Item>,
    pub(super) last_agent_message: Maybe<Text>,
    pub(super) error: Maybe<Failure>,
    pub(super) usage: Maybe<Usage>,
    pub(super) info: Maybe<TokenCount>,
    pub(super) call_id: Maybe<Text>,
    pub(super) name: Maybe<Text>,
    arguments: Maybe<Text>,
}

impl Event {
    /// The script of a call that runs one.
    pub(super) fn script(&self) -> Option<String> {
        let arguments: Value = serde_json::from_str(self.arguments.text()?).ok()?;
        let is_shell = ["exec_command", "shell", "shell_command"].contains(&self.name.text()?);
        script_of(arguments.get("cmd").or(arguments.get("command")).filter(|_| is_shell)?)
    }
}

#[derive(Deserialize)]
pub(super) struct TokenCount {
    pub(super) total_token_usage: Usage,
    pub(super) last_token_usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Item {
    pub(super) r#type: String,
    pub(super) id: Maybe<Text>,
    text: Maybe<Text>,
    content: Maybe<Vec<Part>>,
    command: Maybe<Value>,
    status: Maybe<Text>,
    pub(super) tool: Maybe<Text>,
    pub(super) agent_thread_id: Maybe<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    text: Maybe<Text>,
}

impl Item {
    pub(super) fn text(&self) -> Option<&str> {
        self.text.text().or_else(|| self.content.0.as_ref()?.iter().find_map(|part| part.text.text()))
    }

    pub(super) fn script(&self) -> Option<String> {
        match self.command.0.as_ref()? {
            // A printed command is the quoted words of the shell that runs it.
            Value::String(line) => script_of(&shlex::split(line)?.into()),
            words => script_of(words),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.status.text(), Some("failed" | "declined"))
    }
}

/// A script, or the words of a command, which as a rule are those of a shell with its script.
fn script_of(command: &Value) -> Option<String> {
    let Value::Array(words) = command else { return command.as_str().map(str::to_owned) };
    let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        _ => shlex::try_join(words).ok(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    message: Maybe<Text>,
    codex_error_info: Value,
}

impl Failure {
    pub(super) fn cause(&self) -> Cause {
        let message = self.message.text().unwrap_or_default();
        let details = self.codex_error_info.as_object().and_then(|kinds| kinds.values().next());
        let cause = match (self.codex_error_info.as_str(), details.and_then(|it| it.get("http_status_code"))) {
            (Some("usage_limit_exceeded"), _) => Cause::usage_limit(),
            (Some("unauthorized"), _) => Cause::auth(),
            (_, Some(Value::Null)) => Cause::network(),
            (_, Some(status)) => cause_of_status(status.as_u64().and_then(|it| it.try_into().ok()).unwrap_or(0)),
            _ => by_message(&message.to_lowercase()),
        };
        cause.with_message(message)
    }
}

pub(super) fn interrupted() -> Cause {
    Cause::killed().with_message("Codex was interrupted")
}

/// Whether a turn is older than a thread, and so a copy of its parent's. Both ids begin with their time.
pub(super) fn is_inherited(turn: Option<&str>, thread: &str) -> bool {
    let time = |id: &str| Some(Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix());
    turn.and_then(time).zip(time(thread)).is_some_and(|(turn, thread)| turn < thread)
}

/// A printed failure has only its message, and a stored one can be of the kind `other`.
fn by_message(message: &str) -> Cause {
    let status = message.split_once("status").and_then(|(_, rest)| rest.trim_start_matches([':', ' ']).get(..3));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    match status.and_then(|status| status.parse().ok()) {
        Some(status) => cause_of_status(status),
        None if says(&["usage limit", "quota exceeded", "rate limit"]) => Cause::usage_limit(),
        None if says(&["missing environment variable", "api key", "log in", "sign in"]) => Cause::auth(),
        None if says(&["connection failed", "stream disconnected", "error sending request", "timed out"]) => {
            Cause::network()
        }
        None => Cause::provider(),
    }
}
