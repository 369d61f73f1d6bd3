//! What the wrapper reads: an agent's lines, a file of prices, its own spool, and text with secrets.

use std::{
    fs,
    hint::black_box,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use loupe_runs::value::Timestamp;
use loupe_runs_bridge::{
    agents::{self, Agent, Charge, Launch, Session, SessionReader, Tokens, Watch},
    fuzzing,
    prices::Prices,
};
use tempfile::TempDir;

const SESSION: &str = "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// The reader of one agent gets the lines as output, as its session's file, and as history.
pub fn agent_lines(harness: &str, lines: &[u8]) {
    let agent = agents::known().into_iter().find(|agent| agent.spec().harness == harness).unwrap();
    let agent = std::sync::Arc::<dyn Agent>::from(agent);
    let home = FOLDER.path().join(agent.spec().homes[0]);
    let file = store(harness, &home, lines);

    let mut launch = Launch::new(Timestamp::from_unix_seconds(0));
    launch.variables = [("HOME", FOLDER.path())].into_iter().collect();
    launch.folder = Some("/home/user/project".into());
    let prices = Prices::default();
    let mut watch = Watch::new(agent.clone(), launch.clone(), prices.clone());
    for line in String::from_utf8_lossy(lines).lines() {
        watch.read_printed(line, launch.started_at);
    }
    watch.read_stored(&[Session { id: SESSION.into(), home: home.clone(), file: Some(file.clone()) }], true);
    let transcript = watch.transcript();
    black_box(watch.take_prompts(true));
    black_box(transcript.spend.map(|spend| prices.usage(&spend)));
    black_box(transcript.calls.by_start().into_iter().map(|call| call.signatures()).collect::<Vec<_>>());

    let mut session = SessionReader::new(agent, &home, SESSION);
    session.add_file(&file);
    session.read();
    black_box(session.changes(&prices, false));
    session.read_to_the_end();
    black_box(session.changes(&prices, true));
    for turn in session.history(&prices, true).turns {
        black_box((prices.usage(&turn.spend), prices.requests(&turn.spend), turn.calls.timing()));
    }
}

/// Returns the session's file.
fn store(harness: &str, home: &Path, lines: &[u8]) -> PathBuf {
    let file = home.join(match harness {
        "claude-code" | "qwen-code" => format!("projects/p/{SESSION}.jsonl"),
        "codex" => format!("sessions/2026/09/13/rollout-0-{SESSION}.jsonl"),
        "copilot" => format!("session-state/{SESSION}/events.jsonl"),
        "gemini-cli" => "tmp/p/chats/session-0.jsonl".to_owned(),
        "opencode" => return store_as_rows(home, lines),
        _ => format!("sessions/p/0Z_{SESSION}.jsonl"),
    });
    fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, lines)).unwrap();
    file
}

/// A line with a role is a message, and any other a part of the message before it.
fn store_as_rows(home: &Path, lines: &[u8]) -> PathBuf {
    fs::create_dir_all(home).unwrap();
    let file = home.join("opencode.db");
    let database = rusqlite::Connection::open(&file).unwrap();
    database
        .execute_batch(&format!(
            "PRAGMA synchronous = OFF; BEGIN;
            DROP TABLE IF EXISTS session; DROP TABLE IF EXISTS message; DROP TABLE IF EXISTS part;
            CREATE TABLE session AS SELECT '{SESSION}' id, NULL parent_id, '/' directory, 0 time_created, 0 time_updated;
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id, message_id, time_updated, data);"
        ))
        .unwrap();
    let mut message = String::new();
    for (nth, line) in (1..).zip(lines.split(|&byte| byte == b'\n')) {
        if String::from_utf8_lossy(line).contains(r#""role""#) {
            message = format!("{nth:09}");
            database
                .execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", (&message, SESSION, nth, line))
                .unwrap();
        } else {
            database.execute("INSERT INTO part VALUES (?1, ?2, 0, ?3)", (format!("{nth:09}"), &message, line)).unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();
    file.join(SESSION).join(SESSION)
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
