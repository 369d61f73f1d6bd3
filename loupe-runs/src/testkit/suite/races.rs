//! The races that the design must win. In most, one call is held before its commit while a replica overtakes it.
//!
//! `race(slow, fast)` runs all of `fast` between the reads of `slow` and its first commit, and `rival` is the second
//! replica. The *sweep* is the pass that removes the detail of old runs, and returns how many it took.

use futures_util::future::{try_join, try_join_all};
use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error, Refusal,
    answer::Receipt,
    record::{CommandState, Control, Kind},
    report::CommandAnswer,
    value::{State::*, *},
};

pub(super) async fn two_first_reports_make_one_run(w: World) -> CaseResult {
    let rival = w.rival();
    let fix = || json!({ "workKind": "fix" });
    for (state, is_new, history) in [(Queued, true, vec![Running, Queued]), (Running, false, vec![Running])] {
        let run = TestRun::new();
        let (slow, fast) = w.race(w.report_with(run, state, fix()), rival.report_with(run, Running, fix())).await;
        let id = fast?.id;
        assert_eq!(slow?, Receipt { id, is_new });
        assert_eq!(w.history(id).await?, history);

        // A new run of the kind `fix` raises an event, and only one of the two reports has created it.
        assert_like!(w.take_events().await?, [{ "runId": id }]);
    }
    Ok(())
}

/// Two replicas each take the report of each state three times, all at once. A receipt that `is_new` is HTTP's 201.
pub(super) async fn a_crowd_of_equal_reports_gets_one_201_for_each_state(w: World) -> CaseResult {
    let run = TestRun::new();
    let replicas = [w.clone(), w.rival()];
    let states = [Queued, Preparing, Running, Succeeded];
    let mut reports = Vec::new();
    for state in states.repeat(3) {
        for replica in replicas.clone() {
            reports.push(tokio::spawn(async move { replica.report(run, state).await }));
        }
    }
    let receipts: Vec<_> = try_join_all(reports).await?.into_iter().collect::<Result<_, _>>()?;

    let id = receipts[0].id;
    assert!(receipts.iter().all(|receipt| receipt.id == id));
    assert_eq!(receipts.iter().filter(|receipt| receipt.is_new).count(), states.len());
    assert_eq!(w.state(id).await?, Succeeded);
    assert_eq!(w.history(id).await?.len(), states.len());
    assert_eq!(w.take_events().await?.len(), 1, "only the run's end raises an event");
    Ok(())
}

pub(super) async fn two_first_pins_get_the_same_variant(w: World) -> CaseResult {
    let card = SubjectId::random();

    // Each asks for another variant of an experiment, and the one that commits first decides.
    let (slow, fast) = w.race(w.pin(card, offer("a")), w.rival().pin(card, offer("b"))).await;
    assert_eq!(slow?.variant.as_str(), "b");
    assert_eq!(fast?.variant.as_str(), "b");
    Ok(())
}

pub(super) async fn a_heartbeat_that_overtakes_the_time_out_saves_the_run(w: World) -> CaseResult {
    let (_, id) = w.new_run(Running).await?;
    // The first round has the bridge's very first heartbeat, and the second a later one.
    for _ in 0..2 {
        w.clock.advance_seconds(PAST_TIME_OUT);
        let (timed_out, beat) = w.race(w.time_out_runs(), w.rival().heartbeat()).await;
        beat?;
        assert_eq!(timed_out?, 0);
        assert_eq!(w.history(id).await?, [Running]);
    }
    Ok(())
}

pub(super) async fn a_closing_report_that_overtakes_a_time_out_stands(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    let (timed_out, closed) = w.race(w.time_out_runs(), w.rival().report(run, Succeeded)).await;
    assert_eq!(timed_out?, 0);
    assert!(closed?.is_new);
    assert_eq!(w.history(id).await?, [Running, Succeeded]);
    Ok(())
}

