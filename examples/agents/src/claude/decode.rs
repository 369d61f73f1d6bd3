//! The events in the lines of one file of Claude Code, or in those that it prints of one session.
//!
//! A *thread* is the id of a subagent, and is `None` for the main conversation.

use std::{borrow::Cow, sync::LazyLock};

use loupe_runs::{
    record::{CallKind, Lane},
    value::{Cause, Timestamp},
};
use memchr::memmem::Finder;
use regex::bytes::Regex;
use serde_json::value::RawValue;

use super::{
    SPEC,
    format::{CostState, Line, NO_MODEL, OddAnswer, Progress, SUBAGENT_TOOLS, ToolResult, Typed, Usage},
    prompt::{UserLine, classify},
};
use crate::{
    Call, Decoder, Event, Request, Tokens, Totals, TurnStart, TurnState, Unreadable,
    decoding::{
        cause::interrupted,
        json::{self, Text, without_long_strings},
    },
    model::turn::id_by_time,
    text_of,
};

/// No session has more tokens of one model in its prompts, or in its output.
const MAX_TOTAL_TOKENS: u64 = 1 << 40;

/// The decoder of a session's own file, of a subagent's file, or of the lines that are printed about a session.
#[derive(Default)]
pub(super) struct SessionDecoder {
    session: String,
    /// It is set if the file is a subagent's.
    subagent: Option<SubagentFile>,
    /// Whether a line with a `uuid` has come.
    has_messages: bool,
    /// The time of the last line that had one. It stands in where a line has none.
    last_time: Option<Timestamp>,
    has_turn: bool,
    is_interactive: bool,
    /// The answer that the last line was a block of, unless a `user` line has come since.
    answer_under_way: Option<Answer>,
    /// The request key of the last answer that called a tool.
    last_tool_caller: Option<u64>,
    /// The state of the present turn, once it has one.
    state: Option<TurnState>,
}

/// What is known about a subagent from the place of its file.
pub(super) struct SubagentFile {
    pub(super) thread: String,
    /// The id of the tool call that started the subagent.
    pub(super) call: Option<String>,
    /// Whether the file lies beside its session's file, as those of release 2.0 do.
    pub(super) is_beside: bool,
}

/// The id that Claude Code has for an answer, and the key of its request.
struct Answer {
    id: String,
    key: u64,
}

/// A line with none of these words says nothing that is needed. Within a text, the closing quote would be escaped.
static RELEVANT_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let words = r#"(assistant|user|cost-state|compact_boundary|turn_duration|stop_hook_summary|max_turns_reached)""#;
    Regex::new(words).expect("it is a valid pattern")
});
/// The type of an attachment is within this many bytes of its line's start. Within a text, its quotes would be escaped.
const HEAD_BYTES: usize = 160;
static ATTACHMENT_TYPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""attachment":{"type":""#));
static TOOL_RESULT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""type":"tool_result""#));

impl Decoder for SessionDecoder {
    fn decode(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        // A line that is cut short must be parsed, so that it is reported.
        let is_whole = bytes.starts_with(b"{") && bytes.ends_with(b"}");
        if self.has_messages && is_whole && !is_relevant(bytes) {
            return Ok(());
        }

        // A tool's output is long and is not needed, so it is cut out before the line is parsed.
        let is_tool_result = TOOL_RESULT.find(bytes).is_some();
        let bytes = if is_tool_result { without_long_strings(bytes) } else { Cow::Borrowed(bytes) };
        let text = &*text_of(&bytes);
        let parsed = parse(text);
        let line = match &parsed {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(()),
            Err(why) => return Err(*why),
        };

        if line.uuid.0.is_some() && !self.has_messages {
            self.has_messages = true;
            // The first line of a whole session has no parent.
            if line.parent_uuid.0.is_some() && self.subagent.is_none() {
                events.push(Event::StartMissing);
            }
        }
        let is_message = matches!(&*line.r#type, "user" | "assistant");
        if is_message && let Some(entrypoint) = line.entrypoint.0 {
            self.is_interactive = entrypoint == "cli";
        }

        self.last_time = line.timestamp.0.or(self.last_time);
        match (&*line.r#type, self.last_time) {
            ("cost-state", _) => events.push(Event::Totals(totals_in(text)?)),
            ("progress", Some(at)) => self.decode_progress(line, at, events)?,
            (_, Some(at)) => self.decode_line(line, at, self.thread_of(line).as_deref(), events)?,
            (_, None) if is_message => return Err(Unreadable::Shape),
            (_, None) => {}
        }
        Ok(())
    }
}

impl SessionDecoder {
    pub(super) fn new(session: String, subagent: Option<SubagentFile>) -> Self {
        Self { session, subagent, ..Self::default() }
    }

