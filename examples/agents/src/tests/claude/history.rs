//! Stored sessions of Claude Code, as an import reads them.
//!
//! A turn's summary has its prompt, its tokens of input and its stated cost. Totals are those of the whole session so
//! far, and their *remainder* is the tokens that are in no answer.

use super::*;

/// An answer that ends its turn.
fn done(second: i64, input: u64) -> Value {
    let mut line = answer(second, "big", [input, 0], says("Done"));
    line["message"]["stop_reason"] = "end_turn".into();
    line
}

#[test]
fn a_history_shares_the_totals_of_each_process_out_among_its_turns() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let main = file(SESSION);
    let subagent = main.replace(".jsonl", "/subagents/agent-1.jsonl");
    fixture.store(&subagent, &[with(done(12, 50), json!({ "isSidechain": true }))]);
    fixture.store(&main, &[prompt(10, "One"), done(11, 50), prompt(20, "Two\nlines"), done(21, 200)]);
    // The first turn has its subagent's 50 too. Without totals, both turns are estimates.
    assert_eq!(fixture.turn_summaries(&[&subagent, &main]), ["One 100 estimated", "Two 200 estimated"]);

    // 100 tokens of these totals are in no answer, as a compaction's are. They go to the last turn that has one.
    fixture.store(&main, &[prompt(25, "<command-name>/exit</command-name>"), totals(9, &[("big", 400, 0, 8.0)])]);
    let killed = [prompt(30, "Killed"), answer(31, "big", [5000, 0], uses("a", "Bash", json!({})))];
    fixture.store(&main, &killed);
    // These totals grow by 10 tokens and $1, so they cannot include the killed turn.
    fixture.store(&main, &[prompt(40, "Resumed"), done(41, 10), totals(9, &[("big", 410, 0, 9.0)]), prompt(50, "Now")]);
    assert_eq!(
        fixture.turn_summaries(&[&main, &subagent]),
        ["One 100 $2.00", "Two 300 $6.00", "Killed 5000 killed estimated", "Resumed 10 $1.00", "Now 0 estimated open"]
    );
}

#[test]
fn in_a_history_a_fork_pays_only_for_its_own_turns() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let copy = with(done(11, 900), json!({ "requestSessionId": OTHER }));
    let forked = [prompt(10, "Before"), copy, prompt(20, "Own"), done(21, 30), totals(9, &[("big", 935, 0, 4.5)])];
    fixture.store(&file(SESSION), &forked);
    assert_eq!(
        fixture.turn_summaries(&[&file(SESSION)]),
        ["Before 900 estimated", "Own 30 estimated"],
        "with no parent"
    );

    fixture.store(&file(OTHER), &[prompt(10, "Before"), done(11, 900), totals(9, &[("big", 900, 0, 4.0)])]);
    fixture.store(&file(OTHER), &[prompt(30, "Later"), done(31, 1), totals(9, &[("big", 901, 0, 4.1)])]);
    // The fork pays for what its totals have above the parent's at the fork: 935 - 900 tokens, and $4.50 - $4.
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["Before 900 estimated", "Own 35 $0.50"]);
}

#[test]
fn a_turn_has_its_model_its_end_and_its_failure() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let note = |second| answer(second, "<synthetic>", [0, 0], says("A note"));
    let refused = with(note(31), json!({ "isApiErrorMessage": true, "error": "rate_limit" }));
    let of_subagent = with(prompt(13, "Look"), json!({ "isSidechain": true }));
    // Here the word `user` comes before the line's real type.
    let late_type = with(done(21, 7), json!({ "agent": "user" }));
    let lines = [prompt(10, "One"), done(12, 5), of_subagent, note(14), prompt(20, "Two"), late_type, out_of_turns(22)];
    fixture.store(&file(SESSION), &[&lines[..], &[prompt(30, "Three"), refused]].concat());
    assert_eq!(
        fixture.turn_summaries(&[&file(SESSION)]),
        ["One 5 estimated", "Two 7 max-turns estimated", "Three 0 usage-limit estimated"]
    );
    let turns = fixture.imported_turns(&[&file(SESSION)]);
    let [first, .., last] = &turns[..] else { panic!("there are three") };
    assert_eq!((&*first.session, first.model.as_deref(), first.ended_at), (SESSION, Some("big"), at(12)));
    assert_eq!((first.peak_context, &last.model), (Some(5), &None));
}

#[test]
fn a_turns_share_of_the_cost_goes_by_its_whole_output_at_five_times_the_input() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    // Of an answer's blocks, the one with the most output counts.
    let written = |output| answer(21, "big", [0, output], says("Done"));
    let lines = [prompt(10, "Reads"), done(11, 100), prompt(20, "Writes"), written(1), written(60), written(2)];
    fixture.store(&file(SESSION), &lines);
    assert_eq!(fixture.imported_turns(&[&file(SESSION)])[1].spend.charges[0].tokens.output, 60);
    // The turns weigh 100 and 5 × 60, so they share the $4 as 1 to 3.
    fixture.store(&file(SESSION), &[totals(9, &[("big", 100, 60, 4.0)])]);
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["Reads 100 $1.00", "Writes 0 $3.00"]);
}

