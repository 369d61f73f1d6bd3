//! The events that the service raises for its host, and their delivery.

use std::{
    future::{pending, ready},
    sync::Mutex,
};

use futures_util::future::select;
use serde_json::json;
use tokio::sync::Notify;

use super::{CaseResult, world::*};
use crate::{
    Delivery, Runs,
    record::{Actor, Control, EventType, HoldRequest},
    value::{State::*, *},
};

pub(super) async fn each_cause_raises_its_event_once_and_in_order(w: World) -> CaseResult {
    w.heartbeat().await?;
    let run = TestRun::new();
    let work_request = WorkRequestId::random();
    let fix = json!({ "workKind": "fix", "workRequestId": work_request });
    let id = w.report_with(run, Running, fix.clone()).await?.id;
    let stop = w.send_control(id, Control::Stop).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;
    w.send_inventory(&[]).await?;

    // The run has timed out, and is now lost. Only the first of these reports moves it, and so raises an event.
    for state in [Failed, Failed, Succeeded, Queued] {
        w.report_with(run, state, fix.clone()).await?;
    }
    assert_eq!(w.upkeep().oldest_undelivered_event().await?, Some(at(0)));
    assert_like!(w.take_events().await?, [
        {
            "type": "worker_run.fix_opened", "projectId": w.project.id, "runId": id,
            "cardId": run.card, "workRequestId": work_request,
        },
        json!(stop),
        {
            "type": "worker_run.closed", "runId": id, "state": "timed-out",
            "subjectType": "card", "subjectId": run.card,
        },
        { "state": "lost" },
        { "state": "failed" },
    ]);

    // A repeat raises nothing, and nor does a fix that is interactive or on no card.
    for _ in 0..2 {
        w.hold(run.card).await?;
    }
    for _ in 0..2 {
        w.release_card(&w.project, run.card, Actor::Agent).await?;
    }
    w.report_interactive(run, json!({ "workKind": "fix" })).await?;
    w.report_with(TestRun::new(), Queued, with(fix, json!({ "subjectType": "release", "cardNumber": null }))).await?;
    assert_like!(w.take_events().await?, [
        { "type": "board.card_held", "subject": { "type": "card", "id": run.card }, "actor": "human" },
        { "type": "board.card_released", "actor": "agent" },
    ]);
    assert_eq!(w.upkeep().oldest_undelivered_event().await?, None);
    Ok(())
}

pub(super) async fn only_the_wanted_types_are_written(w: World) -> CaseResult {
    let card = SubjectId::random();
    let only_releases = Runs::new(w.replica.clone()).with_clock(w.clock.clone()).with_events([EventType::CardReleased]);
    only_releases.hold_card(&w.project, card, HoldRequest::new(w.project.owner, Actor::Human)).await?;
    only_releases.release_card(&w.project, card, Actor::Human).await?;
    assert_like!(w.take_events().await?, [{ "type": "board.card_released" }]);
    Ok(())
}

pub(super) async fn a_failing_event_is_kept_and_holds_up_only_its_own_card(w: World) -> CaseResult {
    let card = SubjectId::random();
    w.hold(card).await?;
    w.release_card(&w.project, card, Actor::Human).await?;
    w.new_run(Failed).await?;

    let refused_ids = Mutex::new(Vec::new());
    let deliver = || {
        w.deliver_events(|event| {
            if event.body.event_type() != EventType::CardHeld {
                return ready(Ok(()));
            }
            refused_ids.lock().unwrap().push(event.id);
            ready(Err("the receiver says no"))
        })
    };

    // The end of the run is delivered. The release waits behind the hold, since both are about one card.
    assert_eq!(deliver().await?, Delivery { delivered: 1, failed: 1 });

    // After each of its first ten failures, an event is offered again by the very next pass.
    for _ in 0..10 {
        assert_eq!(deliver().await?, Delivery { delivered: 0, failed: 1 });
    }

    // From here on the hold's event waits between tries, and the release must not slip past it.
    assert_eq!(deliver().await?, Delivery::default());

    // Every try has had the same id, by which a receiver knows a repeat.
    let mut ids = refused_ids.lock().unwrap().clone();
    ids.dedup();
    assert_eq!(ids.len(), 1);

    // The first wait is five seconds.
    w.clock.advance_seconds(5);
    assert_like!(w.take_events().await?, [{ "id": ids[0] }, { "type": "board.card_released" }]);
    Ok(())
}

/// A replica has an event to itself for 60 seconds while it delivers it. That is its lease.
pub(super) async fn the_event_of_a_replica_that_died_is_offered_again_after_its_lease(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    w.send_inventory(&[]).await?;
    w.report(run, Failed).await?;

    // The replica dies while its handler has the first event.
    let handler_was_called = Notify::new();
    let stuck = w.deliver_events(|_| {
        handler_was_called.notify_one();
        pending::<Result<(), String>>()
    });
    select(Box::pin(stuck), Box::pin(handler_was_called.notified())).await;

    w.clock.advance_seconds(59);
    assert_like!(w.rival().take_events().await?, []);

    w.clock.advance_seconds(1);
    assert_like!(w.rival().take_events().await?, [{ "state": "lost" }, { "state": "failed" }]);
    Ok(())
}

pub(super) async fn a_retry_does_not_wait_for_a_clock_that_was_set_back(w: World) -> CaseResult {
    w.new_run(Failed).await?;
    // The event fails so often that its next try has to wait.
    while w.deliver_events(|_| ready(Err("it is down"))).await?.failed > 0 {}
    assert_like!(w.take_events().await?, []);

    // The try now seems an hour away. No wait is that long, so the event counts as due.
    w.clock.advance_seconds(-HOUR);
    assert!(!w.take_events().await?.is_empty());
    Ok(())
}
