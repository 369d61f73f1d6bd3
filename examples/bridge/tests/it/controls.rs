//! Stops and pauses.
//!
//! The exit code 143 is 128 + SIGTERM.

use std::fs;

use loupe_runs::{
    record::{Actor, CommandState, Control, HoldRequest},
    value::State::*,
};

use crate::support::*;

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_stop_gives_all_that_the_job_started_the_grace_and_then_kills_it() {
    let server = Server::start().await;
    // Both processes leave the job's session. One ignores SIGTERM, and the other needs a moment to tidy up.
    let script = r#"
        (setsid sh -c 'trap "" TERM; echo $$ > stubborn; exec sleep 100' &)
        setsid sh -c 'trap "sleep 0.5; echo > tidied; exit" TERM; echo > ready; sleep 100 & wait' &
        wait"#;
    fs::write(server.path("job"), script).unwrap();
    let wrapper =
        server.shell("sleep 100 >&- 2>&- & echo $! > outsider; exec $WRAPPER run --job a --grace 3 -- sh job");
    let stubborn = server.wait_for_line("stubborn").await;
    server.wait_for_line("ready").await;
    let run = server.wait_for_run("a", Running).await;
    server.runs.control(&server.project, run.id, Control::Stop).await.unwrap();
    assert_eq!(wrapper.wait().await.status.code(), Some(143));

    wait_until_gone(&stubborn).await;
    assert!(server.path("tidied").exists());
    assert!(server.shell("kill $(cat outsider)").wait().await.status.success(), "it was no part of the job");
    let detail = server.runs.run_detail(&server.project, run.id).await.unwrap();
    assert_eq!(
        (detail.history.iter().map(|entry| entry.state).collect(), detail.commands[0].state),
        (vec![Running, Stopping, Stopped], CommandState::Done)
    );
}

#[tokio::test]
async fn a_stop_ends_only_its_own_run_of_a_shared_bridge() {
    let server = Server::start().await;
    let [first, second] =
        ["a", "b"].map(|job| server.wrap(job, &["--heartbeat=1"], "until [ -e go ]; do sleep 0.1; done"));
    let a = server.wait_for_run("a", Running).await;
    let b = server.wait_for_run("b", Running).await;
    assert_eq!(a.bridge, b.bridge);
    server.runs.control(&server.project, a.id, Control::Stop).await.unwrap();
    first.wait().await;
    fs::write(server.path("go"), "").unwrap();
    second.wait().await;
    assert_eq!(history(&server.wait_for_run("b", Succeeded).await), [Running, Succeeded]);
}

#[tokio::test]
async fn a_paused_bridge_holds_a_run_also_at_its_rate_limit() {
    let server = Server::start().await;
    server.wrap("first", &[], "true").wait().await;
    let bridge = server.wait_for_run("first", Succeeded).await.bridge.unwrap();
    server.runs.pause_bridge(&server.project, bridge).await.unwrap();

    let held = server.wrap("held", &["--heartbeat=1"], "true");
    let has_confirmed = async || server.runs.bridges().list(&server.project).await.unwrap()[0].paused;
    wait_until("the bridge says that it is paused", has_confirmed).await;
    // Only heartbeats have this field. They are refused as if the token were over its limit.
    server.intercept(|body| if body["cliVersion"].is_string() { Handling::Reject(429) } else { Handling::Serve });
    let stopped = server.wrap("stopped", &[], "touch ran");
    let run = server.wait_for_run("stopped", Queued).await;
    server.runs.control(&server.project, run.id, Control::Stop).await.unwrap();
    assert_eq!((stopped.wait().await.status.code(), server.path("ran").exists()), (Some(143), false));

    server.intercept(|_| Handling::Serve);
    server.wait_for_run("held", Queued).await;
    server.runs.unpause_bridge(&server.project, bridge).await.unwrap();
    held.wait().await.assert_stderr_has("this bridge is paused");
    assert_eq!(history(&server.wait_for_run("held", Succeeded).await), [Queued, Running, Succeeded]);
}

#[tokio::test]
async fn a_paused_card_holds_only_its_own_runs() {
    let server = Server::start().await;
    server.wrap("first", &["--card=7"], "true").wait().await;
    let card = server.wait_for_run("first", Succeeded).await.subject.id();
    // Unless a card's id is given, it is made from the project and the card's number.
    assert_eq!(card.to_uuid(), uuid::Uuid::new_v5(&server.project.id.to_uuid(), b"7"));
    server.runs.hold_card(&server.project, card, HoldRequest::new(server.project.owner, Actor::Human)).await.unwrap();

    let held = server.wrap("held", &["--card=7", "--heartbeat=1"], "true");
    server.wait_for_run("held", Queued).await;
    assert!(server.wrap("other", &["--card=8"], "true").wait().await.status.success());
    server.runs.release_card(&server.project, card, Actor::Human).await.unwrap();
    held.wait().await.assert_stderr_has("card #7 is paused");
}

#[tokio::test]
async fn a_card_with_a_given_id_is_the_hosts_own() {
    let server = Server::start().await;
    let card = loupe_runs::value::SubjectId::random();
    server.runs.hold_card(&server.project, card, HoldRequest::new(server.project.owner, Actor::Human)).await.unwrap();
    let held = server.wrap("a", &["--card=42", &format!("--card-id={card}"), "--heartbeat=1"], "true");
    assert_eq!(server.wait_for_run("a", Queued).await.subject.id(), card);
    server.runs.release_card(&server.project, card, Actor::Human).await.unwrap();
    held.wait().await.assert_stderr_has("card #42 is paused");
}

#[tokio::test]
async fn a_stop_does_not_wait_for_a_reader_that_has_stalled() {
    let server = Server::start().await;
    let _pipeline = server.shell("$WRAPPER run --job a -- yes | sleep 100");
    server.runs.control(&server.project, server.wait_for_run("a", Running).await.id, Control::Stop).await.unwrap();
    assert!(server.wait_for_run("a", Stopped).await.detail.output.starts_with("y\n"));
}

#[tokio::test]
async fn all_of_a_job_ends_with_a_wrapper_that_is_killed() {
    let server = Server::start().await;
    let script = "(setsid sleep 100 & echo $! > orphan); sleep 100 & echo $! > child; wait";
    let wrapper = server.wrap("tree", &[], script);
    let orphan = server.wait_for_line("orphan").await;
    let child = server.wait_for_line("child").await;
    server.wait_for_run("tree", Running).await;
    wrapper.signal(nix::sys::signal::Signal::SIGKILL);
    wait_until_gone(&child).await;
    wait_until_gone(&orphan).await;
}

#[tokio::test]
async fn a_time_limit_in_months_is_refused() {
    let server = Server::start().await;
    let ended = server.wrap("slip", &["--timeout", "1M"], "touch ran").wait().await;
    ended.assert_stderr_has("in small letters");
    assert!(!server.path("ran").exists());
}

#[tokio::test]
async fn the_success_of_a_command_clears_its_failure_only_on_the_same_machine() {
    let server = Server::start().await;
    let mut needing_attention = Vec::new();
    for (host, code) in [("first", 1), ("second", 0), ("first", 0)] {
        server.shell(&format!("CODE={code} $WRAPPER run --label host={host} -- sh -c 'exit $CODE'")).wait().await;
        needing_attention.push(server.runs.questions().summary(&server.project).await.unwrap().needs_attention);
    }
    assert_eq!(needing_attention, [1, 1, 0]);
}
