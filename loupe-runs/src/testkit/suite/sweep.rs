//! What the sweep takes once it is past its retention, and what it leaves.
//!
//! The *retention* is 180 days by default, counted from a run's first report. The sweep removes an older run's detail,
//! keeps its *facts*, which are what sums need, and returns how many runs it took.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{CaseResult, instrumented_store::Before, world::*};
use crate::{
    Error,
    answer::Receipt,
    record::{Actor, Control, HoldRequest, Kind},
    report::OneTimeReport,
    store::Index,
    value::{State::*, *},
};

pub(super) async fn the_sweep_takes_old_runs_and_leaves_their_facts_and_usage(w: World) -> CaseResult {
    w.heartbeat().await?;
    let run = TestRun::new();
    let old = w.report_with(run, Running, json!({})).await?.id;
    w.send_control(old, Control::Stop).await?;
    w.report_with(run, Failed, costing(0.4321)).await?;
    w.send_calls(run, calls(1..=70)).await?;
    w.hold_card(&w.project, run.card, HoldRequest::new(w.project.owner, Actor::Human).stopped(old)).await?;
    w.new_run(Queued).await?;
    w.clock.advance_seconds(1);
    let child = w.report_with(run.successor(), Queued, json!({ "continues": run.key })).await?.id;
    let before = w.export_json().await?;

    // The first two runs are now exactly as old as the retention. The child is a second younger.
    w.clock.advance_seconds(180 * DAY - 1);
    assert_eq!(w.sweep().await?, 0);

    w.clock.advance_seconds(1);
    let mut last_progress = 0;
    assert_eq!(w.purge_expired(|count| last_progress = count).await?, 2);
    assert_eq!(last_progress, 2);

    let after = w.export_json().await?;
    assert_eq!(after["worker_run_facts.json"], before["worker_run_facts.json"]);
    assert_like!(after, {
        "worker_run_usage.json": [with(before["worker_run_usage.json"][0].clone(), json!({ "runKey": null }))],
        "bridge_card_holds.json": [{ "runKey": null }], "bridge_commands.json": [],
    });
    assert!(!w.has_record(|kind| matches!(kind, Kind::RunToolCall(_))).await?);
    assert_like!(w.run_json(child).await?, { "continues": null, "series": [child] });
    assert_eq!(w.all_runs().await?, [child]);
    Ok(())
}

pub(super) async fn the_sweep_takes_idle_pins_and_old_samples(w: World) -> CaseResult {
    w.enable_host_sampling().await?;
    // A retention of no days reads as one day.
    w.upkeep().update_flags(|flags| flags.run_retention_days = 0).await?;
    let active = SubjectId::random();
    let idle = SubjectId::random();
    for card in [active, idle] {
        w.pin(card, with(offer("a"), json!({ "weights": [1, 1] }))).await?;
    }

    // The oldest sample has the most memory: 170 bytes.
    w.send_samples((-70..=1).map(|second| sample(second, json!({ "memUsed": 100 - second })))).await?;
    w.clock.advance_seconds(1);
    w.pin(active, offer("b")).await?;
    let id = w.report_success(TestRun::new(), (-70, 1), json!({})).await?;

    // What is from second 0 or earlier is now over a day old. The run is from second 1, and stays.
    w.clock.advance_seconds(DAY);
    assert_eq!(w.sweep().await?, 0);
    assert_like!(w.export_json().await?, {
        "experiment_pins.json": [{ "cardId": active }], "bridge_host_samples.json": [{ "sampledAt": at(1) }],
        "experiment_definitions.json": [{ "reportedAt": at(0) }],
    });

    // Without its pin, the idle card gets the variant that is drawn for it now.
    assert_eq!(w.pin(idle, offer("b")).await?.variant.as_str(), "b");

    // The run keeps the peak of the samples that are gone, also through a rebuild.
    w.upkeep().rebuild_facts(&w.project, |_progress| ()).await?;
    assert_like!(w.run_json(id).await?["metrics"], { "peakMemBytes": 170 });
    Ok(())
}

