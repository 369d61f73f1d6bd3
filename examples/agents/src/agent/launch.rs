//! A wrapped run, its processes and its sessions.

use std::path::PathBuf;

use loupe_runs::value::Timestamp;
use serde::{Deserialize, Serialize};

use super::{spec::Spec, variables::Variables};

/// How a run began.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Launch {
    /// When it began.
    pub started_at: Timestamp,
    /// For a run whose wrapper was killed, when it was last known to be alive. A later prompt is another run's.
    pub last_alive_at: Option<Timestamp>,
    /// The agent's arguments; none where a script starts it.
    pub arguments: Vec<String>,
    /// The command's environment.
    pub variables: Variables,
    /// The folder that the agent starts in; `None` where a script starts it.
    pub folder: Option<PathBuf>,
    /// Whether the command's input is a terminal.
    pub has_keyboard: bool,
    /// A folder in which all wrappers of a machine note the prompts that they have matched with their runs, so that no
    /// two take the same one. It is used for an agent that does not [show its sessions](Spec::shows_its_sessions).
    pub claims: Option<PathBuf>,
}

impl Launch {
    /// A run that starts at this moment, with no argument and no variable.
    pub fn new(started_at: Timestamp) -> Self {
        Self {
            started_at,
            last_alive_at: None,
            arguments: Vec::new(),
            variables: Variables::default(),
            folder: None,
            has_keyboard: false,
            claims: None,
        }
    }
}

/// A process that the command started, or the command itself.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Process {
    /// Its id.
    pub pid: i32,
    /// The id of its parent.
    pub parent: i32,
    /// The folder that it works in, where the system tells.
    pub folder: Option<PathBuf>,
    /// Whether its input is a terminal.
    pub has_keyboard: bool,
    /// Its environment; empty where the system does not tell.
    pub variables: Variables,
    /// The files that it has open; none where the system does not tell.
    pub open_files: Vec<PathBuf>,
    /// Its program and its arguments; none where the system does not tell.
    pub words: Vec<String>,
}

impl Process {
    /// The agent's arguments, if this process is the agent's program or an interpreter that runs it.
    pub fn arguments_of(&self, agent: &Spec) -> Option<&[String]> {
        let mut words = self.words.as_slice();
        if let [interpreter, rest @ ..] = words
            && matches!(file_name(interpreter), "node" | "bun")
        {
            let option_count = rest.iter().take_while(|word| word.starts_with('-')).count();
            words = &rest[option_count..];
        }

        let (program, arguments) = words.split_first()?;
        if agent.programs.contains(&file_name(program)) { Some(arguments) } else { None }
    }
}

/// One conversation of an agent, and where it is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "each agent makes it")]
pub struct Session {
    /// The agent's own id of it.
    pub id: String,
    /// The folder in which the agent keeps its sessions and settings.
    pub home: PathBuf,
    /// One of its files, where a process was seen to have that open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
