//! Interactive runs, and the collection of their usage.
//!
//! An interactive run is a session that a person drives. `report_interactive` reports a running one of the work kind
//! "Pair on it". Each case begins at `at(0)`.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error, Refusal,
    answer::Receipt,
    record::Control,
    report::InteractiveReport,
    value::{State::*, *},
};

pub(super) async fn an_interactive_run_opens_once_and_never_reopens(w: World) -> CaseResult {
    let run = TestRun::new();

    // A running session starts at the server's time, whatever its report's `at` says.
    let Receipt { id, is_new } = w.report_interactive(run, json!({ "at": at(-50), "harness": "codex" })).await?;
    assert!(is_new);

    w.clock.advance_seconds(30);
    assert!(w.controls().close_interactive(&w.project, id).await?);

    w.clock.advance_seconds(30);
    assert!(!w.controls().close_interactive(&w.project, id).await?);

    // A repeat brings its model, but changes neither the state, the work kind nor the bridge.
    let repeat = w.other_bridge().report_interactive(run, json!({ "workKind": "Other", "model": "gpt" })).await?;
    assert_eq!(repeat, Receipt { id, is_new: false });
    assert_like!(w.run_json(id).await?, {
        "kind": "interactive", "runKey": null, "bridgeId": w.bridge, "workKind": "Pair on it", "state": "closed",
        "startedAt": at(0), "endedAt": at(30), "harness": "codex", "model": "gpt", "metrics": { "concurrentRuns": 1 },
        "history": [{ "state": "running", "at": at(0) }, { "state": "closed", "at": at(30) }],
    });

    // The same session on another card is another run.
    let failure = json!({ "state": "not-started", "at": at(-5), "failureReason": "no terminal" });
    let failed = w.report_interactive(TestRun { card: SubjectId::random(), ..run }, failure).await?.id;
    assert!(!w.controls().close_interactive(&w.project, failed).await?);
    assert_like!(w.run_json(failed).await?, {
        "sessionId": run.session, "startedAt": null, "endedAt": at(-5), "reason": "no terminal",
        "history": [{ "state": "not-started", "at": at(-5) }],
    });
    Ok(())
}

pub(super) async fn closing_a_card_closes_its_interactive_runs_and_no_other(w: World) -> CaseResult {
    let (run, worker) = w.new_run(Running).await?;
    let elsewhere = w.report_interactive(TestRun::new(), json!({})).await?.id;
    for _ in 0..2 {
        w.report_interactive(TestRun { session: SessionId::random(), ..run }, json!({})).await?;
    }
    for closed_count in [2, 0] {
        assert_eq!(w.close_interactive_of_card(&w.project, run.card).await?, closed_count);
    }
    assert_fails!(w.controls().close_interactive(&w.project, worker).await, Error::RunNotFound);
    assert_eq!(w.list_ids(|filter| filter.states = vec![Running]).await?, [elsewhere, worker]);
    Ok(())
}

pub(super) async fn closing_asks_the_bridges_that_can_hold_the_transcript_for_usage(w: World) -> CaseResult {
    let able = w.other_bridge();
    let unable = w.other_bridge();
    let elsewhere = w.other_bridge().other_project();
    for capable in [&w, &able, &elsewhere] {
        capable.heartbeat().await?;
    }
    unable.heartbeat_with(json!({ "capabilities": ["commands"] })).await?;

    let run = TestRun::new();
    let own = w.report_interactive(run, json!({})).await?.id;
    let by_host = InteractiveReport::about(Subject::card(run.card, 7.try_into()?), "review".parse()?);
    let bridgeless = w.reports().interactive(&w.project, SessionId::random(), &by_host).await?.id;
    assert_fails!(w.send_control(bridgeless, Control::Stop).await, Error::Refused(Refusal::NoBridge));

    // A run takes its usage only once it is closed.
    let usage_of = |id, count| json!({ "runId": id, "processes": vec![usage("estimated", 1.0); count] });
    assert_fails!(w.send_usage(run, usage_of(own, 1)).await, Error::ProcessCountMismatch);

    // A run's own bridge is asked. For a run with no bridge, each bridge of the project that can answer is asked.
    w.close_interactive_of_card(&w.project, run.card).await?;
    for (bridge, runs) in
        [(&w, vec![own, bridgeless]), (&able, vec![bridgeless]), (&unable, vec![]), (&elsewhere, vec![])]
    {
        let commands = bridge.heartbeat().await?.commands;
        assert_eq!(commands.iter().map(|command| command.run).collect::<Vec<_>>(), runs);
    }

    // A request for usage is no person's control, so it cannot be cancelled.
    let command = json!(w.heartbeat().await?.commands[0]);
    assert_like!(command, { "kind": "collect-session-usage", "workKind": null, "runKey": null, "endedAt": at(0) });
    assert_fails!(w.cancel_command(&w.project, own).await, Error::Refused(Refusal::NothingWaits));

    // The usage must have exactly one process, and name a run of the session that it is sent for.
    for mismatch in [usage_of(own, 2), usage_of(bridgeless, 1)] {
        assert_fails!(w.send_usage(run, mismatch).await, Error::ProcessCountMismatch);
    }
    assert_eq!(w.send_usage(run, usage_of(own, 1)).await?.updated, 1);
    assert_like!(w.run_json(own).await?, { "pendingCommand": null, "metrics": { "costMicroUsd": 1_000_000 } });
    Ok(())
}

pub(super) async fn an_interactive_run_can_be_on_any_subject(w: World) -> CaseResult {
    let id = w.report_interactive(TestRun::new(), json!({ "subjectType": "review", "cardNumber": null })).await?.id;
    assert_like!(w.run_json(id).await?, { "kind": "interactive", "subjectType": "review", "cardNumber": null });
    Ok(())
}
