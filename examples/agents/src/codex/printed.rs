//! What Codex prints. It has no model and no time, so it is the last resort, for a run that stores nothing.

use loupe_runs::value::Timestamp;

use super::{
    format::{Item, Payload},
    kind_of,
};
use crate::{Call, Event, PrintedDecoder, TurnState, decoding::json};

/// The start of the banner that plain output begins with.
const BANNER: &str = "OpenAI Codex v";
const MAX_BANNER_LINES: u8 = 16;

#[derive(Debug, Default)]
pub(super) struct Printed {
    prints_text: bool,
    /// The number of threads that have started. Each numbers its items from 0.
    threads: usize,
    /// How many more lines may belong to the banner.
    banner_lines_left: u8,
    /// The model in the banner, until the banner names its session.
    banner_model: Option<String>,
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if !self.prints_text
            && line.starts_with('{')
            && let Ok(payload) = json::parse(line)
        {
            return self.decode_json(payload, now, events);
        }
        self.decode_plain(line, events)
    }

    /// The banner is followed by the prompt, the commands and their output. The count shows whether `decode_plain` has
    /// just taken this line for the banner's first.
    fn begins_an_echo(&self, line: &str) -> bool {
        line.starts_with(BANNER) && self.banner_lines_left == MAX_BANNER_LINES - 1
    }
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text, ..Self::default() }
    }

    /// Decodes a line of `--json`. Returns whether it is Codex's.
    fn decode_json(&mut self, payload: Payload, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if payload.r#type == "thread.started"
            && let Some(id) = payload.thread_id.text()
        {
            self.threads += 1;
            events.push(Event::Session(id.to_owned()));
        }
        if self.threads == 0 {
            return false;
        }
        match (payload.r#type.as_str(), &payload.item) {
            ("turn.completed", _) => {
                events.push(Event::TurnState(now, TurnState::Succeeded));
                if let Some(usage) = payload.usage.0 {
                    events.push(Event::RunningTotal(usage.tokens()));
                }
            }
            ("turn.failed", _) => {
                events.push(Event::TurnState(now, TurnState::Failed(payload.error.0.unwrap_or_default().cause())));
            }
            ("item.completed", Some(item)) if item.r#type == "agent_message" => {
                if let Some(text) = item.text() {
                    events.push(Event::Said(now, text.to_owned()));
                }
            }
            (kind @ ("item.started" | "item.completed"), Some(item)) => {
                self.decode_call(item, kind == "item.completed", now, events);
            }
            ("thread.started" | "turn.started" | "item.updated" | "error", _) => {}
            _ => return false,
        }
        true
    }

    /// Decodes a line of plain output. Returns whether it belongs to the banner, which is no output of the run.
    fn decode_plain(&mut self, line: &str, events: &mut Vec<Event>) -> bool {
        // A run that prints the model's words has one banner, so a second one is the model's.
        if line.starts_with(BANNER) && !(self.prints_text && self.threads > 0) {
            self.banner_lines_left = MAX_BANNER_LINES;
        }
        if self.banner_lines_left == 0 {
            return false;
        }
        self.banner_lines_left -= 1;
        match anstream::adapter::strip_str(line).to_string().split_once(": ") {
            Some(("model", model)) => self.banner_model = Some(model.trim().to_owned()),
            Some(("session id", id)) => {
                self.threads += 1;
                self.banner_lines_left = 0;
                events.push(Event::Session(id.trim().to_owned()));
                if let Some(model) = self.banner_model.take() {
                    events.push(Event::Model(model));
                }
            }
            _ => {}
        }
        true
    }

    fn decode_call(&self, item: &Item, has_ended: bool, now: Timestamp, events: &mut Vec<Event>) {
        let tool = match item.r#type.as_str() {
            "command_execution" => "exec_command",
            "mcp_tool_call" | "collab_tool_call" => item.tool.text().unwrap_or(&item.r#type),
            "file_change" => "apply_patch",
            "web_search" => "web_search",
            _ => return,
        };
        let mut call = Call::new(tool, kind_of(tool), now);
        if let Some(script) = item.script() {
            call.ran(&script);
        }
        // Each thread numbers its items from 0, so the id needs the thread's number too.
        let id = format!("{} {}", self.threads, item.id.text().unwrap_or_default());
        events.push(Event::ToolStart(id.clone(), call));
        if has_ended {
            events.extend(Event::tool_result(&id, now, item.has_failed()));
        }
    }
}
