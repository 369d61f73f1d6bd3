//! The races that the design must win. In most, one call is held before its commit while a replica overtakes it.

use futures_util::future::{try_join, try_join_all};
use serde_json::json;

use super::{Checked, lifecycle::without_tombstones, world::*};
use crate::{
    Error, Refusal,
    answer::Receipt,
    record::{CommandState, Control, Kind},
    report::CommandAnswer,
    value::{State::*, *},
};

pub(super) async fn two_first_reports_make_one_run(w: World) -> Checked {
    let (rival, fix) = (w.rival(), || json!({ "workKind": "fix" }));
    for (state, is_new, history) in [(Queued, true, &[Running, Queued][..]), (Running, false, &[Running])] {
        let job = Job::new();
        let (slow, fast) = w.race(w.report_with(job, state, fix()), rival.report_with(job, Running, fix())).await;
        let id = fast?.id;
        assert_eq!(slow?, Receipt { id, is_new });
        assert_eq!(w.history(id).await?, history);
        assert_like!(w.events().await?, [{ "runId": id }]);
    }
    Ok(())
}

pub(super) async fn a_crowd_of_equal_reports_gets_one_201_for_each_state(w: World) -> Checked {
    let (job, replicas) = (Job::new(), [w.clone(), w.rival()]);
    let states = [Queued, Preparing, Running, Succeeded];
    let crowd = states.repeat(3).into_iter().flat_map(|state| replicas.clone().map(|w| (w, state)));
    let reports = crowd.map(|(w, state)| tokio::spawn(async move { w.report(job, state).await }));
    let receipts: Vec<_> = try_join_all(reports).await?.into_iter().collect::<Result<_, _>>()?;

    let id = receipts[0].id;
    assert!(receipts.iter().all(|receipt| receipt.id == id));
    assert_eq!(receipts.iter().filter(|receipt| receipt.is_new).count(), 4);
    assert_eq!((w.state(id).await?, w.history(id).await?.len(), w.events().await?.len()), (Succeeded, 4, 1));
    Ok(())
}

pub(super) async fn two_first_pins_get_the_same_variant(w: World) -> Checked {
    let card = SubjectId::random();
    let (slow, fast) = w.race(w.pin(card, offer("a")), w.rival().pin(card, offer("b"))).await;
    assert_eq!((slow?.variant.as_str(), fast?.variant.as_str()), ("b", "b"));
    Ok(())
}

pub(super) async fn a_heartbeat_that_overtakes_the_time_out_saves_the_run(w: World) -> Checked {
    let (_, id) = w.job_in(Running).await?;
    // First the bridge's very first heartbeat, then a later one.
    for _ in 0..2 {
        w.clock.advance_seconds(181);
        let (timed_out, beat) = w.race(w.time_out_runs(), w.rival().beat()).await;
        beat?;
        assert_eq!((timed_out?, w.history(id).await?), (0, vec![Running]));
    }
    Ok(())
}

pub(super) async fn a_closing_report_that_overtakes_a_time_out_or_an_inventory_stands(w: World) -> Checked {
    let rival = w.rival();
    let (job, id) = w.job_in(Running).await?;
    w.clock.advance_seconds(181);
    let (timed_out, closed) = w.race(w.time_out_runs(), rival.report(job, Succeeded)).await;
    assert_eq!((timed_out?, closed?.is_new, w.history(id).await?), (0, true, vec![Running, Succeeded]));

    // The retry of the inventory must not find the run that the bridge accepted after it made the list.
    let (job, id) = w.job_in(Running).await?;
    let (lost, meanwhile) = w.race(w.inventory(&[]), try_join(rival.report(job, Failed), rival.job_in(Queued))).await;
    let (_, (_, newer)) = meanwhile?;
    assert_eq!((lost?, w.history(id).await?, w.state(newer).await?), (0, vec![Running, Failed], Queued));
    Ok(())
}

pub(super) async fn a_closing_report_and_a_late_sample_never_miss_each_other(w: World) -> Checked {
    w.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
    let rival = w.rival();
    let peak = |second| [sample(second, json!({ "memUsed": second }))];
    // The bridge is new; then it has a later sample, and its heartbeat in the same second changes nothing else.
    for second in [50, 30] {
        let (closed, sampled) =
            w.race(w.ran(Job::new(), (second, second), json!({})), rival.send_samples(peak(second))).await;
        sampled?;
        assert_like!(w.shown(closed?).await?["metrics"], { "peakMemBytes": second });
    }
    let (sampled, closed) = w.race(w.send_samples(peak(10)), rival.ran(Job::new(), (10, 10), json!({}))).await;
    sampled?;
    assert_like!(w.shown(closed?).await?["metrics"], { "peakMemBytes": 10 });

    // A crash between the sample and the run is healed by the bridge's retry.
    let id = w.ran(Job::new(), (20, 20), json!({})).await?;
    w.store.crash_after(Some(1));
    assert_fails!(w.send_samples(peak(20)).await, Error::Store(_));
    rival.send_samples(peak(20)).await?;
    assert_like!(rival.shown(id).await?["metrics"], { "peakMemBytes": 20 });
    Ok(())
}

