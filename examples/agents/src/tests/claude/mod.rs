//! Lines in the shapes that Claude Code writes.

mod history;
mod releases;
mod run;

use serde_json::json;

use super::*;

pub(super) fn file(session: &str) -> String {
    format!("projects/-work/{session}.jsonl")
}

fn prompt(second: i64, text: &str) -> Value {
    json!({ "type": "user", "timestamp": at(second), "message": { "content": text } })
}

/// One block of an answer, with its tokens of input and output. Blocks of the same `second` belong to one answer.
fn answer(second: i64, model: &str, [input, output]: [u64; 2], block: Value) -> Value {
    let usage = json!({
        "input_tokens": input, "output_tokens": output, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0,
    });
    let message = json!({ "id": format!("msg_{second}"), "model": model, "usage": usage, "content": [block] });
    json!({ "type": "assistant", "timestamp": at(second), "message": message })
}

fn says(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn uses(id: &str, tool: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": tool, "input": input })
}

fn result(second: i64, id: &str, is_error: bool) -> Value {
    let content = json!([{ "type": "tool_result", "tool_use_id": id, "is_error": is_error }]);
    json!({ "type": "user", "timestamp": at(second), "message": { "content": content } })
}

fn out_of_turns(second: i64) -> Value {
    json!({ "type": "attachment", "timestamp": at(second), "attachment": { "type": "max_turns_reached" } })
}

/// Totals that have counted from the second `since`. Each model has its name, its input, its output and its cost.
fn totals(since: i64, models: &[(&str, u64, u64, f64)]) -> Value {
    let model = |&(name, input, output, cost): &(&str, u64, u64, f64)| {
        let counts = json!({
            "inputTokens": input, "outputTokens": output, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0,
            "costUSD": cost,
        });
        (name.to_owned(), counts)
    };
    let models: serde_json::Map<_, _> = models.iter().map(model).collect();
    json!({ "type": "cost-state", "startTime": at(since).unix_millis(), "modelUsage": models })
}

/// The sum of the costs that Claude Code has stated, or NaN if a charge has none.
fn stated_cost(transcript: &Transcript) -> f64 {
    let dollars = |charge: &Charge| charge.cost.unwrap_or(f64::NAN);
    transcript.spend.as_ref().unwrap().charges.iter().map(dollars).sum()
}

/// A turn from before the run, with its totals.
fn past() -> Vec<Value> {
    vec![prompt(10, "Before"), answer(11, "big", [900, 9], says("Old")), totals(9, &[("big", 900, 9, 4.0)])]
}

/// A run with a failed command, a subagent, a long pause, and totals.
pub(super) fn whole_session() -> Vec<Value> {
    vec![
        prompt(101, "Fix it\nnow"),
        answer(102, "big", [10, 1], says("Looking")),
        // The same message again, with its next block and its whole output.
        answer(102, "big", [10, 5], uses("a", "Bash", json!({ "command": "cd x && git status --token hunter2" }))),
        result(105, "a", true),
        answer(106, "big", [30, 7], uses("b", "Agent", json!({}))),
        result(116, "b", false),
        answer(517, "big", [20, 3], says("Done")),
        totals(100, &[("big[1m]", 60, 15, 0.5), ("small", 5000, 2, 0.25)]),
    ]
}
