//! Gemini CLI.
//!
//! A session is `tmp/PROJECT/chats/session-MINUTE-ID8.jsonl` in its home, where `ID8` is the start of its id. Its
//! subagents' files are in `chats/ID`. A resume appends to the file, and may leave a second one with no request.

mod decode;
mod document;
mod printed;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, LineSource, PrintedDecoder, SessionFile, Spec,
    files::{Cursor, is_json_lines, json_lines_below, read_start, stem},
    files_below,
    shell::options,
};

const SPEC: Spec = Spec {
    harness: "gemini-cli",
    name: "Gemini CLI",
    programs: &["gemini", "@google/gemini-cli"],
    marks: &[r#"{"type":"init","timestamp":""#],
    home_variables: &[HomeVariable { name: "GEMINI_CLI_HOME", below: Some(".gemini") }],
    homes: &[".gemini"],
    folders: &["tmp"],
    lists_every_request: true,
    marks_end_of_turn: false,
    shows_its_sessions: false,
};

/// Gemini CLI, in every output format.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct GeminiCli;

impl Agent for GeminiCli {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        files_below(folder, |file| is_main(file) || (is_json_lines(file) && folder_of_subagents(file).is_some()))
    }

    fn lines_of(&self, file: &Path) -> Box<dyn LineSource> {
        if is_document(file) { Box::new(document::Document::new(file)) } else { Box::new(Cursor::new(file)) }
    }

    fn session_of(&self, file: &Path) -> String {
        if let Some(folder) = folder_of_subagents(file) {
            return stem(folder);
        }
        // The file's name has only the start of the id. The whole id is at the start of its content.
        let start = read_start(file, 200).unwrap_or_default();
        let id = start.split_once(r#""sessionId""#).and_then(|(_, rest)| rest.split('"').nth(1));
        match id {
            Some(id) => id.to_owned(),
            None => stem(file),
        }
    }

    fn files_of(&self, home: &Path, session: &str, known: &[PathBuf]) -> Vec<PathBuf> {
        // The id may come from a line of output, and must not lead out of the home.
        if Uuid::try_parse(session).is_err() {
            return Vec::new();
        }
        let folders_of_chats: Vec<_> = match known.iter().find(|file| is_main(file)).and_then(|main| main.parent()) {
            Some(folder) => vec![folder.to_owned()],
            None => entries_of(&home.join("tmp")).map(|project| project.join("chats")).collect(),
        };
        let mut files = Vec::new();
        for chats in folders_of_chats {
            // A file's name has only the first eight digits of the id, so its content decides.
            for file in entries_of(&chats).filter(|file| stem(file).contains(&session[..8])) {
                if is_main(&file) && self.session_of(&file) == session {
                    files.push(file);
                }
            }
            files.extend(json_lines_below(&chats.join(session)));
        }
        files
    }

    fn decoder(&self, file: &Path) -> Box<dyn Decoder> {
        let project = file.ancestors().find(|folder| folder.ends_with("chats")).and_then(Path::parent);
        let project_root = project.and_then(|project| read_start(&project.join(".project_root"), 4096));
        let folder = project_root.map(|root| root.trim_end().into());
        let is_subagent = folder_of_subagents(file).is_some();
        Box::new(decode::Chat::new(folder, stem(file), is_subagent))
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["--", "-y", "--yolo", "--skip-trust", "-d", "--debug"];
        let given = options::value(arguments, &["-p", "--prompt", "-i", "--prompt-interactive"]);
        let format = options::value(arguments, &["-o", "--output-format"]);
        Asked {
            prompt: given.or(options::prompt(arguments, &switches)).map(str::to_owned),
            model: options::value(arguments, &["-m", "--model"]).map(str::to_owned),
            resumes: options::uuid_value(arguments, &["-r", "--resume"]),
            goes_on: options::has(arguments, &["-r", "--resume", "--session-file"]),
            prints_text: !arguments.is_empty() && format.is_none_or(|format| format == "text"),
            is_batch: options::has(arguments, &["-p", "--prompt"]),
            ..Asked::default()
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}

/// Whether a file holds a session's main conversation.
fn is_main(file: &Path) -> bool {
    // A resume copies an older release's document into a file of lines.
    let is_current = is_json_lines(file) || (is_document(file) && !file.with_extension("jsonl").exists());
    stem(file).starts_with("session-") && is_current
}

/// Whether a file is an older release's [document](document).
fn is_document(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

/// The folder `chats/ID` that `file` is in, if it is a subagent's.
fn folder_of_subagents(file: &Path) -> Option<&Path> {
    file.parent().filter(|folder| folder.parent().is_some_and(|chats| chats.ends_with("chats")))
}

/// The paths in a folder. What cannot be read is left out.
fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
