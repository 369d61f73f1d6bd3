//! The events in the lines of a session of Copilot CLI.

use std::path::PathBuf;

use loupe_runs::{
    record::Lane,
    value::{Cause, Timestamp},
};
use serde::{Deserialize, de::IgnoredAny};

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

const NEWEST_FORMAT: u32 = 1;
const TOOLS: Tools = Tools { shell: &["bash", "powershell"], subagent: &["task"] };

/// The starts of the lines that are many or long, and say nothing that is needed.
const IGNORED_LINES: [&str; 3] = [r#"{"type":"system."#, r#"{"type":"assistant.turn_"#, r#"{"type":"hook."#];
/// The start of the lines whose long texts are a tool's.
const TOOL_LINES: [&str; 1] = [r#"{"type":"tool."#];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    r#type: &'a str,
    id: &'a str,
    timestamp: Timestamp,
    agent_id: Option<&'a str>,
    #[serde(borrow, default)]
    data: Maybe<Data<'a>>,
}

/// The fields of all types of line.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    version: Maybe<u32>,
    start_time: Maybe<Timestamp>,
    context: Maybe<Context>,
    cwd: Maybe<Text>,
    branch: Maybe<Text>,

    content: Maybe<Text>,
    #[serde(borrow)]
    message_id: Maybe<&'a str>,
    source: Maybe<&'a str>,
    delivery: Maybe<&'a str>,
    is_autopilot_continuation: Maybe<bool>,
    tool_requests: Maybe<Vec<IgnoredAny>>,
    usage: Maybe<Usage<'a>>,

    tool_call_id: Maybe<&'a str>,
    tool_name: Maybe<&'a str>,
    arguments: Maybe<Arguments>,
    success: Maybe<bool>,
    shell_execution: Maybe<ShellExecution>,

    error_type: Maybe<&'a str>,
    status_code: Maybe<u16>,
    message: Maybe<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    cwd: Maybe<Text>,
    branch: Maybe<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShellExecution {
    exit_code: Option<i64>,
}

/// The usage of one request. Its `cost` is not read, since that is a multiplier for GitHub's plans rather than a price.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage<'a> {
    model: Option<String>,
    /// The size of the prompt, including both counts of the cache.
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
    cache_ttl_seconds: Maybe<f64>,
    api_call_id: Maybe<String>,
    #[serde(borrow)]
    interaction_type: Maybe<&'a str>,
}

/// The decoder of a session's file.
#[derive(Default)]
pub(super) struct Events {
    folder: Option<PathBuf>,
    branch: Option<String>,
    /// When the session began. The older lines are a fork's copies.
    began_at: Option<Timestamp>,
    /// Whether the process that writes the lines has recorded a request, as only newer releases do.
    has_usage: bool,
}

impl Decoder for Events {
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        if json::begins_with_any(line, &IGNORED_LINES) {
            return Ok(());
        }
        let line =
            if json::begins_with_any(line, &TOOL_LINES) { json::without_long_strings(line) } else { line.into() };
        let text = text_of(&line);
        let mut line: Line<'_> = json::parse(&text)?;
        let data = line.data.0.take().unwrap_or_default();

        let at = line.timestamp;
        let is_main = line.agent_id.is_none();
        let is_copy = self.began_at.is_some_and(|began_at| at < began_at);

