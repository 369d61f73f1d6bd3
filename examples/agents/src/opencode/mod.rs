//! OpenCode.
//!
//! All sessions are in the SQLite database `opencode.db` in its home. A subagent is a session with a parent. Each
//! session is given the path `DATABASE/ROOT/SESSION`, where `ROOT` is the session that a person or a script has begun.

mod database;
mod decode;
mod printed;
mod rows;

use std::{
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
};

use database::LogFault;

use crate::{
    Agent, Asked, Decoder, HomeVariable, LineSource, PrintedDecoder, SessionFile, Spec, files::stem, shell::options,
};

const SPEC: Spec = Spec {
    harness: "opencode",
    name: "OpenCode",
    programs: &["opencode", "opencode-ai"],
    marks: &[r#"{"type":"step_start","timestamp":"#],
    home_variables: &[HomeVariable { name: "XDG_DATA_HOME", below: Some("opencode") }],
    homes: &[".local/share/opencode"],
    folders: &[],
    lists_every_request: true,
    marks_end_of_turn: true,
    shows_its_sessions: false,
};

/// OpenCode, with and without `--format json`.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct OpenCode;

impl Agent for OpenCode {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        let databases = match databases_in(folder) {
            Ok(databases) => databases,
            Err(cause) => return vec![Err(error_at(folder, cause))],
        };
        let old_storage = folder.join("storage/message");
        if databases.is_empty() && old_storage.exists() {
            return vec![Err(error_at(&old_storage, "it is an older OpenCode's, and a newer one converts it"))];
        }

        let mut files = Vec::new();
        for database in databases {
            if let Some(fault) = database::log_fault(&database) {
                files.push(Err(error_at(&database, fault)));
                if fault == LogFault::NoTablesAndNoLog {
                    continue;
                }
            }
            match rows::sessions_in(&database) {
                Ok(sessions) => files.extend(sessions.into_iter().map(Ok)),
                Err(cause) => files.push(Err(error_at(&database, cause))),
            }
        }
        files
    }

    fn lines_of(&self, file: &Path) -> Box<dyn LineSource> {
        // The path is `DATABASE/ROOT/SESSION`.
        let database = file.ancestors().nth(2).unwrap_or(file);
        Box::new(rows::Rows::new(database, stem(file)))
    }

    fn session_of(&self, file: &Path) -> String {
        stem(file.parent().unwrap_or(file))
    }

    fn files_of(&self, home: &Path, session: &str, _known: &[PathBuf]) -> Vec<PathBuf> {
        let databases = databases_in(home).unwrap_or_default();
        databases.iter().flat_map(|database| rows::family_of(database, session).unwrap_or_default()).collect()
    }

    fn decoder(&self, file: &Path) -> Box<dyn Decoder> {
        let session = stem(file);
        let subagent = if session == self.session_of(file) { None } else { Some(session) };
        Box::new(decode::Messages::new(subagent))
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["run", "--", "-c", "--continue", "--fork", "--auto", "--pure", "--thinking", "--share"];
        let has_run = options::has(arguments, &["run"]);
        let operand = options::prompt(arguments, &switches);
        let prompt = if options::has(arguments, &["--command"]) {
            None
        } else if has_run {
            operand
        } else {
            options::value(arguments, &["--prompt"])
        };
        // Without `run`, an operand is the folder to work in.
        let folder = if has_run { options::value(arguments, &["--dir"]) } else { operand };
        Asked {
            prompt: prompt.map(str::to_owned),
            resumes: options::value(arguments, &["-s", "--session"]).map(str::to_owned),
            goes_on: options::has(arguments, &["-s", "--session", "-c", "--continue"]),
            prints_text: has_run && options::value(arguments, &["--format"]) != Some("json"),
            is_batch: has_run && !options::has(arguments, &["-i", "--interactive"]),
            folder: folder.map(PathBuf::from),
            ..Asked::default()
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}

fn error_at(path: &Path, cause: impl Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}

/// The databases in `home`, which may itself be one. A build of another channel than the usual has
/// `opencode-CHANNEL.db`.
fn databases_in(home: &Path) -> io::Result<Vec<PathBuf>> {
    if home.is_file() {
        return Ok(vec![home.to_owned()]);
    }
    let mut databases = Vec::new();
    for entry in fs::read_dir(home)? {
        let path = entry?.path();
        if stem(&path).starts_with("opencode") && path.extension().is_some_and(|extension| extension == "db") {
            databases.push(path);
        }
    }
    databases.sort();
    Ok(databases)
}
