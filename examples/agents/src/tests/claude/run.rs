//! One run of Claude Code, read while it goes on.
//!
//! The run starts at second 100, so earlier lines are its session's past. `spent` gives each model's input and output,
//! and whether they are exact.

use super::*;

#[test]
fn a_session_gives_its_usage_calls_timing_and_messages() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(SESSION), &whole_session());
    let subagent = [answer(107, "small", [5000, 2], uses("c", "Read", json!({}))), result(109, "c", false)];
    let subagent = subagent.map(|line| with(line, json!({ "isSidechain": true })));
    fixture.store(&format!("projects/-work/{SESSION}/subagents/agent-1.jsonl"), &subagent);

    let transcript = fixture.read(&[SESSION]);
    // The main model's three answers have 10 + 30 + 20 of input and 5 + 7 + 3 of output. The session's totals confirm
    // that, and state $0.50 for it and $0.25 for the subagent's model.
    assert_eq!(
        (spent(&transcript), stated_cost(&transcript)),
        ((vec![("big", 60, 15), ("small", 5000, 2)], true), 0.75)
    );
    assert_eq!(calls(&transcript), ["shell cd+git status 3s failed", "subagent Agent 10s", "tool Read 2s in subagent"]);
    // The two calls of the main conversation take 3 s and 10 s. Nothing happens from second 116 to second 517.
    let timing = transcript.calls.timing().unwrap();
    assert_eq!([timing.tool_time_ms, timing.idle_gap_ms].map(|ms| ms.unwrap().get()), [13_000, 401_000]);
    assert_eq!(
        [&transcript.prompt, &transcript.final_message, &transcript.model].map(Option::as_deref),
        ["Fix it", "Done", "big"].map(Some)
    );
    assert_eq!(transcript.peak_context, Some(30), "the subagent's larger prompt does not count");
    assert_eq!(cause(&transcript), None);
    assert_eq!(transcript.continues, None);
    assert_eq!(transcript.warnings.len(), 0);
}

#[test]
fn a_killed_process_has_its_messages_as_an_estimate_and_its_call_open() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    // The lines end with the first answer, which calls a shell command.
    fixture.store(&file(SESSION), &[past(), whole_session()[..3].to_vec()].concat());
    let transcript = fixture.read(&[SESSION]);
    assert_eq!(
        (spent(&transcript), calls(&transcript)),
        ((vec![("big", 10, 5)], false), vec!["shell cd+git status open".into()])
    );
}

#[test]
fn a_resume_and_a_fork_count_only_their_own_work() {
    // The totals include the past, which had 900 of input, 9 of output and a cost of $4.
    let own = [prompt(101, "More"), answer(102, "big", [7, 1], says("New")), totals(9, &[("big", 907, 10, 4.5)])];
    let copied = past()[..2].iter().map(|line| with(line.clone(), json!({ "requestSessionId": SESSION }))).collect();
    for (session, before) in [(SESSION, Vec::new()), (OTHER, copied)] {
        let mut fixture = Fixture::of(ClaudeCode, &["--continue"]);
        fixture.store(&file(SESSION), &past());
        fixture.store(&file(session), &[before, own.to_vec()].concat());
        let transcript = fixture.read(&[session]);
        assert_eq!((spent(&transcript), stated_cost(&transcript)), ((vec![("big", 7, 1)], true), 0.5));
        assert_eq!(
            (transcript.continues.as_deref(), transcript.peak_context, &*transcript.sessions[0].id),
            (Some(SESSION), Some(7), session)
        );
    }
}

#[test]
fn the_run_of_a_killed_wrapper_ends_where_the_next_prompt_begins() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    fixture.restart(Launch { last_alive_at: Some(at(103)), ..Launch::new(at(100)) });
    // The wrapper was last alive at second 103. The answer after that is still to a prompt of its run.
    let own =
        [prompt(101, "Go"), prompt(103, "And this"), answer(104, "big", [7, 1], says("Just after its last sign"))];
    let later =
        [prompt(200, "Resumed"), answer(201, "big", [50, 5], says("Later")), totals(199, &[("big", 50, 5, 1.0)])];
    fixture.store(&file(SESSION), &[&own[..], &later].concat());
    assert_eq!(spent(&fixture.read(&[SESSION])), (vec![("big", 7, 1)], false));
}

#[test]
fn what_is_printed_is_enough_where_nothing_is_stored() {
    let ending = json!({ "type": "result", "result": "Done", "is_error": false });
    let lines = [answer(102, "big", [10, 1], says("Done")), with(totals(100, &[("big", 10, 5, 0.5)]), ending)];
    let lines = lines.map(|line| with(line, json!({ "session_id": SESSION })));
    // These are the formats `stream-json`, `json` with `--verbose`, and plain `json`.
    for printed in [lines.to_vec(), vec![json!(lines)], lines[1..].to_vec()] {
        let mut fixture = Fixture::of(ClaudeCode, &["--output-format=json", "-p", "Say it"]);
        fixture.print(&printed);
        for line in [r#"{"type": "of the job itself"}"#, "[1, 2]"] {
            assert!(!fixture.watch.read_printed(line, at(150)));
        }
        let transcript = fixture.read(&[]);
        assert_eq!((spent(&transcript), cause(&transcript)), ((vec![("big", 10, 5)], true), None));
        assert_eq!([transcript.prompt.as_deref(), transcript.final_message.as_deref()], [Some("Say it"), Some("Done")]);
    }
}