    /// A decoder for printed lines, none of which begins a turn.
    pub(super) fn within_a_turn(session: String) -> Self {
        Self { session, has_turn: true, ..Self::default() }
    }

    pub(super) fn state(&self) -> Option<&TurnState> {
        self.state.as_ref()
    }

    /// The subagent that a line is from. Release 1.0 kept the lines of subagents in the session's own file, with no id.
    fn thread_of(&self, line: &Line<'_>) -> Option<String> {
        match &self.subagent {
            Some(file) => Some(file.thread.clone()),
            None if line.is_sidechain.is_true() => Some(line.agent_id.0.unwrap_or_default().to_owned()),
            None => None,
        }
    }

    /// Decodes the subagent's line within a `progress` line. Releases 2.1.14 to 2.1.41 repeat those lines here, and the
    /// subagent's own file may be gone.
    fn decode_progress(&mut self, line: &Line<'_>, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let Some(data) = line.data else { return Ok(()) };
        let Ok(progress) = json::parse::<Progress<'_>>(data.get()) else { return Ok(()) };

        let mut inner = progress.message;
        // If a fork has copied the outer line, the inner one is its parent's work too.
        inner.request_session_id.0 = line.forked_from.0.as_ref().map(|from| from.session_id);
        self.decode_line(&inner, inner.timestamp.0.unwrap_or(at), Some(progress.agent_id), events)
    }

    /// Adds the events of a parsed line. `thread` is the subagent that it is from, if any.
    pub(super) fn decode_line(
        &mut self,
        line: &Line<'_>,
        at: Timestamp,
        thread: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        match (&*line.r#type, line.subtype.0) {
            ("assistant", _) => return self.decode_answer(line, at, thread, events),
            ("user", _) => self.decode_user(line, at, thread.is_none(), events),
            _ if thread.is_some() => {}
            ("system", Some("compact_boundary")) => events.push(Event::Compaction),
            ("system", Some("turn_duration" | "stop_hook_summary")) if self.state == Some(TurnState::Answered) => {
                // The turn ended with its answer, not with the hooks that followed, so this event has no time.
                self.set_state(Timestamp::MIN, TurnState::Succeeded, events);
            }
            ("attachment", _) if line.attachment.0.as_ref().is_some_and(|kind| kind.r#type == "max_turns_reached") => {
                self.set_state(at, TurnState::Failed(Cause::max_turns()), events);
            }
            _ => {}
        }
        Ok(())
    }

    fn set_state(&mut self, at: Timestamp, state: TurnState, events: &mut Vec<Event>) {
        self.state = Some(state.clone());
        events.push(Event::TurnState(at, state));
    }

    fn decode_user(&mut self, line: &Line<'_>, at: Timestamp, is_main: bool, events: &mut Vec<Event>) {
        self.answer_under_way = None;
        let own_id = || match line.uuid.0 {
            Some(uuid) => uuid.to_owned(),
            None => id_by_time(&self.session, at),
        };

        match classify(line) {
            UserLine::ToolResult => decode_tool_results(line, at, is_main, events),
            // Only a stored line of the main conversation begins or ends a turn.
            _ if !is_main || line.printed_session_id.0.is_some() => {}
            UserLine::Note => {}
            // An earlier reader took such a note for a prompt, so its id is reported as that of no turn.
            UserLine::TaggedNote => events.push(Event::NotATurn(own_id())),
            UserLine::Interrupt => self.set_state(at, TurnState::Failed(interrupted(SPEC.name)), events),
            UserLine::Prompt(words) => self.begin_turn(line, own_id(), at, Event::Prompt(words.to_owned()), events),
            UserLine::Command(name) => self.begin_turn(line, own_id(), at, Event::Command(name.to_owned()), events),
        }
    }

    /// Begins the turn of a `user` line, which has the `id` in this file, and whose words are in `prompt`.
    fn begin_turn(&mut self, line: &Line<'_>, id: String, at: Timestamp, prompt: Event, events: &mut Vec<Event>) {
        let mut start = TurnStart::new(id, at);
        start.folder = text_in(line.cwd).map(Into::into);
        start.branch = text_in(line.git_branch);
        if let Some(from) = &line.forked_from.0 {
            start.is_copy = true;
            events.push(Event::ForkOf(from.session_id.to_owned()));
            // A copy is known by the id of its original.
            if start.id != from.message_uuid {
                let own_id = std::mem::replace(&mut start.id, from.message_uuid.to_owned());
                events.push(Event::NotATurn(own_id.clone()));
                start.id_in_forks = Some(own_id);
            }
        }

        self.has_turn = true;
        self.state = None;
        events.extend([Event::TurnStart(start), prompt]);
        if self.is_interactive {
            events.push(Event::Interactive);
        }
    }

