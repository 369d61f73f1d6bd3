//! Turning the events of one session into turns.
//!
//! [`Fold::apply`] only records each event, so the order in which files are read does not matter. [`Fold::history`]
//! then gives each subagent's work to its turn, and each statement of totals to the turns that it covers.
//!
//! An event is *new* unless it is from before the run that is being watched. In an import, every event is new.

mod billing;
mod draft;
mod history;
mod placement;
mod subagents;
mod tail;

use std::sync::Arc;

pub(crate) use billing::Statement;
use draft::Draft;
use hashbrown::HashMap;
use loupe_runs::{record::CallKind, value::Timestamp};
use subagents::Subagents;

use crate::{
    Call, Calls, Event, Request, Service, Spec, Tokens, Totals, TurnStart, TurnState, model::turn::id_by_time,
};

/// All that the events of one session have said so far.
#[derive(Debug, Clone)]
pub(crate) struct Fold {
    spec: &'static Spec,
    /// The agent's id of the session.
    pub(crate) session: String,
    /// The turns of the main conversation, in the order in which they were read.
    drafts: Vec<Draft>,
    /// The index of each turn in `drafts`, by its id.
    turns_by_id: HashMap<String, usize>,
    requests: Vec<RequestEntry>,
    /// The index of each request in `requests`, by its key.
    requests_by_key: HashMap<u64, usize>,
    calls: Calls,
    /// For each of `calls`, the index of its turn. It is `None` for a subagent's call.
    turns_of_calls: Vec<Option<usize>>,
    /// The index of the first turn that has changed since the last [tail](Self::take_tail).
    first_changed_turn: usize,
    /// The number of `not_turns` that earlier tails have reported.
    reported_not_turn_count: usize,
    statements: Vec<Statement>,
    subagents: Subagents,
    /// The ids that may have been imported as turns, but are not turns.
    not_turns: Vec<String>,
    /// Whether the first lines of a file are gone, and no totals have come since.
    lacks_start: bool,
    /// The id of the session that this one is a fork of.
    pub(crate) forked_from: Option<String>,
    /// Whether a person drives the session.
    pub(crate) is_interactive: bool,
    /// See [`SessionReader::set_paused`](crate::SessionReader::set_paused).
    pub(crate) is_paused: bool,
}

/// The index of the turn that one file's lines are in at present. It is `None` until the file begins a turn.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CurrentTurn(Option<usize>);

/// What a fork needs from the session that it was made from.
#[derive(Debug, Default)]
pub(crate) struct Inheritance<'a> {
    /// The original id of each turn, by the id that a fork gives its copy.
    pub(crate) original_ids: HashMap<&'a str, &'a str>,
    pub(crate) statements: &'a [Statement],
}

