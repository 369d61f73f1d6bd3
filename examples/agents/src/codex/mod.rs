//! Codex.
//!
//! A thread is a rollout, `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl` in its home, which its process holds open. A
//! resume appends to the file, or begins `rollout-TIME-THREAD_ROLLOUT.jsonl`. A fork and a subagent each have a file of
//! their own, which in older releases begins with a copy of the parent's lines.

mod daemon;
mod decode;
mod exported;
mod format;
mod printed;

use std::path::{Path, PathBuf};

use format::{SessionMeta, Stored};
use loupe_runs::record::CallKind;
use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, Launch, PrintedDecoder, Process, Session, Spec,
    agent::exporter::Exporter,
    decoding::json,
    files::{first_line, json_lines_below},
    shell::options,
};

const SPEC: Spec = Spec {
    harness: "codex",
    name: "Codex",
    programs: &["codex", "@openai/codex"],
    marks: &[r#"{"type":"thread.started""#, "OpenAI Codex v"],
    home_variables: &[HomeVariable { name: "CODEX_HOME", below: None }],
    homes: &[".codex"],
    folders: &["sessions", "archived_sessions"],
    lists_every_request: true,
    marks_end_of_turn: true,
    shows_its_sessions: true,
};

/// Codex, with and without `--json`.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct Codex;

impl Agent for Codex {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn hooks_file(&self) -> Option<&'static str> {
        Some("config.toml")
    }

    fn exporter(&self) -> Option<&dyn Exporter> {
        Some(self)
    }

    fn session_of(&self, file: &Path) -> String {
        let meta = meta_of(file).unwrap_or_default();
        match meta.root().or(thread_of(file)) {
            Some(thread) => thread.to_owned(),
            None => file.display().to_string(),
        }
    }

    fn files_of(&self, home: &Path, thread: &str, known: &[PathBuf]) -> Vec<PathBuf> {
        // A later file of the thread is seen when its process opens it.
        if known.iter().any(|file| thread_of(file) == Some(thread)) {
            return Vec::new();
        }
        let all = SPEC.folders.iter().flat_map(|folder| json_lines_below(&home.join(folder)));
        all.filter(|file| thread_of(file) == Some(thread)).collect()
    }

    fn decoder(&self, file: &Path) -> Box<dyn Decoder> {
        Box::new(decode::Rollout::new(thread_of(file).unwrap_or_default().to_owned()))
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches =
            ["exec", "e", "resume", "fork", "review", "--", "--json", "--ephemeral", "--skip-git-repo-check"];
        let has = |names: &[&str]| arguments.iter().any(|word| names.contains(&word.as_str()));
        let is_id = |word: &&str| Uuid::try_parse(word).is_ok();
        // The model may also be set as in `-c model=NAME`.
        let configured_model = arguments.iter().filter_map(|word| word.strip_prefix("model=")).next_back();
        let model = options::value(arguments, &["-m", "--model"]).or(configured_model);
        let mut after_the_verb =
            arguments.iter().map(String::as_str).skip_while(|word| !["resume", "fork"].contains(word));
        Asked {
            prompt: options::prompt(arguments, &switches).filter(|word| !is_id(word)).map(str::to_owned),
            model: model.map(|model| model.trim_matches(['"', '\'']).to_owned()),
            resumes: after_the_verb.find(is_id).map(str::to_owned),
            goes_on: has(&["resume", "fork"]),
            prints_text: has(&["exec", "e"]) && !has(&["--json", "--experimental-json"]),
            is_batch: daemon::is_batch(arguments),
            hides_its_spend: has(&["--ephemeral"]),
            folder: options::value(arguments, &["-C", "--cd"]).map(PathBuf::from),
            home: None,
            option_to_work_alone: if daemon::may_be_used(arguments) { Some(daemon::NO_DAEMON) } else { None },
        }
    }

    fn works_elsewhere(&self, process: &Process) -> bool {
        daemon::works_for(process)
    }

    fn held_elsewhere(&self, launch: &Launch, folder: &Path) -> Option<Session> {
        daemon::held_session(launch, &self.asked(&launch.arguments), folder)
    }

    fn sessions_of(&self, process: &Process, _: &Launch) -> Vec<Session> {
        process.open_files.iter().filter_map(|file| session_of_open_file(file)).collect()
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}

/// The session of a file that a process has open, if that file is a rollout.
fn session_of_open_file(file: &Path) -> Option<Session> {
    let thread = thread_of(file)?;
    let home = file.ancestors().find(|folder| folder.ends_with("sessions"))?.parent()?.to_owned();
    // Until the first line is there, it is not known whether the rollout is a subagent's.
    let id = meta_of(file)?.root().unwrap_or(thread).to_owned();
    Some(Session { id, home, file: Some(file.to_owned()) })
}

/// The metadata in a rollout's first line, or `None` if that line is not whole.
fn meta_of(file: &Path) -> Option<SessionMeta> {
    let line = first_line(file)?;
    let first: Stored<'_, SessionMeta> = json::parse(&line).ok()?;
    Some(if first.r#type == "session_meta" { first.payload } else { SessionMeta::default() })
}

fn kind_of(tool: &str) -> CallKind {
    if tool == "spawn_agent" { CallKind::Subagent } else { CallKind::Tool }
}

/// The id of a rollout's thread, which is the first UUID in its name.
/// The name is `rollout-TIME-THREAD.jsonl`, perhaps with `_ROLLOUT` after the thread, and perhaps with `.zst`.
fn thread_of(rollout: &Path) -> Option<&str> {
    let name = rollout.file_name()?.to_str()?.strip_prefix("rollout-")?;
    let name = name.trim_end_matches(".zst").strip_suffix(".jsonl")?.split('_').next()?;
    name.get(name.len().checked_sub(uuid::fmt::Hyphenated::LENGTH)?..)
}
