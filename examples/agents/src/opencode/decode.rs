//! The events in the [rows](super::rows) of one session of OpenCode.
//!
//! A fork copies the old messages under new ids, and names no parent. Such a copy could not be matched with its
//! original, so a message that is older than its session is skipped.

use std::{collections::HashMap, path::PathBuf};

use loupe_runs::{
    record::Lane,
    value::{Cause, Timestamp},
};
use serde::Deserialize;

use super::SPEC;
use crate::{
    Decoder, Event, Request, Tokens, TurnStart, TurnState, Unreadable,
    decoding::{
        cause::{cause_of_error, interrupted},
        json::{self, Maybe, Text},
        tools::{Arguments, Tools},
    },
    text_of,
};

const TOOLS: Tools = Tools { shell: &["bash"], subagent: &["task"] };

/// The starts of the parts that are many, and say nothing that is needed.
const IGNORED_LINES: [&str; 6] = [
    r#"{"snapshot":"#,
    r#"{"reason":"#,
    r#"{"type":"step-"#,
    r#"{"type":"reasoning""#,
    r#"{"type":"patch""#,
    r#"{"type":"file""#,
];

/// A session's header, a message or a part.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    session: Option<Header>,
    id: Option<&'a str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,

    r#type: &'a str,
    text: Maybe<Text>,
    /// Whether OpenCode has written the text, in the user's name.
    synthetic: Maybe<bool>,
    time: Maybe<Times>,
    tool: &'a str,
    #[serde(rename = "callID")]
    call: &'a str,
    state: Maybe<ToolState<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    created: i64,
    folder: PathBuf,
    is_newer: bool,
}

/// A prompt or an answer. Its `cost` is not read, since that is 0 under a subscription, and for a model that OpenCode
/// has no price for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    role: &'a str,
    time: Times,
    /// The message that it answers.
    #[serde(rename = "parentID")]
    parent: &'a str,
    #[serde(rename = "modelID")]
    model: Option<String>,
    #[serde(borrow)]
    mode: Maybe<&'a str>,
    tokens: Option<Counts>,
    finish: Maybe<&'a str>,
    error: Maybe<Error>,
}

/// The start and the end of a message or a part, in Unix milliseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Times {
    #[serde(alias = "created")]
    start: Option<i64>,
    #[serde(alias = "completed")]
    end: Option<i64>,
}

/// Counts of tokens, none of which is part of another.
#[derive(Deserialize)]
struct Counts {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheCounts,
}