#[test]
fn a_price_that_claude_code_has_made_up_is_not_used() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let guessed = with(totals(100, &[("new", 7, 1, 9.0)]), json!({ "hasUnknownModelCost": true }));
    fixture.store(&file(SESSION), &[prompt(101, "Go"), answer(102, "new", [7, 1], says("Done")), guessed]);
    let usage = crate::prices::Prices::default().usage(&fixture.read(&[SESSION]).spend.unwrap());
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
        let mut fixture = Fixture::of(ClaudeCode, &[]);
        fixture.store(&file(SESSION), &[prompt(101, "Go"), line]);
        assert_eq!(cause(&fixture.read(&[SESSION])), Some(kind));
        fixture.store(&file(SESSION), &[answer(104, "big", [1, 1], says("Back"))]);
        assert_eq!(cause(&fixture.read(&[SESSION])), None);
    }
}

#[test]
fn a_shape_that_is_not_known_is_a_warning_and_never_a_cost_of_zero() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let renamed = json!({ "type": "assistant", "timestamp": at(102), "message": { "id": "m", "model": "big", "tokens": "hunter2" } });
    fixture.store(&file(SESSION), &[prompt(101, "Go"), json!({ "type": "a-new-kind" }), renamed]);
    let transcript = fixture.read(&[SESSION]);
    assert_eq!(transcript.spend, None);
    // The warning quotes nothing of the line, which may hold a secret.
    assert!(Vec::from_iter(transcript.warnings)[0].ends_with(".jsonl: its counts of tokens cannot be right"));
}

#[test]
fn a_process_is_known_by_its_entry_unless_an_older_one_left_it() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    for (pid, started) in [(7, 100), (8, 99)] {
        fixture.store(
            &format!("sessions/{pid}.json"),
            &[json!({ "sessionId": SESSION, "startedAt": at(started).unix_millis() })],
        );
    }
    let launch = Launch {
        variables: [("CLAUDE_CONFIG_DIR", fixture.home.path())].into_iter().collect(),
        ..Launch::new(at(100))
    };
    // The entry of process 8 is from before the run's start, and process 9 has none.
    let found = [7, 8, 9].map(|pid| fixture.agent.sessions_of(&Process { pid, ..Process::default() }, &launch).len());
    assert_eq!(found, [1, 0, 0]);
}

/// The `result` line that is printed with these totals, and with `more` fields.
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
        let mut fixture = Fixture::of(ClaudeCode, &[]);
        fixture.print(&[printed_result(totals(100, &[]), with(json!({ "is_error": true }), fields))]);
        assert_eq!(cause(&fixture.read(&[])), Some(kind));
    }
}

#[test]
fn the_failure_at_a_limit_has_the_message_that_was_printed() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(SESSION), &[prompt(101, "Go"), out_of_turns(102)]);
    let failed = json!({ "is_error": true, "subtype": "error_max_turns", "errors": ["Reached 3 turns"] });
    fixture.print(&[printed_result(totals(100, &[]), failed)]);
    assert_eq!(fixture.read(&[]).failure.unwrap().message.as_deref(), Some("Reached 3 turns"));
}

#[test]
fn what_a_subagent_or_claude_code_itself_says_is_no_prompt_and_no_failure() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let of_subagent = [prompt(101, "Look"), prompt(102, "[Request interrupted by user]"), out_of_turns(103)];
    fixture.store(&file(SESSION), &of_subagent.map(|line| with(line, json!({ "isSidechain": true }))));
    let marks = [json!({ "isMeta": true }), json!({ "isCompactSummary": true }), json!({ "promptSource": "system" })];
    fixture.store(&file(SESSION), &marks.map(|mark| with(prompt(104, "A note"), mark)));
    let mut with_words = result(105, "a", false);
    with_words["message"]["content"][0]["text"] = "A result".into();
    fixture.store(&file(SESSION), &[with_words, prompt(106, "<local-command-stdout>"), prompt(107, "Go")]);
    let transcript = fixture.read(&[SESSION]);
    assert_eq!((transcript.prompt.as_deref(), transcript.turns.len(), cause(&transcript)), (Some("Go"), 1, None));
    assert_eq!(spent(&transcript), (vec![], false), "it has asked nothing yet");
}

#[test]
fn a_run_is_interactive_where_any_line_is_from_the_terminal() {
    for (entrypoint, is_interactive) in [("cli", true), ("sdk-cli", false)] {
        let mut fixture = Fixture::of(ClaudeCode, &[]);
        fixture.store(&file(SESSION), &[with(prompt(100, "Go"), json!({ "entrypoint": entrypoint }))]);
        let transcript = fixture.read(&[SESSION]);
        assert_eq!((transcript.is_interactive, transcript.continues), (is_interactive, None));
    }
}

