//! A wrapped run, its processes and its sessions.

use std::{collections::HashMap, ffi::OsString, path::PathBuf};

use loupe_runs::value::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Spec;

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
    /// A folder in which all wrappers of a machine note the prompts that they have taken for their runs', so that no two
    /// take the same. It is for an agent that does not [show its sessions](Spec::shows_its_sessions).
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

/// The environment of a process. Its `Debug` shows no value.
#[derive(Clone, Default)]
pub struct Variables(HashMap<OsString, OsString>);

impl Variables {
    /// The value of `name`, unless it is empty.
    pub fn get(&self, name: &str) -> Option<&OsString> {
        self.0.get(std::ffi::OsStr::new(name)).filter(|value| !value.is_empty())
    }
}

/// Of two with one name, the later counts.
impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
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
    /// Its arguments, if it is the agent's program, or an interpreter that runs it.
    pub fn arguments_of(&self, agent: &Spec) -> Option<&[String]> {
        let name = |place: usize| self.words.get(place).and_then(|word| word.rsplit('/').next());
        let mut program = 0;
        if matches!(name(0)?, "node" | "bun") {
            program = 1 + self.words[1..].iter().take_while(|word| word.starts_with('-')).count();
        }
        agent.programs.contains(&name(program)?).then(|| &self.words[program + 1..])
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
