//! What an agent did and spent, from what it prints and stores.
//!
//! All that the wrapper knows of one agent is in one implementation of [`Agent`]. It is handed lines, and does no I/O of
//! its own.

mod calls;
mod claude;
mod codex;
mod command_line;
mod files;
mod history;
mod json;
mod lines;
mod signature;
#[cfg(test)]
mod tests;
mod transcript;

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

pub use calls::{Call, Calls};
pub use claude::ClaudeCode;
pub use codex::Codex;
pub(crate) use command_line::{Invocation, program_in};
pub use files::Files;
pub(crate) use history::key_of_turn;
pub use history::{Archive, History, Turn};
pub(crate) use lines::{Line, Lines, text_of};
use loupe_runs::value::Timestamp;
use serde::{Deserialize, Serialize};
pub(crate) use signature::of_words as signature_of_words;
pub use transcript::{Charge, Cost, Spend, Tokens, Transcript};

/// The reader of one agent's formats, for one run.
///
/// The wrapper calls [`begin`](Self::begin) first, and the other methods again and again while the run goes on. None may
/// fail or panic, whatever it is given: these programs change weekly, and the job must not suffer. What cannot be read
/// goes into [`Transcript::warnings`].
pub trait Agent: Send {
    /// Its name as a run's harness and for `--agent`: lower-case letters, digits and hyphens.
    fn harness(&self) -> &'static str;

    /// The names of its program and of its npm package.
    fn programs(&self) -> &'static [&'static str];

    /// Says which run is to be read: when it is queued, and again when it starts.
    fn begin(&mut self, launch: &Launch);

    /// The sessions that one of the run's processes works in at this moment; none if it is no process of this agent.
    fn sessions_of(&self, process: &Process, files: &Files) -> Vec<Session>;

    /// Takes a line of stdout or stderr. Returns whether it is the agent's data, and so no text for people.
    fn read_printed(&mut self, line: &str, now: Timestamp) -> bool;

    /// Takes what is new in the files of the `sighted` sessions, and of any that it has learnt of itself.
    fn read_stored(&mut self, sighted: &[Session], files: &mut Files);

    /// What the agent has said since this was last called, each with its time, for the run's log.
    fn take_messages(&mut self) -> Vec<(Timestamp, String)>;

    /// All that is known so far. It must hold only this run's own work, never that of a session's past.
    fn transcript(&self) -> Transcript;

    /// The reader of its stored sessions, if `import` is to find them.
    fn history(&self) -> Option<&dyn History> {
        None
    }
}

/// A new reader for each agent that this crate knows.
pub fn known() -> Vec<Box<dyn Agent>> {
    vec![Box::<ClaudeCode>::default(), Box::<Codex>::default()]
}

/// How a run began.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Launch {
    /// What a session holds from before this moment is its past.
    pub started_at: Timestamp,
    /// For a run whose wrapper was killed, when it was last known to be alive. A later prompt is another run's.
    pub last_alive_at: Option<Timestamp>,
    /// The agent's arguments; none where a script starts it.
    pub arguments: Vec<String>,
    /// The command's environment.
    pub variables: Variables,
}

impl Launch {
    /// A run that starts at this moment, with no argument and no variable.
    pub fn new(started_at: Timestamp) -> Self {
        Self { started_at, last_alive_at: None, arguments: Vec::new(), variables: Variables::default() }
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

    /// The folder that the variable `name` gives, else `in_home` below the user's home.
    pub fn folder(&self, name: &str, in_home: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from).or_else(|| Some(Path::new(self.get("HOME")?).join(in_home)))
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
    /// Its environment; empty where the system does not tell.
    pub variables: Variables,
    /// The files that it has open; none where the system does not tell.
    pub open_files: Vec<PathBuf>,
}

/// One conversation of an agent, and where it is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "a third agent's reader makes it")]
pub struct Session {
    /// The agent's own id of it.
    pub id: String,
    /// The folder in which the agent keeps its sessions and settings.
    pub home: PathBuf,
}

/// The time within which a session's lines are the run's own.
#[derive(Debug, Clone, Copy)]
struct Window {
    start: Timestamp,
    last_alive_at: Option<Timestamp>,
    end: Timestamp,
    has_prompt: bool,
}

impl Window {
    fn of(launch: &Launch) -> Self {
        Self { start: launch.started_at, last_alive_at: launch.last_alive_at, ..Self::default() }
    }

    fn holds(&self, at: Timestamp) -> bool {
        (self.start..self.end).contains(&at)
    }

    /// Notes the beginning of a turn. One after the run's death ends the window, unless the run has had none.
    fn note_prompt(&mut self, at: Timestamp) {
        if std::mem::replace(&mut self.has_prompt, true) && self.last_alive_at.is_some_and(|last| at > last) {
            self.end = self.end.min(at);
        }
    }
}

impl Default for Window {
    fn default() -> Self {
        Self { start: Timestamp::MIN, last_alive_at: None, end: Timestamp::MAX, has_prompt: false }
    }
}
