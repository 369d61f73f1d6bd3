//! What one more turn costs a follower, in a long session against a short one.

use std::{fs::File, io::Write, sync::Arc, time::Instant};

use anyhow::{Result, ensure};
use loupe_runs::value::Timestamp;
use loupe_runs_bridge::{
    agents::{ClaudeCode, SessionReader},
    prices::Prices,
};
use serde_json::json;

use crate::{Bench, median_by};

const ROUNDS: usize = 51;
const REQUESTS_IN_A_TURN: i64 = 10;

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let short = seconds_for_a_turn(bench, 1)?;
    let long = seconds_for_a_turn(bench, 100)?;
    let ratio = long / short;
    println!("a turn added to a session of 100 MB: {:.2} ms, {ratio:.1} times that in one of 1 MB", long * 1000.0);
    Ok(())
}

/// The median time that it takes to read one more turn of a session of this size.
fn seconds_for_a_turn(bench: &Bench, megabytes: u64) -> Result<f64> {
    let path = bench.folder.path().join(format!("{megabytes}.jsonl"));
    let mut file = File::create(&path)?;
    let mut turns = (0..).map(turn);
    while file.metadata()?.len() < megabytes * 1_000_000 {
        file.write_all(turns.next().unwrap_or_default().as_bytes())?;
    }
    let prices = Prices::default();
    let is_silent = false;
    let mut reader = SessionReader::new(Arc::new(ClaudeCode), bench.folder.path(), "session");
    // The session so far is read before the clock starts.
    reader.add_file(&path);
    reader.read();
    reader.changes(&prices, is_silent);

    let mut seconds = Vec::new();
    for lines in turns.take(ROUNDS) {
        file.write_all(lines.as_bytes())?;
        let began = Instant::now();
        reader.read();
        let changes = reader.changes(&prices, is_silent);
        seconds.push(began.elapsed().as_secs_f64());
        ensure!(changes.turns.last().is_some_and(|turn| turn.spend.charges.len() as i64 == REQUESTS_IN_A_TURN));
    }
    Ok(median_by(seconds, |&seconds| seconds))
}

/// A made-up prompt, and requests that each call a tool.
fn turn(nth: i64) -> String {
    let at = Timestamp::from_unix_seconds(1_780_000_000 + nth * 60);
    let prompt =
        json!({ "type": "user", "uuid": format!("u{nth}"), "timestamp": at, "message": { "content": "Go on" } });
    let mut lines = format!("{prompt}\n");
    for step in 0..REQUESTS_IN_A_TURN {
        let id = format!("{nth}-{step}");
        let message = json!({
            "id": id, "model": "claude-haiku-4-5", "usage": { "input_tokens": 1000, "output_tokens": 10 },
            "content": [{ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": "git status" } }],
        });
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": "a line of a file\n".repeat(400) });
        lines += &format!("{}\n", json!({ "type": "assistant", "timestamp": at, "message": message }));
        lines += &format!("{}\n", json!({ "type": "user", "timestamp": at, "message": { "content": [result] } }));
    }
    lines
}
