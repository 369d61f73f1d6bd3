//! The colours that carry a meaning.

use std::{borrow::Borrow, fmt};

use loupe_runs::{record::Lane, value::State};

/// The colour of a badge, a notice or a part of a chart. It displays as its class in the stylesheet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Warn,
    Bad,
    Busy,
    Accent,
    Quiet,
}

impl Tone {
    pub(crate) fn of_state(state: impl Borrow<State>) -> Self {
        use State::*;
        match state.borrow() {
            Preparing | Running | Stopping => Self::Busy,
            Queued | Resumed | WaitingOnForge => Self::Accent,
            Succeeded => Self::Good,
            Failed | NotStarted | GaveUp | Lost => Self::Bad,
            NoResult | Unfinished | Blocked | WaitingForPerson | TimedOut => Self::Warn,
            _ => Self::Quiet,
        }
    }

    /// The colour that a lane has in every chart.
    pub(crate) fn of_lane(lane: impl Borrow<Lane>) -> Self {
        match lane.borrow() {
            Lane::Main => Self::Accent,
            Lane::Subagent => Self::Quiet,
            Lane::Compaction => Self::Good,
            _ => Self::Busy,
        }
    }
}

impl fmt::Display for Tone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Good => "tone-good",
            Self::Warn => "tone-warn",
            Self::Bad => "tone-bad",
            Self::Busy => "tone-busy",
            Self::Accent => "tone-accent",
            Self::Quiet => "tone-quiet",
        })
    }
}
