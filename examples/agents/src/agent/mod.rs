//! The interface between one coding agent and the rest of this crate.

mod decoder;
pub(crate) mod exporter;
mod launch;
mod spec;
mod variables;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use decoder::{Decoder, PrintedDecoder};
use exporter::Exporter;
pub use launch::{Launch, Process, Session};
pub use spec::{HomeVariable, Spec};
pub use variables::Variables;

use crate::{
    LineSource, SessionFile,
    files::{Cursor, is_json_lines},
    files_below,
};

/// Where one agent keeps its sessions, and how to decode them.
pub trait Agent: Send + Sync {
    /// The agent's names and folders.
    fn spec(&self) -> &'static Spec;

    /// The JSON or TOML file in the agent's home whose list `hooks.SessionEnd` names commands to run when a session
    /// ends.
    fn hooks_file(&self) -> Option<&'static str> {
        None
    }

    /// The reader of what the agent exports over OpenTelemetry, if it exports anything.
    fn exporter(&self) -> Option<&dyn Exporter> {
        None
    }

    /// The session files in one of the agent's [folders](Spec::folders_in). By default, each `.jsonl` file at any
    /// depth.
    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        files_below(folder, is_json_lines)
    }

    /// A source of the lines of one session file.
    fn lines_of(&self, file: &Path) -> Box<dyn LineSource> {
        Box::new(Cursor::new(file))
    }

    /// The id of the session that a file is part of. A subagent's file is part of the session that started the
    /// subagent.
    fn session_of(&self, file: &Path) -> String;

    /// The files that a session has in `home` by now. Those in `known` were found before, and may be left out.
    ///
    /// This is called several times a second during a run. The default suits a session of one file: it looks at all
    /// files until that one is known.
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

    /// A decoder for the lines of `file`, starting at its first line.
    fn decoder(&self, file: &Path) -> Box<dyn Decoder>;

    /// What a command line asks of the agent.
    fn asked(&self, _arguments: &[String]) -> Asked {
        Asked::default()
    }

    /// The sessions that one of a run's processes works in at this moment, or none if the process is not this agent.
    /// Only an agent that [shows its sessions](Spec::shows_its_sessions) implements it.
    fn sessions_of(&self, _process: &Process, _launch: &Launch) -> Vec<Session> {
        Vec::new()
    }

    /// Whether one of a run's processes is this agent, and has a shared server do its work. That work is in none of the
    /// run's processes, so it can be neither stopped nor told apart from the work of others.
    fn works_elsewhere(&self, _process: &Process) -> bool {
        false
    }

    /// The session that a run in `folder` would resume, if a shared server holds it now, so that no other process can
    /// write it.
    fn held_elsewhere(&self, _launch: &Launch, _folder: &Path) -> Option<Session> {
        None
    }

    /// A decoder for what a run prints.
    fn printed_decoder(&self, _asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        None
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
    /// Whether it prints the model's own words. A line that looks like an event is then only text.
    pub prints_text: bool,
    /// Whether it works with no person at its keyboard.
    pub is_batch: bool,
    /// Whether it neither stores nor prints what it spends until its end, so that no limit of cost can hold.
    pub hides_its_spend: bool,
    /// The folder that it is to work in, where it names one.
    pub folder: Option<PathBuf>,
    /// The folder that it is to keep its sessions in, where it names one.
    pub home: Option<PathBuf>,
    /// The option that keeps its work in its own process, where it would otherwise [go
    /// elsewhere](Agent::works_elsewhere).
    pub option_to_work_alone: Option<&'static str>,
}
