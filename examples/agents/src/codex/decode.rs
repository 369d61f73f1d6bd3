//! The events in the lines of one rollout.

use memchr::memmem::Finder;
use std::{borrow::Cow, collections::HashSet, sync::LazyLock, time::Duration};

use loupe_runs::{record::Lane, value::Timestamp};
use serde::de::IgnoredAny;

use super::{
    SPEC,
    format::{Item, Payload, SessionMeta, Stored, TokenCount, Usage, own_words, time_in},
    kind_of,
};
use crate::{
    Call, Decoder, Event, Request, Service, Tokens, TurnStart, TurnState, Unreadable, cause::interrupted,
    event::UNKNOWN_MODEL, json, turn::id_by_time,
};

/// A fork writes the lines that it copies at once, and no model answers as fast.
const COPIED_WITHIN: Duration = Duration::from_millis(250);

/// The type of a line's payload is within so many bytes of its start. In a text, its quotes would be escaped.
const HEAD: usize = 160;
static PAYLOAD_TYPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""payload":{"type":""#));
static COMMAND: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""item":{"type":"CommandExecution""#));
static COMPACTION: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""compaction_output""#));

#[derive(Default)]
pub(super) struct Rollout {
    thread: String,
    meta: SessionMeta,
    has_meta: bool,
    /// Whether the lines are still those of its parent, which a fork or a subagent may begin with.
    is_copying: bool,
    /// An old release marks no turns, and has no usage records.
    marks_turns: bool,
    has_records: bool,
    /// How many prompts an old release has stored.
    prompts: usize,
    /// The prompt of an old fork, until it is known whether it is a copy.
    held_prompt: Option<(Timestamp, String)>,
    model: Option<String>,
    tier: Option<String>,
    is_compacting: bool,
    /// The thread's total at the last count.
    total: Option<Usage>,
    /// The key and the tokens of the last request that only a count has told of.
    last_count: Option<(u64, Tokens)>,
    has_named_its_own_turn: bool,
    /// The tool calls of this turn.
    calls: HashSet<String>,
    /// The latest call of the script tool, which the commands that follow are of.
    script: Option<String>,
    /// Of the present request. A release may store a message in two forms.
    last_said: Option<String>,
}

