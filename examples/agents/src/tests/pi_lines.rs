//! Lines in the shapes that pi writes.

use serde_json::json;

use super::*;

pub(super) fn pi_file(session: &str) -> String {
    format!("sessions/--p--/2026-09-21T00-00-00-000Z_{session}.jsonl")
}

pub(super) fn pi_header(second: i64, folder: &str) -> Value {
    json!({ "type": "session", "version": 3, "id": "s", "timestamp": at(second), "cwd": folder })
}

fn pi_message(second: i64, message: Value) -> Value {
    let message = with(json!({ "timestamp": at(second).unix_millis() }), message);
    json!({ "type": "message", "id": format!("m{second}"), "timestamp": at(second), "message": message })
}

pub(super) fn pi_prompt(second: i64, text: &str) -> Value {
    pi_message(second, json!({ "role": "user", "content": text }))
}

pub(super) fn pi_answer(second: i64, input: u64, stop: &str) -> Value {
    let usage = json!({ "input": input, "output": 1, "cacheRead": 0, "cacheWrite": 0, "cost": { "total": 9 } });
    pi_message(second, json!({ "role": "assistant", "model": "m", "usage": usage, "stopReason": stop }))
}
