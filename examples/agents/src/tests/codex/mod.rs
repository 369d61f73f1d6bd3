//! Lines in the shapes that Codex writes.

mod history;
mod releases;
mod run;

use serde_json::json;

use super::*;

pub(super) fn file(thread: &str) -> String {
    format!("sessions/2026/09/21/rollout-2026-09-21T10-00-00-{thread}.jsonl")
}

fn line(second: i64, kind: &str, payload: Value) -> Value {
    json!({ "timestamp": at(second), "type": kind, "payload": payload })
}

fn event(second: i64, kind: &str, fields: Value) -> Value {
    line(second, "event_msg", with(json!({ "type": kind }), fields))
}

/// A token count, with the input of the whole thread and of its last request.
fn count(second: i64, total: u64, last: u64) -> Value {
    let info = json!({ "total_token_usage": usage([total, 0]), "last_token_usage": usage([last, 0]) });
    event(second, "token_count", json!({ "info": info }))
}

/// The file of a subagent that begins with a copy of its parent's turn, and then spends 5,000 of its own.
fn subagent_with_a_copy() -> Vec<Value> {
    let metas = [json!({ "id": OTHER, "parent_thread_id": SESSION }), json!({ "id": SESSION })];
    // An id begins with its time.
    let [copied, own] = [(SESSION, 107, 900), (OTHER, 108, 5000)].map(|(turn, second, input)| {
        [event(second, "task_started", json!({ "turn_id": turn })), request(second, [input, 0])]
    });
    [metas.map(|meta| line(107, "session_meta", meta)), copied, own].concat()
}

fn item(second: i64, item: Value) -> Value {
    event(second, "item_completed", json!({ "item": item }))
}

/// A usage with these tokens of input and output, and 100 more of input that were read from the cache.
fn usage([input, output]: [u64; 2]) -> Value {
    json!({ "input_tokens": input + 100, "cached_input_tokens": 100, "output_tokens": output })
}

fn request(second: i64, counts: [u64; 2]) -> Value {
    line(second, "token_usage_record", json!({ "response_id": format!("resp_{second}"), "usage": usage(counts) }))
}

/// A whole turn of `model`: three lines that begin it, its `work`, and a last line with the fields of `ending`.
fn turn(second: i64, model: &str, work: &[Value], ending: Value) -> Vec<Value> {
    let complete = event(second + 30, "task_complete", ending);
    let begun = [
        event(second, "task_started", json!({})),
        line(second, "turn_context", json!({ "model": model })),
        item(second, json!({ "type": "UserMessage", "content": [{ "text": format!("Prompt {second}") }] })),
    ];
    [&begun[..], work, &[complete]].concat()
}

/// A run with a failed command and a subagent.
pub(super) fn whole_session() -> Vec<Value> {
    let call = |second, id: &str, name: &str, arguments: Value| {
        line(
            second,
            "response_item",
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() }),
        )
    };
    let output =
        |second, id: &str| line(second, "response_item", json!({ "type": "function_call_output", "call_id": id }));
    let work = [
        call(102, "a", "exec_command", json!({ "cmd": "cargo test --token hunter2 | tail" })),
        request(102, [10, 5]),
        item(
            105,
            json!({ "type": "CommandExecution", "id": "a", "status": "failed", "command": ["bash", "-lc", "cargo test"] }),
        ),
        output(105, "a"),
        call(106, "b", "spawn_agent", json!({})),
        request(106, [30, 7]),
        item(107, json!({ "type": "SubAgentActivity", "agent_thread_id": OTHER })),
        output(108, "b"),
    ];
    [
        vec![line(101, "session_meta", json!({ "source": "exec" }))],
        turn(101, "big", &work, json!({ "last_agent_message": "Done" })),
    ]
    .concat()
}
