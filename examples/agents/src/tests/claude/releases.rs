//! The shapes of other releases, editors and gateways, and of files that are cut or copied.
//!
//! A turn's summary has its prompt, its tokens of input and its stated cost.

use super::*;

fn with_uuid(mut line: Value, uuid: &str) -> Value {
    line["uuid"] = uuid.into();
    line
}

fn reply(second: i64, input: u64) -> Value {
    answer(second, "big", [input, 0], says("Done"))
}

fn turns_of(lines: &[Value]) -> Vec<String> {
    let fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(SESSION), lines);
    fixture.turn_summaries(&[&file(SESSION)])
}

/// Copies lines as the SDK's fork does: each gets a new `uuid`, which is the old one with `suffix`, and names the old
/// one.
fn sdk_fork(parent: &str, lines: &[Value], suffix: &str) -> Vec<Value> {
    let copy = |line: &Value| {
        let old = line["uuid"].as_str().unwrap_or("none");
        with(
            line.clone(),
            json!({ "uuid": format!("{old}{suffix}"), "forkedFrom": { "sessionId": parent, "messageUuid": old } }),
        )
    };
    lines.iter().map(copy).collect()
}

#[test]
fn a_turn_that_ends_in_text_has_succeeded_without_a_stop_reason() {
    let timed = json!({ "type": "system", "subtype": "turn_duration", "timestamp": at(49) });
    let calls = answer(21, "big", [2, 0], uses("a", "Read", json!({})));
    let lines =
        [prompt(10, "One"), reply(11, 1), prompt(20, "Two"), reply(21, 2), calls, prompt(30, "Three"), reply(31, 3)];
    // The second answer also calls a tool, and no result follows. The third may yet go on.
    assert_eq!(turns_of(&lines), ["One 1 estimated", "Two 2 killed estimated", "Three 3 estimated open"]);
    // The line that gives a turn's duration shows that it has ended.
    assert_eq!(turns_of(&[&lines[5..], &[timed]].concat()), ["Three 3 estimated"]);
}

#[test]
fn only_a_person_begins_a_run() {
    let image = with(prompt(40, ""), json!({ "message": { "content": [{ "type": "image", "source": {} }] } }));
    let editor = json!([
        says("<ide_opened_file>/secret/path</ide_opened_file>"),
        says("<ide_selection>x</ide_selection>\nSort it")
    ]);
    let lines = [
        with_uuid(prompt(10, "<bash-input>ls</bash-input>"), "alone"),
        with_uuid(prompt(11, "<bash-stdout>a</bash-stdout>"), "its output"),
        with_uuid(prompt(20, "<bash-input>make</bash-input>"), "answered"),
        reply(22, 1),
        with_uuid(with(prompt(30, "Done"), json!({ "origin": { "kind": "task-notification" } })), "notice"),
        reply(31, 2),
        image,
        reply(41, 4),
        with(prompt(50, ""), json!({ "message": { "content": editor } })),
    ];
    let fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(SESSION), &lines);
    // A shell command is a turn only if it is answered. The answer to the notice belongs to that turn too: 1 + 2. An
    // image is a prompt with no words.
    assert_eq!(
        fixture.turn_summaries(&[&file(SESSION)]),
        ["A shell command 3 estimated", " 4 estimated", "Sort it 0 estimated open"]
    );
    assert_eq!(fixture.history(&[&file(SESSION)]).not_turns, ["its output", "notice", "alone"]);
}

#[test]
fn answers_with_one_id_are_told_apart_by_their_input_tokens() {
    // A gateway gives every answer the same id.
    let gateway = |second, input, output| {
        let mut line = answer(second, "big", [input, output], uses("a", "Read", json!({})));
        line["message"]["id"] = "the same".into();
        line
    };
    // The first answer has 100 tokens of input. They count once, though a tool's result lies between its two blocks.
    let lines =
        [prompt(10, "One"), gateway(11, 100, 1), result(12, "a", false), gateway(12, 100, 9), result(13, "a", false)];
    // The second answer begins with empty counts, and then has 120.
    let second_answer = [gateway(14, 0, 0), gateway(14, 120, 5)];
    assert_eq!(turns_of(&[&lines[..], &second_answer[..]].concat()), ["One 220 estimated open"]);
}

