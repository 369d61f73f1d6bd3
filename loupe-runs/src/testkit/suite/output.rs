//! The output that a run sends while it goes.
//!
//! Offsets and lengths count bytes of UTF-8: `é` has two, and `日` has three. `race` holds its first call before its
//! commit while the second, on the `rival` replica, overtakes it.

use super::{CaseResult, world::*};
use crate::{
    Error,
    answer::{OutputPage, OutputReceipt},
    report::OutputReport,
    store::Table,
    value::{RunId, State::*},
};

pub(super) async fn output_is_added_only_at_its_stored_length(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    for (offset, text, length_after) in
        [(1, "early", 0), (0, "é\0", 3), (0, "again", 3), (2, "x", 3), (3, "", 3), (3, "日本", 9)]
    {
        assert_eq!(w.send_output(run, offset, text).await?, uncapped(length_after), "{text}");
    }
    assert_fails!(w.other_bridge().send_output(run, 9, "x").await, Error::RunNotFound);

    // A closed run still takes output. A read from within a character begins with the next whole one.
    w.report(run, Succeeded).await?;
    w.send_output(run, 9, "!").await?;
    for (offset, text) in [(0, "é\0日本!"), (1, "\0日本!"), (4, "本!"), (8, "!"), (10, ""), (u64::MAX, "")] {
        assert_like!(w.output(&w.project, id, offset).await?, { "text": text, "next": 10, "closed": true });
    }
    Ok(())
}

pub(super) async fn of_two_texts_at_one_offset_one_is_taken(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let rival = w.rival();
    let (slow, fast) = w.race(w.send_output(run, 0, "the slow one"), rival.send_output(run, 0, "fast")).await;
    assert_eq!(slow?, uncapped(4));
    assert_eq!(fast?, uncapped(4));
    assert_eq!(whole_output(&w, id).await?, "fast");
    Ok(())
}

pub(super) async fn output_ends_at_its_cap_with_a_whole_character(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let text = "日".repeat(400_000);
    let mut receipt = uncapped(0);
    while !receipt.is_capped {
        receipt = w.send_output(run, receipt.length, &text).await?;
    }

    let characters = OutputReport::MAX_BYTES / "日".len();
    assert_eq!(receipt.length as usize, characters * "日".len());
    assert_eq!(w.send_output(run, receipt.length, "x").await?, receipt);

    // A failure of `assert_eq!` would print megabytes.
    assert!(whole_output(&w, id).await? == "日".repeat(characters));

    w.store.reset_traffic();
    w.output(&w.project, id, receipt.length).await?;
    assert!(!w.store.take_traffic().scans.contains(&Table::OUTPUT.key()), "a follower with nothing new reads no text");
    Ok(())
}

pub(super) async fn output_is_exported_and_swept_with_its_run(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    let rival = w.rival();
    w.send_output(run, 0, "zip").await?;
    assert_like!(w.export_json().await?["worker_run_output.json"], [{ "runKey": run.key, "offset": 0, "text": "zip" }]);

    // The sweep takes the detail of runs that are over 180 days old. Output that it overtakes must not stay behind.
    w.clock.advance_seconds(200 * DAY);
    let (late, swept) = w.race(w.send_output(run, 3, "two"), rival.sweep()).await;
    assert_fails!(late, Error::RunNotFound);
    assert_eq!(swept?, 1);
    assert!(!w.store_may_contain("zip").await?);
    Ok(())
}

fn uncapped(length: u64) -> OutputReceipt {
    OutputReceipt { length, is_capped: false }
}

/// Reads a run's output page by page.
async fn whole_output(w: &World, id: RunId) -> CaseResult<String> {
    let mut text = String::new();
    loop {
        let page = w.output(&w.project, id, text.len() as u64).await?;
        assert!(page.text.len() <= OutputPage::MAX_BYTES);
        assert_eq!(page.next as usize, text.len() + page.text.len());
        if page.text.is_empty() {
            return Ok(text);
        }
        text += &page.text;
    }
}