    /// Decodes one block of an answer. Each block repeats the answer's request under the same key, so it counts once.
    fn decode_answer(
        &mut self,
        line: &Line<'_>,
        at: Timestamp,
        thread: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        let message = line.message.as_ref().ok_or(Unreadable::Shape)?;
        let (Some(id), Some(model)) = (message.id.0, message.model.0) else { return Err(Unreadable::Shape) };
        let failure = line.failure();
        // Claude Code writes its own notes and errors as answers of no model. Only the errors matter.
        if model == NO_MODEL && failure.is_none() {
            return Ok(());
        }
        if !self.has_turn {
            self.begin_without_prompt(id, at, thread, events);
        }
        let parent = self.copied_from(line);
        if thread.is_none()
            && let Some(parent) = parent
        {
            // The last such event counts, since a fork of a fork has the lines of both ancestors.
            events.push(Event::ForkOf(parent.to_owned()));
        }

        let mut key = None;
        if model != NO_MODEL {
            let usage = message.usage.0.as_ref().ok_or(Unreadable::Counts)?;
            let tokens = usage.tokens().checked()?;
            let mut request = Request::new(self.key_of(id, tokens), at, model.to_owned(), tokens).by_subagent(thread);
            request.id = Some(line.request_id.0.unwrap_or(id).to_owned());
            request.service = usage.service();
            request.cost = line.cost.0.filter(|&cost| cost > 0.0);
            request.context = usage.context();
            request.is_copy = parent.is_some();
            key = Some(request.key);

            let side_requests = side_requests(&request, usage);
            events.push(Event::Request(request));
            events.extend(side_requests.into_iter().map(Event::Request));
        }

        if line.blocks().iter().any(|block| block.name.0.is_some()) {
            self.last_tool_caller = key;
        }
        // The text and the tool calls of a copied answer are the parent session's.
        if parent.is_none() {
            decode_content(line, at, thread.is_some(), events);
        }

        let state = match (failure, message.stop_reason.0) {
            (Some(cause), _) => TurnState::Failed(cause),
            (None, Some("tool_use" | "pause_turn")) => TurnState::Working,
            (None, Some(_)) => TurnState::Succeeded,
            // Many releases store no `stop_reason`, even on a turn's last answer.
            (None, None) if self.last_tool_caller != key && line.texts().next().is_some() => TurnState::Answered,
            (None, None) => TurnState::Working,
        };
        match thread {
            None => self.set_state(at, state, events),
            Some(thread) => events.push(self.subagent_seen(thread, &state)),
        }
        Ok(())
    }

    /// The event for an answer that leaves the subagent `thread` in this `state`.
    fn subagent_seen(&self, thread: &str, state: &TurnState) -> Event {
        let call = match &self.subagent {
            Some(file) if file.thread == thread => file.call.clone(),
            _ => None,
        };
        Event::SubagentSeen { thread: thread.to_owned(), call, has_answered: *state != TurnState::Working }
    }

    /// The session that a fork has copied an answer from, or `None` if the answer is this session's own.
    fn copied_from<'a>(&self, line: &Line<'a>) -> Option<&'a str> {
        let origin = match &line.forked_from.0 {
            Some(from) => from.session_id,
            None => line.request_session_id.0?,
        };
        if origin == self.session { None } else { Some(origin) }
    }

    /// Begins a turn for work that no prompt comes before. Its id is that of its first `answer`.
    fn begin_without_prompt(&mut self, answer: &str, at: Timestamp, thread: Option<&str>, events: &mut Vec<Event>) {
        self.has_turn = true;
        match thread {
            None => events.push(Event::TurnStart(TurnStart::new(answer.to_owned(), at))),
            // A subagent whose file is in its session's `subagents` folder never makes a turn of its own.
            Some(thread) if self.subagent.as_ref().is_none_or(|file| file.is_beside) => {
                events.push(Event::SubagentAlone { thread: thread.to_owned(), turn: answer.to_owned() });
            }
            Some(_) => {}
        }
    }

    /// The key of the request that a block of the answer `id` belongs to.
    ///
    /// The id is not enough, since a gateway may give every answer the same one. But the blocks of one answer have the
    /// same prompt, even with a tool's result between them, and two answers have different prompts.
    fn key_of(&mut self, id: &str, tokens: Tokens) -> u64 {
        if let Some(answer) = &self.answer_under_way
            && answer.id == id
        {
            return answer.key;
        }
        let key = Request::key_of((id, tokens.input, tokens.cache_read, tokens.context()));
        self.answer_under_way = Some(Answer { id: id.to_owned(), key });
        key
    }
}

