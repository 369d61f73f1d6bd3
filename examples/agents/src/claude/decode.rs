//! The events in the lines of one file of Claude Code, or in those that it prints of one session.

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
    Call, Decoder, Event, Request, Totals, TurnStart, TurnState, Unreadable,
    cause::interrupted,
    json::{self, Text, without_long_strings},
    text_of,
    turn::id_by_time,
};

#[derive(Default)]
pub(super) struct SessionDecoder {
    session: String,
    /// Of a subagent's file.
    subagent: Option<SubagentFile>,
    has_messages: bool,
    /// It stands in where a line has no time.
    last_time: Option<Timestamp>,
    has_turn: bool,
    is_interactive: bool,
    /// The answer that the last line was a block of, unless a `user` line has come since.
    answer_under_way: Option<Answer>,
    /// The key of the last answer that called a tool.
    last_caller: Option<u64>,
    state: Option<TurnState>,
}

pub(super) struct SubagentFile {
    pub(super) thread: String,
    /// The tool call that started it.
    pub(super) call: Option<String>,
    /// Whether it lies beside its session's file, as those of release 2.0 do.
    pub(super) is_beside: bool,
}

struct Answer {
    id: String,
    key: u64,
}

/// No line without one of these is read. In a text, the quote would be escaped.
static MATTERS: LazyLock<Regex> = LazyLock::new(|| {
    let words = r#"(assistant|user|cost-state|compact_boundary|turn_duration|stop_hook_summary|max_turns_reached)""#;
    Regex::new(words).expect("it is a valid pattern")
});
static TOOL_RESULT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""type":"tool_result""#));