#[derive(Deserialize)]
struct CacheCounts {
    read: u64,
    write: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Error {
    name: String,
    data: ErrorData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ErrorData {
    message: Maybe<Text>,
    status_code: Maybe<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolState<'a> {
    status: &'a str,
    input: Maybe<Arguments>,
    metadata: Maybe<ToolMetadata>,
    time: Times,
}

#[derive(Deserialize)]
struct ToolMetadata {
    exit: Option<i64>,
}

/// The decoder of one session's rows.
pub(super) struct Messages {
    /// The session's id, if it is a subagent's.
    thread: Option<String>,
    folder: Option<PathBuf>,
    /// When the session was created, in Unix milliseconds.
    created_at: i64,
    /// The message whose parts come next.
    owner: Owner,
    /// When each prompt was given, by the id of its message.
    prompts: HashMap<String, Timestamp>,
    latest_prompt: Option<String>,
    /// When the latest answer ended, if the model was to go on after it.
    working_until: Option<Timestamp>,
}

/// The kind of message that a part belongs to.
enum Owner {
    /// A copy, a subagent's task, or a message that cannot be read.
    Nobody,
    User {
        id: String,
        at: Timestamp,
    },
    Answer,
    /// The answer to a request for a compaction.
    Summary,
}

impl Decoder for Messages {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let is_message = line.starts_with(br#"{"id":"#);
        if is_message {
            self.owner = Owner::Nobody;
        }
        if json::begins_with_any(line, &IGNORED_LINES) {
            return Ok(());
        }
        let is_tool_part = line.starts_with(br#"{"type":"tool""#);
        let line = if is_tool_part { json::without_long_strings(line) } else { line.into() };
        let text = text_of(&line);
        let line: Line<'_> = json::parse(&text)?;

        if let Some(Header { created, folder, is_newer }) = line.session {
            self.created_at = created;
            self.folder = Some(folder);
            return if is_newer { Err(Unreadable::NewerFormat) } else { Ok(()) };
        }
        match (line.id, &line.message) {
            (Some(id), Some(message)) => self.decode_message(id, message, events)?,
            _ => self.decode_part(line, events),
        }
        Ok(())
    }
}

impl Messages {
    pub(super) fn new(thread: Option<String>) -> Self {
        Self {
            thread,
            folder: None,
            created_at: 0,
            owner: Owner::Nobody,
            prompts: HashMap::new(),
            latest_prompt: None,
            working_until: None,
        }
    }

    fn decode_message(&mut self, id: &str, message: &Message<'_>, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let created_at = message.time.start.ok_or(Unreadable::Shape)?;
        let is_copy = created_at < self.created_at;
        if is_copy {
            return Ok(());
        }

        let at = Timestamp::from_unix_millis(message.time.end.unwrap_or(created_at));
        match message.role {
            "user" if self.thread.is_none() => self.owner = Owner::User { id: id.to_owned(), at },
            "user" => {}
            "assistant" => self.decode_answer(id, message, at, events)?,
            _ => return Err(Unreadable::Shape),
        }
        Ok(())
    }

    fn decode_answer(
        &mut self,
        id: &str,
        message: &Message<'_>,
        at: Timestamp,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        let (Some(model), Some(counts)) = (&message.model, &message.tokens) else { return Err(Unreadable::Shape) };
        let is_summary = message.mode.0 == Some("compaction");
        self.owner = if is_summary { Owner::Summary } else { Owner::Answer };
        // The parent may be a message of OpenCode's own, which is part of the latest prompt.
        let prompt = if self.prompts.contains_key(message.parent) {
            Some(message.parent)
        } else {
            self.latest_prompt.as_deref()
        };
        // The answer may be to an earlier prompt than the latest, so the file returns to that turn.
        if let Some(prompt) = prompt {
            events.push(self.start_of_turn(prompt));
        }

        let tokens = counts.tokens();
        // The row is made with zeros before the request is sent.
        if tokens != Tokens::default() {
            let mut request = Request::new(Request::key_of(id), at, model.clone(), tokens.checked()?);
            request.lane = if is_summary { Lane::Compaction } else { Lane::Main };
            events.push(Event::Request(request.by_subagent(self.thread.as_deref())));
        }
        if self.thread.is_some() {
            return Ok(());
        }

        let has_later_prompt = prompt != self.latest_prompt.as_deref();
        let state = match (&message.error.0, message.time.end, message.finish.0) {
            (Some(error), ..) => TurnState::Failed(error.cause()),
            (None, None, _) => TurnState::Working,
            (None, Some(_), Some("tool-calls" | "unknown")) if !has_later_prompt => TurnState::Working,
            (None, Some(_), _) => TurnState::Succeeded,
        };
        if is_summary {
            events.push(Event::Compaction);
            // The turn keeps its state, unless the compaction has failed.
            if !matches!(state, TurnState::Failed(_)) {
                return Ok(());
            }
        }
        let will_go_on = state == TurnState::Working && message.time.end.is_some();
        self.working_until = if will_go_on { Some(at) } else { None };
        events.extend([Event::Model(model.clone()), Event::TurnState(at, state)]);
        Ok(())
    }

    fn decode_part(&mut self, part: Line<'_>, events: &mut Vec<Event>) {
        match (&self.owner, part.r#type) {
            (Owner::User { id, at }, "text") if !part.synthetic.is_true() && !self.prompts.contains_key(id) => {
                // A prompt that was given while the model worked takes that work over.
                if let Some(until) = self.working_until.take()
                    && *at <= until
                {
                    events.push(Event::TurnState(until, TurnState::Succeeded));
                }
                self.prompts.insert(id.clone(), *at);
                self.latest_prompt = Some(id.clone());
                let words = unquoted(part.text.into_text().unwrap_or_default());
                events.extend([self.start_of_turn(id), Event::Prompt(words)]);
            }
            (Owner::Answer, "text") if self.thread.is_none() => {
                if let Some(text) = part.text.into_text()
                    && !text.is_empty()
                    && let Some(end) = part.time.0.and_then(|time| time.end)
                {
                    events.push(Event::Said(Timestamp::from_unix_millis(end), text));
                }
            }
            (Owner::Answer, "tool") => {
                let Some(state) = part.state.0 else { return };
                let Some(start) = state.time.start.map(Timestamp::from_unix_millis) else { return };
                let call = TOOLS.call(part.tool, &state.input, start, self.thread.is_some());
                events.push(Event::ToolStart(part.call.to_owned(), call));
                if let Some(end) = state.time.end.map(Timestamp::from_unix_millis) {
                    let exit_code = state.metadata.0.and_then(|metadata| metadata.exit).unwrap_or(0);
                    events.extend(Event::tool_result(part.call, end, state.status == "error" || exit_code != 0));
                }
            }
            _ => {}
        }
    }

    /// The event that begins the turn of the prompt with this id, or returns to it.
    fn start_of_turn(&self, prompt: &str) -> Event {
        let start = TurnStart::new(prompt.to_owned(), self.prompts.get(prompt).copied().unwrap_or(Timestamp::MIN));
        Event::TurnStart(TurnStart { folder: self.folder.clone(), ..start })
    }
}

impl Counts {
    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input,
            output: self.output.saturating_add(self.reasoning),
            cache_read: self.cache.read,
            cache_write: self.cache.write,
            cache_write_1h: 0,
        }
    }
}

impl Error {
    pub(super) fn cause(&self) -> Cause {
        let message = self.data.message.text().unwrap_or(&self.name);
        match self.name.as_str() {
            "MessageAbortedError" => interrupted(SPEC.name),
            "ProviderAuthError" => Cause::auth().with_message(message),
            _ => cause_of_error(self.data.status_code.0, message),
        }
    }
}

/// A prompt without the quotes that `opencode run` puts around an argument that has a space.
fn unquoted(prompt: String) -> String {
    match prompt.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => inner.replace("\\\"", "\""),
        None => prompt,
    }
}
