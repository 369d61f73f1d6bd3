//! The events in the lines of a session of Qwen Code.

use std::sync::LazyLock;

use loupe_runs::{record::Lane, value::Timestamp};
use memchr::memmem::Finder;
use serde::Deserialize;

use crate::{
    Decoder, Event, Request, Tokens, TurnStart, TurnState, Unreadable,
    decoding::{
        cause::cause_of_error,
        json::{self, Maybe, Text},
        tools::{Arguments, Tools},
    },
    text_of,
};

const TOOLS: Tools = Tools { shell: &["run_shell_command"], subagent: &["agent", "task"] };

/// The type of a line is within this many bytes of its start.
const HEAD_BYTES: usize = 300;
static TOOL_RESULT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""type":"tool_result""#));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    uuid: Option<&'a str>,
    timestamp: Option<Timestamp>,
    r#type: &'a str,
    #[serde(borrow)]
    subtype: Maybe<&'a str>,
    cwd: Maybe<Text>,
    git_branch: Maybe<Text>,
    forked_from: Maybe<ForkedFrom<'a>>,
    message: Maybe<Message<'a>>,
    model: Maybe<String>,
    usage_metadata: Maybe<UsageMetadata>,
    tool_call_result: Maybe<ToolResult<'a>>,
    system_payload: Maybe<Payload<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForkedFrom<'a> {
    session_id: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    #[serde(borrow)]
    parts: Vec<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part<'a> {
    text: Maybe<Text>,
    thought: Maybe<bool>,
    #[serde(borrow)]
    function_call: Maybe<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionCall<'a> {
    id: &'a str,
    name: &'a str,
    args: Maybe<Arguments>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UsageMetadata {
    prompt_token_count: u64,
    candidates_token_count: u64,
    cached_content_token_count: u64,
    total_token_count: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolResult<'a> {
    call_id: &'a str,
    status: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    #[serde(borrow)]
    ui_event: Option<Telemetry<'a>>,
}

/// An event of Qwen Code's own telemetry: a request, an error or a tool call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Telemetry<'a> {
    #[serde(rename = "event.name")]
    name: &'a str,
    #[serde(borrow)]
    prompt_id: Maybe<&'a str>,
    subagent_id: Maybe<&'a str>,
    subagent_name: Maybe<&'a str>,

    response_id: Maybe<String>,
    model: Maybe<String>,
    input_token_count: Option<u64>,
    output_token_count: Option<u64>,
    cached_content_token_count: u64,
    total_token_count: u64,
    status_code: Maybe<u16>,
    error_message: Maybe<Text>,

    call_id: Maybe<&'a str>,
    function_name: Maybe<&'a str>,
    function_args: Maybe<Arguments>,
    duration_ms: Maybe<u32>,
    success: Maybe<bool>,
}

/// The decoder of a session's file.
#[derive(Default)]
pub(super) struct Chat {
    /// Whether any telemetry has listed a request. Until then, as in older releases, the answers' own counts are taken.
    has_telemetry: bool,
    /// Whether the last request that was listed compacted the conversation.
    has_listed_compaction: bool,
}

