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
    path::{Path, PathBuf},
};

use decode::{SessionDecoder, SubagentFile};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, Launch, PrintedDecoder, Process, Session, Spec, command_line,
    cursor::first_line,
    files::{json_lines_below, stem},
    telemetry::Exporter,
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
        let name = format!("{session}.jsonl");
        let beside_known = known.iter().map(|file| file.with_file_name(&name));
        let in_any_project = || {
            let projects = fs::read_dir(home.join("projects")).ok()?;
            projects.flatten().map(|project| project.path().join(&name)).find(|file| file.is_file())
        };
        let Some(main) = beside_known.into_iter().find(|file| file.is_file()).or_else(in_any_project) else {
            return Vec::new();
        };
        let subagents = json_lines_below(&main.with_extension("").join("subagents"));
        [main].into_iter().chain(subagents).collect()
    }

    fn decoder(&self, file: &Path) -> Box<dyn Decoder> {
        let is_below = folder_of_subagents(file).is_some();
        let name = stem(file);
        let subagent = (is_below || name.starts_with("agent-")).then(|| SubagentFile {
            thread: name.trim_start_matches("agent-").to_owned(),
            call: json_in(&file.with_extension("meta.json"))["toolUseId"].as_str().map(str::to_owned),
            is_beside: !is_below,
        });
        Box::new(SessionDecoder::new(self.session_of(file), subagent))
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["-p", "--print", "--", "-c", "--continue", "--verbose", "--no-session-persistence"];
        let has = |names: &[&str]| command_line::has(arguments, names);
        let format = command_line::option(arguments, &["--output-format"]);
        Asked {
            prompt: command_line::prompt(arguments, &switches).map(str::to_owned),
            resumes: command_line::uuid_option(arguments, &["-r", "--resume"]),
            goes_on: has(&["-r", "--resume", "-c", "--continue"]),
            prints_text: has(&["-p", "--print"]) && format.is_none_or(|format| format == "text"),
            is_batch: has(&["-p", "--print"]),
            hides_its_spend: has(&["--no-session-persistence"]) && format != Some("stream-json"),
            ..Asked::default()
        }
    }

    fn sessions_of(&self, process: &Process, launch: &Launch) -> Vec<Session> {
        let tells_its_home = [HOME_VARIABLE, "HOME"].iter().any(|name| process.variables.get(name).is_some());
        let variables = if tells_its_home { &process.variables } else { &launch.variables };
        let Some(home) = SPEC.homes_in(variables).into_iter().next() else { return Vec::new() };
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

fn folder_of_subagents(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).take(3).find(|folder| folder.ends_with("subagents"))
}

/// What a small file holds; null where it is missing or no JSON.
fn json_in(file: &Path) -> Value {
    let reader = crate::cursor::open(file).map(|file| std::io::BufReader::new(std::io::Read::take(file, 64 << 10)));
    reader.ok().and_then(|reader| serde_json::from_reader(reader).ok()).unwrap_or_default()
}