#[test]
fn an_advisor_counts_once_and_totals_under_another_name_are_the_models_own() {
    let mut advised = reply(11, 10);
    advised["message"]["usage"]["iterations"] =
        json!([{ "type": "advisor_message", "model": "wise", "input_tokens": 500, "output_tokens": 0 }]);
    let lines = [prompt(10, "One"), advised.clone(), advised];
    assert_eq!(turns_of(&lines), ["One 510 estimated open"]);

    // The first name says nothing of its model. It is taken for `big`, since its 30 tokens cover that model's 10.
    let stated = totals(9, &[("arn:aws:bedrock:profile/x", 30, 0, 1.0), ("wise", 500, 0, 2.0), ("small", 4, 0, 0.5)]);
    let fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(SESSION), &[&lines[..], &[stated]].concat());
    let usage = Prices::default().usage(&fixture.imported_turns(&[&file(SESSION)])[0].spend);
    let models: Vec<_> =
        usage.models().map(|(name, spent)| (name, spent.tokens.input.get(), spent.cost.unwrap().get())).collect();
    assert_eq!(models, [("big", 30, 1_000_000), ("small", 4, 500_000), ("wise", 500, 2_000_000)]);
}

#[test]
fn each_turn_costs_its_own_requests_and_the_remainder_goes_to_the_compacted_turn() {
    let haiku = |second, input| answer(second, "claude-haiku-4-5", [input, 0], says("Done"));
    let compacted = json!({ "type": "system", "subtype": "compact_boundary", "timestamp": at(16) });
    let lines = [
        prompt(10, "One"),
        haiku(11, 1_000_000),
        prompt(15, "<command-name>/compact</command-name>"),
        compacted,
        prompt(20, "Two"),
        haiku(21, 2_000_000),
        totals(9, &[("claude-haiku-4-5", 3_000_100, 0, 3.5)]),
    ];
    // The requests cost their list price of $1 for a million. The other 100 tokens get the other $0.50, and `/compact`
    // is part of the turn before it.
    assert_eq!(turns_of(&lines), ["One 1000100 $1.50", "Two 2000000 $2.00"]);
}

#[test]
fn totals_whose_turns_are_gone_from_the_file_go_to_no_other_turn() {
    // The file's first line has a parent, so earlier lines are gone. The first totals then serve only as a baseline,
    // and the last turn gets 915 - 905.
    let goes_on = with(prompt(20, "Two"), json!({ "uuid": "b", "parentUuid": "a" }));
    let sum = |input| totals(9, &[("big", input, 0, input as f64)]);
    let lines = [goes_on, reply(21, 5), sum(905), prompt(30, "Three"), reply(31, 7), sum(915)];
    assert_eq!(turns_of(&lines), ["Two 5 estimated", "Three 10 $10.00"]);
}

#[test]
fn a_subagent_counts_once_wherever_its_lines_are() {
    let side = |line: Value| with(line, json!({ "isSidechain": true, "sessionId": SESSION }));
    let repeated =
        json!({ "type": "progress", "timestamp": at(13), "data": { "agentId": "a", "message": reply(12, 50) } });
    let beside = "projects/-work/agent-a.jsonl";
    for (in_progress, in_file) in [(true, false), (false, true), (true, true)] {
        let fixture = Fixture::of(ClaudeCode, &[]);
        let main = file(SESSION);
        fixture.store(&main, &[prompt(10, "One"), reply(11, 1)]);
        if in_progress {
            fixture.store(&main, std::slice::from_ref(&repeated));
        }
        fixture.store(&main, &[prompt(20, "Two")]);
        // A side question repeats the session's own answers.
        fixture.store(beside, &[side(reply(11, 1)), side(reply(12, 50))]);
        let files = if in_file { vec![beside, &main] } else { vec![&*main] };
        assert_eq!(fixture.turn_summaries(&files), ["One 51 estimated", "Two 0 estimated open"]);
    }
}

