//! A run, which is its facts and its detail, and the records that hang on it.

pub(super) mod detail;
pub(super) mod facts;
pub(super) mod harness;
pub(super) mod identity;
pub(super) mod outcome;
pub(super) mod output;
pub(super) mod progress;
pub(super) mod reading;
pub(super) mod reporter;
pub(super) mod spend;
pub(super) mod tool_call;
pub(super) mod work;

use std::ops::{Deref, DerefMut};

use self::{detail::Detail, facts::Facts};
use crate::value::{Cause, State, error_line, output_lines, without_escapes};

/// The most characters of a run's [reason](Run::reason).
const MAX_REASON_CHARS: usize = 300;

/// One attempt of a worker, a command or an interactive session: all that the server was told of it.
///
/// It dereferences to its facts, so `run.state` is `run.facts.state`. It serializes as
/// [a list shows it](crate::answer::ListedRun), with no pending command.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The part that is kept for good.
    pub facts: Facts,
    /// The part that the retention sweep deletes.
    pub detail: Detail,
}

impl Run {
    /// The longest that a [brief](Self::is_brief) run takes.
    pub(crate) const BRIEF_SECONDS: i64 = 3600;

    /// Why the run failed or was stopped, as the report that closed it said.
    pub fn cause(&self) -> Option<Cause> {
        Some(Cause { kind: self.cause_kind.clone()?, message: self.detail.cause_message.clone() })
    }

    /// Why the run ended, in a line: the cause's message, else the failure reason, else the last line of the output
    /// that is not blank, cut to 300 characters.
    pub fn reason(&self) -> Option<String> {
        if let Some(stated) = self.detail.cause_message.as_ref().or(self.detail.outcome.failure_reason.as_ref()) {
            return Some(shorten(&without_escapes(stated)));
        }
        let output = self.detail.output.plain();
        let last_line = output_lines(&output).rfind(|line| !line.trim().is_empty())?;
        Some(shorten(last_line))
    }

    /// The [reason](Self::reason) to show to a person. For a process that failed and gave no cause, it is the last line
    /// of the output that reads as an error, since a harmless line often follows that one.
    pub fn likeliest_reason(&self) -> Option<String> {
        if self.state == State::Failed
            && self.detail.cause_message.is_none()
            && let Some(line) = error_line(&self.detail.output.plain())
        {
            return Some(shorten(line));
        }
        self.reason()
    }

    /// Whether the run needs attention, unless a later run of its subject [takes over](Facts::takes_over).
    pub(crate) fn calls_for_attention(&self) -> bool {
        self.has_ended_badly() && !self.detail.is_dismissed
    }

    /// Whether the run has ended, at most [`BRIEF_SECONDS`](Self::BRIEF_SECONDS) after its start. Stored indexes depend
    /// on this.
    pub(crate) fn is_brief(&self) -> bool {
        let Some(end) = self.ended_at else { return false };
        match self.started_at {
            Some(start) => end <= start.plus_seconds(Self::BRIEF_SECONDS),
            None => true,
        }
    }
}

impl Deref for Run {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl DerefMut for Run {
    fn deref_mut(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

fn shorten(line: &str) -> String {
    line.trim().chars().take(MAX_REASON_CHARS).collect()
}
