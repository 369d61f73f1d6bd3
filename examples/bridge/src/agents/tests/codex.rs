use serde_json::json;

use super::*;

pub(super) fn file(thread: &str) -> String {
    format!("sessions/2026/09/21/rollout-2026-09-21T10-00-00-{thread}.jsonl")
}

fn line(second: i64, kind: &str, payload: Value) -> Value {
    json!({ "timestamp": at(second), "type": kind, "payload": payload })
}

fn item(second: i64, item: Value) -> Value {
    line(second, "event_msg", json!({ "type": "item_completed", "item": item }))
}

/// 100 more of the input are cached.
fn usage([input, output]: [u64; 2]) -> Value {
    json!({ "input_tokens": input + 100, "cached_input_tokens": 100, "output_tokens": output })
}

fn request(second: i64, counts: [u64; 2]) -> Value {
    line(second, "token_usage_record", json!({ "response_id": format!("resp_{second}"), "usage": usage(counts) }))
}

/// A whole turn of `model`.
fn turn(second: i64, model: &str, work: &[Value], ending: Value) -> Vec<Value> {
    let mut complete = line(second + 30, "event_msg", ending);
    complete["payload"]["type"] = "task_complete".into();
    let begun = [
        line(second, "event_msg", json!({ "type": "task_started" })),
        line(second, "turn_context", json!({ "model": model })),
        item(second, json!({ "type": "UserMessage", "content": [{ "text": format!("Prompt {second}") }] })),
    ];
    [&begun[..], work, &[complete]].concat()
}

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

#[test]
fn a_thread_gives_its_usage_calls_and_words_with_its_subagent() {
    let mut reading = Reading::of(Codex::default(), &["exec"]);
    reading.store(&file(SESSION), &whole_session());
    reading.store(&file(OTHER), &[line(107, "session_meta", json!({ "parent_thread_id": SESSION }))]);
    reading.store(&file(OTHER), &turn(107, "small", &[request(108, [5000, 2])], json!({})));

    let read = reading.read(&[SESSION]);
    assert_eq!(spent(&read), (vec![("big", 40, 12), ("small", 5000, 2)], true));
    assert_eq!(calls(&read), ["shell cargo test+tail 3s failed", "subagent spawn_agent 2s"]);
    assert_eq!(
        [&read.prompt, &read.final_message, &read.model].map(Option::as_deref),
        ["Prompt 101", "Done", "big"].map(Some)
    );
    assert_eq!((read.peak_context, read.sessions.len(), cause(&read), read.warnings.len()), (Some(130), 1, None, 0));
}

#[test]
fn a_resume_counts_only_its_own_and_a_killed_turn_is_an_estimate() {
    let mut reading = Reading::of(Codex::default(), &["exec", "resume", "--last"]);
    reading.store(&file(SESSION), &[line(9, "session_meta", json!({ "source": "exec" }))]);
    reading.store(&file(SESSION), &turn(10, "big", &[request(11, [900, 9])], json!({})));
    reading.store(&file(SESSION), &turn(101, "big", &[request(102, [7, 1])], json!({}))[..4]);
    let read = reading.read(&[SESSION]);
    assert_eq!((spent(&read), read.continues.as_deref()), ((vec![("big", 7, 1)], false), Some(SESSION)));
}

#[test]
fn plain_output_names_the_thread_and_so_does_an_open_file() {
    let mut reading = Reading::of(Codex::default(), &["exec"]);
    reading.store(&file(SESSION), &turn(101, "big", &[request(102, [7, 1])], json!({})));
    for line in ["OpenAI Codex v0.1", &format!("\x1b[1msession id:\x1b[0m {SESSION}"), &format!("session id: {OTHER}")]
    {
        assert!(!reading.agent.read_printed(line, at(101)));
    }
    let read = reading.read(&[]);
    assert_eq!(spent(&read), (vec![("big", 7, 1)], true));

    let open_files = vec!["/dev/null".into(), reading.home.path().join(file(SESSION))];
    assert_eq!(reading.agent.sessions_of(&Process { open_files, ..Process::default() }, &reading.files), read.sessions);
}

#[test]
fn printed_totals_lose_the_past_of_what_was_resumed() {
    let mut reading = Reading::of(Codex::default(), &["exec", "--json", "--ephemeral", "-m", "big", "resume", SESSION]);
    reading.store(&file(SESSION), &turn(10, "big", &[request(11, [900, 9])], json!({})));
    reading.print(&[
        json!({ "type": "thread.started", "thread_id": SESSION }),
        json!({ "type": "item.completed", "item": { "id": "0", "type": "command_execution", "command": "/bin/sh -lc 'git log'" } }),
        json!({ "type": "item.completed", "item": { "id": "1", "type": "agent_message", "text": "Done" } }),
        json!({ "type": "turn.completed", "usage": usage([907, 10]) }),
    ]);
    let read = reading.read(&[]);
    assert_eq!((spent(&read), calls(&read)), ((vec![("big", 7, 1)], true), vec!["shell git log 0s".into()]));
    assert_eq!((read.final_message.as_deref(), read.peak_context), (Some("Done"), None));
}

