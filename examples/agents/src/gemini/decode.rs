//! The events in the lines of a session of Gemini CLI, or of one of its subagents.

use std::{path::PathBuf, sync::LazyLock};

use loupe_runs::value::Timestamp;
use memchr::memmem::Finder;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::SPEC;
use crate::{
    Decoder, Event, Request, Tokens, TurnStart, TurnState, Unreadable,
    decoding::{
        cause::{cause_of_error, interrupted},
        json::{self, Content, ContentPart, Maybe, Text},
        tools::{Arguments, Tools},
    },
    model::event::UNKNOWN_MODEL,
    text_of,
};

const TOOLS: Tools = Tools { shell: &["run_shell_command"], subagent: &["invoke_agent", "delegate_to_agent"] };

/// The starts of the lines that change what a resume will remember. The messages in them are old, and have lost their
/// counts.
const EDITS: [&str; 2] = [r#"{"$set":"#, r#"{"$rewindTo":"#];
/// The starts of what Gemini CLI says to the model in the user's name.
const NOTES: [&str; 3] = ["<hook_context>", "Please continue.", "System: "];

/// The mark of a tool's result is within this many bytes of its line's start.
const HEAD_BYTES: usize = 200;
/// The exit code of a shell command is within this many bytes of the end of its result.
const EXIT_CODE_WITHIN_BYTES: usize = 120;
/// The mark of a line with a tool's result. It is skipped, since the answer before it has the same result.
static TOOL_RESULT: LazyLock<Finder<'_>> =
    LazyLock::new(|| Finder::new(r#""type":"user","content":[{"functionResponse":"#));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    /// Only the first line has this and `kind`.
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
    /// The size of the prompt, including `cached`.
    input: u64,
    /// The output, without `thoughts`.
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

/// The decoder of a session's file, or of a subagent's.
pub(super) struct Chat {
    folder: Option<PathBuf>,
    /// The name of the file, which serves as the thread of a subagent's requests.
    name: String,
    is_subagent: bool,
    model: String,
    /// The id of the last answer, which is written again once its tools have ended.
    last_answer: String,
    /// Whether the conversation is being written again under new ids, as happens after old results of tools were
    /// shortened.
    is_repeating: bool,
}

impl Decoder for Chat {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        // This line ends a repeat of the conversation, so the prompts after it count again.
        if line.starts_with(br#"{"$set":{"messages":"#) {
            self.is_repeating = false;
        }
        if json::begins_with_any(line, &EDITS)
            || (line.ends_with(b"}") && json::has_near_start(line, HEAD_BYTES, &TOOL_RESULT))
        {
            return Ok(());
        }

        let text = text_of(line);
        let line: Line<'_> = json::parse(&text)?;
        if line.session_id.is_some() {
            self.is_subagent |= line.kind == Some("subagent");
            return Ok(());
        }
        let (Some(id), Some(at)) = (line.id, line.timestamp) else {
            // A line with a key that begins with `$` is an edit, laid out in another way.
            return if text.contains("\"$") { Ok(()) } else { Err(Unreadable::Shape) };
        };
        match line.r#type {
            // `tokens` is null if the counts follow in a later line. It is missing only from a line that adds tool
            // calls.
            "gemini" if line.model.0.is_some() && line.tool_calls.is_empty() && !text.contains("\"tokens\"") => {
                return Err(Unreadable::NoCounts);
            }
            "gemini" => self.decode_answer(&line, id, at, events)?,
            _ if self.is_subagent => {}
            "user" => self.decode_prompt(&line, id, at, events),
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
    pub(super) fn new(folder: Option<PathBuf>, name: String, is_subagent: bool) -> Self {
        Self {
            folder,
            name,
            is_subagent,
            model: UNKNOWN_MODEL.to_owned(),
            last_answer: String::new(),
            is_repeating: false,
        }
    }

    fn decode_prompt(&mut self, line: &Line<'_>, id: &str, at: Timestamp, events: &mut Vec<Event>) {
        let words = words_of(if line.display_content.0.is_some() { &line.display_content } else { &line.content });
        // Each conversation begins with this tag, and so does each repeat of one.
        self.is_repeating |= words.starts_with("<session_context>");

        let mut parts = line.content.0.iter().flat_map(|content| &content.0);
        let is_tool_result = parts.any(|part| part.function_response.is_some());
        if self.is_repeating || is_tool_result || NOTES.iter().any(|note| words.starts_with(note)) {
            return;
        }
        // This is the summary that a compaction leaves. No line has the counts of its request.
        if words.contains("<state_snapshot>") {
            events.extend([Event::Compaction, Event::UncountedRequest]);
            return;
        }

        events.push(Event::TurnStart(TurnStart { folder: self.folder.clone(), ..TurnStart::new(id.to_owned(), at) }));
        events.push(if words.starts_with('/') { Event::Command(words) } else { Event::Prompt(words) });
    }

    fn decode_answer(
        &mut self,
        line: &Line<'_>,
        id: &str,
        at: Timestamp,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        // Gemini CLI makes up an answer with no model and no tokens, to keep the turns of the conversation in order.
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
            let thread = if self.is_subagent { Some(self.name.as_str()) } else { None };
            events.push(Event::Request(request.by_subagent(thread)));
        }

        let mut last_activity = at;
        for call in &line.tool_calls {
            let ended_at = call.timestamp.0.unwrap_or(at);
            last_activity = last_activity.max(ended_at);
            events.push(Event::ToolStart(call.id.to_owned(), TOOLS.call(call.name, &call.args, at, self.is_subagent)));
            events.extend(Event::tool_result(call.id, ended_at, call.has_failed()));
        }
        if self.is_subagent {
            return Ok(());
        }

        let text = words_of(&line.content);
        // Until its tools have ended, an answer that calls some looks like the last one, unless it has no text.
        let may_be_last = line.tool_calls.is_empty() && (!text.is_empty() || line.model.0.is_none());
        if self.last_answer != id && !text.is_empty() {
            events.push(Event::Said(at, text));
        }
        id.clone_into(&mut self.last_answer);
        events
            .push(Event::TurnState(last_activity, if may_be_last { TurnState::Answered } else { TurnState::Working }));
        Ok(())
    }
}

impl ToolCall<'_> {
    /// Whether the call failed. A shell command that fails has the status `success`, with its exit code near the end of
    /// the result.
    fn has_failed(&self) -> bool {
        if self.status != "success" {
            return true;
        }
        if !TOOLS.shell.contains(&self.name) {
            return false;
        }
        let result = self.result.map_or("", RawValue::get).as_bytes();
        let end = &result[result.len().saturating_sub(EXIT_CODE_WITHIN_BYTES)..];
        let end_contains = |text: &[u8]| memchr::memmem::find(end, text).is_some();
        end_contains(br"\nExit Code: ") && !end_contains(br"\nExit Code: 0")
    }
}

fn words_of(content: &Maybe<Content<Part>>) -> String {
    content.0.as_ref().map(Content::text).unwrap_or_default()
}