/// Parses a line. Returns `None` for one that has an unexpected shape, and is of a type that is not needed.
pub(super) fn parse(text: &str) -> Result<Option<Line<'_>>, Unreadable> {
    if !text.trim_start().starts_with('{') {
        return Err(Unreadable::NotJson);
    }
    let error = match json::parse(text) {
        Ok(line) => return Ok(Some(line)),
        Err(error) => error,
    };
    match &*json::parse::<Typed<'_>>(text)?.r#type {
        "assistant" => Ok(Some(json::parse::<OddAnswer<'_>>(text)?.into())),
        "user" | "cost-state" => Err(error.into()),
        _ => Ok(None),
    }
}

/// The totals in a stored `cost-state` line, or in a printed `result` line.
pub(super) fn totals_in(text: &str) -> Result<Totals, Unreadable> {
    let totals = Totals::from(json::parse::<CostState>(text)?);
    let is_absurd =
        totals.models.values().any(|model| model.tokens.context().max(model.tokens.output) > MAX_TOTAL_TOKENS);
    if is_absurd { Err(Unreadable::Counts) } else { Ok(totals) }
}

fn is_relevant(line: &[u8]) -> bool {
    // An `api-request` line is a log of what was sent to the API. Such lines are a fifth of a session.
    if line.starts_with(br#"{"type":"api-request"#) {
        return false;
    }
    // Attachments, such as copies of the system prompt, are another fifth.
    if let Some(kind) = json::text_near_start(line, HEAD_BYTES, &ATTACHMENT_TYPE) {
        return kind == b"max_turns_reached";
    }
    RELEVANT_WORDS.is_match(line)
}

/// The requests that the provider made for an answer and that are not in its usage, such as an advisor's.
fn side_requests(answer: &Request, usage: &Usage<'_>) -> Vec<Request> {
    let mut requests = Vec::new();
    for (index, iteration) in usage.iterations.0.iter().flatten().enumerate() {
        let lane = match iteration.r#type.0 {
            Some("advisor_message") => Lane::Other,
            Some("compaction") => Lane::Compaction,
            _ => continue,
        };
        if iteration.tokens().is_plausible() {
            let model = iteration.model.0.clone().unwrap_or_else(|| answer.model.clone());
            let request = Request::new(Request::key_of((answer.key, index)), answer.at, model, iteration.tokens());
            requests.push(Request { lane, thread: answer.thread.clone(), is_copy: answer.is_copy, ..request });
        }
    }
    requests
}

/// Adds the events for the text and the tool calls of an answer.
fn decode_content(line: &Line<'_>, at: Timestamp, in_subagent: bool, events: &mut Vec<Event>) {
    if !in_subagent && let Some(text) = line.texts().next() {
        events.push(Event::Said(at, text.to_owned()));
    }
    for block in line.blocks() {
        let (Some(id), Some(tool)) = (block.id.0, block.name.0) else { continue };
        let kind = if SUBAGENT_TOOLS.contains(&tool) { CallKind::Subagent } else { CallKind::Tool };
        let mut call = Call::new(tool, kind, at);
        let input = block.input.0.as_ref();
        if tool == "Bash" {
            call.ran(input.and_then(|input| input.command.text()).unwrap_or_default());
        }
        call.waits_on = input.and_then(|input| input.task_id.0.clone());
        call.in_subagent = in_subagent;
        events.push(Event::ToolStart(id.to_owned(), call));
    }
}

fn decode_tool_results(line: &Line<'_>, at: Timestamp, is_main: bool, events: &mut Vec<Event>) {
    let result = line.tool_use_result.0.as_ref();
    for block in line.blocks() {
        let Some(id) = block.tool_use_id.0 else { continue };
        events.push(Event::ToolEnd {
            id: id.to_owned(),
            at,
            background_id: result.and_then(ToolResult::background_id),
        });
        if block.is_error.is_true() {
            events.push(Event::ToolFailed(id.to_owned()));
        }
    }

    // The status is checked since other tools name agents that have no file here, such as a remote one.
    if is_main
        && let Some(result) = result
        && let Some(thread) = &result.agent_id.0
        && let Some(status @ ("completed" | "async_launched")) = result.status.0.as_deref()
    {
        events.push(Event::SubagentStarted { thread: thread.clone(), is_over: status == "completed" });
    }
}

/// The string in a field that was left unparsed.
fn text_in(field: Option<&RawValue>) -> Option<String> {
    Some(json::parse::<Text>(field?.get()).ok()?.0)
}
