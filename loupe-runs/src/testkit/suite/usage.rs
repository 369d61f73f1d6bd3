//! The usage of sessions, and the metrics that a run takes from its surroundings.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{Error, value::State::*};

pub(super) async fn session_usage_fills_and_upgrades_in_order_of_start(w: World) -> Checked {
    let job = Job::new();
    let third = w.ran(job, (20, 30), json!({ "usage": usage("reported", 3.0) })).await?;
    let first = w.other_bridge().report(job.again(), Running).await?.id;
    let second = w.ran(job.again(), (10, 20), json!({ "usage": usage("estimated", 2.0) })).await?;
    // None of these is a process of the session.
    w.report_with(job.again(), NotStarted, json!({ "sessionId": job.session, "startedAt": at(5) })).await?;
    w.report_with(job.again(), Queued, json!({ "sessionId": job.session })).await?;
    w.launch(job, json!({})).await?;
    w.other_project().report(job, Running).await?;

    let nothing = json!({ "source": "reported", "models": {} });
    for (processes, updated, costs) in [
        ([1.0, 5.0, 5.0].map(|dollars| usage("estimated", dollars)), 1, [1_000_000, 2_000_000, 3_000_000]),
        ([usage("reported", 8.2), nothing.clone(), nothing], 2, [8_200_000, 0, 3_000_000]),
        ([9.0; 3].map(|dollars| usage("reported", dollars)), 0, [8_200_000, 0, 3_000_000]),
    ] {
        w.store.traffic();
        let receipt = w.send_usage(job, json!({ "processes": processes })).await?;
        assert_eq!((receipt.runs, receipt.updated, w.store.traffic().commits), (3, updated, updated.min(1)));
        for (id, cost) in [first, second, third].into_iter().zip(costs) {
            assert_like!(w.shown(id).await?, { "metrics": { "costMicroUsd": cost } });
        }
    }
    Ok(())
}

pub(super) async fn session_usage_that_cannot_be_matched_writes_nothing(w: World) -> Checked {
    let job = Job::new();
    let processes = |count| json!({ "processes": vec![usage("reported", 1.0); count] });
    assert_fails!(w.send_usage(job, processes(1)).await, Error::ProcessCountMismatch);
    w.ran(job, (0, 9), json!({})).await?;
    w.ran(job.again(), (0, 9), json!({ "startedAt": "2026-09-13T10:00:00.9Z" })).await?;

    let before = w.contents().await?;
    assert_fails!(w.send_usage(job, processes(3)).await, Error::ProcessCountMismatch);
    assert_fails!(w.send_usage(job, processes(2)).await, Error::AmbiguousStartOrder);
    assert_eq!(w.contents().await?, before);
    Ok(())
}

pub(super) async fn an_outcome_upgrades_usage_and_unknown_is_never_free(w: World) -> Checked {
    let huge = |dollars: Value| {
        with(usage("reported", 0.0)["models"]["opus"].take(), json!({ "inputTokens": i64::MAX, "costUsd": dollars }))
    };
    let unpriced = json!({ "source": "reported", "models": { "a": huge(1.into()), "b": huge(Value::Null) } });
    for (earlier, metrics) in [
        ("estimated", json!({ "costMicroUsd": null, "tokensIn": i64::MAX, "tokensOut": 680 })),
        ("reported", json!({ "costMicroUsd": 1_000_000, "tokensIn": 1200, "tokensOut": 340 })),
    ] {
        let (job, id) = w.job_in(Running).await?;
        assert_like!(w.shown(id).await?, { "usage": null, "metrics": { "costMicroUsd": null, "tokensIn": null } });
        w.send_usage(job, json!({ "processes": [usage(earlier, 1.0)] })).await?;
        w.report_with(job, Stopped, json!({ "usage": unpriced })).await?;
        assert_like!(w.shown(id).await?, { "metrics": metrics });
    }
    Ok(())
}

