//! The lines that Codex stores and prints.

use std::borrow::Cow;

use loupe_runs::value::{Cause, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Tokens,
    decoding::{
        cause::{cause_of_error, cause_of_status},
        json::{Maybe, Text},
    },
};

/// A line of a rollout (a thread's file), which is read in one pass. Most of its bytes are a tool's output, which no
/// field here reads.
#[derive(Deserialize)]
pub(super) struct Stored<'a, P> {
    pub(super) timestamp: Timestamp,
    #[serde(borrow)]
    pub(super) r#type: Cow<'a, str>,
    pub(super) payload: P,
    #[serde(default)]
    metadata: Maybe<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    compaction_output: bool,
}

impl<P> Stored<'_, P> {
    /// Whether this is the summary that the next request's usage is for.
    pub(super) fn is_compaction(&self) -> bool {
        self.metadata.0.as_ref().is_some_and(|metadata| metadata.compaction_output)
    }
}

/// The payload of a rollout's first line.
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
        let in_source = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.stated_ancestor().or(in_source).or(self.id.text())
    }

    /// The ancestor that a subagent names in a field of its own. Older subagents name their parent only in their
    /// `source`.
    pub(super) fn stated_ancestor(&self) -> Option<&str> {
        if self.is_subagent() { self.session_id.text().or(self.parent_thread_id.text()) } else { None }
    }

    pub(super) fn origin(&self) -> Option<&str> {
        self.git["repository_url"].as_str()
    }

    pub(super) fn branch(&self) -> Option<&str> {
        self.git["branch"].as_str()
    }

    pub(super) fn is_subagent(&self) -> bool {
        self.parent_thread_id.0.is_some() || self.source.get("subagent").is_some()
    }

    pub(super) fn is_interactive(&self) -> bool {
        // Through the daemon, a terminal's thread has the source of an editor's.
        self.source == "cli" || self.source == "vscode"
    }
}

/// Counts of tokens, in which `input_tokens` includes both counts of the cache.
#[derive(Debug, Clone, Copy, PartialEq, Hash, Deserialize)]
pub(super) struct Usage {
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
    #[serde(default)]
    pub(super) cached_input_tokens: u64,
    #[serde(default)]
    pub(super) cache_write_input_tokens: u64,
}

impl Usage {
    pub(super) fn tokens(self) -> Tokens {
        Tokens::of_whole_prompt(
            self.input_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
            self.output_tokens,
        )
    }
}

/// A printed line, or the payload of a stored one. Its type says which of the fields it has.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Payload {
    pub(super) r#type: String,
    pub(super) thread_id: Maybe<Text>,
    pub(super) turn_id: Maybe<Text>,
    pub(super) model: Maybe<Text>,
    pub(super) message: Maybe<Text>,
    pub(super) item: Option<Item>,
    pub(super) last_agent_message: Maybe<Text>,
    pub(super) error: Maybe<Failure>,
    pub(super) thread_settings: Maybe<Settings>,
    pub(super) call_id: Maybe<Text>,
    pub(super) name: Maybe<Text>,
    arguments: Maybe<Text>,
    pub(super) usage: Maybe<Usage>,
    pub(super) response_id: Maybe<Text>,
    pub(super) root_turn_id: Maybe<Text>,
    pub(super) thread_token_usage: Maybe<Usage>,
    pub(super) info: Option<Maybe<TokenCount>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub(super) service_tier: Maybe<String>,
}

impl Payload {
    /// The shell script that this tool call runs, if it runs one.
    pub(super) fn script(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Arguments {
            #[serde(alias = "command")]
            cmd: Command,
        }
        if !["exec_command", "shell", "shell_command"].contains(&self.name.text()?) {
            return None;
        }
        match serde_json::from_str::<Arguments>(self.arguments.text()?).ok()?.cmd {
            Command::Line(script) => Some(script),
            Command::Words(words) => script_in(&words),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct TokenCount {
    pub(super) total_token_usage: Usage,
    pub(super) last_token_usage: Usage,
}

/// One step of a turn, such as a message, a command or a tool call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Item {
    pub(super) r#type: String,
    pub(super) id: Maybe<Text>,
    text: Maybe<Text>,
    content: Maybe<Vec<Part>>,
    command: Maybe<Command>,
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
            Command::Line(line) => script_in(&shlex::split(line)?),
            Command::Words(words) => script_in(words),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.status.text(), Some("failed" | "declined"))
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Words(Vec<String>),
    Line(String),
}

/// The script that the words of a command run. Usually they are a shell, its option and the script.
fn script_in(words: &[String]) -> Option<String> {
    match words {
        [shell, option, script] if shell.ends_with("sh") && (option == "-c" || option == "-lc") => Some(script.clone()),
        _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
    }
}

/// The error that a turn has ended with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    message: Maybe<Text>,
    codex_error_info: Value,
}

impl Failure {
    pub(super) fn cause(&self) -> Cause {
        let message = self.message.text().unwrap_or_default();
        // A kind of error with details is an object with one field, named after the kind.
        let details = self.codex_error_info.as_object().and_then(|kinds| kinds.values().next());
        let status = details.and_then(|details| details.get("http_status_code"));
        let cause = match (self.codex_error_info.as_str(), status) {
            (Some("usage_limit_exceeded"), _) => Cause::usage_limit(),
            (Some("unauthorized"), _) => Cause::auth(),
            (_, Some(Value::Null)) => Cause::network(),
            (_, Some(status)) => cause_of_status(status.as_u64().and_then(|code| code.try_into().ok()).unwrap_or(0)),
            // A printed failure has only its message, and a stored one can be of the kind `other`.
            _ => cause_of_error(None, message),
        };
        cause.with_message(message)
    }
}

/// When a turn or a thread began, in Unix seconds and nanoseconds. Its id begins with that time.
pub(super) fn time_in(id: &str) -> Option<(u64, u32)> {
    Some(Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix())
}

/// A prompt without what an editor puts before it.
pub(super) fn own_words(prompt: &str) -> &str {
    if !prompt.starts_with("# Context from my IDE setup:") && !prompt.trim_start().starts_with("# Files mentioned by") {
        return prompt;
    }
    match prompt.split_once("## My request for Codex:") {
        Some((_context, words)) => words,
        None => "",
    }
}
