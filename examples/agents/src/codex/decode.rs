//! The events in the lines of one rollout, which is Codex's name for the file of a thread (a conversation).
//!
//! Newer releases mark the start and the end of each turn, and store a *usage record* for each request. Older ones have
//! only the prompts, and a running *token count*.

use std::{borrow::Cow, collections::HashSet, sync::LazyLock, time::Duration};

use loupe_runs::{record::Lane, value::Timestamp};
use memchr::memmem::Finder;
use serde::de::IgnoredAny;

use super::{
    SPEC,
    format::{Item, Payload, SessionMeta, Stored, TokenCount, Usage, own_words, time_in},
    kind_of,
};
use crate::{
    Call, Decoder, Event, Request, Service, Tokens, TurnStart, TurnState, Unreadable,
    decoding::{cause::interrupted, json},
    model::{event::UNKNOWN_MODEL, turn::id_by_time},
};

/// A fork writes all the lines that it copies within this time, and no model answers as fast.
const COPIED_WITHIN: Duration = Duration::from_millis(250);

/// The type of a line's payload is within this many bytes of its start. Within a text, its quotes would be escaped.
const HEAD_BYTES: usize = 160;
static PAYLOAD_TYPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""payload":{"type":""#));
static COMMAND: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""item":{"type":"CommandExecution""#));
static COMPACTION: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""compaction_output""#));

/// The decoder of one rollout.
#[derive(Default)]
pub(super) struct Rollout {
    thread: String,
    meta: SessionMeta,
    has_meta: bool,
    /// Whether the lines are still copies of the parent's, which a fork or a subagent may begin with.
    is_copying: bool,
    /// Whether a line has marked the start of a turn.
    marks_turns: bool,
    /// Whether a usage record has come. Token counts are ignored from then on.
    has_records: bool,
    /// The number of prompts that an old release has stored.
    prompt_count: usize,
    /// A prompt in an old release's fork, until it is known whether it is a copy.
    pending_prompt: Option<PendingPrompt>,
    model: Option<String>,
    tier: Option<String>,
    /// Whether the next request is for a compaction.
    is_compacting: bool,
    /// The thread's total at the last token count.
    total: Option<Usage>,
    /// The last request that is known only from a token count.
    last_counted: Option<CountedRequest>,
    /// Whether a subagent has given the id for its work as a turn of its own.
    has_named_fallback_turn: bool,
    /// The ids of this turn's tool calls.
    calls: HashSet<String>,
    /// The id of the latest call of the script tool, which the commands that follow belong to.
    script_call: Option<String>,
    /// The last message of the present request. A release may store a message in two forms.
    last_message: Option<String>,
}

struct PendingPrompt {
    at: Timestamp,
    words: String,
}

struct CountedRequest {
    key: u64,
    tokens: Tokens,
}

impl Decoder for Rollout {
    fn decode(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let Some(bytes) = self.relevant_part_of(bytes) else { return Ok(()) };
        let text = &*crate::text_of(&bytes);
        let line = match json::parse::<Stored<'_, Payload>>(text) {
            Ok(line) => line,
            Err(error) => {
                let line: Stored<'_, IgnoredAny> = json::parse(text)?;
                // A line of an unexpected shape is an error only if its type is one that usage depends on.
                let is_needed = matches!(&*line.r#type, "token_usage_record" | "session_meta" | "turn_context");
                return if is_needed { Err(error.into()) } else { Ok(()) };
            }
        };
        let at = line.timestamp;
        let payload = &line.payload;

        // A prompt that nothing followed at once was no copy.
        if let Some(prompt) = &self.pending_prompt
            && at.since(prompt.at) > COPIED_WITHIN
        {
            self.is_copying = false;
            self.begin_pending_turn(events);
        }
        self.is_compacting |= line.is_compaction();

        match &*line.r#type {
            "session_meta" => self.decode_meta(json::parse::<Stored<'_, SessionMeta>>(text)?.payload, events),
            "turn_context" => {
                if let Some(model) = payload.model.text() {
                    self.model = Some(model.to_owned());
                    self.push_if_main(Event::Model(model.to_owned()), events);
                }
            }
            "token_usage_record" => self.decode_record(payload, at, events)?,
            "event_msg" => self.decode_event(payload, at, events)?,
            "response_item" if !self.is_copying => self.decode_call(payload, at, events),
            _ => {}
        }
        Ok(())
    }
}

