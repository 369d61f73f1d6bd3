//! What the wrapper reads: an agent's lines, a file of prices, its own spool, and text with secrets.

use std::{fs, hint::black_box, sync::LazyLock};

use loupe_runs::value::Timestamp;
use loupe_runs_bridge::{
    agents::{self, Agent, Charge, Launch, Session, SessionReader, Tokens, Watch},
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
    let prices = Prices::default();
    for agent in agents::known().into_iter().map(std::sync::Arc::<dyn Agent>::from) {
        let mut watch = Watch::new(agent.clone(), launch.clone(), prices.clone());
        for line in String::from_utf8_lossy(lines).lines() {
            watch.read_printed(line, launch.started_at);
        }
        watch.read_stored(&[Session { id: SESSION.into(), home: FOLDER.path().into(), file: None }], true);
        let transcript = watch.transcript();
        black_box(watch.take_prompts(true));
        black_box(transcript.spend.map(|spend| prices.usage(&spend)));
        black_box(transcript.calls.by_start().into_iter().map(|call| call.signatures()).collect::<Vec<_>>());

        let mut session = SessionReader::new(agent, FOLDER.path(), SESSION);
        for file in &files {
            session.add_file(file);
        }
        session.read();
        black_box(session.changes(&prices, false));
        session.read_to_the_end();
        black_box(session.changes(&prices, true));
        for turn in session.history(&prices, true).turns {
            black_box((prices.usage(&turn.spend), prices.requests(&turn.spend), turn.calls.timing()));
        }
    }
}

/// A file that is accepted gives no price below 0.
pub fn prices(file: &[u8]) {
    let tokens = Tokens { input: 300_000, output: 1, cache_read: 1, cache_write: 1, cache_write_1h: 1 };
    let charge = Charge { model: "m".to_owned(), tokens, ..Charge::default() };
    if let Some(price) = Prices::with_overrides(file).ok().and_then(|prices| prices.list_price(&charge)) {
        assert!(price.dollars >= 0.0);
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
