//! How the run of a prompt takes its events, and how it closes.

use crate::{
    engine::{
        fixtures::{at, cached, project},
        telemetry::{
            prompts::Outline,
            run::{RunEvents, SessionInfo, close, create, hand_to_parent, settle},
        },
    },
    record::{FailedRequest, Lane, Request, Run},
    value::{Cause, Labels, RunKey, State},
};

fn failure(second: i64, cause: Cause) -> FailedRequest {
    FailedRequest { at: at(second), cause }
}

/// The open run of a prompt that began at second 0, after a request at second 10 has arrived at second 20.
fn run_with(failure: Option<FailedRequest>) -> Run {
    let info = SessionInfo { harness: "codex".parse().unwrap(), session: "s".parse().unwrap(), labels: Labels::new() };
    let outline = Outline { started_at: at(0), is_prompted: true, next_prompt_at: None };
    let mut run = create(&project(), RunKey::random(), &info, &outline, at(0));
    let has_new_requests = true;
    settle(&mut run, &outline, &RunEvents { requests: vec![cached(10, 0, 1)], failure }, has_new_requests, at(20));
    run
}

#[test]
fn the_latest_failure_is_kept_and_of_two_at_once_the_first() {
    let mut events = RunEvents::default();
    assert!(events.is_empty());
    for (second, cause) in [(1, Cause::network()), (3, Cause::auth()), (3, Cause::provider()), (2, Cause::network())] {
        events.add_failure(failure(second, cause));
    }
    assert_eq!(events.failure, Some(failure(3, Cause::auth())));
}

#[test]
fn a_subagents_own_conversation_becomes_a_thread_of_its_parent() {
    for (lane, expected) in [(Lane::Main, Lane::Subagent), (Lane::Compaction, Lane::Compaction)] {
        let mut request = Request { lane, ..cached(0, 0, 1) };
        hand_to_parent(&mut request, &"child".parse().unwrap());
        assert_eq!((request.lane, request.thread.as_deref()), (expected, Some("child")));
    }
}

#[test]
fn a_new_request_puts_off_the_end_for_silence() {
    // Silence counts from the request's arrival, and not from its own time, which is second 10.
    assert_eq!(run_with(None).detail.last_heard.unwrap().at, at(20));
}

#[test]
fn only_a_later_request_undoes_a_failure() {
    // The run's one request is at second 10.
    for (failed_at, expected) in [(9, State::Succeeded), (10, State::Failed)] {
        let mut run = run_with(Some(failure(failed_at, Cause::auth())));
        close(&mut run, at(400));
        assert_eq!(run.state, expected, "{failed_at}");
    }
}

#[test]
fn a_failure_calls_for_attention_unless_it_is_over_an_hour_old() {
    for (closed_at, expected) in [(10 + 3600, true), (10 + 3601, false)] {
        let mut run = run_with(Some(failure(10, Cause::auth())));
        close(&mut run, at(closed_at));
        assert_eq!(run.calls_for_attention(), expected, "{closed_at}");
    }
}
