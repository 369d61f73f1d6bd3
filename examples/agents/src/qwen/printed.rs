//! What Qwen Code prints.
//!
//! Its counts of tokens are the last resort, for a run that stores nothing: they name no model.

use loupe_runs::value::{Cause, Timestamp};
use serde::Deserialize;

use crate::{
    Event, PrintedDecoder, Tokens, TurnState,
    decoding::{
        cause::cause_of_error,
        json::{self, Maybe, Text},
    },
};

pub(super) struct Printed {
    prints_text: bool,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    session_id: &'a str,
    #[serde(borrow, default)]
    subtype: Maybe<&'a str>,
    #[serde(default)]
    model: Maybe<String>,
    #[serde(default)]
    result: Maybe<Text>,
    #[serde(default)]
    error: Maybe<Error>,
    /// The usage of the whole session, including what it has resumed.
    #[serde(default)]
    usage: Maybe<Usage>,
}

#[derive(Deserialize)]
struct Error {
    message: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text }
    }
}

impl PrintedDecoder for Printed {
    /// The line is followed by what a tool has said about its failure.
    fn begins_an_echo(&self, line: &str) -> bool {
        line.starts_with("Warning: Tool \"") || line.starts_with("Error executing tool ")
    }

    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if self.prints_text {
            return false;
        }
        // The format `json` is one list of all the lines of `stream-json`.
        let lines = match line.as_bytes().first() {
            Some(b'[') => json::parse::<Vec<Line<'_>>>(line).unwrap_or_default(),
            Some(b'{') => json::parse(line).into_iter().collect(),
            _ => Vec::new(),
        };
        let is_data = !lines.is_empty();
        for line in lines {
            events.push(Event::Session(line.session_id.to_owned()));
            match line.r#type {
                "system" => {
                    if let Some(model) = line.model.0 {
                        events.push(Event::Model(model));
                    }
                }
                "result" => decode_result(line, now, events),
                _ => {}
            }
        }
        is_data
    }
}

fn decode_result(line: Line<'_>, now: Timestamp, events: &mut Vec<Event>) {
    if let Some(text) = line.result.into_text() {
        events.push(Event::Said(now, text));
    }
    if let Some(usage) = line.usage.0 {
        let tokens = Tokens::of_whole_prompt(usage.input_tokens, usage.cache_read_input_tokens, 0, usage.output_tokens);
        events.push(Event::RunningTotal(tokens));
    }

    let state = match (line.subtype.0, line.error.0) {
        (Some("error_max_turns"), _) => TurnState::Failed(Cause::max_turns()),
        (_, Some(error)) => TurnState::Failed(cause_of_error(None, &error.message.0)),
        (_, None) => TurnState::Succeeded,
    };
    events.push(Event::TurnState(now, state));
}
