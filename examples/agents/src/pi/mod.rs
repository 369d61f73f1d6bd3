//! pi.
//!
//! A session is `sessions/--FOLDER--/TIME_ID.jsonl` in its home, which is made with the first answer. A resume appends
//! to the file, and a fork copies the old lines with their old ids and times into a new one.

mod decode;

use std::path::{Path, PathBuf};

use crate::{Agent, Asked, Decoder, HomeVariable, PrintedDecoder, Spec, files::stem, shell::options};

const SPEC: Spec = Spec {
    harness: "pi",
    name: "pi",
    programs: &["pi", "@mariozechner/pi-coding-agent"],
    marks: &[r#"{"type":"session","version":"#, r#"{"type":"agent_start"}"#],
    home_variables: &[
        HomeVariable { name: "PI_CODING_AGENT_SESSION_DIR", below: None },
        HomeVariable { name: "PI_CODING_AGENT_DIR", below: None },
    ],
    homes: &[".pi/agent"],
    folders: &["sessions"],
    lists_every_request: true,
    marks_end_of_turn: true,
    shows_its_sessions: false,
};

/// pi, with and without `--mode json`.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct Pi;

impl Agent for Pi {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn session_of(&self, file: &Path) -> String {
        let name = stem(file);
        match name.split_once("Z_") {
            Some((_time, id)) => id.to_owned(),
            None => name,
        }
    }

    fn decoder(&self, _file: &Path) -> Box<dyn Decoder> {
        Box::<decode::Entries>::default()
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["-p", "--print", "-c", "--continue", "--no-session", "--no-tools", "--verbose", "--offline"];
        let mode = options::value(arguments, &["--mode"]);
        let prints_text = mode.is_none_or(|mode| mode == "text");
        Asked {
            prompt: options::prompt(arguments, &switches).map(str::to_owned),
            resumes: options::uuid_value(arguments, &["--session", "--fork"]),
            goes_on: options::has(arguments, &["-c", "--continue", "-r", "--resume", "--session", "--fork"]),
            prints_text,
            is_batch: options::has(arguments, &["-p", "--print"]) || mode.is_some(),
            hides_its_spend: options::has(arguments, &["--no-session"]) && prints_text,
            home: options::value(arguments, &["--session-dir"]).map(PathBuf::from),
            ..Asked::default()
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        let is_plain = asked.prints_text && asked.is_batch;
        if is_plain { None } else { Some(Box::new(decode::Printed { prints_json: asked.is_batch })) }
    }
}
