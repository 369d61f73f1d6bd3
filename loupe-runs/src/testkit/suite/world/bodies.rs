//! Pieces of request bodies. An argument `fields` is an object whose keys are added to the piece, or replace its own.

use serde_json::{Value, json};

use super::{TestRun, time::at};

/// The object `base` with the keys of `fields`.
pub(crate) fn with(mut base: Value, mut fields: Value) -> Value {
    base.as_object_mut().unwrap().append(fields.as_object_mut().unwrap());
    base
}

/// A usage of the one model `opus`. Its `source` is `reported` or `estimated`.
pub(crate) fn usage(source: &str, dollars: f64) -> Value {
    let opus = json!({
        "inputTokens": 1200, "outputTokens": 340, "cacheReadTokens": 56_000, "cacheWriteTokens": 7800,
        "costUsd": dollars,
    });
    json!({ "source": source, "models": { "opus": opus } })
}

/// The fields of a report that has a reported usage of so many dollars.
pub(crate) fn costing(dollars: f64) -> Value {
    json!({ "usage": usage("reported", dollars) })
}

/// A shell call that starts at the second `seq` and takes 100 ms.
pub(crate) fn call(seq: i64, fields: Value) -> Value {
    let call = json!({
        "seq": seq, "tool": "Bash", "kind": "shell", "startedAt": at(seq), "durationMs": 100, "isError": false,
        "inSubagent": false, "signatures": ["git status"],
    });
    with(call, fields)
}

/// The import of `run`, which succeeded as the case began.
pub(crate) fn imported(run: TestRun, fields: Value) -> Value {
    let import = json!({
        "runId": run.key, "state": "succeeded", "exitCode": 0, "output": "", "at": at(0), "endedAt": at(0),
        "startedAt": at(-60), "subjectType": "session", "subjectId": run.card,
    });
    with(import, fields)
}

/// A batch with a [`call`] for each of `seqs`.
pub(crate) fn calls(seqs: impl IntoIterator<Item = i64>) -> Value {
    json!({ "calls": seqs.into_iter().map(|seq| call(seq, json!({}))).collect::<Value>() })
}

/// A request to `opus` at a second of the case, with 100 tokens of input and 10 of output.
pub(crate) fn request(seq: i64, second: i64, fields: Value) -> Value {
    let request = json!({
        "seq": seq, "at": at(second), "model": "opus",
        "inputTokens": 100, "outputTokens": 10, "cacheReadTokens": 0, "cacheWriteTokens": 0,
    });
    with(request, fields)
}

/// The request for a pin, by a rule that offers `a` and `b`.
pub(crate) fn offer(candidate: &str) -> Value {
    json!({ "candidate": candidate, "variants": ["a", "b"] })
}

/// A host sample of one idle core, at a second of the case.
pub(crate) fn sample(second: i64, fields: Value) -> Value {
    with(json!({ "sampledAt": at(second), "cpuPct": [0], "memUsed": 1, "memTotal": 64, "swapUsed": 0 }), fields)
}
