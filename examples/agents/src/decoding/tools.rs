//! What the name and the arguments of a tool call say, for an agent that has one tool for the shell and one for
//! subagents.

use loupe_runs::{record::CallKind, value::Timestamp};
use serde::Deserialize;

use super::json::{Maybe, Text};
use crate::Call;

/// An agent's names for the tools that run a shell script, and for those that start a subagent.
pub(crate) struct Tools {
    pub(crate) shell: &'static [&'static str],
    pub(crate) subagent: &'static [&'static str],
}

/// All that is read of a call's arguments.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Arguments {
    command: Maybe<Text>,
}

impl Tools {
    /// The call of `tool` that began `at`. For a shell, it has the signatures of the script in its `arguments`.
    pub(crate) fn call(&self, tool: &str, arguments: &Maybe<Arguments>, at: Timestamp, in_subagent: bool) -> Call {
        let kind = if self.subagent.contains(&tool) { CallKind::Subagent } else { CallKind::Tool };
        let mut call = Call::new(tool, kind, at);
        if self.shell.contains(&tool) {
            call.ran(arguments.0.as_ref().and_then(|arguments| arguments.command.text()).unwrap_or_default());
        }
        call.in_subagent = in_subagent;
        call
    }
}
