//! All that is particular to one agent.

use std::{
    io,
    path::{Path, PathBuf},
};

use loupe_runs::value::Timestamp;

use crate::{
    Event, Launch, LineSource, Process, Session, SessionFile, Variables, cursor::Cursor, files::is_json_lines,
    files_below, telemetry::Exporter,
};

/// Where one agent keeps its sessions, and how to decode them.
pub trait Agent: Send + Sync {
    /// Its names and folders.
    fn spec(&self) -> &'static Spec;

    /// The JSON or TOML file in its home whose list `hooks.SessionEnd` names commands to run when a session ends.
    fn hooks_file(&self) -> Option<&'static str> {
        None
    }

    /// What it exports over OpenTelemetry, if it can.
    fn exporter(&self) -> Option<&dyn Exporter> {
        None
    }

    /// The files of sessions in one of its [folders](Spec::folders_in). By default, each `.jsonl` file at any depth.
    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        files_below(folder, is_json_lines)
    }

    /// The lines of one of those files.
    fn lines_of(&self, file: &Path) -> Box<dyn LineSource> {
        Box::new(Cursor::new(file))
    }

    /// The id of the session that a file is part of. That of a subagent is part of the session that started it.
    fn session_of(&self, file: &Path) -> String;

    /// The files that a session has in `home` by now. Those in `known` were found before. It is called several times a
    /// second during a run. The default is for a session of one file, and looks at all files until it has that.
    fn files_of(&self, home: &Path, session: &str, known: &[PathBuf]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if known.iter().any(|file| self.session_of(file) == session) {
            return files;
        }
        for folder in self.spec().folders_in(home) {
            let all = self.files_in(&folder).into_iter().flatten().map(|file| file.path);
            files.extend(all.filter(|file| self.session_of(file) == session));
        }
        files
    }

    /// A decoder for the lines of `file`, from its first.
    fn decoder(&self, file: &Path) -> Box<dyn Decoder>;

    /// What a command line asks of the agent.
    fn asked(&self, _arguments: &[String]) -> Asked {
        Asked::default()
    }

    /// The sessions that one of a run's processes works in at this moment; none if it is no process of this agent. It
    /// is for an agent that [shows its sessions](Spec::shows_its_sessions).
    fn sessions_of(&self, _process: &Process, _launch: &Launch) -> Vec<Session> {
        Vec::new()
    }

    /// Whether one of a run's processes is this agent, and has a shared server work for it. That work is in none of the
    /// run's processes, so it can be neither told from others' nor stopped.
    fn works_elsewhere(&self, _process: &Process) -> bool {
        false
    }

    /// The session that a run in `folder` would resume, if such a server holds it now. No other process can write it then.
    fn held_elsewhere(&self, _launch: &Launch, _folder: &Path) -> Option<Session> {
        None
    }

    /// A decoder for what a run prints.
    fn printed_decoder(&self, _asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        None
    }
}

/// An agent's names and folders.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "each agent states it as a constant")]
pub struct Spec {
    /// Its name as a run's harness and for `--agent`: lower-case letters, digits and hyphens.
    pub harness: &'static str,
    /// Its name for people.
    pub name: &'static str,
    /// The names of its program and of its npm package.
    pub programs: &'static [&'static str],
    /// Texts of which one is in the first line of data that it prints, and which other programs do not print.
    pub marks: &'static [&'static str],
    /// The variables that name its home, the folder in which it keeps its sessions. The first that is set counts.
    pub home_variables: &'static [HomeVariable],
    /// Without any of them, its homes below the user's. It writes to the first, and earlier releases to the others.
    pub homes: &'static [&'static str],
    /// The folders of a home that hold sessions, at any depth. With none, the sessions are in the home and not below it.
    pub folders: &'static [&'static str],
    /// Whether its files list every request that was paid for. If not, only its totals make a turn exact.
    pub lists_every_request: bool,
    /// Whether its files say how a turn has ended. If not, a turn has ended once a [pause](crate::SessionReader::set_paused)
    /// follows an answer.
    pub marks_end_of_turn: bool,
    /// Whether a [process shows](Agent::sessions_of) which sessions it works in. If not, a run's sessions are told by the
    /// folder, the time and the words of their prompts.
    pub shows_its_sessions: bool,
}

/// A variable that moves an agent's home.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "each agent states it as a constant")]
pub struct HomeVariable {
    /// Its name.
    pub name: &'static str,
    /// The name of the home in the folder that the variable names; `None` where that folder is the home.
    pub below: Option<&'static str>,
}