fn matters(line: &[u8]) -> bool {
    // Such a line is a log of what was sent to the API, and a fifth of a session.
    !line.starts_with(br#"{"type":"api-request"#) && MATTERS.is_match(line)
}

impl Decoder for SessionDecoder {
    fn decode(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        // A line that is cut must be parsed, to be told as a problem.
        if self.has_messages && bytes.starts_with(b"{") && bytes.ends_with(b"}") && !matters(bytes) {
            return Ok(());
        }
        let is_a_tools_result = TOOL_RESULT.find(bytes).is_some();
        let bytes = if is_a_tools_result { without_long_strings(bytes) } else { Cow::Borrowed(bytes) };
        let text = &*text_of(&bytes);
        let parsed = parse(text);
        let line = match &parsed {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(()),
            Err(why) => return Err(*why),
        };
        let is_message = matches!(&*line.r#type, "user" | "assistant");
        if line.uuid.0.is_some() && !self.has_messages {
            self.has_messages = true;
            if line.parent_uuid.0.is_some() && self.subagent.is_none() {
                events.push(Event::StartMissing);
            }
        }
        if is_message && let Some(entrypoint) = line.entrypoint.0 {
            self.is_interactive = entrypoint == "cli";
        }
        self.last_time = line.timestamp.0.or(self.last_time);
        match (&*line.r#type, self.last_time) {
            ("cost-state", _) => events.push(Event::Totals(totals_in(text)?)),
            ("progress", Some(at)) => self.take_progress(line, at, events)?,
            (_, Some(at)) => self.take(line, at, self.thread_of(line).as_deref(), events)?,
            (_, None) if is_message => return Err(Unreadable::Shape),
            (_, None) => {}
        }
        Ok(())
    }
}

/// `None` for a line that has another shape, and does not matter.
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

pub(super) fn totals_in(text: &str) -> Result<Totals, Unreadable> {
    let totals = Totals::from(json::parse::<CostState>(text)?);
    let is_absurd = totals.models.values().any(|model| model.tokens.context().max(model.tokens.output) > 1 << 40);
    if is_absurd { Err(Unreadable::Counts) } else { Ok(totals) }
}

impl SessionDecoder {
    pub(super) fn new(session: String, subagent: Option<SubagentFile>) -> Self {
        Self { session, subagent, ..Self::default() }
    }

    /// For printed lines, of which none begins a turn.
    pub(super) fn within_a_turn(session: String) -> Self {
        Self { session, has_turn: true, ..Self::default() }
    }

    pub(super) fn state(&self) -> Option<&TurnState> {
        self.state.as_ref()
    }

    /// Release 1.0 kept the lines of subagents in the session's own file, with no id.
    fn thread_of(&self, line: &Line<'_>) -> Option<String> {
        match &self.subagent {
            Some(file) => Some(file.thread.clone()),
            None if line.is_sidechain.is_true() => Some(line.agent_id.0.unwrap_or_default().to_owned()),
            None => None,
        }
    }

    /// Releases 2.1.14 to 2.1.41 repeat a subagent's lines here, and its own file may be gone.
    fn take_progress(&mut self, line: &Line<'_>, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let Some(Ok(progress)) = line.data.map(|data| json::parse::<Progress<'_>>(data.get())) else {
            return Ok(());
        };
        let mut inner = progress.message;
        // A copy of such a line is its parent's work.
        inner.request_session_id.0 = line.forked_from.0.as_ref().map(|from| from.session_id);
        self.take(&inner, inner.timestamp.0.unwrap_or(at), Some(progress.agent_id), events)
    }

    /// `thread` is the subagent whose line it is.
    pub(super) fn take(
        &mut self,
        line: &Line<'_>,
        at: Timestamp,
        thread: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        match (&*line.r#type, line.subtype.0) {
            ("assistant", _) => return self.take_answer(line, at, thread, events),
            ("user", _) => self.take_user(line, at, thread.is_none(), events),
            _ if thread.is_some() => {}
            ("system", Some("compact_boundary")) => events.push(Event::Compaction),
            ("system", Some("turn_duration" | "stop_hook_summary")) if self.state == Some(TurnState::Answered) => {
                // The turn ended with its answer, not with the hooks that followed.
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

    fn take_user(&mut self, line: &Line<'_>, at: Timestamp, is_main: bool, events: &mut Vec<Event>) {
        self.answer_under_way = None;
        let own_id = || line.uuid.0.map_or_else(|| id_by_time(&self.session, at), str::to_owned);
        let words = match classify(line) {
            UserLine::ToolResult => return take_tool_results(line, at, is_main, events),
            _ if !is_main || line.printed_session_id.0.is_some() => return,
            UserLine::Note => return,
            UserLine::TaggedNote => return events.push(Event::NotATurn(own_id())),
            UserLine::Interrupt => return self.set_state(at, TurnState::Failed(interrupted(SPEC.name)), events),
            UserLine::Prompt(words) => Event::Prompt(words.to_owned()),
            UserLine::Command(name) => Event::Command(name.to_owned()),
        };

        let mut start = TurnStart::new(own_id(), at);
        start.folder = text_in(line.cwd).map(Into::into);
        start.branch = text_in(line.git_branch);
        if let Some(from) = &line.forked_from.0 {
            start.is_copy = true;
            events.push(Event::ForkOf(from.session_id.to_owned()));
            if start.id != from.message_uuid {
                let own_id = std::mem::replace(&mut start.id, from.message_uuid.to_owned());
                events.push(Event::NotATurn(own_id.clone()));
                start.id_in_forks = Some(own_id);
            }
        }
        self.has_turn = true;
        self.state = None;
        events.extend([Event::TurnStart(start), words]);
        if self.is_interactive {
            events.push(Event::Interactive);
        }
    }

    fn take_answer(
        &mut self,
        line: &Line<'_>,
        at: Timestamp,
        thread: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Result<(), Unreadable> {
        let message = line.message.as_ref().ok_or(Unreadable::Shape)?;
        let (Some(id), Some(model)) = (message.id.0, message.model.0) else { return Err(Unreadable::Shape) };
        let failure = line.failure();
        if model == NO_MODEL && failure.is_none() {
            return Ok(());
        }
        if !self.has_turn {
            self.begin_without_prompt(id, at, thread, events);
        }
        let parent = line.forked_from.0.as_ref().map(|from| from.session_id).or(line.request_session_id.0);
        let parent = parent.filter(|&parent| parent != self.session);
        if let (Some(parent), None) = (parent, thread) {
            // The last one counts: a fork of a fork has the lines of both.
            events.push(Event::ForkOf(parent.to_owned()));
        }

        let mut key = None;
        if model != NO_MODEL {
            let usage =
                message.usage.0.as_ref().filter(|usage| usage.tokens().is_plausible()).ok_or(Unreadable::Counts)?;
            let mut request =
                Request::new(self.key_of(id, usage), at, model.to_owned(), usage.tokens()).by_subagent(thread);
            request.id = Some(line.request_id.0.unwrap_or(id).to_owned());
            request.service = usage.service();
            request.cost = line.cost.0.filter(|&cost| cost > 0.0);
            request.context = usage.context();
            request.is_copy = parent.is_some();
            key = Some(request.key);
            let further = further_requests(&request, usage);
            events.push(Event::Request(request));
            events.extend(further.into_iter().map(Event::Request));
        }
        if line.blocks().iter().any(|block| block.name.0.is_some()) {
            self.last_caller = key;
        }
        if parent.is_none() {
            take_content(line, at, thread.is_some(), events);
        }

        // Many releases store no `stop_reason`, also on a turn's last answer.
        let state = match (failure, message.stop_reason.0) {
            (Some(cause), _) => TurnState::Failed(cause),
            (None, Some("tool_use" | "pause_turn")) => TurnState::Working,
            (None, Some(_)) => TurnState::Succeeded,
            (None, None) if self.last_caller != key && line.texts().next().is_some() => TurnState::Answered,
            (None, None) => TurnState::Working,
        };
        match thread {
            None => self.set_state(at, state, events),
            Some(thread) => {
                let call =
                    self.subagent.as_ref().filter(|file| file.thread == thread).and_then(|file| file.call.clone());
                let has_answered = state != TurnState::Working;
                events.push(Event::SubagentSeen { thread: thread.to_owned(), call, has_answered });
            }
        }
        Ok(())
    }

    /// Work that no prompt comes before is known by its first answer.
    fn begin_without_prompt(&mut self, answer: &str, at: Timestamp, thread: Option<&str>, events: &mut Vec<Event>) {
        self.has_turn = true;
        match thread {
            None => events.push(Event::TurnStart(TurnStart::new(answer.to_owned(), at))),
            Some(thread) if self.subagent.as_ref().is_none_or(|file| file.is_beside) => {
                events.push(Event::SubagentAlone { thread: thread.to_owned(), turn: answer.to_owned() });
            }
            Some(_) => {}
        }
    }

    /// A gateway may give every answer one id. But the blocks of one answer have one prompt, also with a tool's result
    /// between them, and two answers have two.
    fn key_of(&mut self, id: &str, usage: &Usage<'_>) -> u64 {
        if let Some(answer) = self.answer_under_way.as_ref().filter(|answer| answer.id == id) {
            return answer.key;
        }
        let key = Request::key_of((id, usage.tokens().input, usage.tokens().cache_read, usage.tokens().context()));
        self.answer_under_way = Some(Answer { id: id.to_owned(), key });
        key
    }
}

/// Those that the provider made for an answer, and that are not in its usage, such as an advisor's.
fn further_requests(answer: &Request, usage: &Usage<'_>) -> Vec<Request> {
    let mut requests = Vec::new();
    for (nth, iteration) in usage.iterations.0.iter().flatten().enumerate() {
        let lane = match iteration.r#type.0 {
            Some("advisor_message") => Lane::Other,
            Some("compaction") => Lane::Compaction,
            _ => continue,
        };
        if iteration.tokens().is_plausible() {
            let model = iteration.model.0.clone().unwrap_or_else(|| answer.model.clone());
            let request = Request::new(Request::key_of((answer.key, nth)), answer.at, model, iteration.tokens());
            requests.push(Request { lane, thread: answer.thread.clone(), is_copy: answer.is_copy, ..request });
        }
    }
    requests
}

fn take_content(line: &Line<'_>, at: Timestamp, in_subagent: bool, events: &mut Vec<Event>) {
    if !in_subagent {
        events.extend(line.texts().next().map(|text| Event::Said(at, text.to_owned())));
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

fn take_tool_results(line: &Line<'_>, at: Timestamp, is_main: bool, events: &mut Vec<Event>) {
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
    // Other tools name agents that have no file here, such as a remote one.
    if is_main
        && let Some(result) = result
        && let (Some(thread), Some(status @ ("completed" | "async_launched"))) =
            (result.agent_id.0.clone(), result.status.0.as_deref())
    {
        events.push(Event::SubagentStarted { thread, is_over: status == "completed" });
    }
}

fn text_in(field: Option<&RawValue>) -> Option<String> {
    Some(json::parse::<Text>(field?.get()).ok()?.0)
}
