//! One run of Claude Code, read while it goes on.

use super::*;

#[test]
fn a_session_gives_its_usage_calls_timing_and_words() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    reading.store(&file(SESSION), &whole_session());
    let subagent = [answer(107, "small", [5000, 2], uses("c", "Read", json!({}))), result(109, "c", false)];
    let subagent = subagent.map(|line| with(line, json!({ "isSidechain": true })));
    reading.store(&format!("projects/-work/{SESSION}/subagents/agent-1.jsonl"), &subagent);

    let read = reading.read(&[SESSION]);
    assert_eq!((spent(&read), stated(&read)), ((vec![("big", 60, 15), ("small", 5000, 2)], true), 0.75));
    assert_eq!(calls(&read), ["shell cd+git status 3s failed", "subagent Agent 10s", "tool Read 2s in subagent"]);
    let timing = read.calls.timing().unwrap();
    assert_eq!([timing.tool_time_ms, timing.idle_gap_ms].map(|ms| ms.unwrap().get()), [13_000, 401_000]);
    assert_eq!(
        [&read.prompt, &read.final_message, &read.model].map(Option::as_deref),
        ["Fix it", "Done", "big"].map(Some)
    );
    assert_eq!((read.peak_context, cause(&read), &read.continues, read.warnings.len()), (Some(30), None, &None, 0));
}

#[test]
fn a_killed_process_has_its_messages_as_an_estimate_and_its_call_open() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    reading.store(&file(SESSION), &[past(), whole_session()[..3].to_vec()].concat());
    let read = reading.read(&[SESSION]);
    assert_eq!((spent(&read), calls(&read)), ((vec![("big", 10, 5)], false), vec!["shell cd+git status open".into()]));
}

#[test]
fn a_resume_and_a_fork_count_only_their_own() {
    let own = [prompt(101, "More"), answer(102, "big", [7, 1], says("New")), totals(9, &[("big", 907, 10, 4.5)])];
    let copied = past()[..2].iter().map(|line| with(line.clone(), json!({ "requestSessionId": SESSION }))).collect();
    for (session, before) in [(SESSION, Vec::new()), (OTHER, copied)] {
        let mut reading = Reading::of(ClaudeCode, &["--continue"]);
        reading.store(&file(SESSION), &past());
        reading.store(&file(session), &[before, own.to_vec()].concat());
        let read = reading.read(&[session]);
        assert_eq!((spent(&read), stated(&read)), ((vec![("big", 7, 1)], true), 0.5));
        assert_eq!(
            (read.continues.as_deref(), read.peak_context, &*read.sessions[0].id),
            (Some(SESSION), Some(7), session)
        );
    }
}

#[test]
fn the_run_of_a_killed_wrapper_ends_where_the_next_prompt_begins() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    reading.begin(Launch { last_alive_at: Some(at(103)), ..Launch::new(at(100)) });
    let own =
        [prompt(101, "Go"), prompt(103, "And this"), answer(104, "big", [7, 1], says("Just after its last sign"))];
    let later =
        [prompt(200, "Resumed"), answer(201, "big", [50, 5], says("Later")), totals(199, &[("big", 50, 5, 1.0)])];
    reading.store(&file(SESSION), &[&own[..], &later].concat());
    assert_eq!(spent(&reading.read(&[SESSION])), (vec![("big", 7, 1)], false));
}

#[test]
fn what_is_printed_is_enough_where_nothing_is_stored() {
    let ending = json!({ "type": "result", "result": "Done", "is_error": false });
    let lines = [answer(102, "big", [10, 1], says("Done")), with(totals(100, &[("big", 10, 5, 0.5)]), ending)];
    let lines = lines.map(|line| with(line, json!({ "session_id": SESSION })));
    for printed in [lines.to_vec(), vec![json!(lines)], lines[1..].to_vec()] {
        let mut reading = Reading::of(ClaudeCode, &["--output-format=json", "-p", "Say it"]);
        reading.print(&printed);
        for line in [r#"{"type": "of the job itself"}"#, "[1, 2]"] {
            assert!(!reading.watch.read_printed(line, at(150)));
        }
        let read = reading.read(&[]);
        assert_eq!((spent(&read), cause(&read)), ((vec![("big", 10, 5)], true), None));
        assert_eq!([read.prompt.as_deref(), read.final_message.as_deref()], [Some("Say it"), Some("Done")]);
    }
}

#[test]
fn a_price_that_claude_code_has_made_up_is_not_used() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let guessed = with(totals(100, &[("new", 7, 1, 9.0)]), json!({ "hasUnknownModelCost": true }));
    reading.store(&file(SESSION), &[prompt(101, "Go"), answer(102, "new", [7, 1], says("Done")), guessed]);
    let usage = crate::prices::Prices::default().usage(&reading.read(&[SESSION]).spend.unwrap());
    assert_eq!(usage.models().map(|(name, spent)| (name, spent.cost)).collect::<Vec<_>>(), [("new", None)]);
}

