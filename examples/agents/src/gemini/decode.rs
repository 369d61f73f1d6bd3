//! The events in the lines of a session of Gemini CLI, or of one of its subagents.

use std::{path::PathBuf, sync::LazyLock};

use loupe_runs::value::Timestamp;
use memchr::memmem::Finder;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::SPEC;
use crate::{
    Decoder, Event, Request, Tokens, TurnStart, TurnState, Unreadable,
    cause::{cause_of_error, interrupted},
    event::UNKNOWN_MODEL,
    json::{self, Content, ContentPart, Maybe, Text},
    text_of,
    tools::{Arguments, Tools},
};

const TOOLS: Tools = Tools { shell: &["run_shell_command"], subagent: &["invoke_agent", "delegate_to_agent"] };

/// Such lines change what a resume is to remember. The messages in them are old, and have lost their counts.
const EDITS: [&str; 2] = [r#"{"$set":"#, r#"{"$rewindTo":"#];
/// The starts of what Gemini CLI says to the model in the user's name.
const NOTES: [&str; 3] = ["<hook_context>", "Please continue.", "System: "];

/// The answer before such a line has the same result.
static TOOL_RESULT: LazyLock<Finder<'_>> =
    LazyLock::new(|| Finder::new(r#""type":"user","content":[{"functionResponse":"#));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    /// Of the first line.
    session_id: Option<&'a str>,
    kind: Option<&'a str>,

    id: Option<&'a str>,
    timestamp: Option<Timestamp>,
    r#type: &'a str,
    content: Maybe<Content<Part>>,
    /// What was typed, where `content` has a template or a file in its place.
    display_content: Maybe<Content<Part>>,
    model: Maybe<String>,
    tokens: Option<Counts>,
    #[serde(borrow)]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    text: Maybe<Text>,
    function_response: Option<IgnoredAny>,
}

impl ContentPart for Part {
    fn of_text(text: Text) -> Self {
        Self { text: Maybe(Some(text)), ..Self::default() }
    }

    fn text(&self) -> Option<&str> {
        self.text.text()
    }
}

#[derive(Deserialize)]
struct Counts {
    /// With those of `cached`.
    input: u64,
    /// Without those of `thoughts`.
    output: u64,
    #[serde(default)]
    cached: u64,
    #[serde(default)]
    thoughts: u64,
    /// What the provider's own tools have added to the prompt.
    #[serde(default)]
    tool: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall<'a> {
    id: &'a str,
    name: &'a str,
    args: Maybe<Arguments>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    status: &'a str,
    /// When it ended.
    timestamp: Maybe<Timestamp>,
}

pub(super) struct Chat {
    folder: Option<PathBuf>,
    /// The name of the file, by which a subagent's requests are told from others'.
    name: String,
    is_subagents: bool,
    model: String,
    /// The id of the last answer, which is written again once its tools have ended.
    last_answer: String,
    /// Whether the conversation is being written again under new ids, as after old results of tools were shortened.
    is_repeating: bool,
}

impl Decoder for Chat {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        if line.starts_with(br#"{"$set":{"messages":"#) {
            self.is_repeating = false;
        }
        if json::begins_with_any(line, &EDITS)
            || (line.ends_with(b"}") && json::has_near_start(line, 200, &TOOL_RESULT))
        {
            return Ok(());
        }
        let text = text_of(line);
        let line: Line<'_> = json::parse(&text)?;
        if line.session_id.is_some() {
            self.is_subagents |= line.kind == Some("subagent");
            return Ok(());
        }
        let (Some(id), Some(at)) = (line.id, line.timestamp) else {
            // An edit that is written in another way.
            return if text.contains("\"$") { Ok(()) } else { Err(Unreadable::Shape) };
        };
        match line.r#type {
            // The field is null where the counts follow in a later line, and missing only in a line that adds tool calls.
            "gemini" if line.model.0.is_some() && line.tool_calls.is_empty() && !text.contains("\"tokens\"") => {
                return Err(Unreadable::NoCounts);
            }
            "gemini" => self.take_answer(&line, id, at, events)?,
            _ if self.is_subagents => {}
            "user" => self.take_prompt(&line, id, at, events),
            "info" if words_of(&line.content) == "Request cancelled." => {
                events.push(Event::TurnState(at, TurnState::Failed(interrupted(SPEC.name))));
            }
            "error" if words_of(&line.content).starts_with("[API Error") => {
                events.push(Event::TurnState(at, TurnState::Failed(cause_of_error(None, &words_of(&line.content)))));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Chat {
    pub(super) fn new(folder: Option<PathBuf>, name: String, is_subagents: bool) -> Self {
        Self {
            folder,
            name,
            is_subagents,
            model: UNKNOWN_MODEL.to_owned(),
            last_answer: String::new(),
            is_repeating: false,
        }
    }

    fn take_prompt(&mut self, line: &Line<'_>, id: &str, at: Timestamp, events: &mut Vec<Event>) {
        let mut parts = line.content.0.iter().flat_map(|content| &content.0);
        let words = words_of(if line.display_content.0.is_some() { &line.display_content } else { &line.content });
        // Each conversation begins so.
        self.is_repeating |= words.starts_with("<session_context>");
        let is_a_result = parts.any(|part| part.function_response.is_some());
        if self.is_repeating || is_a_result || NOTES.iter().any(|note| words.starts_with(note)) {
            return;
        }
        if words.contains("<state_snapshot>") {
            return events.extend([Event::Compaction, Event::UncountedRequest]);
        }
        events.push(Event::TurnStart(TurnStart { folder: self.folder.clone(), ..TurnStart::new(id.to_owned(), at) }));
        events.push(if words.starts_with('/') { Event::Command(words) } else { Event::Prompt(words) });
    }

    fn take_answer(
        &mut self,
        line: &Line<'_>,
        id: &str,
        at: Timestamp,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        // One with neither is no answer: Gemini CLI has made it up to keep the turns of the conversation in order.
        if line.model.0.is_none() && line.tokens.is_none() {
            return Ok(());
        }
        self.is_repeating = false;
        if let Some(model) = &line.model.0 {
            self.model.clone_from(model);
        }
        if let Some(Counts { input, output, cached, thoughts, tool }) = line.tokens {
            let tokens =
                Tokens::of_whole_prompt(input.saturating_add(tool), cached, 0, output.saturating_add(thoughts));
            let request = Request::new(Request::key_of(id), at, self.model.clone(), tokens.checked()?);
            events.push(Event::Request(request.by_subagent(self.is_subagents.then_some(&self.name))));
        }

        let mut last_sign = at;
        for call in &line.tool_calls {
            let ended_at = call.timestamp.0.unwrap_or(at);
            last_sign = last_sign.max(ended_at);
            events.push(Event::ToolStart(call.id.to_owned(), TOOLS.call(call.name, &call.args, at, self.is_subagents)));
            events.extend(Event::tool_result(call.id, ended_at, call.has_failed()));
        }
        if self.is_subagents {
            return Ok(());
        }
        let said = words_of(&line.content);
        // Until its tools have ended, an answer that calls some looks like the last one, unless it has no text.
        let may_be_last = line.tool_calls.is_empty() && (!said.is_empty() || line.model.0.is_none());
        if self.last_answer != id && !said.is_empty() {
            events.push(Event::Said(at, said));
        }
        id.clone_into(&mut self.last_answer);
        events.push(Event::TurnState(last_sign, if may_be_last { TurnState::Answered } else { TurnState::Working }));
        Ok(())
    }
}

impl ToolCall<'_> {
    /// A command that fails is a success, with its exit code near the end of what the model is told.
    fn has_failed(&self) -> bool {
        let result = self.result.map_or("", RawValue::get).as_bytes();
        let end = &result[result.len().saturating_sub(120)..];
        let has_exit_code = TOOLS.shell.contains(&self.name) && memchr::memmem::find(end, br"\nExit Code: ").is_some();
        self.status != "success" || (has_exit_code && memchr::memmem::find(end, br"\nExit Code: 0").is_none())
    }
}

fn words_of(content: &Maybe<Content<Part>>) -> String {
    content.0.as_ref().map(Content::text).unwrap_or_default()
}
