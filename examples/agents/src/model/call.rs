//! One call of a tool.

use loupe_runs::{record::CallKind, value::Timestamp};

use crate::shell::signature::Signatures;

/// One call of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The name of the tool.
    pub tool: String,
    /// What kind of work the tool does.
    pub kind: CallKind,
    /// When it began.
    pub started_at: Timestamp,
    /// When its result came.
    pub ended_at: Option<Timestamp>,
    /// Whether the result was an error.
    pub is_error: Option<bool>,
    /// Whether a subagent made it.
    pub in_subagent: bool,
    /// The background task that it started.
    pub background_id: Option<String>,
    /// The background task that it reads.
    pub waits_on: Option<String>,
    /// The program and subcommand of each command that it ran.
    commands: Signatures,
}

impl Call {
    /// A call of the main conversation that has no result yet.
    pub fn new(tool: impl Into<String>, kind: CallKind, started_at: Timestamp) -> Self {
        Self {
            tool: tool.into(),
            kind,
            started_at,
            ended_at: None,
            is_error: None,
            in_subagent: false,
            background_id: None,
            waits_on: None,
            commands: Signatures::default(),
        }
    }

    /// Notes that it ran a shell script. Only the programs and their subcommands are kept, never another argument.
    pub fn ran(&mut self, script: &str) {
        self.kind = CallKind::Shell;
        self.commands.add_script(script);
    }

    /// The commands that the call ran, or else the name of its tool.
    pub fn signatures(&self) -> Vec<&str> {
        let commands = self.commands.to_vec();
        if commands.is_empty() { vec![&self.tool] } else { commands }
    }
}
