//! Reports of progress, which are a sign of life, tell the cost so far, and fetch a stop.
//!
//! The second argument of `send_progress` is its `seq`. Only a higher one than before is news. `race` holds its first
//! call before its commit while the second, on the `rival` replica, overtakes it.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error,
    query::{PageRequest, RunFilter},
    record::{Control, Kind},
    report::CommandAnswer,
    value::State::*,
};

pub(super) async fn progress_keeps_its_own_run_from_timing_out(w: World) -> CaseResult {
    let (alive, id) = w.new_run(Running).await?;
    let (_, silent) = w.new_run(Running).await?;

    // The bridge is long quiet. Progress spares its run for 180 seconds, which the repeat does not prolong.
    w.clock.advance_seconds(1000);
    w.send_progress(alive, 1, json!({})).await?;
    w.clock.advance_seconds(180);
    w.send_progress(alive, 1, json!({})).await?;
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(w.state(id).await?, Running);
    assert_eq!(w.state(silent).await?, TimedOut);

    w.clock.advance_seconds(1);
    assert_eq!(w.time_out_runs().await?, 1, "a repeat is no sign of life");
    Ok(())
}

pub(super) async fn progress_that_overtakes_the_time_out_saves_the_run(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    let (timed_out, progress) = w.race(w.time_out_runs(), w.rival().send_progress(run, 1, json!({}))).await;
    progress?;
    assert_eq!(timed_out?, 0);
    assert_eq!(w.state(id).await?, Running);
    Ok(())
}

pub(super) async fn the_answer_brings_the_stop_of_that_run_until_it_is_settled(w: World) -> CaseResult {
    w.heartbeat().await?;
    let (run, id) = w.new_run(Running).await?;
    let (other, _) = w.new_run(Running).await?;
    let stop = w.send_control(id, Control::Stop).await?;
    assert_eq!(w.send_progress(other, 1, json!({})).await?.commands, []);

    for _ in 0..2 {
        assert_eq!(w.send_progress(run, 1, json!({})).await?.commands, std::slice::from_ref(&stop));
    }

    w.bridges().answer_command(w.project.owner, w.bridge, stop.id, &CommandAnswer::refused(None)).await?;
    assert_eq!(w.send_progress(run, 2, json!({})).await?.commands, []);

    // A command expires after 15 minutes.
    w.send_control(id, Control::Stop).await?;
    w.clock.advance_seconds(15 * 60);
    assert_eq!(w.send_progress(run, 3, json!({})).await?.commands, [], "its time is up");
    assert_fails!(w.other_bridge().send_progress(run, 4, json!({})).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn the_progress_with_the_highest_seq_holds_and_its_usage_reads_as_estimated(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.send_progress(run, 5, with(costing(2.0), json!({ "peakContextTokens": 70, "activity": "cargo test" }))).await?;
    let before = w.all_records().await?;
    for late in [4, 5] {
        w.send_progress(run, late, costing(9.0)).await?;
    }
    assert_eq!(w.all_records().await?, before);

    // Later progress keeps the fields that it leaves out.
    w.send_progress(run, 6, json!({})).await?;
    let listed = json!(w.list(&w.project, &RunFilter::default(), PageRequest::default()).await?.items[0]);
    for shown in [listed, w.run_json(id).await?] {
        assert_like!(shown, {
            "usage": { "source": "estimated" }, "activity": "cargo test",
            "metrics": { "costMicroUsd": 2_000_000, "peakContextTokens": 70 },
        });
    }
    Ok(())
}

pub(super) async fn the_usage_of_progress_stays_unless_the_closing_report_has_one(w: World) -> CaseResult {
    let with_usage = json!({ "usage": usage("estimated", 3.0) });
    for (outcome, cost, updated_by_session) in [(with_usage, 3_000_000, 0), (json!({}), 2_000_000, 1)] {
        let (run, id) = w.new_run(Running).await?;
        w.send_progress(run, 1, with(costing(2.0), json!({ "activity": "ls" }))).await?;
        w.report_with(run, Failed, outcome).await?;
        w.send_progress(run, 2, costing(9.0)).await?;
        assert_like!(w.run_json(id).await?, { "activity": null, "metrics": { "costMicroUsd": cost } });

        // A session's estimate replaces that of progress, but not that of a report.
        let updated = w.send_usage(run, json!({ "processes": [usage("estimated", 4.0)] })).await?.updated;
        assert_eq!(updated, updated_by_session);
    }
    assert!(!w.has_record(|kind| matches!(kind, Kind::Progress(_))).await?);
    Ok(())
}

pub(super) async fn a_run_that_is_timed_out_or_lost_keeps_its_cost(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    w.send_progress(run, 1, costing(2.0)).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;
    assert_like!(w.total_spend().await?, { "costMicroUsd": 2_000_000, "estimatedRuns": 1 });

    w.send_progress(run, 2, costing(3.0)).await?;
    assert_like!(w.total_spend().await?, { "costMicroUsd": 3_000_000 });

    // The empty inventory loses both runs, with their 3 + 4 dollars.
    let (lost, _) = w.new_run(Running).await?;
    w.send_progress(lost, 1, costing(4.0)).await?;
    assert_eq!(w.send_inventory(&[]).await?, 2);
    assert_like!(w.total_spend().await?, { "runs": 2, "costMicroUsd": 7_000_000, "unknownRuns": 0 });
    Ok(())
}

pub(super) async fn progress_that_a_closing_report_overtakes_leaves_nothing(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let rival = w.rival();
    let (late, closed) = w.race(w.send_progress(run, 1, costing(2.0)), rival.report(run, Succeeded)).await;
    late?;
    closed?;
    assert_like!(w.run_json(id).await?, { "usage": null });
    assert!(!w.has_record(|kind| matches!(kind, Kind::Progress(_))).await?);
    Ok(())
}
