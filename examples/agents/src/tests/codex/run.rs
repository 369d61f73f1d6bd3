//! One run of Codex, read while it goes on.
//!
//! The run starts at second 100, so earlier lines are its thread's past. `spent` gives each model's input and output,
//! and whether they are exact. Each request also reads 100 tokens from the cache.

use super::*;

/// The id that an import gives to the turn which began at `second`.
fn history_id(second: i64) -> String {
    format!("{SESSION}@{}", at(second).unix_millis())
}

#[test]
fn a_thread_gives_its_usage_calls_and_words_with_its_subagent() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    fixture.store(&file(SESSION), &whole_session());
    fixture.store(&file(OTHER), &[line(107, "session_meta", json!({ "parent_thread_id": SESSION }))]);
    fixture.store(&file(OTHER), &turn(107, "small", &[request(108, [5000, 2])], json!({})));

    let transcript = fixture.read(&[SESSION]);
    // The main thread's two requests have 10 + 30 of input and 5 + 7 of output. Its largest prompt is 30 + 100.
    assert_eq!(spent(&transcript), (vec![("big", 40, 12), ("small", 5000, 2)], true));
    assert_eq!(calls(&transcript), ["shell cargo test+tail 3s failed", "subagent spawn_agent 2s"]);
    assert_eq!(
        [&transcript.prompt, &transcript.final_message, &transcript.model].map(Option::as_deref),
        ["Prompt 101", "Done", "big"].map(Some)
    );
    assert_eq!(
        (transcript.peak_context, transcript.sessions.len(), cause(&transcript), transcript.warnings.len()),
        (Some(130), 1, None, 0)
    );
    assert_eq!((Vec::from_iter(transcript.turns), transcript.is_interactive), (vec![history_id(101)], false));
}

#[test]
fn a_resume_counts_only_its_own_work_and_a_killed_turn_is_an_estimate() {
    let mut fixture = Fixture::of(Codex, &["exec", "resume", "--last"]);
    fixture.store(&file(SESSION), &[line(9, "session_meta", json!({ "source": "exec" }))]);
    fixture.store(&file(SESSION), &turn(10, "big", &[request(11, [900, 9])], json!({})));
    // The run's turn lacks its last line.
    fixture.store(&file(SESSION), &turn(101, "big", &[request(102, [7, 1])], json!({}))[..4]);
    let transcript = fixture.read(&[SESSION]);
    assert_eq!((spent(&transcript), transcript.continues.as_deref()), ((vec![("big", 7, 1)], false), Some(SESSION)));
}

#[test]
fn plain_output_names_the_thread_and_so_does_an_open_file() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    fixture.store(&file(SESSION), &turn(101, "big", &[request(102, [7, 1])], json!({})));
    for line in ["OpenAI Codex v0.1", &format!("\x1b[1msession id:\x1b[0m {SESSION}")] {
        assert!(fixture.watch.read_printed(line, at(101)), "the banner is no output of the run");
    }
    // A second banner is the model's own words.
    for line in ["OpenAI Codex v0.1", &format!("session id: {OTHER}")] {
        assert!(!fixture.watch.read_printed(line, at(101)));
    }
    let transcript = fixture.read(&[]);
    assert_eq!(spent(&transcript), (vec![("big", 7, 1)], true));

    let open_files = vec!["/dev/null".into(), fixture.home.path().join(file(SESSION))];
    let sighted = fixture.watch.sessions_of(&[Process { open_files, ..Process::default() }], at(150)).remove(0);
    assert_eq!([Session { file: None, ..sighted }], *transcript.sessions);
}

#[test]
fn the_past_of_a_resumed_thread_is_subtracted_from_the_printed_total() {
    let mut fixture = Fixture::of(Codex, &["exec", "--json", "--ephemeral", "-m", "big", "resume", SESSION]);
    fixture.store(&file(SESSION), &turn(10, "big", &[request(11, [900, 9])], json!({})));
    fixture.print(&[
        json!({ "type": "thread.started", "thread_id": SESSION }),
        json!({ "type": "item.completed", "item": { "id": "0", "type": "command_execution", "command": "/bin/sh -lc 'git log'" } }),
        json!({ "type": "item.completed", "item": { "id": "1", "type": "agent_message", "text": "Done" } }),
        // The printed total includes the past's 900 and 9.
        json!({ "type": "turn.completed", "usage": usage([907, 10]) }),
    ]);
    let transcript = fixture.read(&[]);
    assert_eq!(
        (spent(&transcript), calls(&transcript)),
        ((vec![("big", 7, 1)], true), vec!["shell git log 0s".into()])
    );
    assert_eq!((transcript.final_message.as_deref(), transcript.peak_context), (Some("Done"), None));
}

