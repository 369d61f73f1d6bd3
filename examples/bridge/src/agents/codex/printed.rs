//! What Codex prints. It has no model and no time, so it is the last resort, for a run that stores nothing.

use loupe_runs::{
    record::CallKind,
    value::{Cause, Timestamp},
};

use super::format::{Event, Item};
use crate::agents::{Call, Calls, Tokens};

#[derive(Debug, Default)]
pub(super) struct Printed {
    pub(super) threads: Vec<PrintedThread>,
    pub(super) calls: Calls,
    pub(super) messages: Vec<(Timestamp, String)>,
    /// How many lines more may be of the head that plain output begins with.
    head_lines_left: u8,
    head_model: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct PrintedThread {
    pub(super) id: String,
    pub(super) model: Option<String>,
    /// With what was resumed or forked, and without subagents.
    pub(super) totals: Option<Tokens>,
    pub(super) has_subagents: bool,
    pub(super) said: Option<String>,
    pub(super) failure: Option<Cause>,
}

impl Printed {
    /// Returns whether `line` is one of `--json`.
    pub(super) fn take(&mut self, line: &str, now: Timestamp) -> bool {
        let Some(event) = line.starts_with('{').then(|| serde_json::from_str::<Event>(line).ok()).flatten() else {
            self.take_plain(line);
            return false;
        };
        if let Some(id) = event.thread_id.text().filter(|_| event.r#type == "thread.started") {
            self.threads.push(PrintedThread { id: id.to_owned(), ..PrintedThread::default() });
        }
        let Some(thread) = self.threads.last_mut() else { return false };
        match (event.r#type.as_str(), &event.item.0) {
            ("turn.completed", _) => thread.totals = event.usage.0.map(|usage| usage.tokens()),
            ("turn.failed", _) => thread.failure = Some(event.error.0.unwrap_or_default().cause()),
            ("item.completed", Some(item)) if item.r#type == "agent_message" => {
                thread.said = item.text().map(str::to_owned);
                self.messages.extend(thread.said.clone().map(|said| (now, said)));
            }
            (kind @ ("item.started" | "item.completed"), Some(item)) => {
                self.take_call(item, kind == "item.completed", now);
            }
            ("thread.started" | "turn.started" | "item.updated" | "error", _) => {}
            _ => return false,
        }
        self.calls.note_work(now);
        true
    }

    fn take_plain(&mut self, line: &str) {
        self.head_lines_left =
            if line.starts_with("OpenAI Codex v") { 16 } else { self.head_lines_left.saturating_sub(1) };
        if self.head_lines_left == 0 {
            return;
        }
        match anstream::adapter::strip_str(line).to_string().split_once(": ") {
            Some(("model", model)) => self.head_model = Some(model.trim().to_owned()),
            Some(("session id", id)) => {
                let (id, model) = (id.trim().to_owned(), self.head_model.take());
                self.threads.push(PrintedThread { id, model, ..PrintedThread::default() });
                self.head_lines_left = 0;
            }
            _ => {}
        }
    }

    fn take_call(&mut self, item: &Item, has_ended: bool, now: Timestamp) {
        let Some(thread) = self.threads.last_mut() else { return };
        let tool = match item.r#type.as_str() {
            "command_execution" => "exec_command",
            "mcp_tool_call" | "collab_tool_call" => item.tool.text().unwrap_or(&item.r#type),
            "file_change" => "apply_patch",
            "web_search" => "web_search",
            _ => return,
        };
        let mut call = Call::new(tool, super::kind_of(tool), now);
        thread.has_subagents |= call.kind == CallKind::Subagent;
        item.script().inspect(|script| call.ran(script));
        // Each process counts its items from 0.
        let id = format!("{} {}", self.threads.len(), item.id.text().unwrap_or_default());
        self.calls.begin(&id, call);
        if let Some(call) = self.calls.get_mut(&id).filter(|_| has_ended) {
            (call.ended_at, call.is_error) = (Some(now), Some(item.has_failed()));
        }
    }
}
