//! The shapes of older releases, and of forks and subagents that repeat their parents.

use super::*;

fn line(millis: i64, kind: &str, payload: Value) -> Value {
    json!({ "timestamp": Timestamp::from_unix_millis(at(0).unix_millis() + millis), "type": kind, "payload": payload })
}

fn asks(millis: i64, words: &str) -> Value {
    line(millis, "event_msg", json!({ "type": "user_message", "message": words }))
}

fn counts(millis: i64, total: u64, last: u64) -> Value {
    let [total, last] = [total, last].map(|input| json!({ "input_tokens": input, "output_tokens": 0 }));
    line(
        millis,
        "event_msg",
        json!({ "type": "token_count", "info": { "total_token_usage": total, "last_token_usage": last } }),
    )
}

fn begins(millis: i64, about: Value) -> Value {
    line(millis, "session_meta", about)
}

#[test]
fn a_fork_without_turn_ids_gives_its_copies_the_ids_of_their_originals() {
    let reading = Reading::of(Codex, &[]);
    let parent = begins(0, json!({ "id": SESSION }));
    reading.store(&file(SESSION), &[parent.clone(), asks(1000, "One"), counts(3000, 10, 10)]);
    let fork = begins(60_000, json!({ "id": OTHER, "forked_from_id": SESSION }));
    // Its own prompt follows the copies at once.
    let lines = [
        asks(60_001, "One"),
        counts(60_002, 10, 10),
        asks(60_010, "Two"),
        counts(62_000, 10, 10),
        counts(63_000, 30, 20),
    ];
    reading.store(&file(OTHER), &[&[fork, parent], &lines[..]].concat());

    let original = reading.whole_turns(&[&file(SESSION)]).remove(0);
    let history = reading.history(&[&file(OTHER)]);
    assert_eq!(
        (&history.turns[0].id, history.turns[0].extent, history.not_turns.len()),
        (&original.id, Extent::Copy, 1)
    );
    assert_eq!(reading.turns(&[&file(OTHER)]), ["One 10 estimated", "Two 20 estimated open"]);
}

#[test]
fn a_subagent_that_names_its_parent_only_in_its_source_and_counts_from_zero_is_whole_in_that_turn() {
    let reading = Reading::of(Codex, &[]);
    let prompt = asks(1000, "# Context from my IDE setup:\n## Active file: a\n## My request for Codex:\nOne\n");
    reading.store(&file(SESSION), &[begins(0, json!({ "id": SESSION })), prompt, counts(2000, 10, 10)]);
    let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": SESSION } } });
    let subagent = begins(3000, json!({ "id": OTHER, "source": source, "forked_from_id": SESSION }));
    reading.store(&file(OTHER), &[subagent, counts(4000, 100, 100), counts(5000, 300, 200)]);
    assert_eq!(reading.turns(&[&file(OTHER), &file(SESSION)]), ["One 310 estimated open"]);
}

#[test]
fn a_tier_holds_until_the_next_settings() {
    let settings = |millis, tier| {
        line(
            millis,
            "event_msg",
            json!({ "type": "thread_settings_applied", "thread_settings": { "service_tier": tier } }),
        )
    };
    let reading = Reading::of(Codex, &[]);
    let fast = [settings(1, json!("priority")), asks(1000, "One"), counts(2000, 1, 1), counts(3000, 3, 2)];
    reading.store(&file(SESSION), &[&fast[..], &[settings(4000, Value::Null), counts(5000, 6, 3)]].concat());
    let turn = reading.whole_turns(&[&file(SESSION)]).remove(0);
    let tiers: Vec<_> = turn.spend.charges.iter().map(|charge| charge.service.tier.as_deref()).collect();
    assert_eq!(tiers, [Some("priority"), Some("priority"), None]);
}

#[test]
fn a_compressed_rollout_is_read_unless_it_is_there_plain_too() {
    let reading = Reading::of(Codex, &[]);
    let text = format!("{}\n{}\n", asks(1000, "One"), counts(2000, 7, 7));
    let packed = format!("{}.zst", file(SESSION));
    reading.append(
        &packed,
        &ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest),
    );
    assert_eq!(reading.turns(&[&packed]), ["One 7 estimated open"]);

    let found = || crate::files::json_lines_below(reading.home.path()).collect::<Vec<_>>();
    assert_eq!(found(), [reading.home.path().join(&packed)]);
    reading.append(&file(SESSION), text.as_bytes());
    assert_eq!(found(), [reading.home.path().join(file(SESSION))]);
}

#[test]
fn a_later_file_of_a_thread_is_that_threads() {
    let reading = Reading::of(Codex, &[]);
    let later = file(&format!("{SESSION}_{OTHER}"));
    reading.store(&later, &[asks(101_000, "One"), counts(102_000, 7, 7)]);
    assert_eq!(Codex.session_of(&reading.home.path().join(&later)), SESSION);
    assert_eq!(Codex.files_of(reading.home.path(), SESSION, &[]).len(), 1);
}
