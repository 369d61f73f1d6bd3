//! What the wrapper reads: an agent's lines, a file of prices, its own spool, and text with secrets.

use std::{fs, hint::black_box, sync::LazyLock};

use loupe_runs::value::Timestamp;
use loupe_runs_bridge::{
    agents::{self, Archive, Files, Launch, Session, Tokens},
    fuzzing,
    prices::Prices,
};
use tempfile::TempDir;

const SESSION: &str = "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Each reader gets the lines as output, as its session's file, and as history.
pub fn agent_lines(lines: &[u8]) {
    let files = [format!("projects/p/{SESSION}.jsonl"), format!("sessions/2026/09/13/rollout-0-{SESSION}.jsonl")];
    let files = files.map(|file| FOLDER.path().join(file));
    for file in &files {
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, lines)).unwrap();
    }
    let mut launch = Launch::new(Timestamp::from_unix_seconds(0));
    launch.variables = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"].map(|name| (name, FOLDER.path())).into_iter().collect();
    for mut agent in agents::known() {
        agent.begin(&launch);
        for line in String::from_utf8_lossy(lines).lines() {
            agent.read_printed(line, launch.started_at);
        }
        agent.read_stored(&[Session { id: SESSION.into(), home: FOLDER.path().into() }], &mut Files::default());
        let transcript = agent.transcript();
        black_box(transcript.spend.map(|spend| Prices::default().usage(&spend)));
        black_box(transcript.calls.by_start().into_iter().map(|call| call.signatures()).collect::<Vec<_>>());
        for turn in agent.history().unwrap().turns(&files, &mut Archive::default()) {
            black_box(Prices::default().usage(&turn.spend));
        }
    }
}

/// A file that is accepted gives no price below 0.
pub fn prices(file: &[u8]) {
    let request = Tokens { input: 300_000, output: 1, cache_read: 1, cache_write: 1, cache_write_1h: 1 };
    if let Some(dollars) = Prices::with_overrides(file).ok().and_then(|prices| prices.of_request("m", request)) {
        assert!(dollars >= 0.0);
    }
}

/// Whatever a journal holds, a report that is added to it costs no other.
pub fn spool(journal: &[u8]) {
    let [before, after] = fuzzing::continue_journal(FOLDER.path(), journal).unwrap();
    assert!(after >= before.max(1));
}

/// No text around a secret lets it through.
pub fn secrets(text: &[u8]) {
    let (before, after) = text.split_at(text.len() / 2);
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    assert!(!fuzzing::mask("made-up-5ecret", &format!("{before}made-up-5ecret{after}")).contains("made-up-5ecret"));
}
