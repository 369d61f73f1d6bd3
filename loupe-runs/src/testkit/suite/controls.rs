//! Controls, the commands that they send, pauses and holds.
//!
//! A *control* is what a person does to a run, such as a stop, and it reaches the run's bridge as a *command*. A *hold*
//! pauses the agents on a card. A bridge takes commands only once it has sent a heartbeat.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error,
    Refusal::*,
    query::{PageRequest, RunFilter},
    record::{
        Actor, CommandState,
        Control::{self, *},
        HoldRequest,
    },
    report::CommandAnswer,
    value::{State::*, *},
};

/// The seconds after which a command expires by default.
const COMMAND_LIFETIME: i64 = 15 * 60;

pub(super) async fn a_command_comes_with_each_heartbeat_until_it_is_answered(w: World) -> CaseResult {
    w.heartbeat().await?;
    let run = TestRun::new();
    let id = w.report_with(run, Running, json!({ "workKind": "fix", "ruleId": "fix-on-red" })).await?.id;
    let stop = w.send_control(id, Stop).await?;
    assert_eq!(
        json!(stop),
        json!({
            "type": "bridge.command", "projectId": w.project.id, "subject": { "type": "bridge-command", "id": stop.id },
            "commandId": stop.id, "kind": "stop-run", "bridgeId": w.bridge, "runId": id, "runKey": run.key,
            "sessionId": run.session, "subjectType": "card", "subjectId": run.card, "cardNumber": 7,
            "workRequestId": null, "workKind": "fix", "ruleId": "fix-on-red", "startedAt": at(0), "endedAt": null,
            "expiresAt": at(COMMAND_LIFETIME), "cause": "person",
            "harness": null, "account": null, "runModel": null,
        }),
    );

    let listed = w.list(&w.project, &RunFilter::default(), PageRequest::default()).await?;
    assert_like!(listed.items[0], { "state": "running", "pendingCommand": { "commandId": stop.id } });

    // The older command comes first, though its run has ended and the later one expires sooner.
    w.upkeep().update_flags(|flags| flags.command_ttl_minutes = 1).await?;
    let (_, queued) = w.new_run(Queued).await?;
    let later = w.send_control(queued, Stop).await?;
    w.report(run, Failed).await?;
    assert_eq!(w.heartbeat().await?.commands, [stop.clone(), later.clone()]);

    let refusal = CommandAnswer::refused(Some("it has ended".parse()?));
    for stranger in [w.other_bridge(), w.other_account()] {
        assert_eq!(stranger.heartbeat().await?.commands, []);
        let answered = w.bridges().answer_command(stranger.project.owner, stranger.bridge, stop.id, &refusal).await;
        assert_fails!(answered, Error::CommandNotFound);
    }

    // Only the first answer counts.
    for answer in [refusal, CommandAnswer::done(None)] {
        w.clock.advance_seconds(5);
        let settled = w.bridges().answer_command(w.project.owner, w.bridge, stop.id, &answer).await?;
        assert_eq!(settled.state, CommandState::Refused);
    }
    assert_eq!(w.heartbeat().await?.commands, [later]);
    assert_like!(w.run_json(id).await?, {
        "pendingCommand": null,
        "commands": [{ "state": "refused", "reason": "it has ended", "requestedAt": at(0), "settledAt": at(5) }],
    });
    Ok(())
}

pub(super) async fn a_command_is_cancelled_or_expires_and_so_frees_its_run(w: World) -> CaseResult {
    w.heartbeat().await?;
    // A lifetime of 0 reads as the default of 15 minutes.
    w.upkeep().update_flags(|flags| flags.command_ttl_minutes = 0).await?;
    let id = w.report_with(TestRun::new(), Failed, json!({ "sessionId": SessionId::random() })).await?.id;
    assert_fails!(w.cancel_command(&w.project, id).await, Error::Refused(NothingWaits));

    w.send_control(id, Resume).await?;
    assert_eq!(w.cancel_command(&w.project, id).await?.state, CommandState::Cancelled);
    assert_eq!(w.heartbeat().await?.commands, []);

    w.send_control(id, Resume).await?;
    w.clock.advance_seconds(COMMAND_LIFETIME - 1);
    assert_eq!(w.expire_commands().await?, 0);
    assert_eq!(w.heartbeat().await?.commands.len(), 1);

    // Once its time is up the command is no longer sent, but it holds the run's place until the pass expires it.
    w.clock.advance_seconds(1);
    assert_eq!(w.heartbeat().await?.commands, []);
    assert_fails!(w.send_control(id, Resume).await, Error::Refused(CommandWaits));
    assert_eq!(w.expire_commands().await?, 1);
    assert_eq!(w.expire_commands().await?, 0);

    w.send_control(id, Resume).await?;
    assert_like!(w.run_json(id).await?["commands"], [
        { "state": "cancelled", "settledAt": at(0) },
        { "state": "expired", "settledAt": at(COMMAND_LIFETIME) },
        { "state": "pending", "kind": "resume-run" },
    ]);
    Ok(())
}

