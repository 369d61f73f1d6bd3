//! State reports, and the one-time report of an old bridge.
//!
//! Unless a case gives other fields, a report is about the card 7, its run starts at `at(0)` and ends at `at(60)`, and
//! a failure has the exit code 1. A `usage` has 1200 tokens of input.

use serde_json::json;

use super::{CaseResult, instrumented_store::Traffic, world::*};
use crate::{
    Error,
    answer::Receipt,
    report::OneTimeReport,
    value::{State::*, *},
};

pub(super) async fn a_run_keeps_all_that_its_reports_say(w: World) -> CaseResult {
    let run = TestRun::new();
    let work = json!({ "workRequestId": WorkRequestId::random(), "workKind": "fix", "ruleId": "fix-on-red" });
    let start = json!({
        "sessionId": run.session, "startedAt": at(5), "workerPool": "default",
        "harness": "codex", "account": "work", "model": "gpt", "harnessSessionId": "thread:1",
        "experiment": "impl-model", "variant": "a", "requestedModel": "gpt-6", "switchedFrom": "b",
    });
    let end = json!({
        "endedAt": at(65), "exitCode": 0, "hasResult": true, "resultStatus": "blocked", "resultReason": "stacked",
        "resultFields": { "pr": 12, "note": null }, "resumeSkipped": "card_moved", "usage": usage("reported", 0.4321),
        "output": "first\n \u{1b}[31mlast\u{1b}[0m \n\n",
    });
    let id = w.report_with(run, Queued, work.clone()).await?.id;
    w.clock.advance_seconds(7);

    // This time is `at(5)` in another zone, with a fraction that is dropped.
    w.report_with(run, Running, with(start.clone(), json!({ "at": "2026-09-13T12:00:05.9+02:00" }))).await?;
    w.report_with(run, Blocked, with(end.clone(), json!({ "at": at(65), "peakContextTokens": 9000 }))).await?;

    // Another replica reads the run back. Its `reason` is the last line of its output, without escape codes.
    let shown = w.rival().run_json(id).await?;
    assert_like!(shown, with(work, with(start, end)));
    assert_like!(shown, {
        "id": id, "runKey": run.key, "projectId": w.project.id, "bridgeId": w.bridge, "kind": "worker",
        "state": "blocked", "subjectType": "card", "subjectId": run.card, "cardNumber": 7, "receivedAt": at(0),
        "failureReason": null, "continues": null, "reason": "last", "series": [id], "pendingCommand": null,
        "metrics": { "durationMs": 60_000, "costMicroUsd": 432_100, "tokensIn": 1200, "peakContextTokens": 9000 },
        "history": [
            { "state": "queued", "at": at(0), "receivedAt": at(0) },
            { "state": "running", "at": at(5), "receivedAt": at(7) },
            { "state": "blocked", "at": at(65), "receivedAt": at(7) },
        ],
    });
    Ok(())
}

pub(super) async fn a_retried_report_costs_one_read_and_changes_nothing(w: World) -> CaseResult {
    for &state in State::ALL.iter().filter(|state| state.is_set_by_bridge()) {
        let (run, id) = w.new_run(state).await?;
        w.clock.advance_seconds(1);
        w.store.reset_traffic();
        assert_eq!(w.report(run, state).await?, Receipt { id, is_new: false });
        assert_eq!(w.store.take_traffic(), Traffic { gets: 1, ..Traffic::default() });
        assert_eq!(w.state(id).await?, state);
        assert_eq!(w.history(id).await?, [state]);
    }
    Ok(())
}

pub(super) async fn late_reports_fill_gaps_and_never_move_a_run_back(w: World) -> CaseResult {
    let run = TestRun::new();
    let id = w.report_with(run, Failed, json!({ "output": "boom", "workerPool": "a", "model": "m1" })).await?.id;

    // Only the first report sets the work kind, the card and the kind. A later one can add a start and an experiment.
    let late = json!({ "workKind": "fix", "cardNumber": 8, "kind": "command", "experiment": "e", "variant": "a" });
    assert!(w.report_with(run, Running, late).await?.is_new);

    // A second outcome gets a row of history, and sets nothing.
    let second_outcome = json!({ "output": "fine", "endedAt": at(99), "usage": usage("reported", 1.0) });
    assert!(w.report_with(run, Succeeded, second_outcome).await?.is_new);

    // The first session, start and experiment stay, while the last pool and harness win.
    let repeat = json!({
        "sessionId": SessionId::random(), "startedAt": at(9), "workerPool": "b", "harness": "codex",
        "experiment": "f", "variant": "b",
    });
    assert!(!w.report_with(run, Running, repeat).await?.is_new);

    assert_eq!(w.history(id).await?, [Failed, Running, Succeeded]);
    assert_like!(w.run_json(id).await?, {
        "state": "failed", "exitCode": 1, "output": "boom", "endedAt": at(60), "usage": null,
        "workKind": null, "cardNumber": 7, "kind": "worker",
        "sessionId": run.session, "startedAt": at(0), "experiment": "e", "variant": "a",
        "workerPool": "b", "harness": "codex", "model": "m1", "metrics": { "concurrentRuns": 1 },
    });
    Ok(())
}

