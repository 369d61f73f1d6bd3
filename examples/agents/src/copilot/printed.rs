//! What Copilot CLI prints. It has no count of tokens, so only the id of the session is read.

use loupe_runs::value::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::{Event, PrintedDecoder, decoding::json};

pub(super) struct Printed {
    prints_text: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    r#type: &'a str,
    #[expect(dead_code, reason = "every event has one, and other programs' lines may not")]
    timestamp: &'a str,
    session_id: Option<&'a str>,
}

impl Printed {
    pub(super) fn new(prints_text: bool) -> Self {
        Self { prints_text }
    }
}

impl PrintedDecoder for Printed {
    fn decode(&mut self, line: &str, _now: Timestamp, events: &mut Vec<Event>) -> bool {
        if !self.prints_text
            && line.starts_with(r#"{"type":""#)
            && let Ok(event) = json::parse::<Line<'_>>(line)
        {
            if event.r#type == "result"
                && let Some(id) = event.session_id
            {
                events.push(Event::Session(id.to_owned()));
            }
            return true;
        }

        // Plain output names the session in a hint on how to resume it.
        if line.contains("--resume=")
            && let line = anstream::adapter::strip_str(line).to_string()
            && line.starts_with("Resume ")
            && let Some((_, id)) = line.trim_end().split_once("copilot --resume=")
            && Uuid::try_parse(id).is_ok()
        {
            events.push(Event::Session(id.to_owned()));
        }
        false
    }

    /// A tool call begins with a sign of how it went, and its command and its output follow.
    fn begins_an_echo(&self, line: &str) -> bool {
        let line = anstream::adapter::strip_str(line).to_string();
        ["● ", "✓ ", "✗ ", "  │ ", "  └ "].iter().any(|start| line.starts_with(start))
    }
}