#[test]
fn each_failure_has_its_cause() {
    for (info, message, kind) in [
        (json!("usage_limit_exceeded"), "", "usage-limit"),
        (json!({ "http_connection_failed": { "http_status_code": 401 } }), "", "auth"),
        (json!({ "http_connection_failed": { "http_status_code": null } }), "", "network"),
        (json!("other"), "unexpected status 503 Service Unavailable", "provider"),
        (json!("other"), "stream disconnected before completion", "network"),
        (json!("unauthorized"), "", "auth"),
        (json!(null), "Quota exceeded", "usage-limit"),
        (json!(null), "Missing environment variable: `KEY`", "auth"),
        (json!(null), "Something else", "provider"),
    ] {
        let mut fixture = Fixture::of(Codex, &["exec"]);
        let error = json!({ "error": { "message": message, "codex_error_info": info } });
        fixture.store(&file(SESSION), &turn(101, "big", &[], error));
        let transcript = fixture.read(&[SESSION]);
        assert_eq!((cause(&transcript), spent(&transcript)), (Some(kind), (vec![], true)));
    }
}

#[test]
fn a_shape_that_is_not_known_is_a_warning_and_never_a_cost_of_zero() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    let renamed = line(102, "token_usage_record", json!({ "response_id": "r", "usage": { "tokens_in": 7 } }));
    fixture.store(&file(SESSION), &turn(101, "big", &[renamed], json!({})));
    let transcript = fixture.read(&[SESSION]);
    assert_eq!((transcript.spend, transcript.warnings.len()), (None, 1));
}

#[test]
fn a_run_that_stores_nothing_has_its_calls_words_and_failure_from_what_it_prints() {
    let mut fixture = Fixture::of(Codex, &["exec", "--json", "Fix it", "-m", "big", "--add-dir", OTHER]);
    let done = |id: &str, item| json!({ "type": "item.completed", "item": with(json!({ "id": id }), item) });
    fixture.print(&[
        json!({ "type": "thread.started", "thread_id": SESSION }),
        done("0", json!({ "type": "file_change" })),
        done("1", json!({ "type": "web_search" })),
        done("2", json!({ "type": "collab_tool_call", "tool": "spawn_agent" })),
        done("3", json!({ "type": "command_execution", "command": "python -c hunter2", "status": "declined" })),
        done("4", json!({ "type": "agent_message", "text": "Done" })),
        json!({ "type": "turn.completed", "usage": usage([7, 1]) }),
        json!({ "type": "turn.failed", "error": { "message": "unexpected status 429" } }),
    ]);
    let transcript = fixture.read(&[]);
    assert_eq!(
        calls(&transcript),
        ["tool apply_patch 0s", "tool web_search 0s", "subagent spawn_agent 0s", "shell python 0s failed"]
    );
    assert_eq!(spent(&transcript), (vec![("big", 7, 1)], false), "the totals lack the subagent");
    assert_eq!(
        (transcript.prompt.as_deref(), &*transcript.sessions[0].id, &transcript.continues),
        (Some("Fix it"), SESSION, &None)
    );
    assert_eq!((cause(&transcript), fixture.messages()), (Some("usage-limit"), vec!["Done".to_owned()]));
}

#[test]
fn plain_output_names_the_model() {
    let mut fixture = Fixture::of(Codex, &["exec", "--ephemeral"]);
    for line in ["OpenAI Codex v0.1", "model: big", &format!("session id: {SESSION}")] {
        fixture.watch.read_printed(line, at(101));
    }
    assert_eq!(fixture.read(&[]).model.as_deref(), Some("big"));
}

#[test]
fn a_resumed_thread_is_the_runs_only_once_it_is_sighted_and_then_loses_nothing() {
    let mut fixture = Fixture::of(Codex, &["resume", SESSION]);
    fixture.store(&file(SESSION), &[line(9, "session_meta", json!({ "source": "cli" }))]);
    fixture.store(&file(SESSION), &turn(100, "big", &[request(100, [7, 1])], json!({})));
    // Until a process shows the thread, it is not known to be the run's.
    assert_eq!(fixture.read(&[]).spend, None);
    for _ in 0..2 {
        let transcript = fixture.read(&[SESSION]);
        assert!(
            transcript.is_interactive && transcript.spend.is_none() && transcript.turns.is_empty(),
            "its prompt is a run of its own"
        );
        let of_prompts = crate::Transcript { spend: transcript.spend_of_prompts, ..Default::default() };
        assert_eq!(spent(&of_prompts), (vec![("big", 7, 1)], true));
    }
}

