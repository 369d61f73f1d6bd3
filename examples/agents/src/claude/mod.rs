//! Claude Code.
//!
//! A session is `projects/FOLDER/SESSION.jsonl` in its home, with its subagents' files below `SESSION/subagents`. While
//! a process runs, `sessions/PID.json` names its session. A resume appends to the file, and a fork copies the old lines
//! with their old times into a new one.

mod decode;
mod exported;
mod format;
mod printed;
mod prompt;

use std::{
    fs,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use decode::{SessionDecoder, SubagentFile};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, Launch, PrintedDecoder, Process, Session, Spec,
    agent::exporter::Exporter,
    files::{first_line, json_lines_below, stem},
    shell::options,
};

const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

const SPEC: Spec = Spec {
    harness: "claude-code",
    name: "Claude Code",
    programs: &["claude", "@anthropic-ai/claude-code"],
    marks: &[r#"{"type":"system","subtype":""#, r#""total_cost_usd":"#],
    home_variables: &[HomeVariable { name: HOME_VARIABLE, below: None }],
    homes: &[".claude", ".config/claude"],
    folders: &["projects"],
    lists_every_request: false,
    marks_end_of_turn: true,
    shows_its_sessions: true,
};

/// Claude Code, in every output format.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn hooks_file(&self) -> Option<&'static str> {
        Some("settings.json")
    }

    fn exporter(&self) -> Option<&dyn Exporter> {
        Some(self)
    }

    fn session_of(&self, file: &Path) -> String {
        if let Some(folder) = folder_of_subagents(file) {
            return folder.parent().map(stem).unwrap_or_default();
        }
        // A subagent's file that lies beside its session's names that session in its first line.
        if stem(file).starts_with("agent-")
            && let Some(first) = first_line(file)
            && let Ok(Some(line)) = decode::parse(&first)
            && let Some(session) = line.session_id.0
        {
            return session.to_owned();
        }
        stem(file)
    }

    fn files_of(&self, home: &Path, session: &str, known: &[PathBuf]) -> Vec<PathBuf> {
        // The id may come from a line of output, and must not lead out of the home.
        if Uuid::try_parse(session).is_err() {
            return Vec::new();
        }

        let Some(main) = find_main_file(home, session, known) else { return Vec::new() };
        let subagents = json_lines_below(&main.with_extension("").join("subagents"));
        [main].into_iter().chain(subagents).collect()
    }

    fn decoder(&self, file: &Path) -> Box<dyn Decoder> {
        Box::new(SessionDecoder::new(self.session_of(file), subagent_of(file)))
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["-p", "--print", "--", "-c", "--continue", "--verbose", "--no-session-persistence"];
        let has = |names: &[&str]| options::has(arguments, names);
        let format = options::value(arguments, &["--output-format"]);
        Asked {
            prompt: options::prompt(arguments, &switches).map(str::to_owned),
            resumes: options::uuid_value(arguments, &["-r", "--resume"]),
            goes_on: has(&["-r", "--resume", "-c", "--continue"]),
            prints_text: has(&["-p", "--print"]) && format.is_none_or(|format| format == "text"),
            is_batch: has(&["-p", "--print"]),
            hides_its_spend: has(&["--no-session-persistence"]) && format != Some("stream-json"),
            ..Asked::default()
        }
    }

    fn sessions_of(&self, process: &Process, launch: &Launch) -> Vec<Session> {
        // Where the system does not show a process's environment, the run's own stands in.
        let tells_its_home = [HOME_VARIABLE, "HOME"].iter().any(|name| process.variables.get(name).is_some());
        let variables = if tells_its_home { &process.variables } else { &launch.variables };
        let Some(home) = SPEC.current_home(variables) else { return Vec::new() };
        let entry = json_in(&home.join(format!("sessions/{}.json", process.pid)));
        // A process that was killed leaves its entry, and another may get its pid.
        let is_stale = entry["startedAt"].as_i64().is_some_and(|start| start < launch.started_at.unix_millis());
        match entry["sessionId"].as_str() {
            Some(id) if !is_stale => vec![Session { id: id.to_owned(), home, file: None }],
            _ => Vec::new(),
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}

/// Looks for a session's own file beside the `known` files, and then in every project.
fn find_main_file(home: &Path, session: &str, known: &[PathBuf]) -> Option<PathBuf> {
    let name = format!("{session}.jsonl");
    if let Some(main) = known.iter().map(|file| file.with_file_name(&name)).find(|file| file.is_file()) {
        return Some(main);
    }
    let projects = fs::read_dir(home.join("projects")).ok()?;
    projects.flatten().map(|project| project.path().join(&name)).find(|file| file.is_file())
}

/// The subagent that has written `file`, or `None` if it is a session's own file.
fn subagent_of(file: &Path) -> Option<SubagentFile> {
    let is_beside = folder_of_subagents(file).is_none();
    let name = stem(file);
    if is_beside && !name.starts_with("agent-") {
        return None;
    }
    Some(SubagentFile {
        thread: name.trim_start_matches("agent-").to_owned(),
        call: json_in(&file.with_extension("meta.json"))["toolUseId"].as_str().map(str::to_owned),
        is_beside,
    })
}

/// The folder `subagents` that `file` is in, at a depth of up to three.
fn folder_of_subagents(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).take(3).find(|folder| folder.ends_with("subagents"))
}

/// The JSON in a file of up to 64 KiB. It is null if the file is missing or is not JSON.
fn json_in(file: &Path) -> Value {
    let Ok(file) = crate::files::open(file) else { return Value::Null };
    serde_json::from_reader(BufReader::new(file.take(64 << 10))).unwrap_or_default()
}
