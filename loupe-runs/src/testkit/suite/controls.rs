//! Controls, the commands that they send, pauses and holds.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    Error,
    Refusal::*,
    query::{PageRequest, RunFilter},
    record::{Actor, CommandState, Control::*, HoldRequest},
    report::CommandAnswer,
    value::{State::*, *},
};

pub(super) async fn a_command_rides_on_heartbeats_until_it_is_answered(w: World) -> Checked {
    w.beat().await?;
    let job = Job::new();
    let id = w.report_with(job, Running, json!({ "workKind": "fix", "ruleId": "fix-on-red" })).await?.id;
    let stop = w.ask(id, Stop).await?;
    assert_eq!(
        json!(stop),
        json!({
            "type": "bridge.command", "projectId": w.project.id, "subject": { "type": "bridge-command", "id": stop.id },
            "commandId": stop.id, "kind": "stop-run", "bridgeId": w.bridge, "runId": id, "runKey": job.key,
            "sessionId": job.session, "subjectType": "card", "subjectId": job.card, "cardNumber": 7,
            "workRequestId": null, "workKind": "fix", "ruleId": "fix-on-red", "startedAt": at(0), "endedAt": null,
            "expiresAt": at(900), "cause": "person",
            "harness": null, "account": null, "runModel": null,
        }),
    );
    let listed = w.list(&w.project, &RunFilter::default(), PageRequest::default()).await?;
    assert_like!(listed.items[0], { "state": "running", "pendingCommand": { "commandId": stop.id } });

    // Oldest first, though the later one expires sooner; and it outlasts its run.
    w.upkeep().update_flags(|flags| flags.command_ttl_minutes = 1).await?;
    let later = w.ask(w.job_in(Queued).await?.1, Stop).await?;
    w.report(job, Failed).await?;
    assert_eq!(w.beat().await?.commands, [stop.clone(), later.clone()]);
    let refusal = CommandAnswer::refused(Some("it has ended".parse()?));
    for stranger in [w.other_bridge(), w.other_account()] {
        assert_eq!(stranger.beat().await?.commands, []);
        let answered = w.bridges().answer_command(stranger.project.owner, stranger.bridge, stop.id, &refusal).await;
        assert_fails!(answered, Error::CommandNotFound);
    }

    for answer in [refusal, CommandAnswer::done(None)] {
        w.clock.advance_seconds(5);
        assert_eq!(
            w.bridges().answer_command(w.project.owner, w.bridge, stop.id, &answer).await?.state,
            CommandState::Refused
        );
    }
    assert_eq!(w.beat().await?.commands, [later]);
    assert_like!(w.shown(id).await?, {
        "pendingCommand": null,
        "commands": [{ "state": "refused", "reason": "it has ended", "requestedAt": at(0), "settledAt": at(5) }],
    });
    Ok(())
}

pub(super) async fn a_command_is_cancelled_or_expires_and_so_frees_its_run(w: World) -> Checked {
    w.beat().await?;
    w.upkeep().update_flags(|flags| flags.command_ttl_minutes = 0).await?;
    let id = w.report_with(Job::new(), Failed, json!({ "sessionId": SessionId::random() })).await?.id;
    assert_fails!(w.cancel_command(&w.project, id).await, Error::Refused(NothingWaits));
    w.ask(id, Resume).await?;
    assert_eq!(w.cancel_command(&w.project, id).await?.state, CommandState::Cancelled);
    assert_eq!(w.beat().await?.commands, []);

    w.ask(id, Resume).await?;
    w.clock.advance_seconds(899);
    assert_eq!((w.expire_commands().await?, w.beat().await?.commands.len()), (0, 1));
    w.clock.advance_seconds(1);
    assert_eq!(w.beat().await?.commands, []);
    assert_fails!(w.ask(id, Resume).await, Error::Refused(CommandWaits));
    assert_eq!((w.expire_commands().await?, w.expire_commands().await?), (1, 0));

    w.ask(id, Resume).await?;
    assert_like!(w.shown(id).await?["commands"], [
        { "state": "cancelled", "settledAt": at(0) },
        { "state": "expired", "settledAt": at(900) },
        { "state": "pending", "kind": "resume-run" },
    ]);
    Ok(())
}