/// A request, with what the fold knew when it read it.
#[derive(Debug, Clone)]
struct RequestEntry {
    request: Request,
    /// The index of its turn. It is `None` for a subagent's request, whose turn may not be known yet.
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
            first_changed_turn: 0,
            reported_not_turn_count: 0,
            statements: Vec::new(),
            subagents: Subagents::default(),
            not_turns: Vec::new(),
            lacks_start: false,
            forked_from: None,
            is_interactive: false,
            is_paused: false,
        }
    }

    /// Records an event from a file whose lines are in the `current` turn. An event that begins a turn moves `current`.
    pub(crate) fn apply(&mut self, current: &mut CurrentTurn, event: Event, is_new: bool) {
        self.note_change(*current, &event);
        match event {
            Event::TurnStart(start) => *current = self.begin_turn(start, is_new),
            Event::Request(request) => self.add_request(current, request, is_new),
            Event::Totals(totals) => self.add_statement(totals, is_new),
            Event::ToolStart(id, call) => self.add_call(*current, id, call, is_new),
            Event::ToolRan { .. } | Event::ToolEnd { .. } => self.calls.apply(&event),
            Event::ToolFailed(ref id) => {
                self.subagents.note_failed_call(id);
                self.calls.apply(&event);
            }
            Event::SubagentSeen { thread, call, has_answered } => self.subagents.note_lines(thread, call, has_answered),
            Event::SubagentAlone { thread, turn } => self.subagents.note_fallback_turn(thread, turn),
            Event::ForkOf(parent) => self.forked_from = Some(parent),
            Event::StartMissing => self.lacks_start = true,
            Event::Interactive => self.is_interactive |= is_new,
            Event::NotATurn(id) => self.not_turns.push(id),
            // A failure before the session's first prompt gets a turn of its own.
            Event::TurnState(at, TurnState::Failed(_)) if current.0.is_none() && self.drafts.is_empty() => {
                *current = self.begin_unnamed_turn(at, is_new);
                self.apply(current, event, is_new);
            }
            event => {
                if let Some(turn) = current.0 {
                    self.drafts[turn].apply(event);
                }
            }
        }
    }

    /// Notes that a line cannot be read. If its file is in no turn, the gap counts against the session's last turn.
    pub(crate) fn note_gap(&mut self, current: CurrentTurn) {
        if let Some(turn) = current.0.or(self.last_turn()) {
            self.drafts[turn].has_gap = true;
            self.first_changed_turn = self.first_changed_turn.min(turn);
        }
    }

    /// The id of the session that this one is a fork of, if that session's totals or ids are needed.
    pub(crate) fn parent_if_needed(&self) -> Option<&str> {
        let parent = self.forked_from.as_deref()?;
        let needs_ids = self.drafts.iter().any(|draft| draft.start.is_copy && draft.start.id_in_forks.is_some());
        let needs_totals = !self.spec.lists_every_request;
        if needs_ids || needs_totals { Some(parent) } else { None }
    }

    /// For each turn that a fork knows by another id: that id, and the turn's own.
    pub(crate) fn ids_in_forks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.drafts.iter().filter_map(|draft| Some((draft.start.id_in_forks.as_deref()?, draft.start.id.as_str())))
    }

    pub(crate) fn statements(&self) -> &[Statement] {
        &self.statements
    }

    pub(crate) fn statements_mut(&mut self) -> &mut [Statement] {
        &mut self.statements
    }

    /// The last turn, if it is new and no copy.
    pub(crate) fn last_turn_if_new(&self) -> Option<CurrentTurn> {
        let last = self.last_turn()?;
        let is_copy = self.drafts[last].start.is_copy
            || self.requests.iter().any(|entry| entry.turn == Some(last) && entry.request.is_copy);
        if is_copy || !self.drafts[last].is_new {
            return None;
        }
        Some(CurrentTurn(Some(last)))
    }

    /// Whether any totals have come since the last turn began.
    pub(crate) fn has_final_totals(&self) -> bool {
        self.statements.last().is_some_and(|statement| statement.turn_count == self.drafts.len())
    }

    pub(crate) fn has_new_requests(&self) -> bool {
        self.requests.iter().any(|entry| entry.is_new)
    }

    /// Whether the session made requests of its own before the watched run. Copied requests do not count.
    pub(crate) fn has_own_past(&self) -> bool {
        self.requests.iter().any(|entry| !entry.is_new && !entry.request.is_copy)
    }

    /// Whether the session begins with a turn or a request from before the watched run.
    pub(crate) fn has_past(&self) -> bool {
        self.drafts.first().is_some_and(|first| !first.is_new)
            || self.requests.first().is_some_and(|first| !first.is_new)
    }

    /// What the main conversation had spent before the watched run.
    pub(crate) fn past_total(&self) -> Tokens {
        let mut total = Tokens::default();
        for entry in &self.requests {
            // A running total that the agent states replaces the sum so far.
            if !entry.is_new && entry.turn.is_some() {
                total = entry.request.running_total.unwrap_or(total + entry.request.tokens);
            }
        }
        total
    }

    /// The ids of the turns that are new and no copies, including those that make no run of their own.
    pub(crate) fn new_turn_ids(&self) -> Vec<&str> {
        // A turn with a copied request is a copy, and so is every turn before it.
        let copies = self.requests.iter().filter(|entry| entry.request.is_copy);
        let after_copies = match copies.filter_map(|entry| entry.turn).max() {
            Some(last_copy) => &self.drafts[last_copy + 1..],
            None => &self.drafts[..],
        };
        after_copies
            .iter()
            .filter(|draft| draft.is_new && !draft.start.is_copy)
            .map(|draft| draft.start.id.as_str())
            .collect()
    }

    fn last_turn(&self) -> Option<usize> {
        self.drafts.len().checked_sub(1)
    }

    /// Adds a turn, or returns to the one that has its id.
    fn begin_turn(&mut self, start: TurnStart, is_new: bool) -> CurrentTurn {
        if let Some(&index) = self.turns_by_id.get(&start.id) {
            return CurrentTurn(Some(index));
        }
        let index = self.drafts.len();
        self.turns_by_id.insert(start.id.clone(), index);
        self.drafts.push(Draft::new(start, is_new));
        CurrentTurn(Some(index))
    }

    /// Begins a turn for an event that comes before any turn of its file.
    fn begin_unnamed_turn(&mut self, at: Timestamp, is_new: bool) -> CurrentTurn {
        self.begin_turn(TurnStart::new(id_by_time(&self.session, at), at), is_new)
    }

    fn add_statement(&mut self, totals: Totals, is_new: bool) {
        // A file that was replaced is read again from its start, and repeats its totals.
        if self.statements.iter().any(|statement| statement.totals == totals) {
            return;
        }
        self.statements.push(Statement {
            turn_count: self.drafts.len(),
            at: self.drafts.last().map_or(Timestamp::MIN, |draft| draft.last_activity),
            totals,
            lacks_turns: self.lacks_start,
            is_new,
        });
        self.lacks_start = false;
    }

    fn add_call(&mut self, current: CurrentTurn, id: String, call: Call, is_new: bool) {
        // A subagent may start another one. Any other call shows that the model has answered in the current turn.
        if call.in_subagent && call.kind == CallKind::Subagent {
            self.subagents.note_nested_call(id.clone(), call.started_at);
        } else if let Some(turn) = current.0 {
            self.drafts[turn].has_answer = true;
        }

        let turn = if call.in_subagent { None } else { current.0 };
        if is_new && self.calls.insert(id, Arc::new(call)) {
            self.turns_of_calls.push(turn);
        }
    }

    fn add_request(&mut self, current: &mut CurrentTurn, request: Request, is_new: bool) {
        let is_main = request.thread.is_none();

        if let Some(&index) = self.requests_by_key.get(&request.key) {
            let entry = &mut self.requests[index];
            if is_main && entry.turn.is_none() {
                // A subagent's file, which repeats the main conversation, was read first.
                *entry = RequestEntry { request, turn: current.0, is_new };
            } else {
                entry.merge(request);
            }
            return;
        }

        if is_main && current.0.is_none() {
            *current = self.begin_unnamed_turn(request.at, is_new);
        }
        let turn = if is_main { current.0 } else { None };
        if let Some(turn) = turn {
            self.drafts[turn].note_activity(request.at);
        }
        self.requests_by_key.insert(request.key, self.requests.len());
        self.requests.push(RequestEntry { request, turn, is_new });
    }
}

impl RequestEntry {
    /// Merges in a repeat of this request.
    ///
    /// A repeat with more output replaces the tokens and the time. One with the same output only adds details, and only
    /// if it is from the main conversation. Any other repeat is ignored.
    fn merge(&mut self, repeat: Request) {
        let request = &mut self.request;
        if repeat.tokens.output > request.tokens.output {
            request.tokens = repeat.tokens;
            request.at = repeat.at;
        } else if repeat.tokens.output < request.tokens.output || repeat.thread.is_some() {
            return;
        }

        request.context = request.context.max(repeat.context);
        request.cost = repeat.cost.or(request.cost);
        request.is_inferred &= repeat.is_inferred;
        if repeat.id.is_some() {
            request.id = repeat.id;
        }
        if repeat.service != Service::default() {
            request.service = repeat.service;
        }
    }
}
