//! The usage of sessions, and the metrics that a run takes from its host's samples and from concurrent runs.
//!
//! A `usage` has 1200 tokens of input and 340 of output. The pair of numbers in `report_success` is the run's start and
//! end, in seconds.

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Error,
    value::{Count, State::*, Timestamp},
};

pub(super) async fn session_usage_fills_and_upgrades_in_order_of_start(w: World) -> CaseResult {
    let run = TestRun::new();
    let third = w.report_success(run, (20, 30), costing(3.0)).await?;
    let first = w.other_bridge().report(run.successor(), Running).await?.id;
    let second = w.report_success(run.successor(), (10, 20), json!({ "usage": usage("estimated", 2.0) })).await?;
    // None of these is a process of the session.
    w.report_with(run.successor(), NotStarted, json!({ "sessionId": run.session, "startedAt": at(5) })).await?;
    w.report_with(run.successor(), Queued, json!({ "sessionId": run.session })).await?;
    w.report_interactive(run, json!({})).await?;
    w.other_project().report(run, Running).await?;

    let nothing = json!({ "source": "reported", "models": {} });

    // An estimate only fills a gap. Reported counts replace an estimate, and nothing replaces reported ones.
    for (processes, updated, costs) in [
        ([1.0, 5.0, 5.0].map(|dollars| usage("estimated", dollars)), 1, [1_000_000, 2_000_000, 3_000_000]),
        ([usage("reported", 8.2), nothing.clone(), nothing], 2, [8_200_000, 0, 3_000_000]),
        ([9.0; 3].map(|dollars| usage("reported", dollars)), 0, [8_200_000, 0, 3_000_000]),
    ] {
        w.store.reset_traffic();
        let receipt = w.send_usage(run, json!({ "processes": processes })).await?;
        assert_eq!(receipt.runs, 3);
        assert_eq!(receipt.updated, updated);
        assert_eq!(w.store.take_traffic().commits, if updated > 0 { 1 } else { 0 });
        for (id, cost) in [first, second, third].into_iter().zip(costs) {
            assert_like!(w.run_json(id).await?, { "metrics": { "costMicroUsd": cost } });
        }
    }
    Ok(())
}

pub(super) async fn session_usage_that_cannot_be_matched_writes_nothing(w: World) -> CaseResult {
    let run = TestRun::new();
    let processes = |count| json!({ "processes": vec![usage("reported", 1.0); count] });
    assert_fails!(w.send_usage(run, processes(1)).await, Error::ProcessCountMismatch);

    // These two start within the same second.
    w.report_success(run, (0, 9), json!({})).await?;
    w.report_success(run.successor(), (0, 9), json!({ "startedAt": "2026-09-13T10:00:00.9Z" })).await?;

    let before = w.all_records().await?;
    assert_fails!(w.send_usage(run, processes(3)).await, Error::ProcessCountMismatch);
    assert_fails!(w.send_usage(run, processes(2)).await, Error::AmbiguousStartOrder);
    assert_eq!(w.all_records().await?, before);
    Ok(())
}

pub(super) async fn an_outcome_upgrades_usage_and_unknown_is_never_free(w: World) -> CaseResult {
    let huge = |dollars: Value| {
        with(usage("reported", 0.0)["models"]["opus"].take(), json!({ "inputTokens": i64::MAX, "costUsd": dollars }))
    };
    let unpriced = json!({ "source": "reported", "models": { "a": huge(1.into()), "b": huge(Value::Null) } });

    // The stop's usage replaces only an estimate. One of its two models has no cost, so the sum is unknown, and their
    // tokens of input stop at the largest count.
    for (earlier_source, metrics) in [
        ("estimated", json!({ "costMicroUsd": null, "tokensIn": i64::MAX, "tokensOut": 680 })),
        ("reported", json!({ "costMicroUsd": 1_000_000, "tokensIn": 1200, "tokensOut": 340 })),
    ] {
        let (run, id) = w.new_run(Running).await?;
        assert_like!(w.run_json(id).await?, { "usage": null, "metrics": { "costMicroUsd": null, "tokensIn": null } });
        w.send_usage(run, json!({ "processes": [usage(earlier_source, 1.0)] })).await?;
        w.report_with(run, Stopped, json!({ "usage": unpriced })).await?;
        assert_like!(w.run_json(id).await?, { "metrics": metrics });
    }
    Ok(())
}

pub(super) async fn host_values_come_from_the_samples_within_a_run_late_ones_too(w: World) -> CaseResult {
    let heavy = json!({ "cpuPct": [100], "memUsed": 63, "swapUsed": 63, "onAc": false });
    // No heavy sample counts that comes while sampling is off, from another account, outside the run, or for a second
    // that has a sample.
    w.send_samples([sample(15, heavy.clone())]).await?;
    w.enable_host_sampling().await?;
    w.other_account().send_samples([sample(15, heavy.clone())]).await?;
    let within = [
        sample(10, json!({ "cpuPct": [10, 30], "memUsed": 5, "onAc": true })),
        sample(20, json!({ "cpuPct": [], "swapUsed": 2 })),
    ];
    w.send_samples(within.into_iter().chain([9, 10, 21].map(|second| sample(second, heavy.clone())))).await?;

    // The mean is that of the one sample with cores, since a sample with none is left out of it.
    let id = w.report_success(TestRun::new(), (10, 20), json!({})).await?;
    let unsampled = w.report_success(TestRun::new(), (11, 14), json!({})).await?;
    assert_like!(w.run_json(id).await?["metrics"], {
        "meanCpuPct": 20.0, "peakMemBytes": 5, "peakSwapBytes": 2, "onBattery": false,
    });

    // Second 20 has a sample already, so only that of second 15 is new. The mean is now that of 20% and 100%.
    w.send_samples([15, 20].map(|second| sample(second, with(heavy.clone(), json!({ "memUsed": second }))))).await?;
    assert_like!(w.run_json(id).await?["metrics"], {
        "meanCpuPct": 60.0, "peakMemBytes": 15, "peakSwapBytes": 63, "onBattery": true,
    });
    assert_like!(w.run_json(unsampled).await?["metrics"], {
        "meanCpuPct": null, "peakMemBytes": null, "onBattery": null,
    });
    Ok(())
}