#[test]
fn a_subagents_copy_of_its_parent_counts_nothing_and_its_words_are_not_logged() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    let said = |second, text: &str| event(second, "agent_message", json!({ "message": text }));
    let work = [
        said(102, "Looking"),
        item(102, json!({ "type": "AgentMessage", "text": "Looking" })),
        request(102, [10, 0]),
        said(106, "Asking"),
        item(107, json!({ "type": "SubAgentActivity", "agent_thread_id": OTHER })),
    ];
    fixture.store(&file(SESSION), &turn(101, "big", &work, json!({})));
    let call = |id| line(109, "response_item", json!({ "type": "function_call", "call_id": id, "name": id }));
    let mut subagent = subagent_with_a_copy();
    // This call lies within the turn that the subagent has copied.
    subagent.insert(3, call("copied"));
    fixture.store(&file(OTHER), &[subagent, vec![call("own"), said(109, "Found")]].concat());
    let transcript = fixture.read(&[SESSION]);
    // No line names the subagent's model.
    assert_eq!(spent(&transcript).0, [("big", 10, 0), ("unknown", 5000, 0)]);
    assert_eq!(calls(&transcript), ["tool own open in subagent"]);
    fixture.read(&[SESSION]);
    assert_eq!(fixture.messages(), ["Looking", "Asking"]);
}

#[test]
fn the_run_of_a_killed_wrapper_ends_where_the_next_turn_begins() {
    let mut fixture = Fixture::of(Codex, &[]);
    fixture.restart(Launch { last_alive_at: Some(at(103)), ..Launch::new(at(100)) });
    fixture.store(&file(SESSION), &turn(101, "big", &[request(104, [7, 1])], json!({})));
    fixture.store(&file(SESSION), &turn(200, "big", &[request(201, [50, 5])], json!({})));
    let transcript = fixture.read(&[SESSION]);
    assert_eq!(
        (spent(&transcript).0, Vec::from_iter(&transcript.turns)),
        (vec![("big", 7, 1)], vec![&history_id(101)])
    );
}

#[test]
fn a_compaction_is_paid_for_and_is_no_peak_of_the_context() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    let summary = line(102, "response_item", json!({ "type": "message" }));
    let summary = with(summary, json!({ "metadata": { "compaction_output": true } }));
    fixture
        .store(&file(SESSION), &turn(101, "big", &[summary, request(102, [900, 0]), request(103, [7, 0])], json!({})));
    let transcript = fixture.read(&[SESSION]);
    // The request after the summary is the compaction. The peak is that of the other: 7 + 100.
    assert_eq!((spent(&transcript).0, transcript.peak_context), (vec![("big", 907, 0)], Some(107)));
}

#[test]
fn without_usage_records_the_running_count_is_an_estimate_and_only_a_cut_turn_has_spent_nothing() {
    let aborted = event(109, "turn_aborted", json!({}));
    let complete = event(109, "task_complete", json!({}));
    for (rest, spends, failure) in [
        // The thread had spent 900 before the run. A repeated count adds nothing.
        (vec![count(103, 907, 7), count(104, 907, 7), complete.clone()], Some(vec![("big", 7, 0)]), None),
        (vec![], Some(vec![]), None),
        (vec![aborted], Some(vec![]), Some("killed")),
        // A turn that succeeds with no request, or has a record that cannot be read, has spent an unknown amount.
        (vec![complete], None, None),
        (vec![line(103, "token_usage_record", json!({}))], None, None),
    ] {
        let mut fixture = Fixture::of(Codex, &["exec"]);
        fixture.store(&file(SESSION), &[count(10, 900, 900)]);
        let work = [count(101, 900, 900), event(102, "agent_message", json!({ "message": "Hm" }))];
        fixture.store(&file(SESSION), &[&turn(101, "big", &work, json!({}))[..5], &rest].concat());
        let transcript = fixture.read(&[SESSION]);
        let found = if transcript.spend.is_some() { Some(spent(&transcript)) } else { None };
        assert_eq!(found, spends.map(|models| (models, false)));
        assert_eq!(cause(&transcript), failure);
    }
}

#[test]
fn the_commands_of_a_script_are_its_calls_signatures() {
    let mut fixture = Fixture::of(Codex, &["exec"]);
    let work = [
        line(102, "response_item", json!({ "type": "custom_tool_call", "call_id": "a", "name": "exec" })),
        item(103, json!({ "type": "CommandExecution", "id": "b", "command": ["git", "log"] })),
    ];
    fixture.store(&file(SESSION), &turn(101, "big", &work, json!({})));
    assert_eq!(calls(&fixture.read(&[SESSION])), ["shell git log open"]);
}
