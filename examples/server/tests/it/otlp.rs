//! The agents' own telemetry. The records have the shapes that Claude Code 2.1 and Codex 0.177 send, with made-up values.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use opentelemetry_proto::tonic::collector::logs::v1::{ExportLogsServiceRequest, ExportLogsServiceResponse};
use prost::Message;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::*;

const PRIVATE: &str = "made-up-private-text";
const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

/// A JSON object as a list of OTLP attributes.
fn attributes(object: &Value) -> Value {
    let mut attributes = Vec::new();
    for (key, value) in object.as_object().unwrap() {
        let value = if value.is_number() { json!({ "intValue": value }) } else { json!({ "stringValue": value }) };
        attributes.push(json!({ "key": key, "value": value }));
    }
    attributes.into()
}

/// A log record of the event `name`. Its `own` attributes override the `common` ones.
fn record(name: &str, second: u8, own: Value, common: Value) -> Value {
    let mut all = json!({ "event.name": name, "event.timestamp": format!("2026-09-13T10:00:{second:02}.250Z") });
    for more in [common, own] {
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    }
    json!({ "timeUnixNano": "0", "body": null, "attributes": attributes(&all) })
}

fn claude(name: &str, second: u8, own: Value) -> Value {
    record(name, second, own, json!({ "session.id": CARD, "prompt.id": "p1", "user.email": "a@example.com" }))
}

fn codex(name: &str, second: u8, own: Value) -> Value {
    record(name, second, own, json!({ "conversation.id": BRIDGE, "model": "gpt-5" }))
}