        match (line.r#type, data.tool_call_id.0) {
            ("session.usage_record", _) => {
                self.has_usage = true;
                let request = request_of(data.usage.0.ok_or(Unreadable::Counts)?, &line)?;
                events.push(Event::Request(Request { is_copy, ..request }));
            }
            ("tool.execution_start", Some(id)) if !is_copy => {
                let call = TOOLS.call(data.tool_name.0.unwrap_or_default(), &data.arguments, at, !is_main);
                events.push(Event::ToolStart(id.to_owned(), call));
            }
            ("tool.execution_complete", Some(id)) => {
                let exit_code = data.shell_execution.0.and_then(|shell| shell.exit_code).unwrap_or(0);
                events.extend(Event::tool_result(id, at, data.success.0 == Some(false) || exit_code != 0));
            }
            _ if is_main => return self.decode_main_line(&line, data, is_copy, events),
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    /// Decodes a line of the main conversation that is neither a usage record nor about a tool.
    fn decode_main_line(
        &mut self,
        line: &Line<'_>,
        data: Data<'_>,
        is_copy: bool,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        let at = line.timestamp;
        match line.r#type {
            "session.start" | "session.resume" => {
                self.began_at = self.began_at.or(data.start_time.0);
                self.has_usage = false;
                self.move_to(data.context.0.unwrap_or_default());
                if data.version.0 > Some(NEWEST_FORMAT) {
                    return Err(Unreadable::NewerFormat);
                }
            }
            "session.context_changed" => self.move_to(Context { cwd: data.cwd, branch: data.branch }),
            "user.message" if data.is_prompt() => {
                let start = TurnStart::new(data.message_id.0.unwrap_or(line.id).to_owned(), at);
                let start = TurnStart { is_copy, folder: self.folder.clone(), branch: self.branch.clone(), ..start };
                events.push(Event::TurnStart(start));
                events.push(Event::Prompt(data.content.into_text().unwrap_or_default()));
            }
            "assistant.message" => {
                if !is_copy
                    && let Some(text) = data.content.into_text()
                    && !text.is_empty()
                {
                    events.push(Event::Said(at, text));
                }
                let calls_a_tool = data.tool_requests.0.is_some_and(|calls| !calls.is_empty());
                events.push(Event::TurnState(at, if calls_a_tool { TurnState::Working } else { TurnState::Succeeded }));
                // An answer with no usage record before it is an older release's, which stores no counts.
                if !self.has_usage {
                    return Err(Unreadable::NoCounts);
                }
            }
            "session.task_complete" => events.push(Event::TurnState(at, TurnState::Succeeded)),
            "session.compaction_complete" => events.push(Event::Compaction),
            "session.error" => events.push(Event::TurnState(at, TurnState::Failed(data.cause()))),
            "abort" => events.push(Event::TurnState(at, TurnState::Failed(interrupted(SPEC.name)))),
            _ => {}
        }
        Ok(())
    }

    /// Notes the folder and the branch for the turns that follow.
    fn move_to(&mut self, context: Context) {
        if let Some(folder) = context.cwd.into_text() {
            self.folder = Some(folder.into());
            self.branch = context.branch.into_text();
        }
    }
}

impl Data<'_> {
    /// Whether a user's message begins a turn. Otherwise it steers the turn that is under way, or Copilot has written
    /// it for a skill, a subagent or itself.
    fn is_prompt(&self) -> bool {
        let source = self.source.0.unwrap_or_default();
        let is_written_by_copilot = ["skill", "agent", "system"].iter().any(|kind| source.starts_with(kind));
        !is_written_by_copilot && !self.is_autopilot_continuation.is_true() && self.delivery.0 != Some("steering")
    }

    fn cause(&self) -> Cause {
        let message = self.message.text().unwrap_or_default();
        match self.error_type.0 {
            Some("authentication" | "authorization") => Cause::auth().with_message(message),
            Some("quota" | "rate_limit") => Cause::usage_limit().with_message(message),
            _ => cause_of_error(self.status_code.0, message),
        }
    }
}

fn request_of(usage: Usage<'_>, line: &Line<'_>) -> Result<Request, Unreadable> {
    let prompt = usage.input_tokens.ok_or(Unreadable::NoCounts)?;
    let output = usage.output_tokens.ok_or(Unreadable::NoCounts)?;
    let mut tokens = Tokens::of_whole_prompt(prompt, usage.cache_read_tokens, usage.cache_write_tokens, output);
    // What is cached for an hour has a price of its own.
    if usage.cache_ttl_seconds.0 == Some(3600.0) {
        tokens.cache_write_1h = std::mem::take(&mut tokens.cache_write);
    }

    let model = usage.model.ok_or(Unreadable::Shape)?;
    let mut request =
        Request::new(Request::key_of(line.id), line.timestamp, model, tokens.checked()?).by_subagent(line.agent_id);
    request.id = usage.api_call_id.0;
    match usage.interaction_type.0 {
        Some("conversation-compaction") => request.lane = Lane::Compaction,
        Some("conversation-sampling" | "conversation-background") => request.lane = Lane::Other,
        _ => {}
    }
    Ok(request)
}