#[test]
fn each_failure_has_its_cause() {
    for (info, message, kind) in [
        (json!("usage_limit_exceeded"), "", "usage-limit"),
        (json!({ "http_connection_failed": { "http_status_code": 401 } }), "", "auth"),
        (json!({ "http_connection_failed": { "http_status_code": null } }), "", "network"),
        (json!("other"), "unexpected status 503 Service Unavailable", "provider"),
        (json!("other"), "stream disconnected before completion", "network"),
    ] {
        let mut reading = Reading::of(Codex::default(), &["exec"]);
        let error = json!({ "error": { "message": message, "codex_error_info": info } });
        reading.store(&file(SESSION), &turn(101, "big", &[], error));
        let read = reading.read(&[SESSION]);
        assert_eq!((cause(&read), spent(&read)), (Some(kind), (vec![], true)));
    }
}

#[test]
fn a_shape_that_is_not_known_is_a_warning_and_never_a_cost_of_zero() {
    let mut reading = Reading::of(Codex::default(), &["exec"]);
    let renamed = line(102, "token_usage_record", json!({ "response_id": "r", "usage": { "tokens_in": 7 } }));
    reading.store(&file(SESSION), &turn(101, "big", &[renamed], json!({})));
    let read = reading.read(&[SESSION]);
    assert_eq!((read.spend, read.warnings.len()), (None, 1));
}

#[test]
fn a_history_has_a_turn_for_each_prompt_with_its_subagents_and_compactions() {
    let reading = Reading::of(Codex::default(), &[]);
    let mut compaction = turn(140, "big", &[request(141, [7, 0])], json!({}));
    compaction.remove(2);
    let failed = json!({ "error": { "codex_error_info": "usage_limit_exceeded" } });
    let turns = [
        vec![line(99, "session_meta", json!({ "id": SESSION }))],
        turn(100, "big", &[request(101, [10, 0]), request(101, [10, 0])], json!({})),
        compaction,
        turn(200, "big", &[], failed),
        turn(300, "big", &[request(301, [3, 0])], json!({}))[..4].to_vec(),
    ];
    reading.store(&file(SESSION), &turns.concat());
    let meta = line(102, "session_meta", json!({ "id": OTHER, "session_id": SESSION, "parent_thread_id": SESSION }));
    reading.store(&file(OTHER), &[vec![meta], turn(102, "small", &[request(103, [100, 0])], json!({}))].concat());
    assert_eq!(
        reading.turns(&[&file(OTHER), &file(SESSION)]),
        ["Prompt 100 117", "Prompt 200 0 usage-limit", "Prompt 300 3 estimated open"]
    );
}

#[test]
fn a_history_without_usage_records_goes_by_the_running_count() {
    let reading = Reading::of(Codex::default(), &[]);
    let asked = |second, text: &str| line(second, "event_msg", json!({ "type": "user_message", "message": text }));
    let count = |second, total, last| {
        let info = json!({ "total_token_usage": usage([total, 0]), "last_token_usage": usage([last, 0]) });
        line(second, "event_msg", json!({ "type": "token_count", "info": info }))
    };
    let lines =
        [asked(1, "One"), count(2, 10, 10), count(3, 10, 10), count(4, 30, 20), asked(5, "Two"), count(6, 35, 5)];
    reading.store(&file(SESSION), &lines);
    assert_eq!(reading.turns(&[&file(SESSION)]), ["One 30 estimated", "Two 5 estimated"]);
}

#[test]
fn a_subagent_without_its_main_thread_keeps_each_turns_work_apart() {
    let reading = Reading::of(Codex::default(), &[]);
    let meta = line(102, "session_meta", json!({ "id": OTHER, "session_id": SESSION, "parent_thread_id": SESSION }));
    let [first, second] = [(103, "first"), (203, "second")].map(|(second, turn)| {
        let mut request = request(second, [second.cast_unsigned(), 0]);
        request["payload"]["root_turn_id"] = turn.into();
        request
    });
    reading.store(&file(OTHER), &[meta, first, second]);
    assert_eq!(reading.turns(&[&file(OTHER)]), ["103 killed estimated", "203 estimated open"]);
}
