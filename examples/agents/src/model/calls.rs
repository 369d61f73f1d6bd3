//! The tool calls of a run, and where its time went.

use std::{collections::BTreeMap, sync::Arc};

use hashbrown::{HashMap, hash_map::Entry};
use loupe_runs::{
    record::Timing,
    value::{Count, Timestamp},
};

use crate::{Call, Event};

/// Later calls are left out, so that neither the memory nor the spool grows without end.
const MAX_CALLS: usize = 20_000;
/// A longer pause in the agent's activity is idle time.
const IDLE_AFTER_MS: i64 = 300_000;
const MINUTE_MS: i64 = 60_000;

/// Up to 20,000 tool calls, and the times at which the agent was active.
#[derive(Debug, Clone, Default)]
pub struct Calls {
    /// The calls in the order in which they were found. A session and its turns share them.
    in_order: Vec<Arc<Call>>,
    /// The index of each call in `in_order`, by the agent's id of it.
    indexes: HashMap<String, usize>,
    /// The minutes in which the agent was active, by their number since the Unix epoch.
    active_minutes: BTreeMap<i64, ActiveSpan>,
}

/// The first and the last activity within one minute, in Unix milliseconds.
#[derive(Debug, Clone, Copy)]
struct ActiveSpan {
    first: i64,
    last: i64,
}

impl Calls {
    /// Whether later calls are left out.
    pub fn is_full(&self) -> bool {
        self.in_order.len() >= MAX_CALLS
    }

    /// The calls in the order in which they were found, so that each keeps its index as more are added.
    pub fn as_found(&self) -> &[Arc<Call>] {
        &self.in_order
    }

    /// The calls in the order of their starts.
    pub fn by_start(&self) -> Vec<&Call> {
        let mut calls: Vec<_> = self.in_order.iter().map(Arc::as_ref).collect();
        calls.sort_by_key(|call| call.started_at);
        calls
    }

    /// The time in the main conversation's calls, with overlaps counted once, and the time in pauses of over five
    /// minutes. Returns `None` if there was no activity.
    pub fn timing(&self) -> Option<Timing> {
        if self.active_minutes.is_empty() {
            return None;
        }
        let mut timing = Timing::default();
        if !self.is_full() {
            timing.tool_time_ms = Some(Count::new(self.tool_time_ms()));
        }
        timing.idle_gap_ms = Some(Count::new(self.idle_time_ms()));
        Some(timing)
    }

    /// The calls of one turn, which was active at `activity_times` and whenever a call began or ended.
    pub(crate) fn of_turn(mut calls: Vec<Arc<Call>>, activity_times: impl Iterator<Item = Timestamp>) -> Self {
        calls.truncate(MAX_CALLS);
        let mut turn = Self::default();
        for at in activity_times {
            turn.note_activity(at);
        }
        for call in &calls {
            turn.note_activity(call.started_at);
            if let Some(ended_at) = call.ended_at {
                turn.note_activity(ended_at);
            }
        }
        Self { in_order: calls, ..turn }
    }

    /// Adds the calls of a later turn.
    pub(crate) fn append(&mut self, mut later: Self) {
        self.in_order.append(&mut later.in_order);
        self.in_order.truncate(MAX_CALLS);
        for span in later.active_minutes.into_values() {
            self.note_activity(Timestamp::from_unix_millis(span.first));
            self.note_activity(Timestamp::from_unix_millis(span.last));
        }
    }

    /// Adds a call, even beyond the limit. Returns false, and adds nothing, if its id is known.
    pub(crate) fn insert(&mut self, id: String, call: Arc<Call>) -> bool {
        let Entry::Vacant(entry) = self.indexes.entry(id) else { return false };
        entry.insert(self.in_order.len());
        self.in_order.push(call);
        true
    }

    /// The index of a call in [`as_found`](Self::as_found).
    pub(crate) fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    /// Records what an event says about a call, if anything.
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::ToolStart(id, call) if !self.is_full() => {
                self.insert(id.clone(), Arc::new(call.clone()));
            }
            Event::ToolRan { id, script } => self.update(id, |call| call.ran(script)),
            Event::ToolFailed(id) => self.update(id, |call| call.is_error = Some(true)),
            Event::ToolEnd { id, at, background_id } => self.update(id, |call| {
                call.ended_at = Some(*at);
                call.is_error.get_or_insert(false);
                call.background_id.clone_from(background_id);
            }),
            _ => {}
        }
    }

    /// Notes a moment at which the agent did anything. Long pauses between such moments are idle time.
    pub(crate) fn note_activity(&mut self, at: Timestamp) {
        let millis = at.unix_millis();
        let minute = millis.div_euclid(MINUTE_MS);
        let span = self.active_minutes.entry(minute).or_insert(ActiveSpan { first: millis, last: millis });
        span.first = span.first.min(millis);
        span.last = span.last.max(millis);
    }

    /// Changes the call `id`, if it is known.
    fn update(&mut self, id: &str, change: impl FnOnce(&mut Call)) {
        if let Some(index) = self.index_of(id) {
            change(Arc::make_mut(&mut self.in_order[index]));
        }
    }

    fn tool_time_ms(&self) -> u64 {
        let mut total = 0;
        let mut counted_until = Timestamp::MIN;
        for call in self.by_start().into_iter().filter(|call| !call.in_subagent) {
            let start = call.started_at.max(counted_until);
            let end = call.ended_at.unwrap_or(call.started_at);
            total += end.since(start).as_millis() as u64;
            counted_until = counted_until.max(end);
        }
        total
    }

    fn idle_time_ms(&self) -> u64 {
        let spans = self.active_minutes.values();
        let pauses = spans.clone().zip(spans.skip(1)).map(|(earlier, later)| later.first - earlier.last);
        pauses.filter(|&pause| pause > IDLE_AFTER_MS).sum::<i64>().unsigned_abs()
    }
}
