//! The events of one session, as turns.
//!
//! [`Fold::take`] only files each event, so the order in which files are read does not matter. [`Fold::history`] then
//! gives each subagent's work to its turn, and each total to the turns that it holds.

mod billing;
mod history;
mod subagents;
mod tail;

use std::{collections::HashMap, sync::Arc};

pub(crate) use billing::Stated;
use loupe_runs::{record::CallKind, value::Timestamp};
use subagents::{Started, Subagents};

use crate::{Call, Calls, Event, Request, Spec, Tokens, TurnStart, TurnState, turn::id_by_time};

#[derive(Debug, Clone)]
pub(crate) struct Fold {
    spec: &'static Spec,
    pub(crate) session: String,
    drafts: Vec<Draft>,
    /// The place of each turn in `drafts`, by its id.
    turns_by_id: HashMap<String, usize>,
    requests: Vec<Filed>,
    /// The place of each request in `requests`, by its key.
    requests_by_key: HashMap<u64, usize>,
    calls: Calls,
    /// For each of `calls`, the place of its turn; `None` for a subagent's.
    turns_of_calls: Vec<Option<usize>>,
    /// The place of the first turn that has changed since the last [tail](Self::take_tail).
    changed_from: usize,
    /// How many of `not_turns` earlier tails have had.
    told_not_turns: usize,
    stated: Vec<Stated>,
    subagents: Subagents,
    not_turns: Vec<String>,
    /// The first lines of a file are gone, and no totals have come since.
    lacks_start: bool,
    pub(crate) forked_from: Option<String>,
    pub(crate) is_interactive: bool,
    pub(crate) is_paused: bool,
}

/// The turn that the lines of one file are in.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Place(Option<usize>);

/// What a fork needs of the session that it was made from.
#[derive(Debug, Default)]
pub(crate) struct Inheritance<'a> {
    /// The true id of each turn, by the id that a fork gives its copy.
    pub(crate) ids: HashMap<&'a str, &'a str>,
    pub(crate) totals: &'a [Stated],
}

/// A turn as its own lines tell it.
#[derive(Debug, Clone)]
struct Draft {
    start: TurnStart,
    is_new: bool,
    prompt: Option<String>,
    is_command: bool,
    state: TurnState,
    last_sign: Timestamp,
    model: Option<String>,
    has_answer: bool,
    has_compaction: bool,
    has_uncounted_request: bool,
    /// One of its lines cannot be read.
    has_gap: bool,
    started: Vec<Started>,
}

#[derive(Debug, Clone)]
struct Filed {
    request: Request,
    /// `None` for a subagent's, whose turn may not be known yet.
    turn: Option<usize>,
    is_new: bool,
}

impl Fold {
    pub(crate) fn new(spec: &'static Spec, session: &str) -> Self {
        Self {
            spec,
            session: session.to_owned(),
            drafts: Vec::new(),
            turns_by_id: HashMap::new(),
            requests: Vec::new(),
            requests_by_key: HashMap::new(),
            calls: Calls::default(),
            turns_of_calls: Vec::new(),
            changed_from: 0,
            told_not_turns: 0,
            stated: Vec::new(),
            subagents: Subagents::default(),
            not_turns: Vec::new(),
            lacks_start: false,
            forked_from: None,
            is_interactive: false,
            is_paused: false,
        }
    }

