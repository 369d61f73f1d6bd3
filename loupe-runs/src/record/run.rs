//! A run: its facts and its detail.

use std::ops::{Deref, DerefMut};

use super::{Detail, Estimates, Facts, Harness, Timing, ToolTallies, Work};
use crate::{
    Project,
    value::{Cause, Labels, RunId, RunKind, State, Subject, Timestamp, error_line, lines, without_escapes},
};

/// One attempt of a worker, a command or an interactive session: all that the server was told of it.
///
/// It dereferences to its facts, so `run.state` is `run.facts.state`. It serializes as
/// [a list shows it](crate::answer::ListedRun), with no pending command.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// What is kept for good.
    pub facts: Facts,
    /// What the retention sweep takes.
    pub detail: Detail,
}

impl Run {
    pub(crate) const BRIEF_SECONDS: i64 = 3600;

    /// A run of which nothing else is known yet. Its history is still empty.
    pub(crate) fn new(project: &Project, kind: RunKind, subject: Subject, state: State, now: Timestamp) -> Self {
        let facts = Facts {
            id: RunId::received_at(now),
            project: project.id,
            owner: project.owner,
            reporter: project.reporter(),
            bridge: None,
            kind,
            state,
            subject,
            work: Work::default(),
            labels: Labels::new(),
            cause_kind: None,
            session: None,
            received_at: now,
            started_at: None,
            ended_at: None,
            harness: Harness::default(),
            experiment: None,
            usage: None,
            estimates: Estimates::new(),
            progress_at: None,
            end_arrived_at: None,
            sent_usage: None,
            requests: Vec::new(),
            progress_payments: Vec::new(),
            peak_context_tokens: None,
            timing: Timing::default(),
            calls: None,
            tools: ToolTallies::new(),
            host: None,
            concurrent_runs: None,
            reading: Default::default(),
            is_withdrawn: false,
        };
        Self { facts, detail: Detail::default() }
    }

    /// Why it failed or was stopped, as the report that closed it said.
    pub fn cause(&self) -> Option<Cause> {
        Some(Cause { kind: self.cause_kind.clone()?, message: self.detail.cause_message.clone() })
    }

    /// Why it ended, in a line: the cause's message, else the failure reason, else the last line of the output that is
    /// not blank, cut to 300 characters.
    pub fn reason(&self) -> Option<String> {
        if let Some(stated) = self.detail.cause_message.as_ref().or(self.detail.outcome.failure_reason.as_ref()) {
            return Some(cut(&without_escapes(stated)));
        }
        lines(&self.detail.output.plain()).rfind(|line| !line.trim().is_empty()).map(cut)
    }

    /// The same, for people. Of a process that failed and gave no cause, it is the last line of the output that reads
    /// as an error, since a harmless one often follows that.
    pub fn likeliest_reason(&self) -> Option<String> {
        if self.state == State::Failed
            && self.detail.cause_message.is_none()
            && let Some(line) = error_line(&self.detail.output.plain())
        {
            return Some(cut(line));
        }
        self.reason()
    }

    /// Whether it needs attention, unless a later run of its subject [takes over](Facts::takes_over).
    pub(crate) fn calls_for_attention(&self) -> bool {
        self.has_ended_badly() && !self.detail.is_dismissed
    }

    /// Whether it has ended, at most [`BRIEF_SECONDS`](Self::BRIEF_SECONDS) after its start. Stored indexes depend on
    /// this.
    pub(crate) fn is_brief(&self) -> bool {
        let Some(end) = self.ended_at else { return false };
        self.started_at.is_none_or(|start| end <= start.plus_seconds(Self::BRIEF_SECONDS))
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

fn cut(line: &str) -> String {
    line.trim().chars().take(300).collect()
}
