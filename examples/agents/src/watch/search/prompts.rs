//! The prompts that are stored while a run goes on, by that run or by any other.

use std::{collections::HashSet, path::Path, time::Instant};

use loupe_runs::value::Timestamp;

use crate::{Agent, Decoder, Event, Line, LineSource, Session, TurnStart};

/// A stored prompt that may be the run's.
pub(super) struct Prompt {
    pub(super) session: Session,
    pub(super) turn: TurnStart,
    /// The [letters](letters_of) of its text.
    pub(super) letters: String,
    pub(super) letters_of_first_line: String,
    /// Whether its session has turns from before the run.
    pub(super) has_past: bool,
    pub(super) found_at: Instant,
}

impl Prompt {
    pub(super) fn new(session: Session, turn: TurnStart, text: &str, has_past: bool) -> Self {
        Self {
            session,
            turn,
            letters: letters_of(text),
            letters_of_first_line: letters_of(text.lines().next().unwrap_or_default()),
            has_past,
            found_at: Instant::now(),
        }
    }
}

/// A session's file, which is read only for its prompts.
pub(super) struct GrowingFile {
    lines: Box<dyn LineSource>,
    decoder: Box<dyn Decoder>,
    current_turn: Option<TurnStart>,
    /// Whether the file has a prompt that is a copy, or is from before the run.
    pub(super) has_past: bool,
    /// The ids of the turns whose prompts were returned.
    seen_turns: HashSet<String>,
}

impl GrowingFile {
    pub(super) fn new(agent: &dyn Agent, path: &Path) -> Self {
        Self {
            lines: agent.lines_of(path),
            decoder: agent.decoder(path),
            current_turn: None,
            has_past: false,
            seen_turns: HashSet::new(),
        }
    }

    /// The turn and the text of each prompt that the file has gained, and that began at `since` or later.
    ///
    /// Errors are ignored. If the session turns out to be the run's, its own reader reports them.
    pub(super) fn read_new_prompts(&mut self, since: Timestamp) -> Vec<(TurnStart, String)> {
        let mut prompts = Vec::new();
        let mut events = Vec::new();
        let mut on_line = |line: Line<'_>| {
            let Line::Whole(bytes) = line else { return };
            self.decoder.decode(bytes, &mut events).ok();
            for event in events.drain(..) {
                match event {
                    Event::TurnStart(turn) => self.current_turn = Some(turn),
                    Event::Prompt(text) => {
                        let Some(turn) = &self.current_turn else { continue };
                        if turn.is_copy || turn.at < since {
                            self.has_past = true;
                        } else if self.seen_turns.insert(turn.id.clone()) {
                            prompts.push((turn.clone(), text));
                        }
                    }
                    _ => {}
                }
            }
        };
        self.lines.read(u64::MAX, &mut on_line).ok();
        prompts
    }
}

/// The letters and digits of a text, which stay the same however an agent quotes it.
pub(super) fn letters_of(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).collect()
}
