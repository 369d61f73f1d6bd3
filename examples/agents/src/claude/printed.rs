//! What `claude -p` prints in the formats `json` and `stream-json`.

use std::collections::HashMap;

use loupe_runs::value::{Cause, Timestamp};
use serde_json::value::RawValue;

use super::{
    decode::{SessionDecoder, parse, totals_in},
    format::Ending,
};
use crate::{Event, PrintedDecoder, TurnState, json};

pub(super) struct Printed {
    prints_text: bool,
    sessions: HashMap<String, SessionDecoder>,
    last_said: Option<String>,
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text, sessions: HashMap::new(), last_said: None }
    }

    fn take(&mut self, text: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        let Ok(Some(line)) = parse(text) else { return false };
        let Some(id) = line.printed_session_id.0 else { return false };
        let session =
            self.sessions.entry(id.to_owned()).or_insert_with(|| SessionDecoder::within_a_turn(id.to_owned()));
        let at = line.timestamp.0.unwrap_or(now);
        let first = events.len();
        events.push(Event::Session(id.to_owned()));
        if line.r#type != "result" {
            // What cannot be read here is in the session's file too, where it is a warning.
            session.take(&line, at, line.printed_parent_call.0, events).ok();
            for event in &events[first..] {
                if let Event::Said(_, text) = event {
                    self.last_said = Some(text.clone());
                }
            }
            return true;
        }

        let ending: Ending = json::parse(text).unwrap_or_default();
        if let Some(result) = ending.result.text().filter(|&result| Some(result) != self.last_said.as_deref()) {
            self.last_said = Some(result.to_owned());
            events.push(Event::Said(at, result.to_owned()));
        }
        // The note of an error before the result names its kind better.
        match (ending.failure(), session.state()) {
            (Some(_), Some(TurnState::Failed(_))) => {}
            (Some(cause), _) => events.push(Event::TurnState(at, TurnState::Failed(cause))),
            (None, _) => events.push(Event::TurnState(at, TurnState::Succeeded)),
        }
        events.extend(totals_in(text).ok().map(Event::Totals));
        true
    }
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if line.starts_with("Error: Exceeded USD budget") {
            events.push(Event::TurnState(now, TurnState::Failed(Cause::budget().with_message(line))));
        }
        if self.prints_text {
            return false;
        }
        // With `--verbose`, the format `json` is one list of all the lines of `stream-json`.
        if line.starts_with('[')
            && let Ok(items) = json::parse::<Vec<&RawValue>>(line)
        {
            let mut is_data = false;
            for item in items {
                is_data |= self.take(item.get(), now, events);
            }
            return is_data;
        }
        self.take(line, now, events)
    }
}
