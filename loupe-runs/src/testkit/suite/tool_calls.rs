//! Tool calls, and the metrics and bucket times that come of them.
//!
//! `call(seq, fields)` is a `git status` that starts at the second `seq` and takes 100 ms. A *bucket* is a named group
//! of commands, and the project's rules are `git *` for the bucket `git`, then `* test` for `tests`. `send_calls`
//! returns how many calls were new.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    BucketRule, Error,
    query::PageRequest,
    store::Table,
    value::{RunId, State::*},
};

pub(super) async fn each_seq_is_stored_once_and_read_back_in_order(w: World) -> CaseResult {
    let (run, id) = w.new_run(Queued).await?;
    let first = call(10, json!({ "startedAt": "2026-09-13T10:00:00.120+00:00", "backgroundId": "b1", "waitsOn": "" }));
    let same_seq = call(10, json!({ "tool": "Read" }));
    assert_eq!(w.send_calls(run, json!({ "calls": [call(300, json!({})), first, same_seq] })).await?, 2);
    assert_eq!(w.send_calls(run, calls([10, 300, 9, 301, 2])).await?, 3);
    assert_eq!(w.send_calls(run, calls([2, 301])).await?, 0);

    let stored = calls_of(&w, id).await?;
    assert_like!(stored, [{ "seq": 2 }, { "seq": 9 }, first, { "seq": 300 }, { "seq": 301 }]);
    assert_like!(w.run_json(id).await?["metrics"], { "toolCalls": 5 });
    Ok(())
}

