//! A turn while its lines are still being read.

use loupe_runs::value::Timestamp;

use super::subagents::StartedSubagent;
use crate::{Event, TurnStart, TurnState};

/// What a turn's own lines say about it, apart from its requests and tool calls.
#[derive(Debug, Clone)]
pub(super) struct Draft {
    pub(super) start: TurnStart,
    /// False for a turn that began before the watched run.
    pub(super) is_new: bool,
    /// The first line of its prompt or its command.
    pub(super) prompt: Option<String>,
    /// Whether an [`Event::Command`] began it.
    pub(super) is_command: bool,
    pub(super) state: TurnState,
    pub(super) last_activity: Timestamp,
    pub(super) model: Option<String>,
    /// Whether the model has said anything, or called a tool.
    pub(super) has_answer: bool,
    pub(super) has_compaction: bool,
    pub(super) has_uncounted_request: bool,
    /// Whether one of its lines cannot be read.
    pub(super) has_gap: bool,
    pub(super) subagents: Vec<StartedSubagent>,
}

impl Draft {
    pub(super) fn new(start: TurnStart, is_new: bool) -> Self {
        Self {
            last_activity: start.at,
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
            subagents: Vec::new(),
        }
    }

    /// Records an event of this turn. Only its first prompt or command counts.
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Prompt(text) if self.prompt.is_none() => self.prompt = Some(first_line_of(&text)),
            Event::Command(text) if self.prompt.is_none() => {
                self.prompt = Some(first_line_of(&text));
                self.is_command = true;
            }
            Event::TurnState(at, state) => {
                self.note_activity(at);
                self.state = state;
            }
            Event::Said(..) => self.has_answer = true,
            Event::Model(model) => self.model = Some(model),
            Event::UncountedRequest => self.has_uncounted_request = true,
            Event::Compaction => self.has_compaction = true,
            Event::SubagentStarted { thread, is_over } => self.subagents.push(StartedSubagent { thread, is_over }),
            _ => {}
        }
    }

    pub(super) fn note_activity(&mut self, at: Timestamp) {
        self.last_activity = self.last_activity.max(at);
    }
}

fn first_line_of(text: &str) -> String {
    text.trim_start().lines().next().unwrap_or_default().to_owned()
}
