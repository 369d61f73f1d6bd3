//! Qwen Code.
//!
//! A session is `projects/FOLDER/chats/ID.jsonl` in its home. Its lines of telemetry list the requests and the tool
//! calls of its subagents too, so their own files are not read. A resume appends to the file, and a fork copies the old
//! lines with their old ids and times into a new one.

mod decode;
mod printed;

use std::{io, path::Path};

use uuid::Uuid;

use crate::{
    Agent, Asked, Decoder, HomeVariable, PrintedDecoder, SessionFile, Spec,
    files::{is_json_lines, stem},
    files_below,
    shell::options,
};

const SPEC: Spec = Spec {
    harness: "qwen-code",
    name: "Qwen Code",
    programs: &["qwen", "@qwen-code/qwen-code"],
    marks: &[r#""qwen_code_version":"#],
    home_variables: &[
        HomeVariable { name: "QWEN_RUNTIME_DIR", below: None },
        HomeVariable { name: "QWEN_HOME", below: None },
    ],
    homes: &[".qwen"],
    folders: &["projects"],
    lists_every_request: true,
    marks_end_of_turn: true,
    shows_its_sessions: false,
};

/// Qwen Code, in every output format.
#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state")]
pub struct QwenCode;

impl Agent for QwenCode {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn files_in(&self, folder: &Path) -> Vec<io::Result<SessionFile>> {
        files_below(folder, |file| is_json_lines(file) && Uuid::try_parse(&stem(file)).is_ok())
    }

    fn session_of(&self, file: &Path) -> String {
        stem(file)
    }

    fn decoder(&self, _file: &Path) -> Box<dyn Decoder> {
        Box::<decode::Chat>::default()
    }

    fn asked(&self, arguments: &[String]) -> Asked {
        let switches = ["--", "-y", "--yolo", "-c", "--continue", "--fork-session", "-d", "--debug"];
        let to_work_on = options::value(arguments, &["-p", "--prompt"]).or(options::prompt(arguments, &switches));
        let to_begin_with = options::value(arguments, &["-i", "--prompt-interactive"]);
        let format = options::value(arguments, &["-o", "--output-format"]);
        let is_batch = to_begin_with.is_none() && (to_work_on.is_some() || format.is_some());
        let stores_nothing =
            arguments.iter().any(|word| word == "--no-chat-recording" || word == "--chat-recording=false");
        Asked {
            prompt: to_work_on.or(to_begin_with).map(str::to_owned),
            model: options::value(arguments, &["-m", "--model"]).map(str::to_owned),
            resumes: options::uuid_value(arguments, &["-r", "--resume"]),
            goes_on: options::has(arguments, &["-r", "--resume", "-c", "--continue"]),
            prints_text: is_batch && format.is_none_or(|format| format == "text"),
            is_batch,
            hides_its_spend: stores_nothing,
            ..Asked::default()
        }
    }

    fn printed_decoder(&self, asked: &Asked) -> Option<Box<dyn PrintedDecoder>> {
        Some(Box::new(printed::Printed::new(asked.prints_text)))
    }
}
