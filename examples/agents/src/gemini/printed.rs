//! What Gemini CLI prints. Only this has the cause of a failure, and what was spent on choosing a model and on
//! summaries.

use std::collections::BTreeMap;

use loupe_runs::value::{Cause, Timestamp};
use serde::Deserialize;

use crate::{
    Event, ModelTotal, PrintedDecoder, Tokens, Totals, TurnState,
    decoding::{
        cause::cause_of_error,
        json::{self, Maybe, Text},
    },
};

/// The format `json` is one object over many lines. An object with more bytes than this is something else.
const MAX_OBJECT_BYTES: usize = 4 << 20;

const API_ERROR: &str = "Error when talking to Gemini API";

pub(super) struct Printed {
    prints_text: bool,
    /// The lines so far of an object that has begun and not ended.
    object: Option<String>,
    /// When the process that prints `stream-json` began.
    began_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    r#type: Option<&'a str>,
    timestamp: Option<Timestamp>,
    session_id: Option<String>,
    error: Maybe<Error>,
    stats: Maybe<Stats>,
}

#[derive(Deserialize)]
struct Error {
    r#type: Option<String>,
    message: Text,
}

/// What this process has spent, with its subagents.
#[derive(Deserialize)]
struct Stats {
    models: BTreeMap<String, ModelStats>,
}

/// The format `json` has the counts in `tokens`, and `stream-json` beside it.
#[derive(Deserialize)]
struct ModelStats {
    tokens: Option<Counts>,
    #[serde(flatten)]
    beside: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    #[serde(alias = "input_tokens")]
    prompt: u64,
    cached: u64,
    tool: u64,
    /// The sum of all tokens. It is the only count that includes the thoughts in both formats.
    #[serde(alias = "total_tokens")]
    total: u64,
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        // Other requests than those of a turn may fail with no harm to it.
        if let Some((report, error)) = line.strip_prefix(API_ERROR).and_then(|rest| rest.split_once(".json "))
            && report.contains("Turn.run")
        {
            events.push(Event::TurnState(now, TurnState::Failed(cause_of_error(None, error))));
        }
        if self.prints_text {
            return false;
        }
        if line.starts_with(r#"{"type":""#) {
            return self.decode_object(line, now, events);
        }
        self.decode_line_of_object(line, now, events)
    }

    /// The line is followed by what a tool has said about its failure.
    fn begins_an_echo(&self, line: &str) -> bool {
        line.starts_with("Error executing tool ")
    }
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text, object: None, began_at: None }
    }

    /// Collects the lines of the format `json`, and decodes the object at its last line. Returns whether the line is
    /// part of it.
    fn decode_line_of_object(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        if line == "{" {
            self.object = Some(line.to_owned());
            return true;
        }
        let Some(mut object) = self.object.take() else { return false };
        // The next line shows whether the object is Gemini CLI's.
        if object == "{" && !line.starts_with(r#"  "session_id": "#) {
            return false;
        }
        object.push_str(line);
        if line == "}" {
            self.began_at = None;
            return self.decode_object(&object, now, events);
        }
        if object.len() < MAX_OBJECT_BYTES {
            self.object = Some(object);
        }
        true
    }

    /// Decodes one JSON object. Returns whether it is Gemini CLI's.
    fn decode_object(&mut self, text: &str, now: Timestamp, events: &mut Vec<Event>) -> bool {
        let Ok(line) = json::parse::<Line<'_>>(text) else { return false };
        // Each line of `stream-json` has a time, so this one is another program's.
        if line.r#type.is_some() && line.timestamp.is_none() {
            return false;
        }

        if let Some(id) = line.session_id {
            events.push(Event::Session(id));
        }
        match line.r#type {
            Some("init") => self.began_at = line.timestamp,
            // The one object of the format `json` has no type.
            Some("result") | None => {
                let state = match line.error.0 {
                    Some(error) => TurnState::Failed(error.cause()),
                    None => TurnState::Succeeded,
                };
                events.push(Event::TurnState(now, state));
                if let Some(stats) = line.stats.0 {
                    events.push(Event::Totals(stats.into_totals(self.began_at)));
                }
            }
            Some(_) => {}
        }
        true
    }
}

impl Error {
    fn cause(&self) -> Cause {
        match self.r#type.as_deref() {
            Some("FatalTurnLimitedError") => Cause::max_turns(),
            _ => cause_of_error(None, &self.message.0),
        }
    }
}

impl Stats {
    fn into_totals(self, since: Option<Timestamp>) -> Totals {
        let mut totals = Totals { counted_since: since.map(Timestamp::unix_millis), ..Totals::default() };
        for (model, stats) in self.models {
            let counts = stats.tokens.unwrap_or(stats.beside);
            let prompt = counts.prompt.saturating_add(counts.tool);
            // The output is the total less the prompt, so that it includes the thoughts.
            let tokens = Tokens::of_whole_prompt(prompt, counts.cached, 0, counts.total.saturating_sub(prompt));
            totals.models.insert(model, ModelTotal { tokens, ..ModelTotal::default() });
        }
        totals
    }
}