#[test]
fn a_call_that_is_printed_and_stored_is_one_and_names_its_background_task() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let lines = [
        answer(101, "big", [1, 1], uses("a", "Bash", json!({ "command": "make" }))),
        with(result(102, "a", false), json!({ "toolUseResult": { "backgroundTaskId": "task" } })),
        answer(103, "big", [1, 1], uses("b", "TaskOutput", json!({ "task_id": "task" }))),
    ];
    fixture.print(&lines.clone().map(|line| with(line, json!({ "session_id": SESSION }))));
    fixture.store(&file(SESSION), &lines);
    let transcript = fixture.read(&[]);
    let tasks =
        transcript.calls.by_start().into_iter().map(|call| (call.background_id.as_deref(), call.waits_on.as_deref()));
    assert_eq!(tasks.collect::<Vec<_>>(), [(Some("task"), None), (None, Some("task"))]);
}

#[test]
fn the_printed_totals_of_a_resume_count_only_where_its_past_is_known() {
    for (arguments, has_past, (input, is_exact)) in [
        // A new session has spent all 907 tokens of its totals. In a resumed one, only the request's 7 are certain.
        (&["-p", "--output-format=json"][..], false, (907, true)),
        (&["-c"], false, (7, false)),
        (&["--continue"], false, (7, false)),
        (&["--resume", SESSION], false, (7, false)),
        // The earlier process was killed and wrote no totals, so the printed ones may include its work.
        (&["-c"], true, (7, false)),
    ] {
        let mut fixture = Fixture::of(ClaudeCode, arguments);
        let stored = if has_past { &past()[..2] } else { &[] };
        fixture.store(&file(SESSION), stored);
        let own = with(answer(102, "big", [7, 1], says("New")), json!({ "session_id": SESSION }));
        fixture.print(&[own, printed_result(totals(0, &[("big", 907, 1, 4.5)]), json!({}))]);
        assert_eq!(spent(&fixture.read(&[])), (vec![("big", input, 1)], is_exact), "{arguments:?}");
    }
}

#[test]
fn a_resumed_session_that_was_read_before_it_was_sighted_loses_nothing() {
    let mut fixture = Fixture::of(ClaudeCode, &["--resume", SESSION]);
    fixture
        .store(&file(SESSION), &[past(), vec![prompt(101, "More"), answer(102, "big", [7, 1], says("New"))]].concat());
    // Until a process shows the session, it is not known to be the run's.
    assert_eq!(fixture.read(&[]).spend, None);
    assert_eq!(spent(&fixture.read(&[SESSION])), (vec![("big", 7, 1)], false));
    assert_eq!(fixture.messages(), ["New"]);
}

#[test]
fn a_killed_process_adds_its_messages_to_the_totals_of_the_one_before() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let ended = [prompt(101, "Go"), answer(102, "big", [7, 1], says("Done")), totals(100, &[("big", 27, 1, 0.5)])];
    fixture.store(&file(SESSION), &ended);
    fixture.store(&file(SESSION), &[prompt(110, "More"), answer(110, "big", [100, 1], says("Cut"))]);
    // The first process's totals have 27, and the killed one's answer has 100.
    assert_eq!(spent(&fixture.read(&[SESSION])), (vec![("big", 127, 2)], false));
}

#[test]
fn a_model_without_a_stated_price_keeps_its_requests_and_both_lifetimes_of_the_cache() {
    let mut fixture = Fixture::of(ClaudeCode, &[]);
    let mut asked = answer(102, "new", [7, 1], says("Done"));
    asked["message"]["usage"]["cache_creation_input_tokens"] = 30.into();
    asked["message"]["usage"]["cache_creation"] = json!({ "ephemeral_1h_input_tokens": 20 });
    let mut all = totals(100, &[("new", 9, 1, 9.0), ("small", 5, 0, 0.25)]);
    let more =
        json!({ "costBasis": "unknown", "cacheCreationInputTokens": 35, "cacheCreationEphemeral1hInputTokens": 23 });
    all["modelUsage"]["new"] = with(all["modelUsage"]["new"].take(), more);
    fixture.store(&file(SESSION), &[prompt(101, "Go"), asked, answer(103, "small", [5, 0], says("Done")), all]);
    // The two requests come first. The last charge is what the totals of `new` have beyond its request: 9 - 7 of input,
    // and 35 - 30 of writes, of which 23 - 20 are for an hour.
    let charges = fixture.read(&[SESSION]).spend.unwrap().charges.into_iter();
    let charges = charges.map(|charge| {
        (charge.tokens.input, charge.tokens.cache_write, charge.tokens.cache_write_1h, charge.is_sum, charge.cost)
    });
    assert_eq!(
        charges.collect::<Vec<_>>(),
        [(7, 10, 20, false, None), (5, 0, 0, false, Some(0.25)), (2, 2, 3, true, None)]
    );
}