pub(super) async fn a_swept_run_is_remembered_and_counts_once(w: World) -> CaseResult {
    let worker = TestRun::new();
    let interactive = TestRun::new();
    let outcome = json!({
        "usage": usage("estimated", 2.0), "title": "secret", "labels": { "repo": "site" }, "output": "secret",
        "cause": { "kind": "auth", "message": "secret" },
    });
    let one_time = json!({
        "bridgeId": w.bridge, "cardId": worker.card, "cardNumber": 7, "ruleName": "fix", "startedAt": at(0),
        "endedAt": at(9), "exitCode": 0, "output": "secret",
    });
    let one_time = parsed(OneTimeReport::from_json, &one_time);
    let report_all_three = async || {
        CaseResult::Ok([
            w.report_with(worker, Failed, outcome.clone()).await?,
            w.report_interactive(interactive, json!({})).await?,
            w.reports().one_time(&w.project, &one_time).await?,
        ])
    };
    let first_receipts = report_all_three().await?;
    w.clock.advance_seconds(PAST_RETENTION);
    assert_eq!(w.sweep().await?, 3);
    let after_the_sweep = w.all_records().await?;

    // Neither a repeat nor a report of another state changes anything.
    assert_eq!(report_all_three().await?, first_receipts.map(|first| Receipt { id: first.id, is_new: false }));

    for state in [Queued, Succeeded] {
        assert!(!w.report_with(worker, state, costing(5.0)).await?.is_new);
    }
    assert_eq!(w.all_records().await?, after_the_sweep);

    assert!(!after_the_sweep.iter().any(|stored| json!(stored.record).to_string().contains("secret")));
    assert_like!(w.export_json().await?["worker_run_facts.json"][0], { "labels": { "repo": "site" }, "cause": "auth" });
    assert!(w.other_bridge().report(worker, Queued).await?.is_new, "the key of another bridge is another run");
    Ok(())
}

pub(super) async fn a_run_that_was_swept_open_still_gets_its_end_and_its_cost(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.send_progress(run, 1, json!({ "usage": usage("estimated", 1.0) })).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    w.sweep().await?;
    assert_like!(w.total_spend().await?, { "runs": 1, "costMicroUsd": 1_000_000 });
    assert_fails!(w.send_progress(run, 2, json!({})).await, Error::RunNotFound);

    let outcome = json!({ "usage": usage("estimated", 3.0), "output": "secret", "cause": { "kind": "auth" } });
    for _ in 0..2 {
        assert_eq!(w.report_with(run, Failed, outcome.clone()).await?, Receipt { id, is_new: false });
        assert_like!(w.total_spend().await?, { "runs": 1, "costMicroUsd": 3_000_000 });
    }
    assert_like!(w.export_json().await?, { "worker_runs.json": [], "worker_run_facts.json": [{
        "outcome": "failed", "endedAt": at(60), "durationMs": 60_000, "costMicroUsd": 3_000_000, "cause": "auth",
    }]});
    Ok(())
}

pub(super) async fn spend_during_the_sweep_counts_each_run_once(w: World) -> CaseResult {
    try_join_all((0..40).map(|_| w.report_success(TestRun::new(), (0, 9), costing(1.0)))).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    let rival = w.rival();
    // The first page of live runs has been read when the sweep moves them all.
    let (spent, swept) =
        w.store.overtake(Before::ScanOf(Index::FACTS_BY_PROJECT), w.total_spend(), rival.sweep()).await;
    assert_eq!(spent?["runs"], 40);
    assert_eq!(swept?, 40);
    Ok(())
}

pub(super) async fn calls_that_are_sent_again_during_the_sweep_count_once(w: World) -> CaseResult {
    let (run, _) = w.new_run(Failed).await?;
    w.send_calls(run, calls(1..=200)).await?;
    w.clock.advance_seconds(200 * DAY);

    // The sweep breaks off while it deletes the calls. From then on the run takes none, or they would count twice.
    w.store.crash_after(2);
    assert!(w.sweep().await.is_err());

    w.store.recover();
    assert_fails!(w.send_calls(run, calls(1..=10)).await, Error::RunNotFound);
    assert_eq!(w.sweep().await?, 1);
    assert_eq!(w.export_json().await?["worker_run_facts.json"][0]["toolCalls"], 200);
    Ok(())
}

pub(super) async fn the_sweep_forgets_a_bridge_after_a_year_unless_it_is_paused(w: World) -> CaseResult {
    let paused = w.other_bridge();
    let recent = w.other_bridge();
    for bridge in [&w, &paused] {
        bridge.heartbeat().await?;
    }
    w.pause_bridge(&w.project, paused.bridge).await?;
    w.clock.advance_seconds(DAY);
    recent.heartbeat().await?;
    w.sweep().await?;

    w.clock.advance_seconds(365 * DAY);
    w.sweep().await?;
    let kept: Vec<_> = w.bridges().list(&w.project).await?.iter().map(|status| status.id).collect();
    assert_eq!(kept, [paused.bridge, recent.bridge]);
    Ok(())
}
