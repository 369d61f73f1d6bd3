//! A home with made-up sessions of Claude Code, and commands that run in it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant, SystemTime},
};

use loupe_runs::value::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_loupe-runs");
pub(crate) const STORE: &str = ".local/state/loupe-runs-bridge/local/runs.redb";
/// What each turn costs, in micro-dollars.
pub(crate) const TURN_COST: u64 = 100_000;

/// A user's home folder, which is removed when the test ends.
pub(crate) struct Home(TempDir);

pub(crate) fn session_id(session: u32) -> String {
    format!("{session:08x}-0000-7000-8000-00000000000a")
}

impl Home {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn session_file(&self, session: u32) -> PathBuf {
        self.path(&format!(".claude/projects/here/{}.jsonl", session_id(session)))
    }

    /// Adds the `nth` turn of a session. The turn has ended.
    pub(crate) fn add_turn(&self, session: u32, nth: u32, days_ago: i64) {
        self.append(session, &turn(session, nth, days_ago, "end_turn"));
    }

    pub(crate) fn append(&self, session: u32, lines: &str) {
        let path = self.session_file(session);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().append(true).create(true).open(path).unwrap().write_all(lines.as_bytes()).unwrap();
    }

    /// Any program, with this home and no other variable of the test's. Its zone is one in which it is about noon.
    pub(crate) fn any_program(&self, program: &str) -> Command {
        let hour = Timestamp::from(SystemTime::now()).unix_seconds() / 3600 % 24;
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.0.path());
        // The sign of an `Etc/GMT` zone is inverted, so this sets the clock back by `hour - 12`.
        command.env("TZ", format!("Etc/GMT{:+}", hour - 12)).env("PROGRAM", PROGRAM).current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The program `loupe-runs`, with `arguments` that are parted by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.any_program(PROGRAM);
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Finished {
        Finished::of(self.command(arguments).output().unwrap())
    }

    /// Runs a script that starts `$PROGRAM` itself.
    pub(crate) fn shell(&self, script: &str) -> Finished {
        Finished::of(self.any_program("sh").args(["-c", script]).output().unwrap())
    }

    /// Runs a command with `--json`, and parses what it prints.
    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(self.run(&format!("{arguments} --json")).expect_success()).unwrap()
    }

    /// The number of runs, and their cost in micro-dollars, over all time.
    pub(crate) fn total(&self, options: &str) -> (u64, u64) {
        let total = self.json(&format!("spend --all {options}"))["total"].take();
        (total["runs"].as_u64().unwrap(), total["costMicroUsd"].as_u64().unwrap())
    }

    /// Starts `ui`, and returns it with its link.
    pub(crate) fn ui(&self, options: &str) -> (KillOnDrop, String) {
        let mut ui = KillOnDrop(self.command(&format!("ui {options}")).env("BROWSER", "./browser").spawn().unwrap());
        let mut link = String::new();
        BufReader::new(ui.0.stdout.take().unwrap()).read_line(&mut link).unwrap();
        (ui, link.trim().to_owned())
    }
}

/// The lines of a turn that costs [`TURN_COST`].
pub(crate) fn turn(session: u32, nth: u32, days_ago: i64, stop_reason: &str) -> String {
    let at = Timestamp::from(SystemTime::now()).plus_seconds(-days_ago * 86_400);
    let prompt = json!({
        "type": "user", "uuid": format!("u{session}-{nth}"), "timestamp": at, "cwd": "/gone/site", "gitBranch": "main",
        "sessionId": session_id(session), "message": { "content": format!("Secret plan {session} \u{1b}[31m{nth}") },
    });
    let message = json!({
        "id": format!("m{session}-{nth}"), "model": "claude-haiku-4-5", "stop_reason": stop_reason,
        "usage": { "input_tokens": 100_000, "output_tokens": 0 }, "content": [{ "text": "Secret answer" }],
    });
    format!("{prompt}\n{}\n", json!({ "type": "assistant", "timestamp": at, "message": message }))
}

/// How a process has ended, and what it has printed.
#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    pub(crate) fn of(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Asserts that the command has succeeded, and returns its stdout.
    #[track_caller]
    pub(crate) fn expect_success(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:?}");
        &self.stdout
    }

    #[track_caller]
    pub(crate) fn assert_failed(&self, words: &[&str]) {
        assert!(matches!(self.code, Some(1 | 2)) && !self.stderr.contains("panicked"), "{self:?}");
        assert_has(&self.stderr, words);
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A process that is killed when the test ends.
pub(crate) struct KillOnDrop(pub(crate) Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Like [`eventually`], for a condition.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || if holds() { Some(()) } else { None });
}

/// Repeats `check` until it returns a value. If it never does, the panic names `what` was waited for.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "never: {what}");
        thread::sleep(Duration::from_millis(50));
    }
}