impl Spec {
    /// Its homes in an environment. It writes to the first.
    pub fn homes_in(&self, variables: &Variables) -> Vec<PathBuf> {
        for HomeVariable { name, below } in self.home_variables {
            if let Some(mut home) = variables.get(name).map(PathBuf::from) {
                home.extend(below);
                return vec![home];
            }
        }
        let Some(user) = variables.get("HOME").map(PathBuf::from).or_else(std::env::home_dir) else {
            return Vec::new();
        };
        self.homes.iter().map(|home| user.join(home)).collect()
    }

    /// Where the sessions of `home` are. One that has none of the usual folders is searched as a whole, since it may be
    /// a part of a home.
    pub fn folders_in(&self, home: &Path) -> Vec<PathBuf> {
        if !home.exists() {
            return Vec::new();
        }
        let usual = self.folders.iter().map(|folder| home.join(folder));
        let folders: Vec<_> = usual.filter(|folder| folder.symlink_metadata().is_ok()).collect();
        if folders.is_empty() { vec![home.to_owned()] } else { folders }
    }

    /// Whether people may mean this agent by `name`: its harness, its program, or its name for people.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        name == self.harness || name == self.name.to_lowercase() || self.programs.contains(&name.as_str())
    }
}

/// Turns the lines of one file into events.
pub trait Decoder: Send {
    /// Adds the events of a line that is not blank. One of a type that it does not know has none. The line comes as
    /// bytes, since most of a session need never become [text](crate::text_of).
    ///
    /// # Errors
    /// The line may hold usage or a prompt, and cannot be read.
    fn decode(&mut self, line: &[u8], events: &mut Vec<Event>) -> Result<(), Unreadable>;
}

/// Turns what a run prints into events.
pub trait PrintedDecoder: Send {
    /// Adds the events of a line of stdout or stderr, after an [`Event::Session`] that says whose they are. Returns
    /// whether the line is the agent's data, and so no text for people.
    fn decode(&mut self, line: &str, now: Timestamp, events: &mut Vec<Event>) -> bool;

    /// Whether the line that it has just decoded begins an echo of the agent's work, for a person to watch: the prompt,
    /// whole commands and what they print. The rest of that line's stream is as private as the session's file. No later
    /// line can end the echo, since a command in it may print any line.
    fn begins_an_echo(&self, _line: &str) -> bool {
        false
    }
}

/// Why a line cannot be read. It quotes nothing of the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// As where it was cut.
    #[error("it is not JSON")]
    NotJson,
    /// A field is missing, or has another type.
    #[error("it has another shape")]
    Shape,
    /// A count of tokens is negative, or larger than any request's.
    #[error("its counts of tokens cannot be right")]
    Counts,
    /// It is an answer of the model, and no line says what that took.
    #[error("it is an answer with no counts of tokens, as another release of the agent may write")]
    NoCounts,
    /// It says that its file has a format which is newer than any that is known.
    #[error("it names a newer format, so the session may count too little")]
    NewerFormat,
    /// It is over the limit of a line.
    #[error("it is over 4 MiB long")]
    TooLong,
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        if error.is_data() { Self::Shape } else { Self::NotJson }
    }
}

/// What a command line asks of an agent.
#[derive(Debug, Clone, Default)]
#[expect(clippy::exhaustive_structs, reason = "each agent makes it, with `..Default::default()`")]
pub struct Asked {
    /// The prompt.
    pub prompt: Option<String>,
    /// The model.
    pub model: Option<String>,
    /// The session that it resumes or forks, where it names one.
    pub resumes: Option<String>,
    /// Whether it resumes or forks any session, such as the latest.
    pub goes_on: bool,
    /// Whether it prints the model's own words. Then a line that looks like an event is none.
    pub prints_text: bool,
    /// Whether it works with no person at its keyboard.
    pub is_batch: bool,
    /// Whether it neither stores nor prints what it spends until its end, so that no limit of cost can hold.
    pub hides_its_spend: bool,
    /// The folder that it is to work in, where it names one.
    pub folder: Option<PathBuf>,
    /// The folder that it is to keep its sessions in, where it names one.
    pub home: Option<PathBuf>,
    /// The option that keeps its work in its own process, where it would otherwise [go elsewhere](Agent::works_elsewhere).
    pub option_to_work_alone: Option<&'static str>,
}