pub(super) async fn an_inventory_loses_no_run_that_closes_or_arrives_while_it_is_taken(w: World) -> CaseResult {
    let rival = w.rival();
    let (run, id) = w.new_run(Running).await?;
    let close_and_add = try_join(rival.report(run, Failed), rival.new_run(Queued));
    let (lost, meanwhile) = w.race(w.send_inventory(&[]), close_and_add).await;
    let (_receipt, (_, newer)) = meanwhile?;

    assert_eq!(lost?, 0);
    assert_eq!(w.history(id).await?, [Running, Failed]);

    // The retry of the inventory must not find the run that the bridge accepted after it made the list.
    assert_eq!(w.state(newer).await?, Queued);
    Ok(())
}

pub(super) async fn a_closing_report_and_a_late_sample_never_miss_each_other(w: World) -> CaseResult {
    w.enable_host_sampling().await?;
    let rival = w.rival();
    // The memory of each sample is its second, so a run's peak tells which sample it has got.
    let peak = |second| [sample(second, json!({ "memUsed": second }))];

    // The sample overtakes the report. In the first round the bridge is new. In the second it has a later sample
    // already, and its heartbeat in the same second changes nothing else.
    for second in [50, 30] {
        let (closed, sampled) = w
            .race(w.report_success(TestRun::new(), (second, second), json!({})), rival.send_samples(peak(second)))
            .await;
        sampled?;
        assert_like!(w.run_json(closed?).await?["metrics"], { "peakMemBytes": second });
    }

    // The report overtakes the sample.
    let (sampled, closed) =
        w.race(w.send_samples(peak(10)), rival.report_success(TestRun::new(), (10, 10), json!({}))).await;
    sampled?;
    assert_like!(w.run_json(closed?).await?["metrics"], { "peakMemBytes": 10 });

    // A crash between the sample and the run is healed by the bridge's retry.
    let id = w.report_success(TestRun::new(), (20, 20), json!({})).await?;
    w.store.crash_after(1);
    assert_fails!(w.send_samples(peak(20)).await, Error::Store(_));

    rival.send_samples(peak(20)).await?;
    assert_like!(rival.run_json(id).await?["metrics"], { "peakMemBytes": 20 });
    Ok(())
}

pub(super) async fn a_write_that_a_deletion_overtakes_leaves_nothing(w: World) -> CaseResult {
    let rival = w.rival();
    let run = TestRun::new();
    for write in ["report", "tool calls", "pin", "hold", "heartbeat"] {
        let doomed = w.other_account();
        doomed.report(run, Running).await?;
        let late = async {
            match write {
                "report" => doomed.report(run.successor(), Failed).await.map(drop),
                "tool calls" => doomed.send_calls(run, calls([1])).await.map(drop),
                "pin" => doomed.pin(run.card, offer("a")).await.map(drop),
                "hold" => doomed.hold(run.card).await.map(drop),
                _ => doomed.heartbeat().await.map(drop),
            }
        };
        let (late, deleted) = w.race(late, rival.delete_account(doomed.project.owner, &[doomed.project.id])).await;
        deleted?;
        assert_fails!(late, Error::ProjectDeleted | Error::AccountDeleted);

        // A tombstone only marks the account or the project as deleted.
        assert_eq!(w.records_without_tombstones().await?, []);
    }
    Ok(())
}

pub(super) async fn a_deletion_amid_a_stream_of_reports_leaves_nothing(w: World) -> CaseResult {
    for _ in 0..4 {
        let doomed = w.other_project();
        let bridges: Vec<_> = (0..6).map(|_| tokio::spawn(report_until_refused(doomed.clone()))).collect();
        doomed.new_run(Queued).await?;
        w.rival().delete_project(doomed.project.id).await?;
        for refusal in try_join_all(bridges).await? {
            assert!(matches!(refusal, Error::ProjectDeleted), "{refusal}");
        }
        assert_eq!(w.records_without_tombstones().await?, []);
    }
    Ok(())
}

