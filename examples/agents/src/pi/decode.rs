//! The events in the lines that pi stores and prints. Both hold the same messages.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use loupe_runs::value::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::{Pi, SPEC};
use crate::{
    Agent, Decoder, Event, PrintedDecoder, Request, Tokens, TurnStart, TurnState, Unreadable,
    decoding::{
        cause::{cause_of_error, interrupted},
        json::{self, Content, ContentPart, Maybe, Text},
        tools::{Arguments, Tools},
    },
    text_of,
};

const NEWEST_FORMAT: u32 = 3;
const TOOLS: Tools = Tools { shell: &["bash"], subagent: &[] };

/// The role of a message is within this many bytes of its line's start.
const HEAD_BYTES: usize = 200;
static TOOL_RESULT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""role":"toolResult""#));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    r#type: &'a str,
    id: Option<&'a str>,
    timestamp: Option<Timestamp>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    version: Option<u32>,
    cwd: Option<Text>,
    parent_session: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    #[serde(borrow)]
    content: Content<Part<'a>>,
    /// When a prompt was typed or a request was sent, in Unix milliseconds.
    timestamp: Maybe<i64>,
    model: Option<String>,
    response_id: Maybe<String>,
    /// The usage of an answer. Its `cost` is not read, since pi prices a model that it does not know as another model.
    usage: Option<Usage>,
    stop_reason: &'a str,
    error_message: Maybe<Text>,
    tool_call_id: Maybe<&'a str>,
    is_error: Maybe<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    text: Maybe<Text>,
    #[serde(borrow)]
    id: Maybe<&'a str>,
    name: Maybe<&'a str>,
    arguments: Maybe<Arguments>,
}

impl ContentPart for Part<'_> {
    fn of_text(text: Text) -> Self {
        Self { text: Maybe(Some(text)), ..Self::default() }
    }

    fn text(&self) -> Option<&str> {
        self.text.text()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
}

/// The decoder of a session's file.
#[derive(Default)]
pub(super) struct Entries {
    folder: Option<PathBuf>,
    /// When the session was forked. The older lines are copies.
    forked_at: Option<Timestamp>,
    /// When the last line was written, if the model was to go on after it.
    working_at: Option<Timestamp>,
}

impl Decoder for Entries {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let is_tool_result = json::has_near_start(line, HEAD_BYTES, &TOOL_RESULT);
        let line = if is_tool_result { json::without_long_strings(line) } else { line.into() };
        let text = text_of(&line);
        let entry: Entry<'_> = json::parse(&text)?;

        let at = entry.timestamp.ok_or(Unreadable::Shape)?;
        let is_copy = self.forked_at.is_some_and(|forked_at| at < forked_at);
        match (entry.r#type, &entry.message) {
            ("session", _) => return self.decode_header(entry, at, events),
            // Both kinds of summary take a request whose counts are in no line.
            ("compaction", _) => events.extend([Event::Compaction, Event::UncountedRequest]),
            ("branch_summary", _) => events.push(Event::UncountedRequest),
            ("message", None) => return Err(Unreadable::Shape),
            ("message", Some(message)) if message.role == "user" => {
                self.decode_prompt(entry.id.unwrap_or_default(), message, at, is_copy, events);
            }
            ("message", Some(message)) => {
                let is_working = message.role == "toolResult" || message.stop_reason == "toolUse";
                self.working_at = if is_working { Some(at) } else { None };
                decode_work(message, at, is_copy, events)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Entries {
    fn decode_header(&mut self, header: Entry<'_>, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        self.folder = header.cwd.map(|folder| folder.0.into());
        if let Some(Text(parent)) = &header.parent_session {
            self.forked_at = Some(at);
            events.push(Event::ForkOf(Pi.session_of(Path::new(parent))));
        }
        if header.version > Some(NEWEST_FORMAT) { Err(Unreadable::NewerFormat) } else { Ok(()) }
    }

    fn decode_prompt(&self, id: &str, message: &Message<'_>, at: Timestamp, is_copy: bool, events: &mut Vec<Event>) {
        // What a person types while the model works steers the turn that is under way.
        let typed_at = message.timestamp.0.map_or(at, Timestamp::from_unix_millis);
        if self.working_at.is_some_and(|working_at| typed_at < working_at) {
            return;
        }
        // An id has only eight digits, so the time is added to keep it apart from those of other sessions.
        let start = TurnStart::new(format!("{id}@{}", at.unix_millis()), at);
        events.push(Event::TurnStart(TurnStart { is_copy, folder: self.folder.clone(), ..start }));
        events.push(Event::Prompt(message.content.text()));
    }
}

/// Decodes an answer or a tool's result. Any other message has no events.
fn decode_work(message: &Message<'_>, at: Timestamp, is_copy: bool, events: &mut Vec<Event>) -> Result<(), Unreadable> {
    match (message.role, message.tool_call_id.0) {
        ("assistant", _) => decode_answer(message, at, is_copy, events)?,
        ("toolResult", Some(id)) => events.extend(Event::tool_result(id, at, message.is_error.is_true())),
        _ => {}
    }
    Ok(())
}

fn decode_answer(
    message: &Message<'_>,
    at: Timestamp,
    is_copy: bool,
    events: &mut Vec<Event>,
) -> Result<(), Unreadable> {
    let (Some(model), Some(usage)) = (&message.model, &message.usage) else { return Err(Unreadable::Shape) };
    let &Usage { input, output, cache_read, cache_write } = usage;
    let tokens = Tokens { input, output, cache_read, cache_write, cache_write_1h: 0 }.checked()?;
    events.push(Event::Model(model.clone()));
    if tokens != Tokens::default() {
        let key = Request::key_of((message.timestamp.0, &message.response_id.0, tokens));
        let request = Request::new(key, at, model.clone(), tokens);
        events.push(Event::Request(Request { id: message.response_id.0.clone(), is_copy, ..request }));
    }

    if !is_copy {
        let text = message.content.text();
        if !text.is_empty() {
            events.push(Event::Said(at, text));
        }
        for part in &message.content.0 {
            if let (Some(id), Some(tool)) = (part.id.0, part.name.0) {
                let in_subagent = false;
                events.push(Event::ToolStart(id.to_owned(), TOOLS.call(tool, &part.arguments, at, in_subagent)));
            }
        }
    }

    let state = match message.stop_reason {
        "toolUse" => TurnState::Working,
        "aborted" => TurnState::Failed(interrupted(SPEC.name)),
        "error" => TurnState::Failed(cause_of_error(None, message.error_message.text().unwrap_or_default())),
        _ => TurnState::Succeeded,
    };
    events.push(Event::TurnState(at, state));
    Ok(())
}

/// The decoder of `--mode json` and `--mode rpc`. Other lines repeat what a `message_end` says.
pub(super) struct Printed {
    /// Whether lines of JSON are known to be pi's. Until one of pi's first lines has come, they may be a script's.
    pub(super) prints_json: bool,
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        self.prints_json |= SPEC.marks.iter().any(|mark| line.starts_with(mark));
        let is_relevant =
            json::begins_with_any(line.as_bytes(), &[r#"{"type":"session","#, r#"{"type":"message_end","#]);
        if is_relevant && let Ok(entry) = json::parse::<Entry<'_>>(line) {
            if let Some(id) = entry.id {
                events.push(Event::Session(id.to_owned()));
            }
            if let Some(message) = &entry.message {
                // What cannot be read here is in the session's file too, where it is a warning.
                decode_work(message, now, false, events).ok();
            }
        }
        self.prints_json && line.starts_with('{')
    }
}