pub(super) async fn a_write_that_a_deletion_overtakes_leaves_nothing(w: World) -> Checked {
    let (rival, job) = (w.rival(), Job::new());
    for write in 0..5 {
        let doomed = w.other_account();
        doomed.report(job, Running).await?;
        let late = async {
            match write {
                0 => doomed.report(job.again(), Failed).await.map(drop),
                1 => doomed.send_calls(job, calls([1])).await.map(drop),
                2 => doomed.pin(job.card, offer("a")).await.map(drop),
                3 => doomed.hold(job.card).await.map(drop),
                _ => doomed.beat().await.map(drop),
            }
        };
        let (late, deleted) = w.race(late, rival.delete_account(doomed.project.owner, &[doomed.project.id])).await;
        deleted?;
        assert_fails!(late, Error::ProjectDeleted | Error::AccountDeleted);
        assert_eq!(without_tombstones(&w).await?, []);
    }
    Ok(())
}

pub(super) async fn a_deletion_amid_a_stream_of_reports_leaves_nothing(w: World) -> Checked {
    for _ in 0..4 {
        let doomed = w.other_project();
        let bridges = [(); 6].map(|()| {
            let doomed = doomed.clone();
            tokio::spawn(async move {
                loop {
                    if let Err(refusal) = doomed.job_in(Failed).await {
                        return refusal;
                    }
                    tokio::task::yield_now().await;
                }
            })
        });
        doomed.job_in(Queued).await?;
        w.rival().delete_project(doomed.project.id).await?;
        for refusal in try_join_all(bridges).await? {
            assert!(matches!(refusal, Error::ProjectDeleted), "{refusal}");
        }
        assert_eq!(without_tombstones(&w).await?, []);
    }
    Ok(())
}

pub(super) async fn of_two_controls_or_two_settlements_only_one_counts(w: World) -> Checked {
    let rival = w.rival();
    w.beat().await?;
    let (_, id) = w.job_in(Running).await?;
    let (slow, fast) = w.race(w.ask(id, Control::Stop), rival.ask(id, Control::Stop)).await;
    assert_fails!(slow, Error::Refused(Refusal::CommandWaits));

    let done = CommandAnswer::done(None);
    let answer = w.bridges().answer_command(w.project.owner, w.bridge, fast?.id, &done);
    let (answered, cancelled) = w.race(answer, rival.cancel_command(&w.project, id)).await;
    assert_eq!([answered?.state, cancelled?.state], [CommandState::Cancelled; 2]);

    let stop = w.ask(id, Control::Stop).await?;
    w.clock.advance_seconds(900);
    let (expired, answered) =
        w.race(w.expire_commands(), rival.bridges().answer_command(w.project.owner, w.bridge, stop.id, &done)).await;
    assert_eq!((expired?, answered?.state, w.events().await?.len()), (0, CommandState::Done, 2));
    Ok(())
}

pub(super) async fn a_hold_stops_a_resume_and_a_pause_outlives_a_heartbeat_that_it_overtakes(w: World) -> Checked {
    let (rival, job) = (w.rival(), Job::new());
    w.beat().await?;
    let id = w.report_with(job, Failed, json!({ "sessionId": job.session })).await?.id;
    let (resumed, held) = w.race(w.ask(id, Control::Resume), rival.hold(job.card)).await;
    assert!(held?);
    assert_fails!(resumed, Error::Refused(Refusal::CardHeld));

    w.clock.advance_seconds(1);
    let (answer, paused) = w.race(w.beat(), rival.pause_bridge(&w.project, w.bridge)).await;
    paused?;
    assert!(answer?.paused);
    Ok(())
}

pub(super) async fn overlapping_batches_count_each_call_once(w: World) -> Checked {
    let (rival, (job, id)) = (w.rival(), w.job_in(Succeeded).await?);
    let (slow, fast) = w.race(w.send_calls(job, calls(1..=4)), rival.send_calls(job, calls(3..=6))).await;
    assert_eq!((slow?, fast?), (2, 4));
    assert_like!(w.shown(id).await?, { "metrics": { "toolCalls": 6 }, "bucketTimes": { "git": 600 } });
    Ok(())
}

