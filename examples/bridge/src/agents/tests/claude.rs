use serde_json::json;

use super::*;

pub(super) fn file(session: &str) -> String {
    format!("projects/-work/{session}.jsonl")
}

fn prompt(second: i64, text: &str) -> Value {
    json!({ "type": "user", "timestamp": at(second), "message": { "content": text } })
}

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

fn with(mut line: Value, more: Value) -> Value {
    more.as_object().unwrap().iter().for_each(|(key, value)| line[key] = value.clone());
    line
}

fn stated(transcript: &Transcript) -> f64 {
    let dollars = |charge: &Charge| if let Cost::Stated(dollars) = charge.cost { dollars } else { f64::NAN };
    transcript.spend.as_ref().unwrap().charges.iter().map(dollars).sum()
}

fn past() -> Vec<Value> {
    vec![prompt(10, "Before"), answer(11, "big", [900, 9], says("Old")), totals(9, &[("big", 900, 9, 4.0)])]
}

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

#[test]
fn a_session_gives_its_usage_calls_timing_and_words() {
    let mut reading = Reading::of(ClaudeCode::default(), &[]);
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
        ["Fix it\nnow", "Done", "big"].map(Some)
    );
    assert_eq!((read.peak_context, cause(&read), &read.continues, read.warnings.len()), (Some(30), None, &None, 0));
}

#[test]
fn a_killed_process_has_its_messages_as_an_estimate_and_its_call_open() {
    let mut reading = Reading::of(ClaudeCode::default(), &[]);
    reading.store(&file(SESSION), &[past(), whole_session()[..3].to_vec()].concat());
    let read = reading.read(&[SESSION]);
    assert_eq!((spent(&read), calls(&read)), ((vec![("big", 10, 5)], false), vec!["shell cd+git status open".into()]));
}

