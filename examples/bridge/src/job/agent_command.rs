//! What the wrapper makes of an agent's command line before it starts it.

use std::{
    env,
    ffi::OsString,
    io::{IsTerminal, stdin},
    process::{Command, Stdio},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::Job;
use crate::{
    agents::{Asked, Invocation, Launch, Session},
    notice,
};

/// After this, another terminal has the session open, and the agent says so itself.
const LONGEST_HOLD: Duration = Duration::from_secs(70);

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

    /// Gives an agent at a keyboard the option that keeps it from handing its work to a shared server.
    ///
    /// Where that server still holds the session which is to be resumed, a job with a limit waits for it. One without
    /// goes through the server, and that session is returned, since none of the job's processes will show it.
    pub(super) async fn keep_work_at_home(&mut self, launch: &Launch) -> Option<Session> {
        let asked = self.asked();
        let option = asked.option_to_work_alone.filter(|_| stdin().is_terminal())?;
        let agent = self.agent.as_ref()?;
        let folder = env::current_dir().unwrap_or_default().join(asked.folder.unwrap_or_default());
        if let Some(held) = agent.held_elsewhere(launch, &folder) {
            if self.max_cost.is_none() && self.timeout.is_none() {
                return Some(held);
            }
            let name = agent.spec().name;
            notice::warn(format_args!("waiting up to a minute for {name}'s shared server to let go of the session"));
            let began = Instant::now();
            while began.elapsed() < LONGEST_HOLD && agent.held_elsewhere(launch, &folder).is_some() {
                sleep(Duration::from_millis(500)).await;
            }
        }
        let first_argument = self.command.len() - launch.arguments.len();
        if offers(&self.command[..first_argument], option) {
            self.command.insert(first_argument, option.into());
        }
        None
    }
}

/// A release from before that server refuses the option.
fn offers(program: &[OsString], option: &str) -> bool {
    let Some((first, rest)) = program.split_first() else { return false };
    let help = Command::new(first).args(rest).arg("--help").stdin(Stdio::null()).stderr(Stdio::null()).output();
    help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(option))
}
