//! The tool calls of a run, and where its time went.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    sync::Arc,
};

use loupe_runs::{
    record::{CallKind, Timing},
    value::{Count, Timestamp},
};

use crate::{Event, signature};

/// Later calls are left out, so that neither the memory nor the spool grows without end.
const MOST_CALLS: usize = 20_000;
const IDLE_AFTER_MS: i64 = 300_000;

/// One call of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The tool.
    pub tool: String,
    /// What it does.
    pub kind: CallKind,
    /// When it began.
    pub started_at: Timestamp,
    /// When its result came.
    pub ended_at: Option<Timestamp>,
    /// Whether that was an error.
    pub is_error: Option<bool>,
    /// Whether a subagent made it.
    pub in_subagent: bool,
    /// The background task that it started.
    pub background_id: Option<String>,
    /// The background task that it reads.
    pub waits_on: Option<String>,
    /// The program and subcommand of each command that it ran.
    pub commands: Vec<String>,
}

impl Call {
    /// A call of the main conversation that has no result yet.
    pub fn new(tool: impl Into<String>, kind: CallKind, started_at: Timestamp) -> Self {
        Self {
            tool: tool.into(),
            kind,
            started_at,
            ended_at: None,
            is_error: None,
            in_subagent: false,
            background_id: None,
            waits_on: None,
            commands: Vec::new(),
        }
    }

    /// Notes that it ran a shell script. Only the programs and their subcommands are kept, never another argument.
    pub fn ran(&mut self, script: &str) {
        self.kind = CallKind::Shell;
        signature::add_those_of(script, &mut self.commands);
    }

    /// Its commands, else its tool.
    pub fn signatures(&self) -> &[String] {
        if self.commands.is_empty() { std::slice::from_ref(&self.tool) } else { &self.commands }
    }
}

/// Up to 20,000 calls by the agent's ids of them, and the moments at which the agent was at work.
#[derive(Debug, Clone, Default)]
pub struct Calls {
    /// A session and its turns share them.
    in_order: Vec<Arc<Call>>,
    places: HashMap<String, usize>,
    /// For each minute with a sign of work, the first and the last.
    signs: BTreeMap<i64, (i64, i64)>,
}

impl Calls {
    /// The calls of one turn, which has worked at these `moments` and those of the calls.
    pub(crate) fn of_turn(mut calls: Vec<Arc<Call>>, moments: impl Iterator<Item = Timestamp>) -> Self {
        calls.truncate(MOST_CALLS);
        let mut turn = Self::default();
        for at in moments.chain(calls.iter().flat_map(|call| [Some(call.started_at), call.ended_at]).flatten()) {
            turn.note_work(at);
        }
        Self { in_order: calls, ..turn }
    }

    /// Adds the calls of a later turn.
    pub(crate) fn append(&mut self, mut later: Self) {
        self.in_order.append(&mut later.in_order);
        self.in_order.truncate(MOST_CALLS);
        for (first, last) in later.signs.into_values() {
            self.note_work(Timestamp::from_unix_millis(first));
            self.note_work(Timestamp::from_unix_millis(last));
        }
    }

    /// Adds a call however many there are, unless its id is known. Returns whether it did.
    pub(crate) fn add(&mut self, id: String, call: Arc<Call>) -> bool {
        let Entry::Vacant(unknown) = self.places.entry(id) else { return false };
        unknown.insert(self.in_order.len());
        self.in_order.push(call);
        true
    }

    /// The place of a call among those [found](Self::as_found).
    pub(crate) fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Takes what an event says of a call.
    pub(crate) fn take(&mut self, event: &Event) {
        match event {
            Event::ToolStart(id, call) if !self.is_full() => drop(self.add(id.clone(), Arc::new(call.clone()))),
            Event::ToolRan { id, script } => self.change(id, |call| call.ran(script)),
            Event::ToolFailed(id) => self.change(id, |call| call.is_error = Some(true)),
            Event::ToolEnd { id, at, background_id } => self.change(id, |call| {
                call.ended_at = Some(*at);
                call.is_error.get_or_insert(false);
                call.background_id.clone_from(background_id);
            }),
            _ => {}
        }
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut Call)) {
        if let Some(&place) = self.places.get(id) {
            change(Arc::make_mut(&mut self.in_order[place]));
        }
    }

    /// Notes a moment at which the agent did anything. Long pauses between such moments are idle time.
    pub(crate) fn note_work(&mut self, at: Timestamp) {
        let ms = at.unix_millis();
        let (first, last) = self.signs.entry(ms.div_euclid(60_000)).or_insert((ms, ms));
        (*first, *last) = (ms.min(*first), ms.max(*last));
    }

    /// Whether later calls are left out.
    pub fn is_full(&self) -> bool {
        self.in_order.len() >= MOST_CALLS
    }

    /// The calls as they became known, so each keeps its place.
    pub fn as_found(&self) -> &[Arc<Call>] {
        &self.in_order
    }

    /// The calls, by their starts.
    pub fn by_start(&self) -> Vec<&Call> {
        let mut calls: Vec<_> = self.in_order.iter().map(Arc::as_ref).collect();
        calls.sort_by_key(|call| call.started_at);
        calls
    }

    /// The time in the main conversation's calls, with overlaps counted once, and the pauses of over five minutes.
    /// `None` where there was no sign of work.
    pub fn timing(&self) -> Option<Timing> {
        self.signs.first_key_value()?;
        let (mut in_tools, mut covered_until) = (0, Timestamp::MIN);
        for call in self.by_start().into_iter().filter(|call| !call.in_subagent) {
            let end = call.ended_at.unwrap_or(call.started_at);
            in_tools += end.since(call.started_at.max(covered_until)).as_millis() as u64;
            covered_until = covered_until.max(end);
        }
        let pauses = self.signs.values().zip(self.signs.values().skip(1)).map(|((_, last), (next, _))| next - last);
        let idle: i64 = pauses.filter(|&pause| pause > IDLE_AFTER_MS).sum();

        let mut timing = Timing::default();
        timing.tool_time_ms = (!self.is_full()).then(|| Count::new(in_tools));
        timing.idle_gap_ms = Some(Count::new(idle.unsigned_abs()));
        Some(timing)
    }
}
