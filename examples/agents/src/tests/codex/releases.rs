//! The shapes of older releases, and of forks and subagents that repeat their parents.
//!
//! A turn's summary has its prompt and its tokens of input.

use super::*;

/// A line whose time is given in milliseconds, since a fork's copies are recognised by how fast they are written.
fn line_at(millis: i64, kind: &str, payload: Value) -> Value {
    json!({ "timestamp": Timestamp::from_unix_millis(at(0).unix_millis() + millis), "type": kind, "payload": payload })
}

fn prompt_at(millis: i64, words: &str) -> Value {
    line_at(millis, "event_msg", json!({ "type": "user_message", "message": words }))
}

/// A token count, with the input of the whole thread and of its last request.
fn count_at(millis: i64, total: u64, last: u64) -> Value {
    let [total, last] = [total, last].map(|input| json!({ "input_tokens": input, "output_tokens": 0 }));
    line_at(
        millis,
        "event_msg",
        json!({ "type": "token_count", "info": { "total_token_usage": total, "last_token_usage": last } }),
    )
}

fn meta_at(millis: i64, meta: Value) -> Value {
    line_at(millis, "session_meta", meta)
}

#[test]
fn a_fork_without_turn_ids_gives_its_copies_the_ids_of_their_originals() {
    let fixture = Fixture::of(Codex, &[]);
    let parent = meta_at(0, json!({ "id": SESSION }));
    fixture.store(&file(SESSION), &[parent.clone(), prompt_at(1000, "One"), count_at(3000, 10, 10)]);
    let fork = meta_at(60_000, json!({ "id": OTHER, "forked_from_id": SESSION }));
    // Its own prompt follows the copies at once.
    let lines = [
        prompt_at(60_001, "One"),
        count_at(60_002, 10, 10),
        prompt_at(60_010, "Two"),
        count_at(62_000, 10, 10),
        count_at(63_000, 30, 20),
    ];
    fixture.store(&file(OTHER), &[&[fork, parent], &lines[..]].concat());

    let original = fixture.imported_turns(&[&file(SESSION)]).remove(0);
    let history = fixture.history(&[&file(OTHER)]);
    assert_eq!(
        (&history.turns[0].id, history.turns[0].extent, history.not_turns.len()),
        (&original.id, Extent::Copy, 1)
    );
    assert_eq!(fixture.turn_summaries(&[&file(OTHER)]), ["One 10 estimated", "Two 20 estimated open"]);
}

#[test]
fn a_subagent_that_names_its_parent_only_in_its_source_and_counts_from_zero_is_whole_in_that_turn() {
    let fixture = Fixture::of(Codex, &[]);
    let prompt = prompt_at(1000, "# Context from my IDE setup:\n## Active file: a\n## My request for Codex:\nOne\n");
    fixture.store(&file(SESSION), &[meta_at(0, json!({ "id": SESSION })), prompt, count_at(2000, 10, 10)]);
    let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": SESSION } } });
    let subagent = meta_at(3000, json!({ "id": OTHER, "source": source, "forked_from_id": SESSION }));
    fixture.store(&file(OTHER), &[subagent, count_at(4000, 100, 100), count_at(5000, 300, 200)]);
    // The parent has spent 10, and the subagent 100 + 200.
    assert_eq!(fixture.turn_summaries(&[&file(OTHER), &file(SESSION)]), ["One 310 estimated open"]);
}

#[test]
fn a_tier_holds_until_the_next_settings() {
    let settings = |millis, tier| {
        line_at(
            millis,
            "event_msg",
            json!({ "type": "thread_settings_applied", "thread_settings": { "service_tier": tier } }),
        )
    };
    let fixture = Fixture::of(Codex, &[]);
    let fast = [settings(1, json!("priority")), prompt_at(1000, "One"), count_at(2000, 1, 1), count_at(3000, 3, 2)];
    fixture.store(&file(SESSION), &[&fast[..], &[settings(4000, Value::Null), count_at(5000, 6, 3)]].concat());
    let turn = fixture.imported_turns(&[&file(SESSION)]).remove(0);
    let tiers: Vec<_> = turn.spend.charges.iter().map(|charge| charge.service.tier.as_deref()).collect();
    assert_eq!(tiers, [Some("priority"), Some("priority"), None]);
}

#[test]
fn a_compressed_rollout_is_read_unless_a_plain_one_exists_too() {
    let fixture = Fixture::of(Codex, &[]);
    let text = format!("{}\n{}\n", prompt_at(1000, "One"), count_at(2000, 7, 7));
    let packed = format!("{}.zst", file(SESSION));
    fixture.append(
        &packed,
        &ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest),
    );
    assert_eq!(fixture.turn_summaries(&[&packed]), ["One 7 estimated open"]);

    let found = || crate::files::json_lines_below(fixture.home.path()).collect::<Vec<_>>();
    assert_eq!(found(), [fixture.home.path().join(&packed)]);
    fixture.append(&file(SESSION), text.as_bytes());
    assert_eq!(found(), [fixture.home.path().join(file(SESSION))]);
}

#[test]
fn a_later_file_of_a_thread_belongs_to_that_thread() {
    let fixture = Fixture::of(Codex, &[]);
    let later = file(&format!("{SESSION}_{OTHER}"));
    fixture.store(&later, &[prompt_at(101_000, "One"), count_at(102_000, 7, 7)]);
    assert_eq!(Codex.session_of(&fixture.home.path().join(&later)), SESSION);
    assert_eq!(Codex.files_of(fixture.home.path(), SESSION, &[]).len(), 1);
}