    /// Files an event. It `is_new` unless it is from the past of the run that is watched.
    pub(crate) fn take(&mut self, place: &mut Place, event: Event, is_new: bool) {
        self.note_change(*place, &event);
        match event {
            Event::TurnStart(start) => *place = Place(Some(self.begin_turn(start, is_new))),
            Event::Request(request) => self.take_request(place, request, is_new),
            Event::Totals(totals) => {
                // A file that was replaced is read again from its start.
                if self.stated.iter().all(|stated| stated.totals != totals) {
                    let at = self.drafts.last().map_or(Timestamp::MIN, |draft| draft.last_sign);
                    let lacks_turns = std::mem::take(&mut self.lacks_start);
                    self.stated.push(Stated { turns: self.drafts.len(), at, totals, lacks_turns, is_new });
                }
            }
            Event::ToolStart(id, call) => self.take_call(*place, id, call, is_new),
            Event::ToolRan { .. } | Event::ToolEnd { .. } => self.calls.take(&event),
            Event::ToolFailed(ref id) => {
                self.subagents.note_failed_call(id);
                self.calls.take(&event);
            }
            Event::SubagentSeen { thread, call, has_answered } => self.subagents.note_lines(thread, call, has_answered),
            Event::SubagentAlone { thread, turn } => self.subagents.alone.push((thread, turn)),
            Event::ForkOf(parent) => self.forked_from = Some(parent),
            Event::StartMissing => self.lacks_start = true,
            Event::Interactive => self.is_interactive |= is_new,
            Event::NotATurn(id) => self.not_turns.push(id),
            Event::TurnState(at, state @ TurnState::Failed(_)) if place.0.is_none() && self.drafts.is_empty() => {
                *place = Place(Some(self.begin_turn(TurnStart::new(id_by_time(&self.session, at), at), is_new)));
                self.take(place, Event::TurnState(at, state), is_new);
            }
            event => {
                if let Some(draft) = place.0.map(|place| &mut self.drafts[place]) {
                    draft.take(event);
                }
            }
        }
    }

    /// Notes that a line cannot be read.
    pub(crate) fn note_gap(&mut self, place: Place) {
        if let Some(place) = place.0.or(self.drafts.len().checked_sub(1)) {
            self.drafts[place].has_gap = true;
            self.changed_from = self.changed_from.min(place);
        }
    }

    fn begin_turn(&mut self, start: TurnStart, is_new: bool) -> usize {
        if let Some(&known) = self.turns_by_id.get(&start.id) {
            return known;
        }
        self.turns_by_id.insert(start.id.clone(), self.drafts.len());
        self.drafts.push(Draft::new(start, is_new));
        self.drafts.len() - 1
    }

    fn take_call(&mut self, place: Place, id: String, call: Call, is_new: bool) {
        let turn = if call.in_subagent { None } else { place.0 };
        if call.in_subagent && call.kind == CallKind::Subagent {
            self.subagents.note_nested_call(id.clone(), call.started_at);
        } else if let Some(place) = place.0 {
            self.drafts[place].has_answer = true;
        }
        if is_new && self.calls.add(id, Arc::new(call)) {
            self.turns_of_calls.push(turn);
        }
    }

    fn take_request(&mut self, place: &mut Place, request: Request, is_new: bool) {
        let is_main = request.thread.is_none();
        if let Some(&known) = self.requests_by_key.get(&request.key) {
            let filed = &mut self.requests[known];
            let has_more = request.tokens.output > filed.request.tokens.output;
            if is_main && filed.turn.is_none() {
                // A subagent's file, which repeats the main conversation, was read first.
                *filed = Filed { request, turn: place.0, is_new };
            } else if has_more || (request.tokens.output == filed.request.tokens.output && is_main) {
                filed.request.tokens = if has_more { request.tokens } else { filed.request.tokens };
                filed.request.context = filed.request.context.max(request.context);
                filed.request.cost = request.cost.or(filed.request.cost);
                filed.request.at = if has_more { request.at } else { filed.request.at };
                filed.request.id = request.id.or(filed.request.id.take());
                filed.request.is_inferred &= request.is_inferred;
                if request.service != crate::Service::default() {
                    filed.request.service = request.service;
                }
            }
            return;
        }
        if is_main && place.0.is_none() {
            let start = TurnStart::new(id_by_time(&self.session, request.at), request.at);
            *place = Place(Some(self.begin_turn(start, is_new)));
        }
        let turn = if is_main { place.0 } else { None };
        if let Some(draft) = turn.map(|turn| &mut self.drafts[turn]) {
            draft.last_sign = draft.last_sign.max(request.at);
        }
        self.requests_by_key.insert(request.key, self.requests.len());
        self.requests.push(Filed { request, turn, is_new });
    }

    /// The session that this one is a fork of, if its totals or its ids are needed.
    pub(crate) fn parent_if_needed(&self) -> Option<&str> {
        let has_renamed_copies =
            self.drafts.iter().any(|draft| draft.start.is_copy && draft.start.id_in_forks.is_some());
        let parent = self.forked_from.as_deref()?;
        (has_renamed_copies || !self.spec.lists_every_request).then_some(parent)
    }