#[test]
fn each_failure_has_its_cause_until_the_model_answers_again() {
    let error = |fields| {
        with(with(answer(103, "<synthetic>", [0, 0], says("API Error")), fields), json!({ "isApiErrorMessage": true }))
    };
    for (line, kind) in [
        (error(json!({ "error": "rate_limit" })), "usage-limit"),
        (error(json!({ "error": "authentication_failed" })), "auth"),
        (error(json!({ "error": "server_error", "apiErrorStatus": 529 })), "provider"),
        (error(json!({ "apiErrorStatus": 429 })), "usage-limit"),
        (error(json!({ "apiError": "connection_failed" })), "network"),
        (out_of_turns(103), "max-turns"),
        (prompt(103, "[Request interrupted by user]"), "killed"),
    ] {
        let mut reading = Reading::of(ClaudeCode, &[]);
        reading.store(&file(SESSION), &[prompt(101, "Go"), line]);
        assert_eq!(cause(&reading.read(&[SESSION])), Some(kind));
        reading.store(&file(SESSION), &[answer(104, "big", [1, 1], says("Back"))]);
        assert_eq!(cause(&reading.read(&[SESSION])), None);
    }
}

#[test]
fn a_shape_that_is_not_known_is_a_warning_and_never_a_cost_of_zero() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let renamed = json!({ "type": "assistant", "timestamp": at(102), "message": { "id": "m", "model": "big", "tokens": "hunter2" } });
    reading.store(&file(SESSION), &[prompt(101, "Go"), json!({ "type": "a-new-kind" }), renamed]);
    let read = reading.read(&[SESSION]);
    assert_eq!(read.spend, None);
    assert!(Vec::from_iter(read.warnings)[0].ends_with(".jsonl: its counts of tokens cannot be right"));
}

#[test]
fn a_process_is_known_by_its_entry_unless_an_older_one_left_it() {
    let reading = Reading::of(ClaudeCode, &[]);
    for (pid, started) in [(7, 100), (8, 99)] {
        reading.store(
            &format!("sessions/{pid}.json"),
            &[json!({ "sessionId": SESSION, "startedAt": at(started).unix_millis() })],
        );
    }
    let launch = Launch {
        variables: [("CLAUDE_CONFIG_DIR", reading.home.path())].into_iter().collect(),
        ..Launch::new(at(100))
    };
    let found = [7, 8, 9].map(|pid| reading.agent.sessions_of(&Process { pid, ..Process::default() }, &launch).len());
    assert_eq!(found, [1, 0, 0]);
}

fn printed_result(totals: Value, more: Value) -> Value {
    with(with(totals, json!({ "type": "result", "session_id": SESSION, "startTime": null })), more)
}

#[test]
fn each_printed_failure_has_its_cause() {
    for (fields, kind) in [
        (json!({ "terminal_reason": "aborted_tools", "is_error": false }), "killed"),
        (json!({ "terminal_reason": "max_turns" }), "max-turns"),
        (json!({ "subtype": "error_max_budget_usd" }), "budget"),
        (json!({ "api_error_status": 403 }), "auth"),
        (json!({ "errors": ["API Error: Connection error."] }), "network"),
        (json!({ "result": "Overloaded" }), "provider"),
    ] {
        let mut reading = Reading::of(ClaudeCode, &[]);
        reading.print(&[printed_result(totals(100, &[]), with(json!({ "is_error": true }), fields))]);
        assert_eq!(cause(&reading.read(&[])), Some(kind));
    }
}

#[test]
fn a_limit_has_the_words_that_were_printed() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    reading.store(&file(SESSION), &[prompt(101, "Go"), out_of_turns(102)]);
    let failed = json!({ "is_error": true, "subtype": "error_max_turns", "errors": ["Reached 3 turns"] });
    reading.print(&[printed_result(totals(100, &[]), failed)]);
    assert_eq!(reading.read(&[]).failure.unwrap().message.as_deref(), Some("Reached 3 turns"));
}

#[test]
fn what_a_subagent_or_claude_code_itself_says_is_no_prompt_and_no_failure() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let of_subagent = [prompt(101, "Look"), prompt(102, "[Request interrupted by user]"), out_of_turns(103)];
    reading.store(&file(SESSION), &of_subagent.map(|line| with(line, json!({ "isSidechain": true }))));
    let marks = [json!({ "isMeta": true }), json!({ "isCompactSummary": true }), json!({ "promptSource": "system" })];
    reading.store(&file(SESSION), &marks.map(|mark| with(prompt(104, "A note"), mark)));
    let mut with_words = result(105, "a", false);
    with_words["message"]["content"][0]["text"] = "A result".into();
    reading.store(&file(SESSION), &[with_words, prompt(106, "<local-command-stdout>"), prompt(107, "Go")]);
    let read = reading.read(&[SESSION]);
    assert_eq!((read.prompt.as_deref(), read.turns.len(), cause(&read)), (Some("Go"), 1, None));
    assert_eq!(spent(&read), (vec![], false), "it has asked nothing yet");
}

