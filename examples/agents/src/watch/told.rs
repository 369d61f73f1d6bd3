//! What a run's agent says and calls, which may be both printed and stored.

use std::collections::HashMap;

use loupe_runs::value::Timestamp;

use crate::{Calls, Event, Request};

#[derive(Debug, Clone, Copy)]
pub(super) enum Source {
    Stored,
    Printed,
}

#[derive(Debug, Default)]
pub(super) struct Told {
    pub(super) stored_calls: Calls,
    pub(super) printed_calls: Calls,
    /// Those that were not taken yet.
    pub(super) messages: Vec<(Timestamp, String)>,
    /// The last one of each source.
    last_messages: [Option<(Timestamp, String)>; 2],
    /// By the hash of its text, how often each source has told a message.
    counts: HashMap<u64, [usize; 2]>,
}

impl Told {
    pub(super) fn take(&mut self, source: Source, event: &Event) {
        let calls = match source {
            Source::Stored => &mut self.stored_calls,
            Source::Printed => &mut self.printed_calls,
        };
        calls.take(event);
        if let Some(at) = event.time().filter(|&at| at > Timestamp::MIN) {
            calls.note_work(at);
        }
        if let Event::Said(at, text) = event {
            let counts = self.counts.entry(Request::key_of(text)).or_default();
            let told_so_far = counts[0].max(counts[1]);
            counts[source as usize] += 1;
            if counts[source as usize] > told_so_far {
                self.messages.push((*at, text.clone()));
            }
            self.last_messages[source as usize] = Some((*at, text.clone()));
        }
    }

    /// The last thing that was said. A file may be read only after what follows its lines was printed.
    pub(super) fn last_message(&self) -> Option<&str> {
        let (_, text) = self.last_messages.iter().flatten().max_by_key(|(at, _)| at)?;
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
        let mut told = Told::default();
        told.take(Source::Printed, &said(3, "Done."));
        told.take(Source::Stored, &said(1, "Reading."));
        assert_eq!(told.last_message(), Some("Done."));

        told.take(Source::Stored, &said(2, "Done."));
        assert_eq!(told.last_message(), Some("Done."));
        assert_eq!(told.messages.len(), 2, "what both sources tell is said once");

        told.take(Source::Stored, &said(4, "Once more."));
        assert_eq!(told.last_message(), Some("Once more."));
    }
}