impl Rollout {
    /// `thread` is the id in the file's name.
    pub(super) fn new(thread: String) -> Self {
        Self { thread, ..Self::default() }
    }

    /// A line without the long texts that are not read, or `None` if it only repeats what other lines say.
    fn relevant_part_of<'a>(&self, line: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        match payload_type(line).unwrap_or_default() {
            // Usage records say what the token counts do, and events say what the messages do.
            b"token_count" if self.has_records => None,
            b"message" | b"reasoning" | b"additional_tools" if self.marks_turns && COMPACTION.find(line).is_none() => {
                None
            }
            b"custom_tool_call" | b"custom_tool_call_output" | b"function_call_output" => {
                Some(json::without_long_strings(line))
            }
            b"item_completed" if COMMAND.find(line).is_some() => Some(json::without_long_strings(line)),
            _ => Some(line.into()),
        }
    }

    fn is_main(&self) -> bool {
        !self.meta.is_subagent()
    }

    /// Adds an event about the turn, unless this is a subagent, whose lines say nothing about that.
    fn push_if_main(&self, event: Event, events: &mut Vec<Event>) {
        if self.is_main() {
            events.push(event);
        }
    }

    /// Decodes a `session_meta` line. A second one is the parent's, and copies of the parent's lines follow it.
    fn decode_meta(&mut self, meta: SessionMeta, events: &mut Vec<Event>) {
        if self.has_meta {
            if let Some(parent) = meta.id.text()
                && parent != self.thread
            {
                self.is_copying = true;
                if self.meta.forked_from_id.0.is_none() {
                    self.push_if_main(Event::ForkOf(parent.to_owned()), events);
                    self.meta.forked_from_id = meta.id;
                }
            }
            return;
        }

        self.has_meta = true;
        self.meta = meta;
        if let Some(id) = self.meta.id.text() {
            self.thread = id.to_owned();
        }
        if let Some(parent) = self.meta.forked_from_id.text() {
            self.push_if_main(Event::ForkOf(parent.to_owned()), events);
        }
    }

    /// Decodes an `event_msg` line.
    fn decode_event(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let item = payload.item.as_ref();
        let text = || payload.message.text().or_else(|| item?.text());
        match (payload.r#type.as_str(), item.map_or("", |item| &item.r#type)) {
            ("task_started", _) => self.begin_marked_turn(payload.turn_id.text(), at, events),
            ("user_message", _) | (_, "UserMessage") => self.decode_prompt(text().unwrap_or_default(), at, events),
            ("agent_message", _) | (_, "AgentMessage") => self.push_message(text(), at, events),
            ("task_complete", _) => {
                if self.last_message.is_none() {
                    self.push_message(payload.last_agent_message.text(), at, events);
                }
                let state = match &payload.error.0 {
                    Some(error) => TurnState::Failed(error.cause()),
                    None => TurnState::Succeeded,
                };
                self.push_if_main(Event::TurnState(at, state), events);
            }
            ("turn_aborted", _) => {
                self.push_if_main(Event::TurnState(at, TurnState::Failed(interrupted(SPEC.name))), events)
            }
            ("thread_settings_applied", _) => {
                let tier = payload.thread_settings.0.as_ref().and_then(|settings| settings.service_tier.0.as_deref());
                self.tier = tier.and_then(Service::tier_named);
            }
            ("token_count", _) if !self.has_records => {
                if let Some(info) = &payload.info {
                    self.decode_count(info.0.as_ref().ok_or(Unreadable::Counts)?, at, events)?;
                }
            }
            (_, "SubAgentActivity") if !self.is_copying => {
                if let Some(thread) = item.and_then(|item| item.agent_thread_id.text()) {
                    events.push(Event::SubagentStarted { thread: thread.to_owned(), is_over: false });
                }
            }
            ("item_completed", _) if !self.is_copying => {
                if let Some(item) = item {
                    self.decode_step(item, events);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn decode_prompt(&mut self, text: &str, at: Timestamp, events: &mut Vec<Event>) {
        let words = own_words(text).to_owned();
        if self.marks_turns {
            self.push_if_main(Event::Prompt(words), events);
            return;
        }

        // In an old release the prompt begins the turn. One that may be a copy waits for the next line to show that.
        self.begin_pending_turn(events);
        self.pending_prompt = Some(PendingPrompt { at, words });
        if !self.is_copying {
            self.begin_pending_turn(events);
        }
    }

    /// Adds a message of the model, unless it is a copy or repeats the last one.
    fn push_message(&mut self, text: Option<&str>, at: Timestamp, events: &mut Vec<Event>) {
        let Some(text) = text else { return };
        if self.is_copying || self.last_message.as_deref() == Some(text) {
            return;
        }
        self.last_message = Some(text.to_owned());
        self.push_if_main(Event::Said(at, text.to_owned()), events);
    }

    fn begin_marked_turn(&mut self, id: Option<&str>, at: Timestamp, events: &mut Vec<Event>) {
        self.begin_pending_turn(events);
        self.marks_turns = true;
        self.is_copying = id.is_some_and(|id| self.is_turn_of_parent(id));

        let id = match id {
            Some(id) => id.to_owned(),
            None => id_by_time(&self.thread, at),
        };
        self.begin_turn(TurnStart::new(id, at), events);
    }

    /// Whether the turn `id` is a copy. It is one if this thread has a parent, and is younger than the turn.
    fn is_turn_of_parent(&self, id: &str) -> bool {
        let has_parent = self.meta.forked_from_id.0.is_some() || !self.is_main();
        match (time_in(id), time_in(&self.thread)) {
            (Some(turn_began), Some(thread_began)) => has_parent && turn_began < thread_began,
            _ => false,
        }
    }

    /// Begins the turn of the pending prompt, if there is one. A fork in an old release knows a turn only by its
    /// number.
    fn begin_pending_turn(&mut self, events: &mut Vec<Event>) {
        let Some(PendingPrompt { at, words }) = self.pending_prompt.take() else { return };
        self.prompt_count += 1;
        let mut start = TurnStart::new(id_by_time(&self.thread, at), at);
        // A copy is written with a new time, so only a prompt's number links it to its original.
        start.id_in_forks = Some(format!("{}#{}", self.thread, self.prompt_count));
        // A copy takes the id by which the parent's turn is known in forks, in place of one of its own.
        if self.is_copying {
            let parent = self.meta.forked_from_id.text().unwrap_or_default();
            let own_id = std::mem::replace(&mut start.id, format!("{parent}#{}", self.prompt_count));
            self.push_if_main(Event::NotATurn(own_id), events);
        }
        self.begin_turn(start, events);
        self.push_if_main(Event::Prompt(words), events);
        // Nothing marks the end of such a turn.
        self.push_if_main(Event::TurnState(at, TurnState::Answered), events);
    }

    fn begin_turn(&mut self, mut start: TurnStart, events: &mut Vec<Event>) {
        self.calls.clear();
        self.last_message = None;
        self.last_counted = None;
        start.is_copy = self.is_copying;
        start.folder = self.meta.cwd.text().map(Into::into);
        start.origin = self.meta.origin().map(Into::into);
        start.branch = self.meta.branch().map(Into::into);
        self.push_if_main(Event::TurnStart(start), events);
        if self.meta.is_interactive() {
            self.push_if_main(Event::Interactive, events);
        }
    }

    /// Decodes a usage record.
    fn decode_record(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        self.has_records = true;
        let id = payload.response_id.text().ok_or(Unreadable::Shape)?;
        let tokens = payload.usage.0.ok_or(Unreadable::Counts)?.tokens().checked()?;
        // A thread's first record may follow the token count of the same request. It then takes that request's key.
        let key = match self.last_counted.take() {
            Some(counted) if counted.tokens == tokens => counted.key,
            _ => Request::key_of(id),
        };

        let mut request = self.new_request(key, payload.model.text(), tokens, at);
        request.id = Some(id.to_owned());
        request.turn = payload.root_turn_id.text().map(str::to_owned);
        request.running_total = payload.thread_token_usage.0.map(Usage::tokens);
        self.push_request(request, events);
        Ok(())
    }

    /// Decodes a token count, which has the thread's total and the usage of its last request.
    fn decode_count(&mut self, count: &TokenCount, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        self.begin_pending_turn(events);
        let total = count.total_token_usage;
        let last = count.last_token_usage;
        let tokens = last.tokens().checked()?;

        // A count may be repeated. The first count of a fork is its parent's last, unless the fork counts from zero.
        let before = self.total.replace(total);
        let is_first_of_a_fork = before.is_none() && self.meta.forked_from_id.0.is_some();
        if before == Some(total) || (is_first_of_a_fork && total != last) {
            return Ok(());
        }

        let mut request = self.new_request(Request::key_of((total, last)), None, tokens, at);
        request.running_total = Some(total.tokens());
        request.is_inferred = true;
        self.last_counted = Some(CountedRequest { key: request.key, tokens });

        let is_first_of_a_forked_subagent = is_first_of_a_fork && !self.is_main();
        if !is_first_of_a_forked_subagent {
            self.push_request(request, events);
        } else if !self.is_copying {
            // This request must not name the subagent's turn: the ids that servers have stored come from the next one.
            events.push(Event::Request(request));
        }
        Ok(())
    }

    /// A request with the thread's present settings. `model` is given if the line names one.
    fn new_request(&mut self, key: u64, model: Option<&str>, tokens: Tokens, at: Timestamp) -> Request {
        let model = model.or(self.model.as_deref()).unwrap_or(UNKNOWN_MODEL);
        let mut request = Request::new(key, at, model.to_owned(), tokens);
        request.service.tier.clone_from(&self.tier);
        request.is_copy = self.is_copying;
        if !self.is_main() {
            request.lane = Lane::Subagent;
            request.thread = Some(self.thread.clone());
        }
        if std::mem::take(&mut self.is_compacting) {
            request.lane = Lane::Compaction;
        }
        request
    }

    /// Adds a request. A subagent's first request that names no turn also gives the id for a turn of the subagent's
    /// own.
    fn push_request(&mut self, request: Request, events: &mut Vec<Event>) {
        if self.is_main() {
            events.push(Event::Request(request));
            return;
        }
        // What a subagent has copied is in the file of its parent, in the same session.
        if self.is_copying {
            return;
        }

        if request.turn.is_none() && !self.has_named_fallback_turn {
            self.has_named_fallback_turn = true;
            let turn = id_by_time(self.meta.stated_ancestor().unwrap_or(&self.thread), request.at);
            events.push(Event::SubagentAlone { thread: self.thread.clone(), turn });
        }
        events.push(Event::Request(request));
    }

    /// Decodes a `response_item` line, which may be a tool call or its result.
    fn decode_call(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) {
        let Some(id) = payload.call_id.text() else { return };
        match (payload.r#type.as_str(), payload.name.text()) {
            (kind @ ("function_call" | "custom_tool_call"), Some(tool)) => {
                let mut call = Call::new(tool, kind_of(tool), at);
                if let Some(script) = payload.script() {
                    call.ran(&script);
                }
                call.in_subagent = !self.is_main();
                if kind == "custom_tool_call" {
                    self.script_call = Some(id.to_owned());
                }
                self.calls.insert(id.to_owned());
                self.last_message = None;
                events.push(Event::ToolStart(id.to_owned(), call));
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                events.push(Event::ToolEnd { id: id.to_owned(), at, background_id: None });
            }
            _ => {}
        }
    }

    /// Decodes a completed item, which is a tool call of its own or one of the commands of a script.
    fn decode_step(&self, item: &Item, events: &mut Vec<Event>) {
        let Some(id) = item.id.text() else { return };
        let call = if self.calls.contains(id) {
            id
        } else if let Some(call) = &self.script_call {
            if let Some(script) = item.script() {
                events.push(Event::ToolRan { id: call.clone(), script });
            }
            call
        } else {
            return;
        };

        if item.has_failed() {
            events.push(Event::ToolFailed(call.to_owned()));
        }
    }
}

/// The type of a line's payload, found without parsing. Returns `None` for a line that is cut short, or is laid out
/// differently from Codex's own. Such a line is left whole for the parser.
fn payload_type(line: &[u8]) -> Option<&[u8]> {
    if !line.ends_with(b"}}") {
        return None;
    }
    json::text_near_start(line, HEAD_BYTES, &PAYLOAD_TYPE)
}
