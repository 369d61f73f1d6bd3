//! Which subagents a session says that it started, and which of them its files show.

use std::collections::HashMap;

use loupe_runs::value::Timestamp;

/// A subagent that the main conversation started.
#[derive(Debug, Clone)]
pub(super) struct Started {
    pub(super) thread: String,
    pub(super) is_over: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Subagents {
    /// For each subagent whose lines were seen, whether its last answer is among them.
    has_answered: HashMap<String, bool>,
    /// The calls by which subagents started their own, each with its time. Their results name no thread.
    nested_calls: HashMap<String, Timestamp>,
    /// The thread that each call started, where its file says so.
    threads_by_call: HashMap<String, String>,
    /// Each thread with the id of the turn that it is where the session has none.
    pub(super) alone: Vec<(String, String)>,
}

impl Subagents {
    pub(super) fn note_lines(&mut self, thread: String, call: Option<String>, has_answered: bool) {
        if let Some(call) = call {
            self.threads_by_call.insert(call, thread.clone());
        }
        self.has_answered.insert(thread, has_answered);
    }

    pub(super) fn note_nested_call(&mut self, call: String, at: Timestamp) {
        self.nested_calls.insert(call, at);
    }

    /// A call that failed may have started none.
    pub(super) fn note_failed_call(&mut self, call: &str) {
        self.nested_calls.remove(call);
    }

    /// Whether it is news that the last answer of a subagent asks for no tool, or that it does.
    pub(super) fn is_news(&self, thread: &str, has_answered: bool) -> bool {
        self.has_answered.get(thread) != Some(&has_answered)
    }

    /// Forgets the calls by which subagents started their own before `time`.
    pub(super) fn forget_calls_before(&mut self, time: Timestamp) {
        self.nested_calls.retain(|_, at| *at >= time);
    }

    /// Whether the lines of a subagent are missing, or cut short.
    pub(super) fn lacks(&self, started: &Started) -> bool {
        self.has_answered.get(&started.thread).is_none_or(|&has_answered| started.is_over && !has_answered)
    }

    /// When each subagent of a subagent was started whose lines are missing, or cut short.
    pub(super) fn lacking_nested(&self) -> impl Iterator<Item = Timestamp> {
        let is_whole = |call: &String| {
            self.threads_by_call.get(call).is_some_and(|thread| self.has_answered.get(thread) == Some(&true))
        };
        self.nested_calls.iter().filter(move |(call, _)| !is_whole(call)).map(|(_, &at)| at)
    }
}