pub(super) async fn a_control_that_does_not_apply_names_the_first_reason(w: World) -> Checked {
    let command = w.report_with(Job::new(), Failed, json!({ "kind": "command" })).await?.id;
    let running_command = w.report_with(Job::new(), Running, json!({ "kind": "command" })).await?.id;
    let (job, worker) = w.job_in(Running).await?;
    let interactive = w.launch(job, json!({})).await?.id;
    let held = w.report_with(job.again(), Failed, json!({ "sessionId": job.session })).await?.id;
    w.hold(job.card).await?;
    // The same bridge id, of another account.
    w.other_account().beat().await?;

    for (run, control, reason) in [
        (interactive, Stop, Interactive),
        (command, Stop, CannotStop),
        (command, Resume, NoSession),
        (worker, Resume, CannotResume),
        (held, Resume, CardHeld),
        (held, Rerun, NotACommandRun),
        (running_command, Rerun, CannotRerun),
        (worker, Stop, BridgeNotConnected),
    ] {
        assert_eq!(w.ask(run, control).await.unwrap_err().to_string(), reason.to_string());
    }
    assert_fails!(w.other_project().ask(worker, Stop).await, Error::RunNotFound);

    for (capabilities, available) in [
        (&["rerun-command"][..], [&[][..], &[]]),
        (&["commands"], [&[Stop], &[]]),
        (&["commands", "rerun-command"], [&[Stop], &[Rerun]]),
    ] {
        w.beat_with(json!({ "capabilities": capabilities })).await?;
        for (id, available) in [worker, command].into_iter().zip(available) {
            assert_eq!(w.available_controls(&w.project, &w.run(&w.project, id).await?).await?, available);
        }
    }
    assert_like!(w.ask(command, Rerun).await?, { "kind": "rerun-command", "sessionId": null });
    w.release_card(&w.project, job.card, Actor::Human).await?;
    w.ask(held, Resume).await?;
    Ok(())
}

pub(super) async fn a_pause_reaches_the_bridge_and_never_expires(w: World) -> Checked {
    let pause = async |paused| {
        if paused { w.pause_bridge(&w.project, w.bridge).await } else { w.unpause_bridge(&w.project, w.bridge).await }
    };
    assert_fails!(pause(false).await, Error::Refused(BridgeNotConnected));
    w.beat_with(json!({})).await?;
    assert_fails!(pause(true).await, Error::Refused(BridgeCannotPause));
    w.beat().await?;
    assert_fails!(w.unpause_bridge(&w.other_project().project, w.bridge).await, Error::BridgeNotInProject);

    pause(true).await?;
    w.clock.advance_seconds(400 * DAY);
    w.purge().await?;
    assert!(w.beat_with(json!({ "capabilities": [] })).await?.paused);
    let (_, id) = w.job_in(Queued).await?;
    let status = w.controls().standing(&w.project, id).await?.bridge.unwrap();
    assert_like!(status, { "pauseRequested": true, "paused": false });

    // Neither a repeat nor an unpause needs the capability.
    pause(true).await?;
    pause(false).await?;
    assert!(!w.beat().await?.paused);
    Ok(())
}

pub(super) async fn a_card_has_one_hold_and_holds_are_listed_oldest_first(w: World) -> Checked {
    let (other, cards) = (w.other_project(), [(); 3].map(|()| SubjectId::random()));
    assert!(w.hold(cards[0]).await? && other.hold(cards[1]).await? && w.hold(cards[2]).await?);
    w.clock.advance_seconds(5);
    assert!(!w.hold_card(&w.project, cards[0], HoldRequest::new(AccountId::random(), Actor::Agent)).await?);
    let first = w.controls().card_hold(&w.project, cards[0]).await?.unwrap();
    assert_eq!((first.held_by, first.held_at), (Some(w.project.owner), at(0)));

    assert!(!w.release_card(&w.project, cards[1], Actor::Human).await?);
    assert!(w.release_card(&w.project, cards[0], Actor::Human).await?);
    assert_eq!(w.controls().card_hold(&w.project, cards[0]).await?, None);
    w.hold(cards[0]).await?;
    let holds = w.bridges().card_holds(&[w.project.id, other.project.id]).await?;
    assert_eq!(holds.iter().map(|hold| hold.card).collect::<Vec<_>>(), [cards[1], cards[2], cards[0]]);
    Ok(())
}

pub(super) async fn a_run_is_resumed_once_unless_that_never_started(w: World) -> Checked {
    w.beat().await?;
    let (job, id) = w.job_in(Running).await?;
    w.report(job, Failed).await?;
    for (state, refusal) in [(NotStarted, None), (Dropped, None), (Succeeded, Some(AlreadyResumed))] {
        let started_at = (state == Succeeded).then(|| at(0));
        w.report_with(job.again(), state, json!({ "continues": job.key, "startedAt": started_at })).await?;
        assert_eq!(w.controls().refusal(&w.project, id, Resume).await?, refusal, "{state}");
    }
    assert_fails!(w.ask(id, Resume).await, Error::Refused(AlreadyResumed));

    // It has run if it has a start or an outcome, even without the other.
    for (state, started_at) in [(Stopped, Some(at(0))), (Failed, None)] {
        let job = Job::new();
        let id = w.report_with(job, Failed, json!({ "sessionId": job.session })).await?.id;
        w.report_with(job.again(), state, json!({ "continues": job.key, "startedAt": started_at })).await?;
        assert_fails!(w.ask(id, Resume).await, Error::Refused(AlreadyResumed));
    }
    Ok(())
}