#[test]
fn a_resume_and_a_fork_count_only_their_own() {
    let own = [prompt(101, "More"), answer(102, "big", [7, 1], says("New")), totals(9, &[("big", 907, 10, 4.5)])];
    let copied = past()[..2].iter().map(|line| with(line.clone(), json!({ "requestSessionId": SESSION }))).collect();
    for (session, before) in [(SESSION, Vec::new()), (OTHER, copied)] {
        let mut reading = Reading::of(ClaudeCode::default(), &["--continue"]);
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
    let mut reading = Reading::of(ClaudeCode::default(), &[]);
    reading.begin(Launch { last_alive_at: Some(at(103)), ..Launch::new(at(100)) });
    let own = [prompt(101, "Go"), answer(104, "big", [7, 1], says("Just after its last sign"))];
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
        let mut reading = Reading::of(ClaudeCode::default(), &["-p", "Say it"]);
        reading.print(&printed);
        assert!(!reading.agent.read_printed(r#"{"type": "of the job itself"}"#, at(150)));
        let read = reading.read(&[]);
        assert_eq!(spent(&read), (vec![("big", 10, 5)], true));
        assert_eq!([read.prompt.as_deref(), read.final_message.as_deref()], [Some("Say it"), Some("Done")]);
    }
}

#[test]
fn a_price_that_claude_code_has_made_up_is_not_used() {
    let mut reading = Reading::of(ClaudeCode::default(), &[]);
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
        (error(json!({ "apiError": "connection_failed" })), "network"),
        (
            json!({ "type": "attachment", "timestamp": at(103), "attachment": { "type": "max_turns_reached" } }),
            "max-turns",
        ),
        (prompt(103, "[Request interrupted by user]"), "killed"),
    ] {
        let mut reading = Reading::of(ClaudeCode::default(), &[]);
        reading.store(&file(SESSION), &[prompt(101, "Go"), line]);
        assert_eq!(cause(&reading.read(&[SESSION])), Some(kind));
        reading.store(&file(SESSION), &[answer(104, "big", [1, 1], says("Back"))]);
        assert_eq!(cause(&reading.read(&[SESSION])), None);
    }
}

#[test]
fn a_shape_that_is_not_known_is_a_warning_and_never_a_cost_of_zero() {
    let mut reading = Reading::of(ClaudeCode::default(), &[]);
    let renamed = json!({ "type": "assistant", "timestamp": at(102), "message": { "id": "m", "model": "big", "tokens": "hunter2" } });
    reading.store(&file(SESSION), &[prompt(101, "Go"), json!({ "type": "a-new-kind" }), renamed]);
    let read = reading.read(&[SESSION]);
    assert_eq!(read.spend, None);
    assert_eq!(
        Vec::from_iter(read.warnings),
        ["an `assistant` line of Claude Code cannot be read: missing field `usage`"]
    );
}

#[test]
fn a_process_is_known_by_its_entry_unless_an_older_one_left_it() {
    let reading = Reading::of(ClaudeCode::default(), &[]);
    for (pid, started) in [(7, 101), (8, 50)] {
        reading.store(
            &format!("sessions/{pid}.json"),
            &[json!({ "sessionId": SESSION, "startedAt": at(started).unix_millis() })],
        );
    }
    let found =
        [7, 8, 9].map(|pid| reading.agent.sessions_of(&Process { pid, ..Process::default() }, &reading.files).len());
    assert_eq!(found, [1, 0, 0]);
}

fn done(second: i64, input: u64) -> Value {
    let mut line = answer(second, "big", [input, 0], says("Done"));
    line["message"]["stop_reason"] = "end_turn".into();
    line
}

#[test]
fn a_history_shares_each_processs_totals_out_among_its_turns() {
    let (reading, main) = (Reading::of(ClaudeCode::default(), &[]), file(SESSION));
    let subagent = main.replace(".jsonl", "/subagents/agent-1.jsonl");
    reading.store(&subagent, &[with(done(12, 50), json!({ "isSidechain": true }))]);
    reading.store(&main, &[prompt(10, "One"), done(11, 50), prompt(20, "Two\nlines"), done(21, 200)]);
    assert_eq!(reading.turns(&[&subagent, &main]), ["One 100 estimated", "Two 200 estimated"]);

    // 100 of them were a compaction's.
    reading.store(&main, &[prompt(25, "<command-name>/exit</command-name>"), totals(9, &[("big", 400, 0, 8.0)])]);
    let killed = [prompt(30, "Killed"), answer(31, "big", [5000, 0], uses("a", "Bash", json!({})))];
    reading.store(&main, &killed);
    reading.store(&main, &[prompt(40, "Resumed"), done(41, 10), totals(9, &[("big", 410, 0, 9.0)]), prompt(50, "Now")]);
    assert_eq!(
        reading.turns(&[&main, &subagent]),
        ["One 100 $2.00", "Two 300 $6.00", "Killed 5000 killed estimated", "Resumed 10 $1.00", "Now 0 estimated open"]
    );
}

#[test]
fn in_a_history_a_fork_pays_only_for_its_own_turns() {
    let reading = Reading::of(ClaudeCode::default(), &[]);
    let copy = with(done(11, 900), json!({ "requestSessionId": OTHER }));
    let forked = [prompt(10, "Before"), copy, prompt(20, "Own"), done(21, 30), totals(9, &[("big", 935, 0, 4.5)])];
    reading.store(&file(SESSION), &forked);
    assert_eq!(reading.turns(&[&file(SESSION)]), ["Before 900 estimated", "Own 30 estimated"], "with no parent");

    reading.store(&file(OTHER), &[prompt(10, "Before"), done(11, 900), totals(9, &[("big", 900, 0, 4.0)])]);
    reading.store(&file(OTHER), &[prompt(30, "Later"), done(31, 1), totals(9, &[("big", 901, 0, 4.1)])]);
    assert_eq!(reading.turns(&[&file(SESSION)]), ["Before 900 estimated", "Own 35 $0.50"]);
}
