//! Interactive runs, and the collection of their usage.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    Error, Refusal,
    answer::Receipt,
    record::Control,
    report::InteractiveReport,
    value::{State::*, *},
};

pub(super) async fn an_interactive_run_opens_once_and_never_reopens(w: World) -> Checked {
    let job = Job::new();
    let Receipt { id, is_new } = w.launch(job, json!({ "at": at(-50), "harness": "codex" })).await?;
    assert!(is_new);
    w.clock.advance_seconds(30);
    assert!(w.controls().close_interactive(&w.project, id).await?);
    w.clock.advance_seconds(30);
    assert!(!w.controls().close_interactive(&w.project, id).await?);

    let repeat = w.other_bridge().launch(job, json!({ "workKind": "Other", "model": "gpt" })).await?;
    assert_eq!(repeat, Receipt { id, is_new: false });
    assert_like!(w.shown(id).await?, {
        "kind": "interactive", "runKey": null, "bridgeId": w.bridge, "workKind": "Pair on it", "state": "closed",
        "startedAt": at(0), "endedAt": at(30), "harness": "codex", "model": "gpt", "metrics": { "concurrentRuns": 1 },
        "history": [{ "state": "running", "at": at(0) }, { "state": "closed", "at": at(30) }],
    });

    let failure = json!({ "state": "not-started", "at": at(-5), "failureReason": "no terminal" });
    let failed = w.launch(Job { card: SubjectId::random(), ..job }, failure).await?.id;
    assert!(!w.controls().close_interactive(&w.project, failed).await?);
    assert_like!(w.shown(failed).await?, {
        "sessionId": job.session, "startedAt": null, "endedAt": at(-5), "reason": "no terminal",
        "history": [{ "state": "not-started", "at": at(-5) }],
    });
    Ok(())
}

pub(super) async fn closing_a_card_closes_its_interactive_runs_and_no_other(w: World) -> Checked {
    let (job, worker) = w.job_in(Running).await?;
    let elsewhere = w.launch(Job::new(), json!({})).await?.id;
    for _ in 0..2 {
        w.launch(Job { session: SessionId::random(), ..job }, json!({})).await?;
    }
    for closed in [2, 0] {
        assert_eq!(w.close_interactive_of_card(&w.project, job.card).await?, closed);
    }
    assert_fails!(w.controls().close_interactive(&w.project, worker).await, Error::RunNotFound);
    assert_eq!(w.listed(|filter| filter.states = vec![Running]).await?, [elsewhere, worker]);
    Ok(())
}

pub(super) async fn closing_asks_the_bridges_that_can_hold_the_transcript_for_usage(w: World) -> Checked {
    let (able, unable, astray) = (w.other_bridge(), w.other_bridge(), w.other_bridge().other_project());
    for capable in [&w, &able, &astray] {
        capable.beat().await?;
    }
    unable.beat_with(json!({ "capabilities": ["commands"] })).await?;

    let job = Job::new();
    let own = w.launch(job, json!({})).await?.id;
    let by_host = InteractiveReport::about(Subject::card(job.card, 7.try_into()?), "review".parse()?);
    let bridgeless = w.reports().interactive(&w.project, SessionId::random(), &by_host).await?.id;
    assert_fails!(w.ask(bridgeless, Control::Stop).await, Error::Refused(Refusal::NoBridge));
    let report = |run, count| json!({ "runId": run, "processes": vec![usage("estimated", 1.0); count] });
    assert_fails!(w.send_usage(job, report(own, 1)).await, Error::ProcessCountMismatch);
    w.close_interactive_of_card(&w.project, job.card).await?;

    for (bridge, runs) in [(&w, &[own, bridgeless][..]), (&able, &[bridgeless]), (&unable, &[]), (&astray, &[])] {
        assert_eq!(bridge.beat().await?.commands.iter().map(|command| command.run).collect::<Vec<_>>(), runs);
    }
    let asked = json!(w.beat().await?.commands[0]);
    assert_like!(asked, { "kind": "collect-session-usage", "workKind": null, "runKey": null, "endedAt": at(0) });
    assert_fails!(w.cancel_command(&w.project, own).await, Error::Refused(Refusal::NothingWaits));

    for mismatch in [report(own, 2), report(bridgeless, 1)] {
        assert_fails!(w.send_usage(job, mismatch).await, Error::ProcessCountMismatch);
    }
    assert_eq!(w.send_usage(job, report(own, 1)).await?.updated, 1);
    assert_like!(w.shown(own).await?, { "pendingCommand": null, "metrics": { "costMicroUsd": 1_000_000 } });
    Ok(())
}