pub(super) async fn a_control_that_does_not_apply_names_the_first_reason(w: World) -> CaseResult {
    let command = w.report_with(TestRun::new(), Failed, json!({ "kind": "command" })).await?.id;
    let running_command = w.report_with(TestRun::new(), Running, json!({ "kind": "command" })).await?.id;
    let (run, worker) = w.new_run(Running).await?;
    let interactive = w.report_interactive(run, json!({})).await?.id;
    let held = w.report_with(run.successor(), Failed, json!({ "sessionId": run.session })).await?.id;
    w.hold(run.card).await?;
    // Only a bridge of another account, which has the same id, is connected.
    w.other_account().heartbeat().await?;

    for (id, control, reason) in [
        (interactive, Stop, Interactive),
        (command, Stop, CannotStop),
        (command, Resume, NoSession),
        (worker, Resume, CannotResume),
        (held, Resume, CardHeld),
        (held, Rerun, NotACommandRun),
        (running_command, Rerun, CannotRerun),
        (worker, Stop, BridgeNotConnected),
    ] {
        assert_eq!(w.send_control(id, control).await.unwrap_err().to_string(), reason.to_string());
    }
    assert_fails!(w.other_project().send_control(worker, Stop).await, Error::RunNotFound);

    // Once the bridge is connected, its capabilities decide.
    for (capabilities, for_worker, for_command) in [
        (vec!["rerun-command"], vec![], vec![]),
        (vec!["commands"], vec![Stop], vec![]),
        (vec!["commands", "rerun-command"], vec![Stop], vec![Rerun]),
    ] {
        w.heartbeat_with(json!({ "capabilities": capabilities })).await?;
        assert_eq!(available_controls(&w, worker).await?, for_worker);
        assert_eq!(available_controls(&w, command).await?, for_command);
    }
    assert_like!(w.send_control(command, Rerun).await?, { "kind": "rerun-command", "sessionId": null });

    // Without the hold, nothing speaks against the resume.
    w.release_card(&w.project, run.card, Actor::Human).await?;
    w.send_control(held, Resume).await?;
    Ok(())
}

pub(super) async fn a_pause_reaches_the_bridge_and_never_expires(w: World) -> CaseResult {
    let pause = async || w.pause_bridge(&w.project, w.bridge).await;
    let unpause = async || w.unpause_bridge(&w.project, w.bridge).await;
    assert_fails!(unpause().await, Error::Refused(BridgeNotConnected));

    w.heartbeat_with(json!({})).await?;
    assert_fails!(pause().await, Error::Refused(BridgeCannotPause));

    w.heartbeat().await?;
    assert_fails!(w.unpause_bridge(&w.other_project().project, w.bridge).await, Error::BridgeNotInProject);

    // The sweep forgets a bridge that has been silent for a year, unless it is paused.
    pause().await?;
    w.clock.advance_seconds(400 * DAY);
    w.sweep().await?;
    assert!(w.heartbeat_with(json!({ "capabilities": [] })).await?.paused);

    // The status has `paused` only once the bridge itself says so in a heartbeat.
    let (_, id) = w.new_run(Queued).await?;
    let status = w.controls().standing(&w.project, id).await?.bridge.unwrap();
    assert_like!(status, { "pauseRequested": true, "paused": false });

    // Neither a repeat nor an unpause needs the capability.
    pause().await?;
    unpause().await?;
    assert!(!w.heartbeat().await?.paused);
    Ok(())
}