/// The record of a request, with usual values for the attributes that `own` lacks.
fn claude_request(second: u8, mut own: Value) -> Value {
    let usual = json!({
        "request_id": format!("req_{second}"), "model": "claude-haiku-4-5", "input_tokens": 1000, "output_tokens": "10",
        "cache_read_tokens": 20, "cache_creation_tokens": 300, "cache_creation_1h_tokens": 100, "cost_usd_micros": 777,
        "speed": "normal", "query_source": "repl_main_thread",
    });
    for (key, value) in usual.as_object().unwrap() {
        own.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    claude("api_request", second, own)
}

/// The JSON of a post with these records.
fn logs(records: &[Value]) -> Value {
    let resource = json!({ "attributes": attributes(&json!({ "host.name": "desk" })) });
    json!({ "resourceLogs": [{ "resource": resource, "scopeLogs": [{ "logRecords": records }] }] })
}

fn protobuf(records: &[Value]) -> Vec<u8> {
    serde_json::from_str::<ExportLogsServiceRequest>(&logs(records).to_string()).unwrap().encode_to_vec()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

impl Server {
    /// A post of logs, not yet sent.
    fn export(&self, media_type: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.request(Method::POST, "/v1/logs").header("Content-Type", media_type).body(body)
    }

    /// The runs, oldest first, each with its `requests`.
    async fn prompts(&self) -> Vec<Value> {
        let mut runs = self.get(RUNS).await.body["runs"].as_array().unwrap().clone();
        for run in &mut runs {
            let path = format!("{RUNS}/{}/requests", run["id"].as_str().unwrap());
            run["requests"] = self.get(&path).await.body["requests"].take();
        }
        runs.sort_by_key(|run| run["startedAt"].to_string());
        runs
    }
}

/// The values of these `keys` in each of the run's requests.
fn request_fields(run: &Value, keys: &[&str]) -> Value {
    let values = |request: &Value| keys.iter().map(|&key| request[key].clone()).collect::<Value>();
    run["requests"].as_array().unwrap().iter().map(values).collect()
}

#[tokio::test]
async fn claude_codes_records_count_once_in_every_encoding_and_leave_no_text() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let records = [
        claude("user_prompt", 0, json!({ "message.uuid": "u1", "prompt": PRIVATE })),
        claude_request(1, json!({})),
        claude("tool_result", 2, json!({ "tool_input": PRIVATE.repeat(20_000) })),
        claude_request(3, json!({ "query_source": "agent:builtin:x", "agent_id": "a1", "speed": "fast" })),
        claude("user_prompt", 4, json!({ "prompt.id": "p2", "command_name": "compact" })),
        claude_request(5, json!({ "prompt.id": "p2", "query_source": "compact", "model": "claude-haiku-4-5[1m]" })),
        claude_request(6, json!({ "query_source": "session_title", "model": "no-known-family" })),
        claude("api_retries_exhausted", 7, json!({ "status_code": 429, "error": PRIVATE })),
        claude("user_prompt", 8, json!({ "prompt.id": "p3", "message.uuid": "u3" })),
    ];
    let as_json = logs(&records).to_string();
    let posts = [
        server.export(JSON, as_json.clone()),
        server.export(JSON, gzip(as_json.as_bytes())).header("Content-Encoding", "gzip"),
        server.export(PROTOBUF, protobuf(&records)).header("Loupe-Project", "demo"),
        server.export(PROTOBUF, gzip(&protobuf(&records[..2]))).header("Content-Encoding", "gzip"),
    ];
    // An answer that rejects nothing is an empty message, in the format of its post.
    for (post, expected) in posts.into_iter().zip(["{}", "{}", "", ""]) {
        let answer = post.send().await.unwrap();
        assert_eq!((answer.status().as_u16(), &*answer.text().await.unwrap()), (200, expected));
    }

    // The command `compact` is part of the prompt before it. A stated cost is dropped for a model with no known price.
    let [first, second] = &server.prompts().await[..] else { panic!("two prompts are two runs") };
    assert_eq!(
        request_fields(first, &["lane", "thread", "model", "tier", "cacheWrite1hTokens", "costMicroUsd"]),
        json!([
            ["main", null, "claude-haiku-4-5", null, 100, 777],
            ["subagent", "a1", "claude-haiku-4-5", "fast", 100, 777],
            ["compaction", null, "claude-haiku-4-5", null, 100, 777],
            ["other", null, "no-known-family", null, 100, null],
        ])
    );
    assert_eq!(first["cause"], json!({ "kind": "usage-limit", "message": "The API answered 429" }));
    assert_eq!(first["labels"], json!({ "source": "telemetry", "user": "a@example.com", "host": "desk" }));
    assert_eq!([&first["state"], &second["state"]], ["failed", "running"]);
    let stored = std::fs::read(folder.join("loupe-runs.redb")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(PRIVATE) && !server.output().contains(PRIVATE));
}

#[tokio::test]
async fn codexs_records_are_placed_by_time_and_thread() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let counts = |thread| {
        json!({
            "conversation.id": thread, "input_token_count": "1000", "cached_token_count": "800",
            "cache_write_token_count": "50", "output_token_count": "10",
        })
    };
    let spawn = json!({ "event.name": "codex.agent_communication", "kind": "spawn", "sender_thread_id": BRIDGE, "receiver_thread_id": CARD });
    let records = [
        codex("codex.api_request", 0, json!({ "endpoint": "/models", "http.response.status_code": "404" })),
        codex("codex.user_prompt", 1, json!({})),
        codex("codex.sse_event", 2, json!({ "event.kind": "response.completed" })),
        codex("codex.sse_event", 2, counts(BRIDGE)),
        codex("codex.tool_result", 3, json!({ "output": PRIVATE, "error.message": PRIVATE })),
        codex("codex.sse_event", 4, counts(CARD)),
        json!({ "observedTimeUnixNano": "1789293603000000000", "attributes": attributes(&spawn) }),
        codex("codex.user_prompt", 5, json!({})),
        codex("codex.api_request", 6, json!({ "endpoint": "/responses", "http.response.status_code": "401" })),
        codex("codex.user_prompt", 7, json!({})),
    ];
    // The records arrive in reverse, each in a post of its own.
    for record in records.iter().rev() {
        let post = server.export(JSON, logs(std::slice::from_ref(record)).to_string());
        assert_eq!(answer(post).await, Answer { status: 200, body: json!({}) });
    }

    let runs = server.prompts().await;
    assert_eq!(runs.iter().map(|run| &run["state"]).collect::<Vec<_>>(), ["succeeded", "failed", "running"]);
    // Codex's count of input includes both counts of the cache: 1000 - 800 - 50.
    assert_eq!(
        request_fields(&runs[0], &["lane", "thread", "inputTokens", "cacheReadTokens", "cacheWriteTokens"]),
        json!([["main", null, 150, 800, 50], ["subagent", CARD, 150, 800, 50]])
    );
    assert_eq!(runs[1]["cause"]["kind"], "auth");
}