impl Decoder for Chat {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let is_tool_result = json::has_near_start(line, HEAD_BYTES, &TOOL_RESULT);
        let line = if is_tool_result { json::without_long_strings(line) } else { line.into() };
        let text = text_of(&line);
        let line: Line<'_> = json::parse(&text)?;
        let (Some(id), Some(at)) = (line.uuid, line.timestamp) else { return Err(Unreadable::Shape) };
        match (line.r#type, line.subtype.0) {
            // A `user` line with a subtype is a notification, or steers the turn that is under way.
            ("user", None) => decode_prompt(line, id, at, events),
            ("assistant", _) => self.decode_answer(&line, id, at, events)?,
            ("tool_result", _) => {
                if let Some(ToolResult { call_id, status }) = line.tool_call_result.0 {
                    events.extend(Event::tool_result(call_id, at, status.is_some_and(|status| status != "success")));
                }
            }
            ("system", Some("ui_telemetry")) => self.decode_telemetry(&line, id, at, events)?,
            ("system", Some("chat_compression")) => {
                events.push(Event::Compaction);
                if !self.has_listed_compaction {
                    events.push(Event::UncountedRequest);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn decode_prompt(line: Line<'_>, id: &str, at: Timestamp, events: &mut Vec<Event>) {
    let prompt = line.text();
    let mut start = TurnStart::new(id.to_owned(), at);
    start.folder = line.cwd.into_text().map(Into::into);
    start.branch = line.git_branch.into_text();
    if let Some(parent) = line.forked_from.0 {
        start.is_copy = true;
        events.push(Event::ForkOf(parent.session_id.to_owned()));
    }
    events.extend([Event::TurnStart(start), Event::Prompt(prompt)]);
}

impl Chat {
    fn decode_answer(
        &self,
        line: &Line<'_>,
        id: &str,
        at: Timestamp,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        if !self.has_telemetry {
            let (Some(model), Some(usage)) = (&line.model.0, &line.usage_metadata.0) else {
                return Err(Unreadable::NoCounts);
            };
            let request = Request::new(Request::key_of(id), at, model.clone(), usage.tokens()?);
            events.push(Event::Request(Request { is_copy: line.is_copy(), is_inferred: true, ..request }));
        }

        let calls: Vec<_> = line.parts().iter().filter_map(|part| part.function_call.0.as_ref()).collect();
        if !line.is_copy() {
            let text = line.text();
            if !text.is_empty() {
                events.push(Event::Said(at, text));
            }
            let in_subagent = false;
            for call in &calls {
                events.push(Event::ToolStart(call.id.to_owned(), TOOLS.call(call.name, &call.args, at, in_subagent)));
            }
        }
        events.push(Event::TurnState(at, if calls.is_empty() { TurnState::Succeeded } else { TurnState::Working }));
        Ok(())
    }

    fn decode_telemetry(
        &mut self,
        line: &Line<'_>,
        id: &str,
        at: Timestamp,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        let payload = line.system_payload.0.as_ref();
        let event = payload.and_then(|payload| payload.ui_event.as_ref()).ok_or(Unreadable::Shape)?;
        match (event.name, event.lane()) {
            ("qwen-code.api_response", lane) => {
                self.has_telemetry = true;
                self.has_listed_compaction = lane == Lane::Compaction;
                let model = event.model.0.clone().ok_or(Unreadable::Shape)?;
                let mut request = Request::new(Request::key_of(id), at, model, event.usage()?.tokens()?);
                request.id.clone_from(&event.response_id.0);
                request.thread = event.subagent_id.0.or(event.subagent_name.0).map(str::to_owned);
                events.push(Event::Request(Request { lane, is_copy: line.is_copy(), ..request }));
            }
            ("qwen-code.api_error", Lane::Main) => {
                let cause = cause_of_error(event.status_code.0, event.error_message.text().unwrap_or_default());
                events.push(Event::TurnState(at, TurnState::Failed(cause)));
            }
            // The main conversation's calls are read from its messages, which have them from their start.
            ("qwen-code.tool_call", Lane::Subagent) if !line.is_copy() => {
                let call_id = event.call_id.0.unwrap_or(id);
                let began_at =
                    Timestamp::from_unix_millis(at.unix_millis() - i64::from(event.duration_ms.0.unwrap_or(0)));
                let in_subagent = true;
                let call =
                    TOOLS.call(event.function_name.0.unwrap_or_default(), &event.function_args, began_at, in_subagent);
                events.push(Event::ToolStart(call_id.to_owned(), call));
                events.extend(Event::tool_result(call_id, at, event.success.0 == Some(false)));
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Line<'a> {
    fn is_copy(&self) -> bool {
        self.forked_from.0.is_some()
    }

    fn parts(&self) -> &[Part<'a>] {
        self.message.0.as_ref().map_or(&[], |message| &message.parts)
    }

    fn text(&self) -> String {
        self.parts().iter().filter(|part| !part.thought.is_true()).filter_map(|part| part.text.text()).collect()
    }
}

impl Telemetry<'_> {
    /// What the event's request was for. The id of a prompt is `SESSION########NUMBER` in the main conversation, and
    /// `SESSION#SUBAGENT#NUMBER` in a subagent.
    fn lane(&self) -> Lane {
        let prompt = self.prompt_id.0.unwrap_or_default();
        let is_of_main = prompt.contains("########") || !prompt.contains('#');
        // A managed subagent works for Qwen Code itself, like the one that decides what to remember.
        if prompt.contains("#managed-") {
            Lane::Other
        } else if self.subagent_name.0.is_some() || !is_of_main {
            Lane::Subagent
        } else if prompt.starts_with("compress-") {
            Lane::Compaction
        } else {
            Lane::Main
        }
    }

    fn usage(&self) -> Result<UsageMetadata, Unreadable> {
        Ok(UsageMetadata {
            prompt_token_count: self.input_token_count.ok_or(Unreadable::NoCounts)?,
            candidates_token_count: self.output_token_count.ok_or(Unreadable::NoCounts)?,
            cached_content_token_count: self.cached_content_token_count,
            total_token_count: self.total_token_count,
        })
    }
}

impl UsageMetadata {
    /// Google's count of output leaves the thoughts out, while every other provider's includes them. The total always
    /// has them once.
    fn tokens(&self) -> Result<Tokens, Unreadable> {
        let output = self.candidates_token_count.max(self.total_token_count.saturating_sub(self.prompt_token_count));
        Tokens::of_whole_prompt(self.prompt_token_count, self.cached_content_token_count, 0, output).checked()
    }
}