pub(super) async fn host_values_come_from_the_samples_within_a_run_late_ones_too(w: World) -> Checked {
    let heavy = json!({ "cpuPct": [100], "memUsed": 63, "swapUsed": 63, "onAc": false });
    w.send_samples([sample(15, heavy.clone())]).await?;
    w.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
    w.other_account().send_samples([sample(15, heavy.clone())]).await?;
    let within = [
        sample(10, json!({ "cpuPct": [10, 30], "memUsed": 5, "onAc": true })),
        sample(20, json!({ "cpuPct": [], "swapUsed": 2 })),
    ];
    w.send_samples(within.into_iter().chain([9, 10, 21].map(|second| sample(second, heavy.clone())))).await?;

    let id = w.ran(Job::new(), (10, 20), json!({})).await?;
    let unsampled = w.ran(Job::new(), (11, 14), json!({})).await?;
    assert_like!(w.shown(id).await?["metrics"], { "meanCpuPct": 20.0, "peakMemBytes": 5, "peakSwapBytes": 2, "onBattery": false });

    w.send_samples([15, 20].map(|second| sample(second, with(heavy.clone(), json!({ "memUsed": second }))))).await?;
    assert_like!(w.shown(id).await?["metrics"], { "meanCpuPct": 60.0, "peakMemBytes": 15, "peakSwapBytes": 63, "onBattery": true });
    assert_like!(w.shown(unsampled).await?["metrics"], { "meanCpuPct": null, "peakMemBytes": null, "onBattery": null });

    let same_second = [(30_250, 7), (30_750, 8)].map(|(ms, used)| {
        let at = crate::value::Timestamp::from_unix_millis(at(0).unix_millis() + ms);
        sample(0, json!({ "sampledAt": at, "cpuPct": [], "memUsed": used }))
    });
    w.send_samples(same_second).await?;
    let run = w.run(&w.project, w.ran(Job::new(), (30, 40), json!({})).await?).await?;
    assert_eq!(run.host.map(|host| (host.mean_cpu_pct, host.peak_mem_bytes.get())), Some((None, 7)));
    Ok(())
}

pub(super) async fn samples_from_too_long_ago_or_too_far_ahead_are_dropped(w: World) -> Checked {
    w.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
    let broken = sample(0, json!({ "cpuPct": [101] }));
    let samples = [-180 * DAY - 1, -180 * DAY, 300, 301].map(|second| sample(second, json!({})));
    w.send_samples(samples.iter().cloned().chain([broken])).await?;
    assert_like!(w.exported().await?["bridge_host_samples.json"], [{ "sampledAt": at(-180 * DAY) }, { "sampledAt": at(300) }]);
    Ok(())
}

pub(super) async fn concurrent_runs_are_counted_once_and_again_by_a_rebuild(w: World) -> Checked {
    let none = || json!({});
    w.job_in(Running).await?;
    w.inventory(&[]).await?;
    w.ran(Job::new(), (0, 10), none()).await?;
    w.ran(Job::new(), (20, 30), none()).await?;
    w.other_bridge().ran(Job::new(), (10, 20), none()).await?;
    w.other_account().ran(Job::new(), (10, 20), none()).await?;
    // Only these two overlap it.
    let (_, open) = w.job_in(Running).await?;
    w.other_project().ran(Job::new(), (19, 25), none()).await?;

    let job = Job::new();
    let id = w.ran(job, (10, 20), none()).await?;
    w.ran(Job::new(), (5, 11), none()).await?;
    w.report(job, Queued).await?;
    assert_like!(w.shown(id).await?["metrics"], { "concurrentRuns": 3 });

    let mut told = 0;
    assert_eq!((w.upkeep().rebuild_facts(&w.project, |count| told = count).await?, told), (7, 7));
    assert_like!(w.shown(id).await?["metrics"], { "concurrentRuns": 4 });
    assert_like!(w.shown(open).await?["metrics"], { "concurrentRuns": null });
    Ok(())
}