#[tokio::test]
async fn a_bad_record_costs_only_itself() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let bad_count = claude_request(1, json!({ "input_tokens": -1 }));
    // This record is over 1 MiB. Of the five, only the third is good.
    let too_large = claude("tool_result", 2, json!({ "tool_input": "x".repeat(1 << 20) }));
    let records = [bad_count, too_large, claude_request(3, json!({})), json!({ "attributes": PRIVATE }), json!(7)];

    let Answer { status, body } = answer(server.export(JSON, logs(&records).to_string())).await;
    let message = "a record is left out, since its attribute `input_tokens` is missing or wrong";
    assert_eq!(status, 200);
    assert_eq!(body, json!({ "partialSuccess": { "rejectedLogRecords": 4, "errorMessage": message } }));
    let bytes = server.export(PROTOBUF, protobuf(&records[..3])).send().await.unwrap().bytes().await.unwrap();
    assert_eq!(ExportLogsServiceResponse::decode(bytes).unwrap().partial_success.unwrap().rejected_log_records, 2);
    assert_eq!(request_fields(&server.prompts().await[0], &["id"]), json!([["req_3"]]));
}

#[tokio::test]
async fn a_bad_post_is_refused_with_its_cause_and_stores_nothing() {
    let second = format!("[[projects]]\nid = '{CARD}'\nslug = 'second'\nname = 'Second'\nowner = '{ACCOUNT}'");
    let folder = Folder::with_config(config(&second));
    let server = folder.serve(&[]).await;
    let good = protobuf(&[claude_request(1, json!({}))]);
    let named = |media_type, body: &[u8]| server.export(media_type, body.to_vec()).header("Loupe-Project", "demo");
    let gzipped = |body: &[u8]| named(JSON, body).header("Content-Encoding", "gzip");
    let cases = [
        (server.anonymous(Method::POST, "/v1/logs"), 401, "unauthorized"),
        (server.export(PROTOBUF, good.clone()), 400, "name one in the header Loupe-Project"),
        (server.export(PROTOBUF, good.clone()).header("Loupe-Project", "none"), 404, "project_not_found"),
        (named("text/plain", &good), 415, "application/x-protobuf"),
        (named(PROTOBUF, &good).header("Content-Encoding", "zstd"), 415, "gzip"),
        (named(PROTOBUF, &[&good, &good[..good.len() - 1]].concat()), 400, "no request of OTLP"),
        (named(JSON, format!(r#"{{"resourceLogs": "{PRIVATE}"}}"#).as_bytes()), 400, "another shape at line 1"),
        (named(JSON, logs(&vec![json!({}); 50_001]).to_string().as_bytes()), 413, "over 50000 records"),
        (gzipped(b"{}"), 400, "not gzip"),
        // This unpacks to 1,000 MiB.
        (gzipped(&gzip(&vec![b' '; 1 << 20]).repeat(1000)), 413, "8 MiB"),
    ];
    for (post, status, words) in cases {
        let answer = post.send().await.unwrap();
        assert_eq!(answer.status(), status, "{words}");
        let text = answer.text().await.unwrap();
        assert!(text.contains(words) && !text.contains(PRIVATE), "{text}");
    }
    assert_eq!(server.prompts().await, [Value::Null; 0]);
}

#[tokio::test]
async fn no_change_of_a_byte_breaks_the_receiver() {
    let folder = Folder::with_config(config("[rate_limit]\nprogress_per_minute = 0"));
    let server = folder.serve(&[]).await;
    let records = [claude("user_prompt", 0, json!({})), claude_request(1, json!({}))];
    let mut random = fastrand::Rng::with_seed(0);
    for (media_type, sound) in [(JSON, logs(&records).to_string().into_bytes()), (PROTOBUF, protobuf(&records))] {
        for _ in 0..150 {
            let mut body = sound.clone();
            body[random.usize(..sound.len())] = random.u8(..);
            let status = server.export(media_type, body).send().await.unwrap().status();
            assert!([200, 400].contains(&status.as_u16()), "{status}");
        }
    }
}