pub(super) async fn an_estimate_never_replaces_the_reported_usage_that_overtook_it(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    let estimate = w.send_usage(job, json!({ "processes": [usage("estimated", 1.0)] }));
    let (estimate, outcome) =
        w.race(estimate, w.rival().report_with(job, Failed, json!({ "usage": usage("reported", 2.0) }))).await;
    assert_eq!((estimate?.updated, outcome?.is_new), (0, true));
    assert_like!(w.shown(id).await?, { "state": "failed", "usage": usage("reported", 2.0) });
    Ok(())
}

pub(super) async fn what_overtakes_the_sweep_is_neither_lost_nor_left_behind(w: World) -> Checked {
    let (rival, (job, id)) = (w.rival(), w.job_in(Running).await?);
    w.clock.advance_seconds(181 * DAY);
    w.beat().await?;
    let meanwhile = async {
        rival.send_calls(job, calls([1])).await?;
        rival.ask(id, Control::Stop).await?;
        rival.report_with(job, Stopped, json!({ "usage": usage("reported", 2.0) })).await?;
        rival.report_with(job.again(), Queued, json!({ "continues": job.key })).await
    };
    let (swept, child) = w.race(w.purge(), meanwhile).await;
    assert_eq!((swept?, w.run(&w.project, child?.id).await?.detail.continues), (1, None));
    assert_like!(w.exported().await?["worker_run_usage.json"], [{ "costUsd": "2.000000" }]);
    assert!(!w.contents().await?.iter().any(|left| matches!(left.record.0, Kind::RunToolCall(_) | Kind::Command(_))));
    Ok(())
}

pub(super) async fn a_pin_that_is_refreshed_during_the_sweep_stays(w: World) -> Checked {
    let card = SubjectId::random();
    w.pin(card, offer("a")).await?;
    w.clock.advance_seconds(181 * DAY);
    let (swept, refreshed) = w.race(w.purge(), w.rival().pin(card, offer("b"))).await;
    assert_eq!((swept?, refreshed?), (0, w.pin(card, offer("b")).await?));
    Ok(())
}

pub(super) async fn replicas_that_run_the_same_pass_do_nothing_twice(w: World) -> Checked {
    let rival = w.rival();
    w.beat().await?;
    w.ask(w.job_in(Running).await?.1, Control::Stop).await?;
    w.clock.advance_seconds(181 * DAY);
    let passes = [
        w.race(w.time_out_runs(), rival.time_out_runs()).await,
        w.race(w.expire_commands(), rival.expire_commands()).await,
        w.race(w.purge(), rival.purge()).await,
    ];
    for (slow, fast) in passes {
        assert_eq!((slow?, fast?), (0, 1));
    }
    let (slow, fast) = w.race(w.events(), rival.events()).await;
    assert_like!([slow?, fast?], [[], [{ "kind": "stop-run" }, { "state": "timed-out" }]]);
    Ok(())
}

pub(super) async fn an_event_that_is_committed_late_is_still_delivered(w: World) -> Checked {
    let rival = w.rival();
    let later_one_is_delivered = async {
        w.clock.advance_seconds(5);
        rival.job_in(Succeeded).await?;
        rival.events().await
    };
    let (slow, delivered) = w.race(w.job_in(Failed), later_one_is_delivered).await;
    assert_like!([delivered?, rival.events().await?], [[{ "state": "succeeded" }], [{ "runId": slow?.1 }]]);
    Ok(())
}

pub(super) async fn a_retry_heals_a_commit_that_failed_or_lost_its_answer(w: World) -> Checked {
    let (job, fields) = (Job::new(), || json!({ "workKind": "fix", "usage": usage("reported", 1.0) }));
    w.store.crash_after(Some(0));
    assert_fails!(w.report_with(job, Failed, fields()).await, Error::Store(_));
    assert_eq!((w.store.traffic().commits, w.contents().await?), (1, vec![]), "only a conflict is tried again");
    w.store.crash_after(None);

    w.store.lose_next_answer();
    assert_fails!(w.report_with(job, Failed, fields()).await, Error::Store(_));
    let Receipt { id, is_new } = w.report_with(job, Failed, fields()).await?;
    w.store.lose_next_answer();
    assert_fails!(w.send_calls(job, calls(1..=3)).await, Error::Store(_));
    assert_eq!((is_new, w.send_calls(job, calls(1..=3)).await?), (false, 0));
    assert_like!(w.shown(id).await?["metrics"], { "toolCalls": 3, "costMicroUsd": 1_000_000 });

    // The host took the first event, but the store never learns of it.
    w.store.crash_after(Some(1));
    assert_fails!(w.events().await, Error::Store(_));
    w.clock.advance_seconds(60);
    assert_like!(w.rival().events().await?, [{ "type": "worker_run.fix_opened" }, { "type": "worker_run.closed" }]);
    Ok(())
}
