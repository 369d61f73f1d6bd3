//! The messages and tool calls of a run's agent, which may be both printed and stored.

use std::collections::HashMap;

use loupe_runs::value::Timestamp;

use crate::{Calls, Event, Request};

/// Where an event was read.
#[derive(Debug, Clone, Copy)]
pub(super) enum Source {
    Stored,
    Printed,
}

/// What the agent has said and called, according to both sources.
#[derive(Debug, Default)]
pub(super) struct Activity {
    pub(super) stored: SourceActivity,
    pub(super) printed: SourceActivity,
    /// The messages that the run's log has not taken yet. One that both sources have is here once.
    pub(super) pending_messages: Vec<(Timestamp, String)>,
}

/// What the agent has said and called, according to one source.
#[derive(Debug, Default)]
pub(super) struct SourceActivity {
    pub(super) calls: Calls,
    last_message: Option<(Timestamp, String)>,
    /// How often each message has come, by the hash of its text.
    message_counts: HashMap<u64, usize>,
}

impl Activity {
    pub(super) fn apply(&mut self, source: Source, event: &Event) {
        let (this, other) = match source {
            Source::Stored => (&mut self.stored, &self.printed),
            Source::Printed => (&mut self.printed, &self.stored),
        };

        this.calls.apply(event);
        if let Some(at) = event.time() {
            this.calls.note_activity(at);
        }

        if let Event::Said(at, text) = event {
            let hash = Request::key_of(text);
            let count = this.message_counts.entry(hash).or_default();
            *count += 1;
            // The source that is ahead reports the message.
            if *count > other.message_counts.get(&hash).copied().unwrap_or(0) {
                self.pending_messages.push((*at, text.clone()));
            }
            this.last_message = Some((*at, text.clone()));
        }
    }

    /// The latest message by its time, since a file may be read only after later messages were printed.
    pub(super) fn last_message(&self) -> Option<&str> {
        let last_of_each = self.stored.last_message.iter().chain(&self.printed.last_message);
        let (_, text) = last_of_each.max_by_key(|(at, _)| at)?;
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(second: u8, text: &str) -> Event {
        Event::Said(format!("2026-10-01T10:00:{second:02}Z").parse().unwrap(), text.to_owned())
    }

    #[test]
    fn the_last_message_is_the_latest_whichever_source_is_read_first() {
        let mut activity = Activity::default();
        activity.apply(Source::Printed, &said(3, "Done."));
        activity.apply(Source::Stored, &said(1, "Reading."));
        assert_eq!(activity.last_message(), Some("Done."));

        activity.apply(Source::Stored, &said(2, "Done."));
        assert_eq!(activity.last_message(), Some("Done."));
        assert_eq!(activity.pending_messages.len(), 2, "a message that both sources have is reported once");

        activity.apply(Source::Stored, &said(4, "Once more."));
        assert_eq!(activity.last_message(), Some("Once more."));
    }
}