#[test]
fn totals_that_began_anew_have_nothing_of_a_killed_process_or_of_a_parent() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    fixture.store(&file(OTHER), &[prompt(10, "Before"), done(11, 900), totals(9, &[("big", 900, 0, 4.0)])]);
    let copy = with(done(11, 900), json!({ "requestSessionId": OTHER }));
    // Both totals count from just before their turn "Anew". Their remainders of 20 and 30 are large enough to pass for
    // the work of the killed turn.
    let own =
        [prompt(20, "Killed"), done(21, 10), prompt(30, "Anew"), done(31, 30), totals(29, &[("big", 50, 0, 1.0)])];
    let again =
        [prompt(40, "Killed"), done(41, 10), prompt(50, "Anew"), done(51, 30), totals(49, &[("big", 60, 0, 2.0)])];
    fixture.store(&file(SESSION), &[&[prompt(10, "Before"), copy], &own[..], &again].concat());
    assert_eq!(
        fixture.turn_summaries(&[&file(SESSION)]),
        ["Before 900 estimated", "Killed 10 estimated", "Anew 50 $1.00", "Killed 10 estimated", "Anew 60 $2.00"]
    );
}

#[test]
fn totals_that_do_not_fit_their_turns_are_passed_over_and_count_for_no_later_one() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let sum = |input| totals(9, &[("big", input, 0, input as f64 / 10.0)]);
    // Of two totals with no prompt between them, only the second fits the turn's 30 tokens. The next totals grow by 10,
    // which is less than their turn's 50. The last ones grow by 10 from there, and fit.
    fixture.store(&file(SESSION), &[prompt(10, "One"), done(11, 10), done(12, 20), sum(10), sum(30)]);
    fixture
        .store(&file(SESSION), &[prompt(20, "Two"), done(21, 50), sum(40), prompt(30, "Three"), done(31, 10), sum(50)]);
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["One 30 $3.00", "Two 50 estimated", "Three 10 $1.00"]);
}

#[test]
fn a_slash_command_is_a_turn_only_if_it_spent_something() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let command = |second, name| prompt(second, &format!("<command-name>/{name}</command-name>"));
    fixture.store(&file(SESSION), &[command(10, "model"), command(20, "compact"), totals(9, &[("big", 70, 0, 1.0)])]);
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["/compact 70 $1.00"]);
}

#[test]
fn the_work_of_a_subagents_subagent_goes_to_no_other_turn_where_its_file_is_lacking() {
    // The first turn spends 100, its subagent `a` 20, and `a`'s subagent `c` 50. The second spends 100, and its
    // subagent `b` 10. The totals have all 280 tokens, at a cent each. `nested` is what is left of `c`'s lines.
    let launched = |second, id| {
        with(result(second, id, false), json!({ "toolUseResult": { "agentId": id, "status": "completed" } }))
    };
    let mut under_way = done(13, 20);
    under_way["message"]["stop_reason"] = "tool_use".into();
    for (is_refused, nested, expected) in [
        (false, vec![under_way.clone(), done(14, 30)], ["One 170 $1.70", "Two 110 $1.10"]),
        (false, vec![under_way], ["One 140 $1.40 estimated", "Two 110 $1.10"]),
        (false, vec![], ["One 120 $1.20 estimated", "Two 110 $1.10"]),
        // The refused call started no subagent, so the remainder is a compaction's.
        (true, vec![], ["One 120 $1.20", "Two 160 $1.60"]),
    ] {
        let fixture = Fixture::of(ClaudeCode, &[]);
        let main = [prompt(10, "One"), done(11, 100), launched(17, "a"), prompt(20, "Two"), done(21, 100)];
        let mut files = vec![file(SESSION)];
        fixture.store(&files[0], &[&main[..], &[launched(23, "b"), totals(9, &[("big", 280, 0, 2.8)])]].concat());
        let delegates = answer(12, "big", [10, 0], uses("call", "Agent", json!({})));
        let first = vec![delegates, result(15, "call", is_refused), done(16, 10)];
        for (id, lines) in [("a", first), ("b", vec![done(22, 10)]), ("c", nested)] {
            let stem = files[0].replace(".jsonl", &format!("/subagents/agent-{id}"));
            let meta = json!({ "toolUseId": if id == "c" { "call" } else { id }, "finished": true });
            fixture.store(&format!("{stem}.meta.json"), &[meta]);
            if !lines.is_empty() {
                files.push(format!("{stem}.jsonl"));
            }
            let lines = lines.into_iter().map(|line| with(line, json!({ "isSidechain": true })));
            fixture.store(&format!("{stem}.jsonl"), &Vec::from_iter(lines));
        }
        assert_eq!(fixture.turn_summaries(&Vec::from_iter(files.iter().map(String::as_str))), expected);
    }
}
