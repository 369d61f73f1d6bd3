//! What the wrapper makes of an agent's command line before it starts it.

use std::{
    env,
    ffi::OsString,
    io::{IsTerminal, stdin},
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{
    agents::{Agent, Asked, Invocation, Launch, Session},
    job::Job,
    notice,
};

/// How long a shared server is given to let go of a session. After this, another terminal has the session open, and the
/// agent says so itself.
const SHARED_SERVER_TIMEOUT: Duration = Duration::from_secs(70);
const SHARED_SERVER_POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Job {
    /// The arguments of the job's agent, if the command is the agent itself, behind any launchers.
    pub(in crate::job) fn agent_arguments(&self) -> Option<Vec<String>> {
        let mut words = Invocation::of(&self.command).words;
        let agent = self.agent.as_ref()?;
        let program = words.first()?;
        if !agent.spec().programs.contains(&program.as_str()) {
            return None;
        }
        Some(words.split_off(1))
    }

    /// What the command line asks of the job's agent. It is empty unless the command is the agent itself.
    pub(in crate::job) fn agent_options(&self) -> Asked {
        match (&self.agent, self.agent_arguments()) {
            (Some(agent), Some(arguments)) => agent.asked(&arguments),
            _ => Asked::default(),
        }
    }

    /// Gives an agent at a keyboard the option that keeps it from handing its work to a shared server.
    ///
    /// If that server still holds the session which is to be resumed, a job with a limit waits for it. One without a
    /// limit goes through the server, and that session is returned, since none of the job's processes will show it.
    pub(in crate::job) async fn avoid_shared_server(&mut self, launch: &Launch) -> Option<Session> {
        let options = self.agent_options();
        let option = options.option_to_work_alone?;
        if !stdin().is_terminal() {
            return None;
        }

        let agent = self.agent.as_ref()?;
        let folder = env::current_dir().unwrap_or_default().join(options.folder.unwrap_or_default());
        if let Some(session) = agent.held_elsewhere(launch, &folder) {
            if self.max_cost.is_none() && self.timeout.is_none() {
                return Some(session);
            }
            wait_for_shared_server(&**agent, launch, &folder).await;
        }

        let first_argument = self.command.len() - launch.arguments.len();
        // A release from before the shared server refuses the option.
        if help_mentions(&self.command[..first_argument], option) {
            self.command.insert(first_argument, option.into());
        }
        None
    }
}

async fn wait_for_shared_server(agent: &dyn Agent, launch: &Launch, folder: &Path) {
    let name = agent.spec().name;
    notice::warn(format_args!("waiting up to a minute for {name}'s shared server to let go of the session"));
    let began = Instant::now();
    while began.elapsed() < SHARED_SERVER_TIMEOUT && agent.held_elsewhere(launch, folder).is_some() {
        sleep(SHARED_SERVER_POLL_INTERVAL).await;
    }
}

/// Runs `command --help`, and returns whether its output has `option`.
fn help_mentions(command: &[OsString], option: &str) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    let help = Command::new(program).args(arguments).arg("--help").stdin(Stdio::null()).stderr(Stdio::null()).output();
    help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(option))
}