#[test]
fn a_line_that_cannot_be_right_is_a_warning_and_makes_its_turn_an_estimate() {
    for (count, why) in
        [(json!(-5), "cannot be right"), (json!(1e15), "cannot be right"), (json!(1_u64 << 50), "cannot be right")]
    {
        let mut bad = reply(12, 0);
        bad["message"]["usage"]["input_tokens"] = count;
        let fixture = Fixture::of(ClaudeCode, &[]);
        fixture.store(&file(SESSION), &[prompt(10, "One"), reply(11, 5), bad, totals(9, &[("big", 5, 0, 1.0)])]);
        assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["One 5 $1.00 estimated"]);
        let warnings = fixture.session(&[&file(SESSION)]).problems().warnings();
        assert!(warnings[0].contains(&file(SESSION)) && warnings[0].contains(why), "{warnings:?}");
    }
}

#[test]
fn a_fork_of_a_fork_by_the_sdk_gives_each_turn_its_first_id() {
    const THIRD: &str = "0199a0e2-ffff-7000-8000-00000000000c";
    let fixture = Fixture::of(ClaudeCode, &[]);
    let first = [with_uuid(prompt(10, "One"), "1"), reply(11, 1)];
    let second = [sdk_fork(SESSION, &first, "b"), vec![with_uuid(prompt(20, "Two"), "2"), reply(21, 2)]].concat();
    let third = [sdk_fork(OTHER, &second, "c"), vec![with_uuid(prompt(30, "Three"), "3"), reply(31, 4)]].concat();
    for (session, lines) in [(SESSION, &first[..]), (OTHER, &second), (THIRD, &third)] {
        fixture.store(&file(session), lines);
    }
    let history = fixture.history(&[&file(THIRD)]);
    let turns: Vec<_> = history.turns.iter().map(|turn| (turn.id.as_str(), turn.extent)).collect();
    // The last turn has not ended, so it is only a part. The ids that the copies were given are those of no turn.
    assert_eq!(turns, [("1", Extent::Copy), ("2", Extent::Copy), ("3", Extent::Part)]);
    assert_eq!(history.not_turns, ["1bc", "2c"]);
}

#[test]
fn a_run_is_what_its_file_gains_whatever_the_clock_says() {
    let mut fixture = Fixture::of(ClaudeCode, &["--continue"]);
    // The past seems to be later than the run's start, and the run earlier.
    fixture.store(&file(SESSION), &[prompt(500, "Before"), reply(501, 900)]);
    fixture.watch.measure_files();
    fixture.store(&file(SESSION), &[prompt(40, "Now"), reply(41, 7)]);
    let transcript = fixture.read(&[SESSION]);
    assert_eq!((spent(&transcript).0, transcript.prompt.as_deref()), (vec![("big", 7, 0)], Some("Now")));

    let mut fixture = Fixture::of(ClaudeCode, &[]);
    fixture.watch.measure_files();
    fixture.store(&file(SESSION), &[prompt(40, "New"), reply(41, 7)]);
    assert_eq!(spent(&fixture.read(&[SESSION])).0, [("big", 7, 0)]);
}

#[test]
fn what_the_model_prints_as_text_is_never_an_event() {
    let mut fixture = Fixture::of(ClaudeCode, &["-p", "Say it"]);
    let line = json!({ "type": "result", "session_id": OTHER, "is_error": true, "result": "No" });
    assert!(!fixture.watch.read_printed(&line.to_string(), at(150)));
    assert_eq!(fixture.read(&[]).failure, None);
}
