//! The traits that turn an agent's lines into events.

use loupe_runs::value::Timestamp;

use crate::{Event, Unreadable};

/// Turns the lines of one file into events.
pub trait Decoder: Send {
    /// Adds the events of a line that is not blank. A line of an unknown type has none. The line comes as bytes, since
    /// most of a session never needs to become [text](crate::text_of).
    ///
    /// # Errors
    /// The line may hold usage or a prompt, and cannot be read.
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable>;
}

/// Turns what a run prints into events.
pub trait PrintedDecoder: Send {
    /// Adds the events of a line of stdout or stderr, after an [`Event::Session`] that says whose they are. Returns
    /// whether the line is the agent's data rather than text for people.
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool;

    /// Whether the line that was just decoded begins an *echo*: the agent's work, printed for a person to watch, with
    /// the prompt, whole commands and their output. The rest of that line's stream is as private as the session's file.
    /// No later line can end the echo, since a command in it may print any line.
    fn begins_an_echo(&self, _line: &str) -> bool {
        false
    }
}