pub(super) async fn calls_need_exactly_one_run_of_their_key(w: World) -> CaseResult {
    let run = TestRun::new();
    w.other_project().report(run, Running).await?;
    assert_fails!(w.send_calls(run, calls([])).await, Error::RunNotFound);

    w.report(run, Running).await?;
    assert_eq!(w.send_calls(run, calls([1])).await?, 1);

    w.other_bridge().report(run, Running).await?;
    assert_fails!(w.send_calls(run, calls([2])).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn full_text_is_stored_only_where_the_project_collects_it(mut w: World) -> CaseResult {
    let (run, id) = w.new_run(Succeeded).await?;
    let longest = "🦀".repeat(20_000);
    for (seq, collects) in [(1, false), (2, true)] {
        w.project.collect_full_text = collects;
        w.send_calls(run, json!({ "calls": [call(seq, json!({ "fullText": longest }))] })).await?;
    }
    assert_like!(calls_of(&w, id).await?, [{ "fullText": null }, { "fullText": longest }]);
    Ok(())
}

pub(super) async fn a_large_batch_that_breaks_off_is_made_whole_by_its_repeat(mut w: World) -> CaseResult {
    w.project.collect_full_text = true;
    let (run, id) = w.new_run(Succeeded).await?;
    let calls: Value = (1..=60).map(|seq| call(seq, json!({ "fullText": "🦀".repeat(20_000) }))).collect();
    let batch = json!({ "calls": calls, "timing": { "toolTimeMs": 7 } });

    // Only one commit gets through. It takes up to 4 MiB of text, which is 52 calls of 80,000 bytes, and not the
    // timing.
    w.store.crash_after(1);
    assert_fails!(w.send_calls(run, batch.clone()).await, Error::Store(_));
    assert_like!(w.run_json(id).await?["metrics"], { "toolCalls": 52, "toolTimeMs": null });

    w.store.recover();
    assert_eq!(w.send_calls(run, batch).await?, 8);
    assert_like!(w.run_json(id).await?["metrics"], { "toolCalls": 60, "toolTimeMs": 7 });
    Ok(())
}

pub(super) async fn the_metrics_of_calls_add_up_across_batches(w: World) -> CaseResult {
    let run = TestRun::new();
    let id = w.report_success(run, (0, 60), json!({})).await?;
    let unanswered = json!({ "durationMs": null, "isError": null });
    let subagent = |ms: i64| json!({ "kind": "subagent", "durationMs": ms });
    let within_subagent = json!({ "kind": null, "inSubagent": true, "durationMs": 9000, "isError": true });
    for (batch, metrics) in [
        // The model's time is the run's 60 seconds, less the time of tools and the idle gap.
        (
            json!({ "calls": [], "timing": { "toolTimeMs": 10_000, "idleGapMs": 5000 } }),
            json!({ "toolCalls": null, "failedCalls": null, "subagentMs": null, "modelTimeMs": 45_000 }),
        ),
        (
            json!({ "calls": [call(1, unanswered)] }),
            json!({ "toolCalls": 1, "failedCalls": 0, "longestCallMs": null, "subagentMs": 0, "toolTimeMs": 10_000 }),
        ),
        // Subagent time is that of the calls that start one. A new timing replaces all of the old one.
        (
            json!({
                "calls": [call(2, subagent(700)), call(3, subagent(50)), call(4, within_subagent)],
                "timing": { "idleGapMs": 1 },
            }),
            json!({ "toolCalls": 4, "failedCalls": 1, "longestCallMs": 9000, "subagentMs": 750, "modelTimeMs": null }),
        ),
        // A call of the main agent with no kind makes subagent time unknown. The model's time is never below 0.
        (
            json!({
                "calls": [call(5, json!({ "kind": null })), call(6, subagent(1))],
                "timing": { "toolTimeMs": i64::MAX, "idleGapMs": 1 },
            }),
            json!({ "toolCalls": 6, "subagentMs": null, "modelTimeMs": 0 }),
        ),
    ] {
        w.send_calls(run, batch).await?;
        assert_like!(w.run_json(id).await?["metrics"], metrics);
    }
    Ok(())
}

pub(super) async fn bucket_times_follow_new_calls_and_new_rules(mut w: World) -> CaseResult {
    let (run, id) = w.new_run(Succeeded).await?;
    assert_eq!(w.run_json(id).await?["bucketTimes"], json!({}));

    // A call within a subagent counts in no bucket. Where no call counts, `other` has 0.
    w.send_calls(run, json!({ "calls": [call(1, json!({ "inSubagent": true }))] })).await?;
    assert_eq!(w.run_json(id).await?["bucketTimes"], json!({ "other": 0 }));

    // The first rule that matches takes a call. The two of `git` overlap, and together last from second 2 to second 4.
    let shell = |seq, ms: i64, signatures: &[&str]| call(seq, json!({ "durationMs": ms, "signatures": signatures }));
    let batch = [shell(2, 1500, &["cargo test", "git add"]), shell(3, 1000, &["git push"]), shell(4, 70, &["go test"])];
    w.send_calls(run, json!({ "calls": batch })).await?;
    assert_eq!(w.run_json(id).await?["bucketTimes"], json!({ "git": 2000, "tests": 70 }));

    // A rebuild stores the times, with a hash of their rules. So under other rules they are worked out again.
    w.upkeep().rebuild_facts(&w.project, |_progress| ()).await?;
    w.project.buckets = vec![BucketRule::new("g? test", "go")];
    assert_eq!(w.run_json(id).await?["bucketTimes"], json!({ "go": 70, "other": 2000 }));
    Ok(())
}

pub(super) async fn earlier_calls_are_reread_only_for_bucket_times(w: World) -> CaseResult {
    let (run, id) = w.new_run(Succeeded).await?;
    let has_reread_calls = || w.store.take_traffic().scans.contains(&Table::TOOL_CALLS.key());
    assert_eq!(w.send_calls(run, calls(1..=500)).await?, 500);
    assert_eq!(w.send_calls(run, calls(401..=600)).await?, 100);
    assert!(!has_reread_calls());
    assert_eq!(w.run_json(id).await?["bucketTimes"], json!({ "git": 60_000 }));
    assert!(has_reread_calls());
    Ok(())
}

/// All calls of a run, read in pages of two.
pub(super) async fn an_import_corrects_a_call_even_where_no_tally_changes(w: World) -> CaseResult {
    let run = TestRun::new();
    let import = |second_call: &Value| {
        imported(run, json!({ "toolCalls": [call(1, json!({})), second_call], "extent": "whole" }))
    };
    assert_eq!(w.result_of_importing(import(&call(2, json!({})))).await?, "created");
    let id = w.run(&w.project, run.key).await?.id;

    for correction in [json!({ "signatures": ["cargo test"] }), json!({ "startedAt": "2026-09-13T10:00:00.120+00:00" })]
    {
        let corrected = call(2, correction.clone());
        for result in ["revised", "known"] {
            assert_eq!(w.result_of_importing(import(&corrected)).await?, result);
            assert_like!(calls_of(&w, id).await?, [{ "signatures": ["git status"] }, correction]);
        }
    }
    Ok(())
}

async fn calls_of(w: &World, id: RunId) -> CaseResult<Vec<Value>> {
    let mut calls = Vec::new();
    let mut request = PageRequest::new(2)?;
    loop {
        let page = w.questions().tool_calls(&w.project, id, request).await?;
        calls.extend(page.items.iter().map(|call| json!(call)));
        if page.next.is_none() {
            return Ok(calls);
        }
        request = request.at(page.next);
    }
}