pub(super) async fn of_two_samples_in_one_second_the_first_counts(w: World) -> CaseResult {
    w.enable_host_sampling().await?;
    let same_second = [(30_250, 7), (30_750, 8)].map(|(millis, bytes)| {
        let sampled_at = Timestamp::from_unix_millis(at(0).unix_millis() + millis);
        sample(0, json!({ "sampledAt": sampled_at, "cpuPct": [], "memUsed": bytes }))
    });
    w.send_samples(same_second).await?;

    let id = w.report_success(TestRun::new(), (30, 40), json!({})).await?;
    let host = w.run(&w.project, id).await?.host.unwrap();
    assert_eq!(host.mean_cpu_pct, None);
    assert_eq!(host.peak_mem_bytes.get(), 7);
    Ok(())
}

pub(super) async fn samples_from_too_long_ago_or_too_far_ahead_are_dropped(w: World) -> CaseResult {
    w.enable_host_sampling().await?;
    let over_100_percent = sample(0, json!({ "cpuPct": [101] }));

    // A sample may be as old as the retention of 180 days, and up to 300 seconds ahead.
    let samples = [-180 * DAY - 1, -180 * DAY, 300, 301].map(|second| sample(second, json!({})));
    w.send_samples(samples.iter().cloned().chain([over_100_percent])).await?;
    assert_like!(w.export_json().await?["bridge_host_samples.json"], [
        { "sampledAt": at(-180 * DAY) },
        { "sampledAt": at(300) },
    ]);
    Ok(())
}

pub(super) async fn concurrent_runs_are_counted_once_and_again_by_a_rebuild(w: World) -> CaseResult {
    // The run under test lasts from second 10 to 20. None of these counts for it.
    w.new_run(Running).await?;
    w.send_inventory(&[]).await?;
    w.report_success(TestRun::new(), (0, 10), json!({})).await?;
    w.report_success(TestRun::new(), (20, 30), json!({})).await?;
    w.other_bridge().report_success(TestRun::new(), (10, 20), json!({})).await?;
    w.other_account().report_success(TestRun::new(), (10, 20), json!({})).await?;

    // Only these two overlap it. With the run itself, that makes three.
    let (_, open) = w.new_run(Running).await?;
    w.other_project().report_success(TestRun::new(), (19, 25), json!({})).await?;

    let run = TestRun::new();
    let id = w.report_success(run, (10, 20), json!({})).await?;
    // A run that arrives later counts only after a rebuild.
    w.report_success(TestRun::new(), (5, 11), json!({})).await?;
    w.report(run, Queued).await?;
    assert_like!(w.run_json(id).await?["metrics"], { "concurrentRuns": 3 });

    // The rebuild goes through the seven runs of this project. An open run has no count yet.
    let mut last_progress = 0;
    assert_eq!(w.upkeep().rebuild_facts(&w.project, |count| last_progress = count).await?, 7);
    assert_eq!(last_progress, 7);
    assert_like!(w.run_json(id).await?["metrics"], { "concurrentRuns": 4 });
    assert_like!(w.run_json(open).await?["metrics"], { "concurrentRuns": null });
    Ok(())
}

pub(super) async fn each_of_a_crowd_of_runs_that_close_at_once_counts_all_the_others(w: World) -> CaseResult {
    // From 128 overlapping runs on, the service counts them from a cache. So one size is below that, and one above.
    for size in [40, 160] {
        let w = w.other_bridge();
        let mut runs = Vec::new();
        for _ in 0..size / 20 {
            runs.extend(try_join_all((0..20).map(|_| w.new_run(Running))).await?);
        }
        // This run ends as the others start, so it overlaps none.
        w.report_success(TestRun::new(), (-60, 0), json!({})).await?;

        for chunk in runs.chunks(40) {
            try_join_all(chunk.iter().map(|&(run, _)| w.report(run, Succeeded))).await?;
        }
        let late = w.report_success(TestRun::new(), (30, 40), json!({})).await?;
        let later = w.report_success(TestRun::new(), (35, 45), json!({})).await?;

        let concurrent_runs = async |id| w.run(&w.project, id).await.map(|run| run.concurrent_runs);
        for (_, id) in runs {
            assert_eq!(concurrent_runs(id).await?, Some(Count::new(size)));
        }
        assert_eq!(concurrent_runs(late).await?, Some(Count::new(size + 1)));
        assert_eq!(concurrent_runs(later).await?, Some(Count::new(size + 2)));
    }
    Ok(())
}