pub(super) async fn of_two_controls_or_two_settlements_only_one_counts(w: World) -> CaseResult {
    let rival = w.rival();
    w.heartbeat().await?;
    let (_, id) = w.new_run(Running).await?;
    let (slow, fast) = w.race(w.send_control(id, Control::Stop), rival.send_control(id, Control::Stop)).await;
    assert_fails!(slow, Error::Refused(Refusal::CommandWaits));

    // A cancellation overtakes the bridge's answer.
    let done = CommandAnswer::done(None);
    let answer = w.bridges().answer_command(w.project.owner, w.bridge, fast?.id, &done);
    let (answered, cancelled) = w.race(answer, rival.cancel_command(&w.project, id)).await;
    assert_eq!([answered?.state, cancelled?.state], [CommandState::Cancelled; 2]);

    // The bridge's answer overtakes the expiry, which is due after 15 minutes.
    let stop = w.send_control(id, Control::Stop).await?;
    w.clock.advance_seconds(15 * 60);
    let (expired, answered) =
        w.race(w.expire_commands(), rival.bridges().answer_command(w.project.owner, w.bridge, stop.id, &done)).await;
    assert_eq!(expired?, 0);
    assert_eq!(answered?.state, CommandState::Done);
    assert_eq!(w.take_events().await?.len(), 2, "each of the two stops that were accepted raises one event");
    Ok(())
}

pub(super) async fn a_hold_that_overtakes_a_resume_stops_it(w: World) -> CaseResult {
    w.heartbeat().await?;
    let run = TestRun::new();
    let id = w.report_with(run, Failed, json!({ "sessionId": run.session })).await?.id;
    let (resumed, is_new_hold) = w.race(w.send_control(id, Control::Resume), w.rival().hold(run.card)).await;
    assert!(is_new_hold?);
    assert_fails!(resumed, Error::Refused(Refusal::CardHeld));
    Ok(())
}

pub(super) async fn a_pause_outlives_the_heartbeat_that_it_overtakes(w: World) -> CaseResult {
    w.heartbeat().await?;
    w.clock.advance_seconds(1);
    let (answer, paused) = w.race(w.heartbeat(), w.rival().pause_bridge(&w.project, w.bridge)).await;
    paused?;
    assert!(answer?.paused);
    Ok(())
}

pub(super) async fn overlapping_batches_count_each_call_once(w: World) -> CaseResult {
    let rival = w.rival();
    let (run, id) = w.new_run(Succeeded).await?;
    let (slow, fast) = w.race(w.send_calls(run, calls(1..=4)), rival.send_calls(run, calls(3..=6))).await;

    // Only the calls 1 and 2 are still new for the slow batch. Each of the six is a `git` call of 100 ms.
    assert_eq!(slow?, 2);
    assert_eq!(fast?, 4);
    assert_like!(w.run_json(id).await?, { "metrics": { "toolCalls": 6 }, "bucketTimes": { "git": 600 } });
    Ok(())
}

pub(super) async fn an_estimate_never_replaces_the_reported_usage_that_overtook_it(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let estimate = w.send_usage(run, json!({ "processes": [usage("estimated", 1.0)] }));
    let (estimate, outcome) = w.race(estimate, w.rival().report_with(run, Failed, costing(2.0))).await;
    assert_eq!(estimate?.updated, 0);
    assert!(outcome?.is_new);
    assert_like!(w.run_json(id).await?, { "state": "failed", "usage": usage("reported", 2.0) });
    Ok(())
}

pub(super) async fn what_overtakes_the_sweep_is_neither_lost_nor_left_behind(w: World) -> CaseResult {
    let rival = w.rival();
    let (run, id) = w.new_run(Running).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    w.heartbeat().await?;
    let meanwhile = async {
        rival.send_calls(run, calls([1])).await?;
        rival.send_control(id, Control::Stop).await?;
        rival.report_with(run, Stopped, costing(2.0)).await?;
        rival.report_with(run.successor(), Queued, json!({ "continues": run.key })).await
    };
    let (swept, child) = w.race(w.sweep(), meanwhile).await;

    // The late cost is kept. The late tool call, the command and the child's link go with the run's detail.
    assert_eq!(swept?, 1);
    assert_eq!(w.run(&w.project, child?.id).await?.detail.continues, None);
    assert_like!(w.export_json().await?["worker_run_usage.json"], [{ "costUsd": "2.000000" }]);
    assert!(!w.has_record(|kind| matches!(kind, Kind::RunToolCall(_) | Kind::Command(_))).await?);
    Ok(())
}

