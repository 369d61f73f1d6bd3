//! What OpenCode prints. It names no model and leaves subagents out, so only the session and a failure are read.

use loupe_runs::value::Timestamp;
use serde::Deserialize;

use super::decode::Error;
use crate::{
    Event, PrintedDecoder, TurnState,
    decoding::json::{self, Maybe},
};

pub(super) struct Printed {
    prints_text: bool,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "sessionID")]
    session: String,
    #[serde(default)]
    error: Maybe<Error>,
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text }
    }
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if !self.prints_text
            && line.starts_with(r#"{"type":""#)
            && let Ok(Line { session, error }) = json::parse(line)
        {
            events.push(Event::Session(session));
            if let Some(error) = error.0 {
                events.push(Event::TurnState(now, TurnState::Failed(error.cause())));
            }
            return true;
        }
        false
    }

    /// On stderr, `> AGENT · MODEL` comes before the tool calls and their output. A call that is refused is printed
    /// there in every format.
    fn begins_an_echo(&self, line: &str) -> bool {
        if !self.prints_text && line.starts_with('{') {
            return false;
        }
        let line = anstream::adapter::strip_str(line).to_string();
        (line.starts_with("> ") && line.contains(" · ")) || line.contains("permission requested: ")
    }
}
