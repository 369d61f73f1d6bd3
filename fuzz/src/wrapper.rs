//! What the wrapper reads: an agent's lines, a file of prices, its own spool, and text with secrets.

use std::{
    fs,
    hint::black_box,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use loupe_runs::value::Timestamp;
use loupe_runs_bridge::{
    agents::{self, Agent, Charge, Launch, Session, SessionReader, Tokens, Watch},
    fuzzing,
    prices::Prices,
};
use tempfile::TempDir;

const SESSION: &str = "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90";

/// The folder that all inputs of one process share, as the agents' home and the wrapper's state.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// The reader of one agent takes any lines without a panic: as output, as its session's file, and as history.
pub fn agent_lines(harness: &str, lines: &[u8]) {
    let agent = agents::known().into_iter().find(|agent| agent.spec().harness == harness).unwrap();
    let agent = Arc::<dyn Agent>::from(agent);
    let home = FOLDER.path().join(agent.spec().homes[0]);
    let file = write_session_file(harness, &home, lines);
    let prices = Prices::default();

    read_as_wrapped_run(&agent, &home, &file, lines, &prices);
    read_as_import(agent, &home, &file, &prices);
}

/// A file that is accepted gives no price below 0.
pub fn prices(file: &[u8]) {
    /// The model that the seed file prices, and so most of its mutations.
    const MODEL: &str = "m";
    /// Enough input to reach the seed's higher price, which begins above 200,000 tokens.
    const LONG_INPUT: u64 = 300_000;

    let Ok(prices) = Prices::with_overrides(file) else { return };
    let tokens = Tokens { input: LONG_INPUT, output: 1, cache_read: 1, cache_write: 1, cache_write_1h: 1 };
    let charge = Charge { model: MODEL.to_owned(), tokens, ..Charge::default() };
    if let Some(price) = prices.list_price(&charge) {
        assert!(price.dollars >= 0.0);
    }
}

/// Whatever a journal holds, a report can be added to it, and the number of reports that wait does not fall.
///
/// A journal is one run's file in the spool, which is the wrapper's queue of reports that are not yet delivered.
pub fn spool(journal: &[u8]) {
    let [waiting_before, waiting_after] = fuzzing::continue_journal(FOLDER.path(), journal).unwrap();
    assert!(waiting_after >= waiting_before.max(1));
}

/// No text around a secret lets it through.
pub fn secrets(text: &[u8]) {
    const SECRET: &str = "made-up-5ecret";

    let (before, after) = text.split_at(text.len() / 2);
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    assert!(!fuzzing::mask(SECRET, &format!("{before}{SECRET}{after}")).contains(SECRET));
}

/// Reads the lines as the wrapper does while its command runs: first as printed output, and then from `file`.
fn read_as_wrapped_run(agent: &Arc<dyn Agent>, home: &Path, file: &Path, lines: &[u8], prices: &Prices) {
    let mut launch = Launch::new(Timestamp::from_unix_seconds(0));
    launch.variables = [("HOME", FOLDER.path())].into_iter().collect();
    launch.folder = Some("/home/user/project".into());

    let mut watch = Watch::new(Arc::clone(agent), launch.clone(), prices.clone());
    for line in String::from_utf8_lossy(lines).lines() {
        watch.read_printed(line, launch.started_at);
    }
    let session = Session { id: SESSION.into(), home: home.to_owned(), file: Some(file.to_owned()) };
    let is_last_read = true;
    watch.read_stored(&[session], is_last_read);

    let transcript = watch.transcript();
    black_box(watch.take_prompts(is_last_read));
    black_box(transcript.spend.map(|spend| prices.usage(&spend)));
    black_box(transcript.calls.by_start().into_iter().map(|call| call.signatures()).collect::<Vec<_>>());
}

/// Reads `file` as an import does, and prices each turn.
fn read_as_import(agent: Arc<dyn Agent>, home: &Path, file: &Path, prices: &Prices) {
    let mut session = SessionReader::new(agent, home, SESSION);
    session.add_file(file);
    session.read();
    // Until a session is silent, its last turn may still be under way.
    let is_silent = false;
    black_box(session.changes(prices, is_silent));

    session.read_to_the_end();
    let is_silent = true;
    black_box(session.changes(prices, is_silent));
    for turn in session.history(prices, is_silent).turns {
        black_box((prices.usage(&turn.spend), prices.requests(&turn.spend), turn.calls.timing()));
    }
}

/// Writes `lines` where the agent keeps the session, and returns the path by which its reader names that.
fn write_session_file(harness: &str, home: &Path, lines: &[u8]) -> PathBuf {
    let file = home.join(match harness {
        "claude-code" | "qwen-code" => format!("projects/p/{SESSION}.jsonl"),
        "codex" => format!("sessions/2026/09/13/rollout-0-{SESSION}.jsonl"),
        "copilot" => format!("session-state/{SESSION}/events.jsonl"),
        "gemini-cli" => "tmp/p/chats/session-0.jsonl".to_owned(),
        "opencode" => return write_opencode_database(home, lines),
        _ => format!("sessions/p/0Z_{SESSION}.jsonl"),
    });
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, lines).unwrap();
    file
}

/// Writes each line as a row. A line with a role is a message, and any other a part of the message before it.
fn write_opencode_database(home: &Path, lines: &[u8]) -> PathBuf {
    fs::create_dir_all(home).unwrap();
    let file = home.join("opencode.db");
    let database = rusqlite::Connection::open(&file).unwrap();
    database
        .execute_batch(&format!(
            "PRAGMA synchronous = OFF; BEGIN;
            DROP TABLE IF EXISTS session; DROP TABLE IF EXISTS message; DROP TABLE IF EXISTS part;
            CREATE TABLE session AS
                SELECT '{SESSION}' id, NULL parent_id, '/' directory, 0 time_created, 0 time_updated;
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id, message_id, time_updated, data);"
        ))
        .unwrap();

    let mut message = String::new();
    for (number, line) in (1..).zip(lines.split(|&byte| byte == b'\n')) {
        if String::from_utf8_lossy(line).contains(r#""role""#) {
            message = format!("{number:09}");
            database
                .execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", (&message, SESSION, number, line))
                .unwrap();
        } else {
            database
                .execute("INSERT INTO part VALUES (?1, ?2, 0, ?3)", (format!("{number:09}"), &message, line))
                .unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();

    // The reader names a session by its database, its root session and its own id. This one is its own root.
    file.join(SESSION).join(SESSION)
}
