//! Stored sessions of Codex, as an import reads them.
//!
//! A turn's summary has its prompt and its tokens of input.

use super::*;

#[test]
fn a_history_has_a_turn_for_each_prompt_with_its_subagents_and_compactions() {
    let fixture = Fixture::of(Codex, &[]);
    let mut compaction = turn(140, "big", &[request(141, [7, 0])], json!({}));
    // A compaction is a turn without the line of a prompt.
    compaction.remove(2);
    let failed = json!({ "error": { "codex_error_info": "usage_limit_exceeded" } });
    let turns = [
        vec![line(99, "session_meta", json!({ "id": SESSION }))],
        turn(100, "big", &[request(101, [10, 0]), request(101, [10, 0])], json!({})),
        compaction,
        turn(200, "big", &[], failed),
        // This turn lacks its last line.
        turn(300, "big", &[request(301, [3, 0])], json!({}))[..4].to_vec(),
    ];
    fixture.store(&file(SESSION), &turns.concat());
    let meta = line(102, "session_meta", json!({ "id": OTHER, "session_id": SESSION, "parent_thread_id": SESSION }));
    fixture.store(&file(OTHER), &[vec![meta], turn(102, "small", &[request(103, [100, 0])], json!({}))].concat());
    // The first turn has its repeated request once, the compaction and the subagent: 10 + 7 + 100.
    assert_eq!(
        fixture.turn_summaries(&[&file(OTHER), &file(SESSION)]),
        ["Prompt 100 117", "Prompt 200 0 usage-limit", "Prompt 300 3 estimated open"]
    );
}

#[test]
fn a_history_without_usage_records_goes_by_the_running_count() {
    let fixture = Fixture::of(Codex, &[]);
    let asked = |second, text: &str| event(second, "user_message", json!({ "message": text }));
    // Each count has the thread's total and its last request. The second count only repeats the first.
    let lines =
        [asked(1, "One"), count(2, 10, 10), count(3, 10, 10), count(4, 30, 20), asked(5, "Two"), count(6, 35, 5)];
    fixture.store(&file(SESSION), &lines);
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["One 30 estimated", "Two 5 estimated open"]);
}

#[test]
fn a_subagent_without_its_main_thread_keeps_each_turns_work_apart() {
    let fixture = Fixture::of(Codex, &[]);
    let meta = line(102, "session_meta", json!({ "id": OTHER, "session_id": SESSION, "parent_thread_id": SESSION }));
    let [first, second] = [(103, "first"), (203, "second")].map(|(second, turn)| {
        let mut request = request(second, [second.cast_unsigned(), 0]);
        request["payload"]["root_turn_id"] = turn.into();
        request
    });
    fixture.store(&file(OTHER), &[meta, first, second]);
    assert_eq!(fixture.turn_summaries(&[&file(OTHER)]), ["103 estimated open", "203 estimated open"]);
}

#[test]
fn a_turn_has_its_threads_id_and_branch_and_nothing_that_a_subagent_copied() {
    let fixture = Fixture::of(Codex, &[]);
    fixture.store(&file(SESSION), &[line(99, "session_meta", json!({ "id": SESSION, "git": { "branch": "fix" } }))]);
    let mut aborted = turn(100, "big", &[request(101, [10, 0]), count(101, 10, 10)], json!({}));
    *aborted.last_mut().unwrap() = event(130, "turn_aborted", json!({}));
    fixture.store(&file(SESSION), &aborted);
    fixture.store(&file(OTHER), &subagent_with_a_copy());
    let files = [file(SESSION), file(OTHER)];
    let files = files.each_ref().map(String::as_str);
    // The turn has its own 10 and the subagent's own 5,000.
    assert_eq!(fixture.turn_summaries(&files), ["Prompt 100 5010 killed"]);
    let turn = fixture.imported_turns(&files).remove(0);
    assert_eq!((&*turn.session, turn.branch.as_deref(), turn.ended_at), (SESSION, Some("fix"), at(130)));
    // Each request here also reads 100 tokens from the cache.
    assert_eq!((turn.model.as_deref(), turn.peak_context), (Some("big"), Some(110)));
    assert_eq!(Codex.session_of(&fixture.home.path().join(files[1])), SESSION);
}

#[test]
fn a_turn_is_open_and_an_estimate_while_its_compaction_is() {
    let fixture = Fixture::of(Codex, &[]);
    fixture.store(&file(SESSION), &turn(100, "big", &[request(101, [10, 0])], json!({})));
    // A turn with no prompt, such as a compaction, is part of the turn before it.
    fixture.store(&file(SESSION), &[event(140, "task_started", json!({})), request(141, [7, 0])]);
    assert_eq!(fixture.turn_summaries(&[&file(SESSION)]), ["Prompt 100 17 estimated open"]);
}
