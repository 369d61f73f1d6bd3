//! What `claude -p` prints in the formats `json` and `stream-json`.

use std::collections::HashMap;

use loupe_runs::value::{Cause, Timestamp};
use serde_json::value::RawValue;

use super::{
    decode::{SessionDecoder, parse, totals_in},
    format::Ending,
};
use crate::{Event, PrintedDecoder, TurnState, decoding::json};

pub(super) struct Printed {
    prints_text: bool,
    sessions: HashMap<String, SessionDecoder>,
    /// The last message, which the `result` line may repeat.
    last_message: Option<String>,
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text, sessions: HashMap::new(), last_message: None }
    }

    /// Decodes one object of `stream-json`. Returns whether it is Claude Code's.
    fn decode_object(&mut self, text: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        let Ok(Some(line)) = parse(text) else { return false };
        let Some(id) = line.printed_session_id.0 else { return false };
        let session =
            self.sessions.entry(id.to_owned()).or_insert_with(|| SessionDecoder::within_a_turn(id.to_owned()));

        let at = line.timestamp.0.unwrap_or(now);
        let first = events.len();
        events.push(Event::Session(id.to_owned()));
        if line.r#type != "result" {
            // What cannot be read here is in the session's file too, where it is a warning.
            session.decode_line(&line, at, line.printed_parent_call.0, events).ok();
            for event in &events[first..] {
                if let Event::Said(_, text) = event {
                    self.last_message = Some(text.clone());
                }
            }
            return true;
        }

        let ending: Ending = json::parse(text).unwrap_or_default();
        if let Some(result) = ending.result.text()
            && Some(result) != self.last_message.as_deref()
        {
            self.last_message = Some(result.to_owned());
            events.push(Event::Said(at, result.to_owned()));
        }
        // An error that was printed before the result names its kind better, so it stays.
        match (ending.failure(), session.state()) {
            (Some(_), Some(TurnState::Failed(_))) => {}
            (Some(cause), _) => events.push(Event::TurnState(at, TurnState::Failed(cause))),
            (None, _) => events.push(Event::TurnState(at, TurnState::Succeeded)),
        }
        if let Ok(totals) = totals_in(text) {
            events.push(Event::Totals(totals));
        }
        true
    }
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        // This line is plain text, so it is looked for even if the run prints no JSON.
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
                is_data |= self.decode_object(item.get(), now, events);
            }
            return is_data;
        }
        self.decode_object(line, now, events)
    }
}
