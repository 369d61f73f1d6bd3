//! Which subagents a session says that it started, and which of them its files show.

use std::collections::HashMap;

use loupe_runs::value::Timestamp;

/// A subagent that the main conversation started.
#[derive(Debug, Clone)]
pub(super) struct StartedSubagent {
    pub(super) thread: String,
    /// Whether the main conversation has seen it end. Otherwise it works on in the background.
    pub(super) is_over: bool,
}

/// What the subagents' own lines show.
#[derive(Debug, Clone, Default)]
pub(super) struct Subagents {
    /// For the thread of each subagent that has lines, whether its final answer is among them.
    has_answered: HashMap<String, bool>,
    /// The time of each tool call by which a subagent started another, by the call's id. Its result names no thread.
    nested_calls: HashMap<String, Timestamp>,
    /// The thread that each tool call started, if the thread's file says so.
    threads_by_call: HashMap<String, String>,
    fallback_turns: Vec<FallbackTurn>,
}

/// The turn that a subagent's work becomes if its session has no turn at all.
#[derive(Debug, Clone)]
struct FallbackTurn {
    thread: String,
    id: String,
}

impl Subagents {
    /// Records an [`Event::SubagentSeen`](crate::Event::SubagentSeen).
    pub(super) fn note_lines(&mut self, thread: String, call: Option<String>, has_answered: bool) {
        if let Some(call) = call {
            self.threads_by_call.insert(call, thread.clone());
        }
        self.has_answered.insert(thread, has_answered);
    }

    pub(super) fn note_nested_call(&mut self, call: String, at: Timestamp) {
        self.nested_calls.insert(call, at);
    }

    /// Stops expecting a subagent from a call that failed, since it may have started none.
    pub(super) fn note_failed_call(&mut self, call: &str) {
        self.nested_calls.remove(call);
    }

    pub(super) fn note_fallback_turn(&mut self, thread: String, id: String) {
        self.fallback_turns.push(FallbackTurn { thread, id });
    }

    pub(super) fn fallback_turn_id(&self, thread: &str) -> Option<&str> {
        let turn = self.fallback_turns.iter().find(|turn| turn.thread == thread)?;
        Some(&turn.id)
    }

    pub(super) fn fallback_turn_ids(&self) -> impl Iterator<Item = &str> {
        self.fallback_turns.iter().map(|turn| turn.id.as_str())
    }

    /// Whether a subagent's lines end with its final answer, or `None` if none of its lines was seen.
    pub(super) fn has_answered(&self, thread: &str) -> Option<bool> {
        self.has_answered.get(thread).copied()
    }

    /// Forgets the calls by which subagents started others before `time`.
    pub(super) fn forget_calls_before(&mut self, time: Timestamp) {
        self.nested_calls.retain(|_, at| *at >= time);
    }

    /// Whether the lines of a subagent are missing or cut short.
    pub(super) fn is_incomplete(&self, subagent: &StartedSubagent) -> bool {
        match self.has_answered(&subagent.thread) {
            Some(has_answered) => subagent.is_over && !has_answered,
            None => true,
        }
    }

    /// The start of each subagent of a subagent whose lines are missing or cut short.
    pub(super) fn starts_of_incomplete_nested(&self) -> impl Iterator<Item = Timestamp> {
        self.nested_calls.iter().filter(|(call, _)| !self.is_call_answered(call)).map(|(_, &at)| at)
    }

    fn is_call_answered(&self, call: &str) -> bool {
        let Some(thread) = self.threads_by_call.get(call) else { return false };
        self.has_answered(thread) == Some(true)
    }
}
