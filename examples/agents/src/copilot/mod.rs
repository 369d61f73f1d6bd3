//! GitHub's Copilot CLI.
//!
//! A session is `session-state/ID/events.jsonl` in its home, with its subagents' lines among its own. A resume appends
//! to the file. The database beside that folder has the same counts, and is not read.

mod decode;
mod printed;

use std::{
    io,
    path::{Path, PathBuf},
};

use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, PrintedDecoder, SessionFile, Spec, files::stem, files_below, shell::options,
};

const EVENTS: &str = "events.jsonl";
const SESSIONS: &str = "session-state";

const SPEC: Spec = Spec {
    harness: "copilot",
    name: "Copilot CLI",
    programs: &["copilot", "@github/copilot"],
    marks: &[r#"{"type":"session.skills_loaded""#, r#"{"type":"session.mcp_servers_loaded""#],
    home_variables: &[HomeVariable { name: "COPILOT_HOME", below: None }],
    homes: &[".copilot"],
    folders: &[SESSIONS],
    lists_every_request: true,
    marks_end_of_turn: true,
    shows_its_sessions: false,
};

/// GitHub's Copilot CLI, in both output formats.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct Copilot;

impl Agent for Copilot {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// A session's folder also holds files that the model has made. Early releases wrote `session-state/ID.jsonl`.
    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        let is_early = |file: &Path| {
            file.parent().is_some_and(|folder| folder.ends_with(SESSIONS)) && Uuid::try_parse(&stem(file)).is_ok()
        };
        files_below(folder, |file| file.ends_with(EVENTS) || is_early(file))
    }

    fn session_of(&self, file: &Path) -> String {
        match file.parent() {
            Some(folder) if file.ends_with(EVENTS) => stem(folder),
            _ => stem(file),
        }
    }

    fn files_of(&self, home: &Path, session: &str, _known: &[PathBuf]) -> Vec<PathBuf> {
        // The id may come from a line of output, and must not lead out of the home.
        let file = home.join(SESSIONS).join(session).join(EVENTS);
        if Uuid::try_parse(session).is_ok() && file.is_file() { vec![file] } else { Vec::new() }
    }

    fn decoder(&self, _file: &Path) -> Box<dyn Decoder> {
        Box::<decode::Events>::default()
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let is_batch = options::has(arguments, &["-p", "--prompt"]);
        let format = options::value(arguments, &["--output-format"]);
        Asked {
            prompt: options::value(arguments, &["-p", "--prompt", "-i", "--interactive"]).map(str::to_owned),
            model: options::value(arguments, &["--model"]).map(str::to_owned),
            resumes: options::uuid_value(arguments, &["-r", "--resume"]),
            goes_on: options::has(arguments, &["-r", "--resume", "--continue", "--session-id"]),
            prints_text: is_batch && format != Some("json"),
            is_batch,
            folder: options::value(arguments, &["-C"]).map(PathBuf::from),
            ..Asked::default()
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}
