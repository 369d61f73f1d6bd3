//! Events for the host.

use std::{
    future::{pending, ready},
    sync::Mutex,
};

use futures_util::future::select;
use serde_json::json;
use tokio::sync::Notify;

use super::{Checked, world::*};
use crate::{
    Delivery, Runs,
    record::{Actor, Control, EventType, HoldRequest},
    value::{State::*, *},
};

pub(super) async fn each_cause_raises_its_event_once_and_in_order(w: World) -> Checked {
    w.beat().await?;
    let (job, request) = (Job::new(), WorkRequestId::random());
    let fix = json!({ "workKind": "fix", "workRequestId": request });
    let id = w.report_with(job, Running, fix.clone()).await?.id;
    let stop = w.ask(id, Control::Stop).await?;
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    w.inventory(&[]).await?;
    for state in [Failed, Failed, Succeeded, Queued] {
        w.report_with(job, state, fix.clone()).await?;
    }
    assert_eq!(w.upkeep().oldest_undelivered_event().await?, Some(at(0)));
    assert_like!(w.events().await?, [
        { "type": "worker_run.fix_opened", "projectId": w.project.id, "runId": id, "cardId": job.card, "workRequestId": request },
        json!(stop),
        { "type": "worker_run.closed", "runId": id, "state": "timed-out", "subjectType": "card", "subjectId": job.card },
        { "state": "lost" },
        { "state": "failed" },
    ]);

    for _ in 0..2 {
        w.hold(job.card).await?;
    }
    for _ in 0..2 {
        w.release_card(&w.project, job.card, Actor::Agent).await?;
    }
    w.launch(job, json!({ "workKind": "fix" })).await?;
    w.report_with(Job::new(), Queued, with(fix, json!({ "subjectType": "release", "cardNumber": null }))).await?;
    assert_like!(w.events().await?, [
        { "type": "board.card_held", "subject": { "type": "card", "id": job.card }, "actor": "human" },
        { "type": "board.card_released", "actor": "agent" },
    ]);
    assert_eq!(w.upkeep().oldest_undelivered_event().await?, None);
    Ok(())
}

pub(super) async fn only_the_wanted_types_are_written(w: World) -> Checked {
    let card = SubjectId::random();
    let picky = Runs::new(w.replica.clone()).with_clock(w.clock.clone()).with_events([EventType::CardReleased]);
    picky.hold_card(&w.project, card, HoldRequest::new(w.project.owner, Actor::Human)).await?;
    picky.release_card(&w.project, card, Actor::Human).await?;
    assert_like!(w.events().await?, [{ "type": "board.card_released" }]);
    Ok(())
}

pub(super) async fn a_failing_event_is_kept_and_holds_up_only_its_own_card(w: World) -> Checked {
    let card = SubjectId::random();
    w.hold(card).await?;
    w.release_card(&w.project, card, Actor::Human).await?;
    w.job_in(Failed).await?;

    let refused = Mutex::new(Vec::new());
    let pass = || {
        w.deliver_events(|event| {
            let fails = event.body.event_type() == EventType::CardHeld;
            refused.lock().unwrap().extend(fails.then_some(event.id));
            ready(if fails { Err("the receiver says no") } else { Ok(()) })
        })
    };
    assert_eq!(pass().await?, Delivery { delivered: 1, failed: 1 });
    for _ in 0..10 {
        assert_eq!(pass().await?, Delivery { delivered: 0, failed: 1 });
    }
    // From here on it waits between tries, and the release must not slip past it.
    assert_eq!(pass().await?, Delivery::default());
    w.clock.advance_seconds(5);

    let mut ids = refused.lock().unwrap().clone();
    ids.dedup();
    assert_eq!(ids.len(), 1);
    assert_like!(w.events().await?, [{ "id": ids[0] }, { "type": "board.card_released" }]);
    Ok(())
}

pub(super) async fn the_event_of_a_replica_that_died_is_offered_again_after_its_lease(w: World) -> Checked {
    let (job, _) = w.job_in(Running).await?;
    w.inventory(&[]).await?;
    w.report(job, Failed).await?;

    let handed_over = Notify::new();
    let stuck = w.deliver_events(|_| {
        handed_over.notify_one();
        pending::<Result<(), String>>()
    });
    select(Box::pin(stuck), Box::pin(handed_over.notified())).await;

    w.clock.advance_seconds(59);
    assert_like!(w.rival().events().await?, []);
    w.clock.advance_seconds(1);
    assert_like!(w.rival().events().await?, [{ "state": "lost" }, { "state": "failed" }]);
    Ok(())
}

pub(super) async fn a_retry_does_not_wait_for_a_clock_that_was_set_back(w: World) -> Checked {
    w.job_in(Failed).await?;
    while w.deliver_events(|_| std::future::ready(Err("it is down"))).await?.failed > 0 {}
    assert_eq!(w.events().await?, [] as [serde_json::Value; 0]);
    w.clock.advance_seconds(-3600);
    assert!(!w.events().await?.is_empty());
    Ok(())
}