impl Decoder for Rollout {
    fn decode(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let Some(bytes) = self.what_matters_of(bytes) else { return Ok(()) };
        let text = &*crate::text_of(&bytes);
        let line = match json::parse::<Stored<'_, Payload>>(text) {
            Ok(line) => line,
            Err(error) => {
                let line: Stored<'_, IgnoredAny> = json::parse(text)?;
                let matters = matches!(&*line.r#type, "token_usage_record" | "session_meta" | "turn_context");
                return if matters { Err(error.into()) } else { Ok(()) };
            }
        };
        let (at, payload) = (line.timestamp, &line.payload);
        if self.held_prompt.as_ref().is_some_and(|(asked_at, _)| at.since(*asked_at) > COPIED_WITHIN) {
            self.is_copying = false;
            self.release_prompt(events);
        }
        self.is_compacting |= line.is_compaction();
        match &*line.r#type {
            "session_meta" => self.take_meta(json::parse::<Stored<'_, SessionMeta>>(text)?.payload, events),
            "turn_context" => {
                if let Some(model) = payload.model.text() {
                    self.model = Some(model.to_owned());
                    self.tell(Event::Model(model.to_owned()), events);
                }
            }
            "token_usage_record" => self.take_record(payload, at, events)?,
            "event_msg" => self.take_event(payload, at, events)?,
            "response_item" if !self.is_copying => self.take_call(payload, at, events),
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

    /// A line without the long texts that are not read; `None` where it only repeats what others say. One that is
    /// written otherwise than Codex does, or is cut, is left whole for the parser.
    fn what_matters_of<'a>(&self, line: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let start = PAYLOAD_TYPE.find(&line[..line.len().min(HEAD)]).filter(|_| line.ends_with(b"}}"));
        let payload_type =
            start.and_then(|start| line[start + PAYLOAD_TYPE.needle().len()..].split(|&it| it == b'"').next());
        match payload_type.unwrap_or_default() {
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

    /// Adds an event about the turn, which is not a subagent's to tell.
    fn tell(&self, event: Event, events: &mut Vec<Event>) {
        if self.is_main() {
            events.push(event);
        }
    }

    /// A second one is the parent's, and the parent's lines follow it.
    fn take_meta(&mut self, meta: SessionMeta, events: &mut Vec<Event>) {
        if self.has_meta {
            if let Some(parent) = meta.id.text().filter(|&id| id != self.thread) {
                self.is_copying = true;
                if self.meta.forked_from_id.0.is_none() {
                    self.tell(Event::ForkOf(parent.to_owned()), events);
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
            self.tell(Event::ForkOf(parent.to_owned()), events);
        }
    }

    fn take_event(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        let item = payload.item.as_ref();
        let text = || payload.message.text().or_else(|| item?.text());
        match (payload.r#type.as_str(), item.map_or("", |item| &item.r#type)) {
            ("task_started", _) => self.begin_marked_turn(payload.turn_id.text(), at, events),
            ("user_message", _) | (_, "UserMessage") => {
                let words = own_words(text().unwrap_or_default()).to_owned();
                if self.marks_turns {
                    self.tell(Event::Prompt(words), events);
                } else {
                    self.release_prompt(events);
                    self.held_prompt = Some((at, words));
                    if !self.is_copying {
                        self.release_prompt(events);
                    }
                }
            }
            ("agent_message", _) | (_, "AgentMessage") => self.say(text(), at, events),
            ("task_complete", _) => {
                if self.last_said.is_none() {
                    self.say(payload.last_agent_message.text(), at, events);
                }
                let failure = payload.error.0.as_ref().map(|error| error.cause());
                self.tell(Event::TurnState(at, failure.map_or(TurnState::Succeeded, TurnState::Failed)), events);
            }
            ("turn_aborted", _) => self.tell(Event::TurnState(at, TurnState::Failed(interrupted(SPEC.name))), events),
            ("thread_settings_applied", _) => {
                let tier = payload.thread_settings.0.as_ref().and_then(|settings| settings.service_tier.0.as_deref());
                self.tier = tier.and_then(Service::tier_named);
            }
            ("token_count", _) if !self.has_records => {
                if let Some(info) = &payload.info {
                    self.take_count(info.0.as_ref().ok_or(Unreadable::Counts)?, at, events)?;
                }
            }
            (_, "SubAgentActivity") if !self.is_copying => {
                if let Some(thread) = item.and_then(|item| item.agent_thread_id.text()) {
                    events.push(Event::SubagentStarted { thread: thread.to_owned(), is_over: false });
                }
            }
            ("item_completed", _) if !self.is_copying => {
                if let Some(item) = item {
                    self.take_step(item, events);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn say(&mut self, text: Option<&str>, at: Timestamp, events: &mut Vec<Event>) {
        if let Some(text) = text.filter(|&text| Some(text) != self.last_said.as_deref() && !self.is_copying) {
            self.last_said = Some(text.to_owned());
            self.tell(Event::Said(at, text.to_owned()), events);
        }
    }

    fn begin_marked_turn(&mut self, id: Option<&str>, at: Timestamp, events: &mut Vec<Event>) {
        self.release_prompt(events);
        self.marks_turns = true;
        // A turn that is older than its thread is the parent's.
        let has_parent = self.meta.forked_from_id.0.is_some() || !self.is_main();
        let began = id.and_then(time_in).zip(time_in(&self.thread));
        self.is_copying = has_parent && began.is_some_and(|(turn, thread)| turn < thread);
        self.begin_turn(TurnStart::new(id.map_or_else(|| id_by_time(&self.thread, at), str::to_owned), at), events);
    }

    /// Begins the turn of the prompt that is held. A fork of an old release knows a turn only by its number.
    fn release_prompt(&mut self, events: &mut Vec<Event>) {
        let Some((at, words)) = self.held_prompt.take() else { return };
        self.prompts += 1;
        let mut start = TurnStart::new(id_by_time(&self.thread, at), at);
        start.id_in_forks = Some(format!("{}#{}", self.thread, self.prompts));
        if self.is_copying {
            let parent = self.meta.forked_from_id.text().unwrap_or_default();
            let own_id = std::mem::replace(&mut start.id, format!("{parent}#{}", self.prompts));
            self.tell(Event::NotATurn(own_id), events);
        }
        self.begin_turn(start, events);
        self.tell(Event::Prompt(words), events);
        // Nothing marks the end of such a turn.
        self.tell(Event::TurnState(at, TurnState::Answered), events);
    }

    fn begin_turn(&mut self, mut start: TurnStart, events: &mut Vec<Event>) {
        self.calls.clear();
        self.last_said = None;
        self.last_count = None;
        start.is_copy = self.is_copying;
        start.folder = self.meta.cwd.text().map(Into::into);
        start.origin = self.meta.origin().map(Into::into);
        start.branch = self.meta.branch().map(Into::into);
        self.tell(Event::TurnStart(start), events);
        if self.meta.is_interactive() {
            self.tell(Event::Interactive, events);
        }
    }

    fn take_record(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        self.has_records = true;
        let id = payload.response_id.text().ok_or(Unreadable::Shape)?;
        let tokens = payload.usage.0.map(Usage::tokens).filter(|it| it.is_plausible()).ok_or(Unreadable::Counts)?;
        // The first record of a thread may follow the count of its own request.
        let counted = self.last_count.take().filter(|&(_, counted)| counted == tokens);
        let key = counted.map_or_else(|| Request::key_of(id), |(key, _)| key);
        let mut request = self.request(key, payload.model.text(), tokens, at);
        request.id = Some(id.to_owned());
        request.turn = payload.root_turn_id.text().map(str::to_owned);
        request.running_total = payload.thread_token_usage.0.map(Usage::tokens);
        self.add(request, events);
        Ok(())
    }

    fn take_count(&mut self, count: &TokenCount, at: Timestamp, events: &mut Vec<Event>) -> Result<(), Unreadable> {
        self.release_prompt(events);
        let (total, last) = (count.total_token_usage, count.last_token_usage);
        if !last.tokens().is_plausible() {
            return Err(Unreadable::Counts);
        }
        // A count is repeated, and the first of a fork is its parent's last, unless the fork counts from zero.
        let before = self.total.replace(total);
        let is_first_of_a_fork = before.is_none() && self.meta.forked_from_id.0.is_some();
        if before == Some(total) || (is_first_of_a_fork && total != last) {
            return Ok(());
        }
        let mut request = self.request(Request::key_of((total, last)), None, last.tokens(), at);
        request.running_total = Some(total.tokens());
        request.is_inferred = true;
        self.last_count = Some((request.key, request.tokens));
        if is_first_of_a_fork && !self.is_main() {
            // An earlier reader left this one out, and knew the subagent by its next.
            events.extend((!self.is_copying).then_some(Event::Request(request)));
        } else {
            self.add(request, events);
        }
        Ok(())
    }

    fn request(&mut self, key: u64, model: Option<&str>, tokens: Tokens, at: Timestamp) -> Request {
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

    fn add(&mut self, request: Request, events: &mut Vec<Event>) {
        if self.is_main() {
            return events.push(Event::Request(request));
        }
        // What a subagent has copied is in the file of its parent, in the same session.
        if self.is_copying {
            return;
        }
        if request.turn.is_none() && !std::mem::replace(&mut self.has_named_its_own_turn, true) {
            let turn = id_by_time(self.meta.stated_ancestor().unwrap_or(&self.thread), request.at);
            events.push(Event::SubagentAlone { thread: self.thread.clone(), turn });
        }
        events.push(Event::Request(request));
    }

    fn take_call(&mut self, payload: &Payload, at: Timestamp, events: &mut Vec<Event>) {
        let Some(id) = payload.call_id.text() else { return };
        match (payload.r#type.as_str(), payload.name.text()) {
            (kind @ ("function_call" | "custom_tool_call"), Some(tool)) => {
                let mut call = Call::new(tool, kind_of(tool), at);
                if let Some(script) = payload.script() {
                    call.ran(&script);
                }
                call.in_subagent = !self.is_main();
                if kind == "custom_tool_call" {
                    self.script = Some(id.to_owned());
                }
                self.calls.insert(id.to_owned());
                self.last_said = None;
                events.push(Event::ToolStart(id.to_owned(), call));
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                events.push(Event::ToolEnd { id: id.to_owned(), at, background_id: None });
            }
            _ => {}
        }
    }

    /// A step is a call of its own, or one of the commands of a script.
    fn take_step(&self, item: &Item, events: &mut Vec<Event>) {
        let Some(id) = item.id.text() else { return };
        let call = match (self.calls.contains(id), &self.script) {
            (true, _) => id.to_owned(),
            (false, Some(call)) => {
                events.extend(item.script().map(|script| Event::ToolRan { id: call.clone(), script }));
                call.clone()
            }
            (false, None) => return,
        };
        if item.has_failed() {
            events.push(Event::ToolFailed(call));
        }
    }
}
