//! What the wrapper makes of an agent's command line before it starts it.

use std::{
    ffi::OsString,
    io::{IsTerminal, stdin},
    process::{Command, Stdio},
};

use super::Job;
use crate::agents::{Asked, Invocation};

impl Job {
    /// The arguments of its agent, where the command is the agent itself, behind any launchers.
    pub(super) fn agent_arguments(&self) -> Option<Vec<String>> {
        let mut words = Invocation::of(&self.command).words;
        let is_the_agent = self.agent.as_ref()?.spec().programs.contains(&words.first()?.as_str());
        is_the_agent.then(|| words.split_off(1))
    }

    pub(super) fn asked(&self) -> Asked {
        let arguments = self.agent.as_ref().zip(self.agent_arguments());
        arguments.map(|(agent, arguments)| agent.asked(&arguments)).unwrap_or_default()
    }

    /// The command, with the option that keeps an agent at a keyboard from handing its work to a shared server.
    pub(super) fn command_to_start(&self) -> Vec<OsString> {
        let mut command = self.command.clone();
        if let (Some(option), Some(arguments)) = (self.asked().option_to_work_alone, self.agent_arguments())
            && stdin().is_terminal()
        {
            let first_argument = command.len() - arguments.len();
            if offers(&command[..first_argument], option) {
                command.insert(first_argument, option.into());
            }
        }
        command
    }
}

/// A release from before that server refuses the option.
fn offers(program: &[OsString], option: &str) -> bool {
    let Some((first, rest)) = program.split_first() else { return false };
    let help = Command::new(first).args(rest).arg("--help").stdin(Stdio::null()).stderr(Stdio::null()).output();
    help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(option))
}