pub(super) async fn a_pin_that_is_refreshed_during_the_sweep_stays(w: World) -> CaseResult {
    let card = SubjectId::random();
    w.pin(card, offer("a")).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    let (swept, refreshed) = w.race(w.sweep(), w.rival().pin(card, offer("b"))).await;
    assert_eq!(swept?, 0);

    // The card still has `a`. Had the sweep taken its pin, it would now get `b`.
    assert_eq!(refreshed?, w.pin(card, offer("b")).await?);
    Ok(())
}

pub(super) async fn replicas_that_run_the_same_pass_do_nothing_twice(w: World) -> CaseResult {
    let rival = w.rival();
    w.heartbeat().await?;
    let (_, id) = w.new_run(Running).await?;
    w.send_control(id, Control::Stop).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    let passes = [
        w.race(w.time_out_runs(), rival.time_out_runs()).await,
        w.race(w.expire_commands(), rival.expire_commands()).await,
        w.race(w.sweep(), rival.sweep()).await,
    ];
    for (slow, fast) in passes {
        assert_eq!(slow?, 0);
        assert_eq!(fast?, 1);
    }

    let (slow, fast) = w.race(w.take_events(), rival.take_events()).await;
    assert_like!(slow?, []);
    assert_like!(fast?, [{ "kind": "stop-run" }, { "state": "timed-out" }]);
    Ok(())
}

pub(super) async fn an_event_that_is_committed_late_is_still_delivered(w: World) -> CaseResult {
    let rival = w.rival();
    let later_one_is_delivered = async {
        w.clock.advance_seconds(5);
        rival.new_run(Succeeded).await?;
        rival.take_events().await
    };
    let (slow, delivered) = w.race(w.new_run(Failed), later_one_is_delivered).await;
    let (_, failed) = slow?;
    assert_like!(delivered?, [{ "state": "succeeded" }]);
    assert_like!(rival.take_events().await?, [{ "runId": failed }]);
    Ok(())
}

pub(super) async fn a_retry_heals_a_commit_that_failed_or_lost_its_answer(w: World) -> CaseResult {
    let run = TestRun::new();
    let fields = || json!({ "workKind": "fix", "usage": usage("reported", 1.0) });

    // The first try stores nothing.
    w.store.crash_after(0);
    assert_fails!(w.report_with(run, Failed, fields()).await, Error::Store(_));
    assert_eq!(w.store.take_traffic().commits, 1, "only a conflict is tried again");
    assert_eq!(w.all_records().await?, []);

    w.store.recover();

    // The second is stored, though its caller sees a failure. So the third is a repeat.
    w.store.lose_next_answer();
    assert_fails!(w.report_with(run, Failed, fields()).await, Error::Store(_));

    let Receipt { id, is_new } = w.report_with(run, Failed, fields()).await?;
    assert!(!is_new);

    w.store.lose_next_answer();
    assert_fails!(w.send_calls(run, calls(1..=3)).await, Error::Store(_));
    assert_eq!(w.send_calls(run, calls(1..=3)).await?, 0);
    assert_like!(w.run_json(id).await?["metrics"], { "toolCalls": 3, "costMicroUsd": 1_000_000 });

    // The host took the first event, but the store never learns of it.
    w.store.crash_after(1);
    assert_fails!(w.take_events().await, Error::Store(_));

    // A replica has an event to itself for 60 seconds. Then another offers it again.
    w.clock.advance_seconds(60);
    assert_like!(w.rival().take_events().await?, [
        { "type": "worker_run.fix_opened" },
        { "type": "worker_run.closed" },
    ]);
    Ok(())
}

/// Reports one new run after the other, and returns the error that ends that.
async fn report_until_refused(w: World) -> Error {
    loop {
        if let Err(refusal) = w.new_run(Failed).await {
            return refusal;
        }
        tokio::task::yield_now().await;
    }
}