pub(super) async fn each_state_and_kind_keeps_only_its_own_fields(w: World) -> CaseResult {
    let many_fields = json!({
        "at": at(30), "sessionId": SessionId::random(), "startedAt": at(0), "harness": "codex", "output": "text",
        "usage": usage("estimated", 1.0),
    });

    // A stop has no exit code, and ends at its report's time if it names no end. A dropped run and one that never
    // started did no work. A command run has no agent.
    for (state, own_fields, expected) in [
        (
            Stopped,
            json!({ "exitCode": 3 }),
            json!({ "endedAt": at(30), "output": "text", "exitCode": null, "usage": { "source": "estimated" } }),
        ),
        (Dropped, json!({ "endedAt": at(9) }), json!({ "endedAt": null, "output": "", "usage": null })),
        (NotStarted, json!({}), json!({ "sessionId": null, "startedAt": null, "reason": "no such program" })),
        (
            Succeeded,
            json!({ "kind": "command", "hasResult": false }),
            json!({ "hasResult": null, "sessionId": null, "usage": null, "harness": null, "startedAt": at(0) }),
        ),
    ] {
        let id = w.report_with(TestRun::new(), state, with(many_fields.clone(), own_fields)).await?.id;
        assert_like!(w.run_json(id).await?, expected);
    }
    Ok(())
}

pub(super) async fn a_run_is_known_by_its_project_its_bridge_and_its_key(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let elsewhere = w.other_project();
    let of_other_project = elsewhere.report(run, Failed).await?.id;
    assert_eq!(w.run(&w.project, run.key).await?.id, id);
    assert_eq!(w.run(&elsewhere.project, run.key).await?.id, of_other_project);
    assert_fails!(w.run(&w.project, of_other_project).await, Error::RunNotFound);

    // Once two bridges of a project have used a key, it names no run by itself.
    let of_other_bridge = w.other_bridge().report(run, Queued).await?.id;
    assert_eq!(w.state(id).await?, Running);
    assert_eq!(w.state(of_other_bridge).await?, Queued);
    assert_fails!(w.run(&w.project, run.key).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn resumes_form_a_series_within_one_bridge(w: World) -> CaseResult {
    let continuing = |parent: TestRun| json!({ "continues": parent.key });
    let (first, root) = w.new_run(Unfinished).await?;
    let second = first.successor();
    let child = w.report_with(second, Failed, continuing(first)).await?.id;
    let grandchild = w.report_with(first.successor(), Queued, continuing(second)).await?.id;
    let sibling = w.report_with(first.successor(), Queued, continuing(first)).await?.id;
    let series = [root, child, grandchild, sibling];
    for (id, parent) in series.into_iter().zip([None, Some(root), Some(child), Some(root)]) {
        assert_like!(w.run_json(id).await?, { "continues": parent, "series": series });
    }

    // No run is linked to a parent of another bridge, to itself, or to a parent that arrives after it.
    let itself = TestRun::new();
    let early = TestRun::new();
    let late = TestRun::new();
    let unlinked = [
        w.other_bridge().report_with(TestRun::new(), Queued, continuing(first)).await?.id,
        w.report_with(itself, Queued, continuing(itself)).await?.id,
        w.report_with(early, Queued, continuing(late)).await?.id,
    ];
    w.report(late, Failed).await?;
    w.report_with(early, Running, continuing(late)).await?;
    for id in unlinked {
        assert_like!(w.run_json(id).await?, { "continues": null, "series": [id] });
    }
    Ok(())
}

pub(super) async fn an_old_bridge_reports_a_whole_run_once(w: World) -> CaseResult {
    let run = TestRun::new();
    let report = |start, fields| {
        let common = json!({
            "bridgeId": w.bridge, "cardId": run.card, "cardNumber": 7, "ruleName": " fix ", "sessionId": run.session,
            "startedAt": at(start), "endedAt": at(60), "output": "",
        });
        parsed(OneTimeReport::from_json, &with(common, fields))
    };
    let Receipt { id, is_new } = w.reports().one_time(&w.project, &report(0, json!({ "exitCode": 2 }))).await?;
    assert!(is_new);

    // A one-time report has no key, so its card and its start name its run. A retry changes nothing.
    let retry = report(0, json!({ "exitCode": 0 }));
    assert_eq!(w.reports().one_time(&w.project, &retry).await?, Receipt { id, is_new: false });
    assert_like!(w.run_json(id).await?, {
        "state": "failed", "exitCode": 2, "workKind": "fix", "sessionId": run.session,
        "history": [{ "state": "running", "at": at(0) }, { "state": "failed", "at": at(60) }],
    });

    // Another start makes another run. A rule's name is the work kind only if it is a slug, which " fix " is once it is
    // trimmed, and "Fix it" is not.
    let never_ran = report(1, json!({ "failureReason": "no claude", "ruleName": "Fix it" }));
    let id = w.reports().one_time(&w.project, &never_ran).await?.id;
    assert_like!(w.run_json(id).await?, {
        "workKind": null, "sessionId": null, "startedAt": null, "history": [{ "state": "not-started" }],
    });
    Ok(())
}

pub(super) async fn a_reason_is_the_last_line_of_output_as_a_terminal_shows_it(w: World) -> CaseResult {
    // A progress bar redraws one line until that is longer than the 300 characters of a reason.
    let output = "\rfetching 2% [#   ]".repeat(31) + "\rerror: the disk is full\r\n";
    let id = w.report_success(TestRun::new(), (0, 1), json!({ "output": output })).await?;
    assert_eq!(w.run_json(id).await?["reason"], "error: the disk is full");
    Ok(())
}