#[test]
fn a_run_is_interactive_where_any_line_is_from_the_terminal() {
    for (entrypoint, is_interactive) in [("cli", true), ("sdk-cli", false)] {
        let mut reading = Reading::of(ClaudeCode, &[]);
        reading.store(&file(SESSION), &[with(prompt(100, "Go"), json!({ "entrypoint": entrypoint }))]);
        let read = reading.read(&[SESSION]);
        assert_eq!((read.is_interactive, read.continues), (is_interactive, None));
    }
}

#[test]
fn a_call_that_is_printed_and_stored_is_one_and_names_its_background_task() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let lines = [
        answer(101, "big", [1, 1], uses("a", "Bash", json!({ "command": "make" }))),
        with(result(102, "a", false), json!({ "toolUseResult": { "backgroundTaskId": "task" } })),
        answer(103, "big", [1, 1], uses("b", "TaskOutput", json!({ "task_id": "task" }))),
    ];
    reading.print(&lines.clone().map(|line| with(line, json!({ "session_id": SESSION }))));
    reading.store(&file(SESSION), &lines);
    let read = reading.read(&[]);
    let tasks = read.calls.by_start().into_iter().map(|call| (call.background_id.as_deref(), call.waits_on.as_deref()));
    assert_eq!(tasks.collect::<Vec<_>>(), [(Some("task"), None), (None, Some("task"))]);
}

#[test]
fn the_printed_totals_of_a_resume_count_only_where_its_past_is_known() {
    for (arguments, has_past, expected) in [
        (&["-p", "--output-format=json"][..], false, (907, true)),
        (&["-c"], false, (7, false)),
        (&["--continue"], false, (7, false)),
        (&["--resume", SESSION], false, (7, false)),
        // Its process was killed and wrote no totals, and these may hold its work.
        (&["-c"], true, (7, false)),
    ] {
        let mut reading = Reading::of(ClaudeCode, arguments);
        reading.store(&file(SESSION), &past()[..if has_past { 2 } else { 0 }]);
        let own = with(answer(102, "big", [7, 1], says("New")), json!({ "session_id": SESSION }));
        reading.print(&[own, printed_result(totals(0, &[("big", 907, 1, 4.5)]), json!({}))]);
        assert_eq!(spent(&reading.read(&[])), (vec![("big", expected.0, 1)], expected.1), "{arguments:?}");
    }
}

#[test]
fn a_resumed_session_that_was_read_before_it_was_sighted_loses_nothing() {
    let mut reading = Reading::of(ClaudeCode, &["--resume", SESSION]);
    reading
        .store(&file(SESSION), &[past(), vec![prompt(101, "More"), answer(102, "big", [7, 1], says("New"))]].concat());
    assert_eq!(reading.read(&[]).spend, None);
    assert_eq!(spent(&reading.read(&[SESSION])), (vec![("big", 7, 1)], false));
    assert_eq!(reading.messages(), ["New"]);
}

#[test]
fn a_killed_process_adds_its_messages_to_the_totals_of_the_one_before() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let ended = [prompt(101, "Go"), answer(102, "big", [7, 1], says("Done")), totals(100, &[("big", 27, 1, 0.5)])];
    reading.store(&file(SESSION), &ended);
    reading.store(&file(SESSION), &[prompt(110, "More"), answer(110, "big", [100, 1], says("Cut"))]);
    assert_eq!(spent(&reading.read(&[SESSION])), (vec![("big", 127, 2)], false));
}

#[test]
fn a_model_without_a_stated_price_keeps_its_requests_and_both_lifetimes_of_the_cache() {
    let mut reading = Reading::of(ClaudeCode, &[]);
    let mut asked = answer(102, "new", [7, 1], says("Done"));
    asked["message"]["usage"]["cache_creation_input_tokens"] = 30.into();
    asked["message"]["usage"]["cache_creation"] = json!({ "ephemeral_1h_input_tokens": 20 });
    let mut all = totals(100, &[("new", 9, 1, 9.0), ("small", 5, 0, 0.25)]);
    let more =
        json!({ "costBasis": "unknown", "cacheCreationInputTokens": 35, "cacheCreationEphemeral1hInputTokens": 23 });
    all["modelUsage"]["new"] = with(all["modelUsage"]["new"].take(), more);
    reading.store(&file(SESSION), &[prompt(101, "Go"), asked, answer(103, "small", [5, 0], says("Done")), all]);
    let charges = reading.read(&[SESSION]).spend.unwrap().charges.into_iter();
    let charges =
        charges.map(|it| (it.tokens.input, it.tokens.cache_write, it.tokens.cache_write_1h, it.is_sum, it.cost));
    assert_eq!(
        charges.collect::<Vec<_>>(),
        [(7, 10, 20, false, None), (5, 0, 0, false, Some(0.25)), (2, 2, 3, true, None)]
    );
}