pub(super) async fn a_card_has_one_hold_and_holds_are_listed_oldest_first(w: World) -> CaseResult {
    let other = w.other_project();
    let [first, in_other_project, last] = std::array::from_fn(|_| SubjectId::random());
    assert!(w.hold(first).await?);
    assert!(other.hold(in_other_project).await?);
    assert!(w.hold(last).await?);

    // A second hold on a card changes nothing.
    w.clock.advance_seconds(5);
    assert!(!w.hold_card(&w.project, first, HoldRequest::new(AccountId::random(), Actor::Agent)).await?);

    let hold = w.controls().card_hold(&w.project, first).await?.unwrap();
    assert_eq!(hold.held_by, Some(w.project.owner));
    assert_eq!(hold.held_at, at(0));

    assert!(!w.release_card(&w.project, in_other_project, Actor::Human).await?);
    assert!(w.release_card(&w.project, first, Actor::Human).await?);
    assert_eq!(w.controls().card_hold(&w.project, first).await?, None);

    // A card that is held again after its release has the newest hold.
    w.hold(first).await?;
    let holds = w.bridges().card_holds(&[w.project.id, other.project.id]).await?;
    assert_eq!(holds.iter().map(|hold| hold.card).collect::<Vec<_>>(), [in_other_project, last, first]);
    Ok(())
}

pub(super) async fn a_run_can_be_resumed_again_only_if_no_resume_of_it_has_started(w: World) -> CaseResult {
    w.heartbeat().await?;
    let (run, id) = w.new_run(Running).await?;
    w.report(run, Failed).await?;
    for (state, started_at, refusal) in
        [(NotStarted, None, None), (Dropped, None, None), (Succeeded, Some(at(0)), Some(AlreadyResumed))]
    {
        w.report_with(run.successor(), state, json!({ "continues": run.key, "startedAt": started_at })).await?;
        assert_eq!(w.controls().refusal(&w.project, id, Resume).await?, refusal, "{state}");
    }
    assert_fails!(w.send_control(id, Resume).await, Error::Refused(AlreadyResumed));

    // A resume has started if it has a start or an outcome, even without the other.
    for (state, started_at) in [(Stopped, Some(at(0))), (Failed, None)] {
        let run = TestRun::new();
        let id = w.report_with(run, Failed, json!({ "sessionId": run.session })).await?.id;
        w.report_with(run.successor(), state, json!({ "continues": run.key, "startedAt": started_at })).await?;
        assert_fails!(w.send_control(id, Resume).await, Error::Refused(AlreadyResumed));
    }
    Ok(())
}

pub(super) async fn a_command_names_the_harness_the_account_and_the_model_of_its_run(w: World) -> CaseResult {
    w.heartbeat().await?;
    let harness = json!({ "harness": "codex", "account": "work", "model": "gpt" });
    let id = w.report_with(TestRun::new(), Running, harness).await?.id;
    assert_like!(w.send_control(id, Stop).await?, { "harness": "codex", "account": "work", "runModel": "gpt" });
    Ok(())
}

pub(super) async fn the_bridge_of_a_former_owner_gets_no_commands(w: World) -> CaseResult {
    // From here on `w` is the former owner, whose bridge still reports.
    let new_owner = w.transfer_project();
    w.heartbeat().await?;
    let (run, failed) = w.new_run(Running).await?;
    let (_, running) = w.new_run(Running).await?;
    w.report(run, Failed).await?;
    w.send_control(running, Stop).await?;

    assert_fails!(new_owner.send_control(failed, Resume).await, Error::Refused(BridgeNotConnected));
    assert_eq!(available_controls(&new_owner, failed).await?, []);
    assert_eq!(w.heartbeat().await?.commands, []);

    // Now the machine has changed hands too.
    new_owner.heartbeat().await?;
    let resume = new_owner.send_control(failed, Resume).await?;
    assert_eq!(new_owner.heartbeat().await?.commands, [resume]);
    Ok(())
}

async fn available_controls(w: &World, id: RunId) -> CaseResult<Vec<Control>> {
    let run = w.run(&w.project, id).await?;
    Ok(w.available_controls(&w.project, &run).await?)
}
