//! Progress: a sign of life, the way of a stop, and the cost so far.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    Error,
    record::{Control, Kind},
    report::CommandAnswer,
    value::State::*,
};

fn costing(dollars: f64) -> Value {
    json!({ "usage": usage("reported", dollars) })
}

pub(super) async fn progress_keeps_its_own_run_from_timing_out(w: World) -> Checked {
    let ((alive, id), (_, silent)) = (w.job_in(Running).await?, w.job_in(Running).await?);
    w.clock.advance_seconds(1000);
    w.progress(alive, 1, json!({})).await?;
    w.clock.advance_seconds(180);
    w.progress(alive, 1, json!({})).await?;
    assert_eq!((w.time_out_runs().await?, w.state(id).await?, w.state(silent).await?), (1, Running, TimedOut));

    w.clock.advance_seconds(1);
    assert_eq!(w.time_out_runs().await?, 1, "a repeat is no sign of life");
    Ok(())
}

pub(super) async fn progress_that_overtakes_the_time_out_saves_the_run(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    w.clock.advance_seconds(181);
    let (timed_out, progress) = w.race(w.time_out_runs(), w.rival().progress(job, 1, json!({}))).await;
    progress?;
    assert_eq!((timed_out?, w.state(id).await?), (0, Running));
    Ok(())
}

pub(super) async fn the_answer_brings_the_stop_of_that_run_until_it_is_settled(w: World) -> Checked {
    w.beat().await?;
    let ((job, id), (other, _)) = (w.job_in(Running).await?, w.job_in(Running).await?);
    let stop = w.ask(id, Control::Stop).await?;
    assert_eq!(w.progress(other, 1, json!({})).await?.commands, []);
    for _ in 0..2 {
        assert_eq!(w.progress(job, 1, json!({})).await?.commands, std::slice::from_ref(&stop));
    }
    w.bridges().answer_command(w.project.owner, w.bridge, stop.id, &CommandAnswer::refused(None)).await?;
    assert_eq!(w.progress(job, 2, json!({})).await?.commands, []);

    w.ask(id, Control::Stop).await?;
    w.clock.advance_seconds(15 * 60);
    assert_eq!(w.progress(job, 3, json!({})).await?.commands, [], "its time is up");
    assert_fails!(w.other_bridge().progress(job, 4, json!({})).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn the_highest_seq_holds_and_reads_as_estimated(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    w.progress(job, 5, with(costing(2.0), json!({ "peakContextTokens": 70, "activity": "cargo test" }))).await?;
    let held = w.contents().await?;
    for late in [4, 5] {
        w.progress(job, late, costing(9.0)).await?;
    }
    assert_eq!(w.contents().await?, held);

    w.progress(job, 6, json!({})).await?;
    let listed = json!(w.list(&w.project, &Default::default(), Default::default()).await?.items[0]);
    for shown in [listed, w.shown(id).await?] {
        assert_like!(shown, {
            "usage": { "source": "estimated" }, "activity": "cargo test",
            "metrics": { "costMicroUsd": 2_000_000, "peakContextTokens": 70 },
        });
    }
    Ok(())
}

pub(super) async fn any_usage_of_a_report_replaces_it_and_without_one_it_stays(w: World) -> Checked {
    for (outcome, cost) in [(json!({ "usage": usage("estimated", 3.0) }), 3_000_000), (json!({}), 2_000_000)] {
        let (job, id) = w.job_in(Running).await?;
        w.progress(job, 1, with(costing(2.0), json!({ "activity": "ls" }))).await?;
        w.report_with(job, Failed, outcome).await?;
        w.progress(job, 2, costing(9.0)).await?;
        assert_like!(w.shown(id).await?, { "activity": null, "metrics": { "costMicroUsd": cost } });

        let updated = w.send_usage(job, json!({ "processes": [usage("estimated", 4.0)] })).await?.updated;
        assert_eq!(updated, usize::from(cost == 2_000_000));
    }
    assert!(!w.contents().await?.iter().any(|left| matches!(left.record.0, Kind::Progress(_))));
    Ok(())
}

pub(super) async fn a_run_that_is_timed_out_or_lost_keeps_its_cost(w: World) -> Checked {
    let (job, _) = w.job_in(Running).await?;
    w.progress(job, 1, costing(2.0)).await?;
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    assert_like!(w.spent().await?, { "costMicroUsd": 2_000_000, "estimatedRuns": 1 });
    w.progress(job, 2, costing(3.0)).await?;
    assert_like!(w.spent().await?, { "costMicroUsd": 3_000_000 });

    let (lost, _) = w.job_in(Running).await?;
    w.progress(lost, 1, costing(4.0)).await?;
    assert_eq!(w.inventory(&[]).await?, 2);
    assert_like!(w.spent().await?, { "runs": 2, "costMicroUsd": 7_000_000, "unknownRuns": 0 });
    Ok(())
}

pub(super) async fn progress_that_a_closing_report_overtakes_leaves_nothing(w: World) -> Checked {
    let ((job, id), rival) = (w.job_in(Running).await?, w.rival());
    let (late, closed) = w.race(w.progress(job, 1, costing(2.0)), rival.report(job, Succeeded)).await;
    late.and(closed)?;
    assert_like!(w.shown(id).await?, { "usage": null });
    assert!(!w.contents().await?.iter().any(|left| matches!(left.record.0, Kind::Progress(_))));
    Ok(())
}