    /// For each turn that a fork knows by another id: that id, and the turn's own.
    pub(crate) fn ids_in_forks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.drafts.iter().filter_map(|draft| Some((draft.start.id_in_forks.as_deref()?, draft.start.id.as_str())))
    }

    pub(crate) fn stated(&self) -> &[Stated] {
        &self.stated
    }

    pub(crate) fn stated_mut(&mut self) -> &mut [Stated] {
        &mut self.stated
    }

    /// The place of the latest turn, if that is new.
    pub(crate) fn latest_new_turn(&self) -> Option<Place> {
        let latest = self.drafts.len().checked_sub(1)?;
        let is_copy = self.drafts[latest].start.is_copy
            || self.requests.iter().any(|filed| filed.turn == Some(latest) && filed.request.is_copy);
        (self.drafts[latest].is_new && !is_copy).then_some(Place(Some(latest)))
    }

    /// Whether any totals have come since the latest turn began.
    pub(crate) fn has_final_totals(&self) -> bool {
        self.stated.last().is_some_and(|stated| stated.turns == self.drafts.len())
    }

    pub(crate) fn has_new_requests(&self) -> bool {
        self.requests.iter().any(|filed| filed.is_new)
    }

    /// Whether it had made requests of its own before the run that is watched, and not only copied some.
    pub(crate) fn has_own_past(&self) -> bool {
        self.requests.iter().any(|filed| !filed.is_new && !filed.request.is_copy)
    }

    pub(crate) fn has_past(&self) -> bool {
        self.drafts.first().is_some_and(|first| !first.is_new)
            || self.requests.first().is_some_and(|first| !first.is_new)
    }

    /// What the main conversation had spent before the run that is watched.
    pub(crate) fn past_total(&self) -> Option<Tokens> {
        let mut total: Option<Tokens> = None;
        for Filed { request, .. } in self.requests.iter().filter(|filed| !filed.is_new && filed.turn.is_some()) {
            total = Some(request.running_total.unwrap_or(total.unwrap_or_default() + request.tokens));
        }
        total
    }

    /// The ids of the turns that are new and no copies, also of those that make no run of their own.
    pub(crate) fn new_turn_ids(&self) -> Vec<&str> {
        let mut is_own: Vec<_> = self.drafts.iter().map(|draft| draft.is_new && !draft.start.is_copy).collect();
        // Whatever comes before a copy is one too.
        if let Some(last_copy) =
            self.requests.iter().filter(|filed| filed.request.is_copy).filter_map(|it| it.turn).max()
        {
            is_own[..=last_copy].fill(false);
        }
        self.drafts.iter().zip(is_own).filter(|(_, is_own)| *is_own).map(|(draft, _)| draft.start.id.as_str()).collect()
    }
}

impl Draft {
    fn new(start: TurnStart, is_new: bool) -> Self {
        Self {
            last_sign: start.at,
            start,
            is_new,
            prompt: None,
            is_command: false,
            state: TurnState::Working,
            model: None,
            has_answer: false,
            has_compaction: false,
            has_uncounted_request: false,
            has_gap: false,
            started: Vec::new(),
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Prompt(text) if self.prompt.is_none() => self.prompt = Some(first_line_of(&text)),
            Event::Command(text) if self.prompt.is_none() => {
                self.prompt = Some(first_line_of(&text));
                self.is_command = true;
            }
            Event::TurnState(at, state) => {
                self.last_sign = self.last_sign.max(at);
                self.state = state;
            }
            Event::Said(..) => self.has_answer = true,
            Event::Model(model) => self.model = Some(model),
            Event::UncountedRequest => self.has_uncounted_request = true,
            Event::Compaction => self.has_compaction = true,
            Event::SubagentStarted { thread, is_over } => self.started.push(Started { thread, is_over }),
            _ => {}
        }
    }
}

fn first_line_of(text: &str) -> String {
    text.trim_start().lines().next().unwrap_or_default().to_owned()
}
