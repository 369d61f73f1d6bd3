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
    pub(super) last_message: Option<String>,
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
                self.last_message = Some(text.clone());
            }
        }
    }
}
