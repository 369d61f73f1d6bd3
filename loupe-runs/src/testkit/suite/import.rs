//! Imports of runs from an agent's files, in which nothing counts twice.
//!
//! A bridge's run *covers* an import if it has recorded the same work, and then only that run counts. An import's
//! `reader` is the version of its importer. The *sweep* removes the detail of runs that are over 180 days old.

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Error, Result,
    answer::Imported,
    report::{CoverReport, ImportBatch},
    value::{RunKey, State::*, SubjectId},
};

pub(super) async fn each_run_of_a_batch_has_its_own_answer(w: World) -> CaseResult {
    let mut runs: Vec<_> = (0..150).map(|_| failed_run(RunKey::random(), DAY, spending("reported", 1))).collect();
    runs[1] = runs[0].clone();
    runs[2]["state"] = json!("queued");
    runs[3]["exitCode"] = json!(0);
    runs[4] = json!(7);

    let answers = w.send_import_batch(&runs).await?;
    assert_eq!(answers.len(), 150);
    assert!(matches!(answers[..2], [Imported::Created { id: first }, Imported::Known { id: again }] if first == again));

    for (index, invalid_field) in [(2, "state"), (3, "exitCode"), (4, "runId")] {
        assert_eq!(json!(answers[index])["violations"][0]["propertyPath"], invalid_field);
    }

    // Of the 150 runs of a dollar, one is a repeat and three are invalid.
    assert_eq!(total_dollars(&w).await?, 146.0);
    Ok(())
}

pub(super) async fn the_most_complete_import_holds_in_any_order_and_after_the_sweep(w: World) -> CaseResult {
    let key = RunKey::random();
    let run = |source, tokens| failed_run(key, DAY, spending(source, tokens));
    let grown = with(run("estimated", 3), json!({ "state": "succeeded", "exitCode": 0 }));

    // More tokens win. With as many tokens, reported counts win over estimated ones.
    let batch = [run("estimated", 2), run("reported", 2), run("estimated", 2), grown, run("reported", 1)];
    assert_like!(w.send_import_batch(&batch).await?, [
        { "result": "created" },
        { "result": "revised" },
        { "result": "known" },
        { "result": "revised" },
        { "result": "known" },
    ]);

    // An import that has less usage still brings its title.
    let titled = with(run("reported", 1), json!({ "title": "Fix it" }));
    let answers = w.send_import_batch(std::slice::from_ref(&titled)).await?;
    let [Imported::Revised { id }] = answers[..] else { panic!("a title is news") };
    assert_like!(w.run_json(id).await?, { "state": "succeeded", "title": "Fix it" });
    assert_eq!(w.history(id).await?, [Failed, Succeeded]);
    assert_eq!(total_dollars(&w).await?, 3.0);

    // A swept run has no title to gain, but more usage still corrects its cost. It stays out of the list.
    w.clock.advance_seconds(400 * DAY);
    assert_eq!(w.sweep().await?, 1);
    assert_eq!(w.result_of_importing(titled).await?, "known");
    assert_eq!(total_dollars(&w).await?, 3.0);

    for result in ["revised", "known"] {
        assert_eq!(w.result_of_importing(run("reported", 5)).await?, result);
        assert_eq!(total_dollars(&w).await?, 5.0);
    }
    assert_eq!(w.all_runs().await?, []);
    Ok(())
}

pub(super) async fn runs_that_ended_over_an_hour_ago_raise_no_event_and_need_no_attention(w: World) -> CaseResult {
    let old_and_recent = [HOUR + 1, HOUR].map(|age| failed_run(RunKey::random(), age, json!({})));
    let answers = w.send_import_batch(&old_and_recent).await?;
    let [_, Imported::Created { id: recent }] = answers[..] else { panic!("both are new") };
    assert_eq!(w.runs_needing_attention().await?, [recent]);
    assert_eq!(w.take_events().await?.len(), 1);

    // The same holds where only a later import knows that the runs have failed.
    let old_key = RunKey::random();
    let recent_key = RunKey::random();
    let both_with =
        |fields: Value| [failed_run(old_key, HOUR + 1, fields.clone()), failed_run(recent_key, HOUR, fields)];
    let stopped = json!({ "state": "stopped" });
    w.send_import_batch(&both_with(stopped.clone())).await?;
    let answers = w.send_import_batch(&both_with(spending("reported", 1))).await?;
    let [_, Imported::Revised { id: revised }] = answers[..] else { panic!("both know more") };

    // An import that knows no more does not turn them back into stopped runs.
    w.send_import_batch(&both_with(with(stopped, spending("reported", 1)))).await?;
    assert_eq!(w.runs_needing_attention().await?, [revised, recent]);
    Ok(())
}

pub(super) async fn a_run_that_a_bridge_has_recorded_counts_once_whichever_comes_first(w: World) -> CaseResult {
    let [swept, early, late] = std::array::from_fn(|_| RunKey::random());
    let imported = |key| failed_run(key, DAY, spending("reported", 1));
    w.send_import_batch(&[imported(swept)]).await?;
    w.clock.advance_seconds(400 * DAY);
    w.sweep().await?;
    w.send_import_batch(&[imported(early)]).await?;

    // The bridge's run covers all three, of which the last is not yet imported.
    let recorded = TestRun::new();
    let covers = CoverReport::new(w.bridge, vec![swept, early, late, late]);
    assert_fails!(w.reports().covers(&w.project, recorded.key, &covers).await, Error::RunNotFound);

    let id = w.report_with(recorded, Succeeded, spending("reported", 3)).await?.id;

    // Only the $3 of the bridge's run count: the two imports that came first give up their usage.
    for _is_swept in [false, true] {
        w.reports().covers(&w.project, recorded.key, &covers).await?;
        assert_eq!(w.send_import_batch(&[swept, early, late].map(imported)).await?, vec![Imported::Covered { id }; 3]);
        assert_eq!(total_dollars(&w).await?, 3.0);
        w.clock.advance_seconds(400 * DAY);
        w.sweep().await?;
    }
    assert_eq!(w.other_project().result_of_importing(imported(late)).await?, "created");
    Ok(())
}

pub(super) async fn two_imports_at_once_make_one_run(w: World) -> CaseResult {
    let run = failed_run(RunKey::random(), DAY, spending("reported", 1));

    // The first import is held before its commit while a second replica overtakes it.
    let (slow, fast) = w.race(w.result_of_importing(run.clone()), w.rival().result_of_importing(run)).await;
    assert_eq!(slow?, "known");
    assert_eq!(fast?, "created");
    assert_eq!(total_dollars(&w).await?, 1.0);
    Ok(())
}

/// A stamp is the labels that a token puts on its runs. Its `user` tells one person from another.
pub(super) async fn nobody_changes_the_import_of_another_stamp(mut w: World) -> CaseResult {
    let key = RunKey::random();
    w.project.stamp = serde_json::from_value(json!({ "user": "first" }))?;
    w.send_import_batch(&[failed_run(key, DAY, spending("reported", 1))]).await?;

    w.project.stamp = serde_json::from_value(json!({ "user": "second" }))?;
    assert_eq!(w.result_of_importing(failed_run(key, DAY, spending("reported", 9))).await?, "known");

    // Nor does a run with the other stamp cover it, so both count: 1 + 3 dollars.
    let recorded = TestRun::new();
    w.report_with(recorded, Succeeded, spending("reported", 3)).await?;
    w.reports().covers(&w.project, recorded.key, &CoverReport::new(w.bridge, vec![key])).await?;
    assert_eq!(total_dollars(&w).await?, 4.0);
    Ok(())
}

pub(super) async fn a_newer_reader_corrects_an_import_unless_it_has_read_less(w: World) -> CaseResult {
    let key = RunKey::random();
    let by_old_reader = failed_run(key, DAY, spending("reported", 9));
    let by_new_reader =
        |extent, age, usage| failed_run(key, age, with(usage, json!({ "reader": 1, "extent": extent })));
    let mut same_tokens_at_higher_cost = spending("reported", 6);
    same_tokens_at_higher_cost["usage"]["models"]["opus"]["costUsd"] = json!(7);

    // The `extent` says whether the reader found the `whole` run, maybe only a `part`, or a `copy` in a forked session.
    for (run, result, dollars) in [
        (by_old_reader.clone(), "created", 9.0),
        // With fewer tokens, neither a part, a copy nor an estimate corrects the reported counts.
        (by_new_reader("part", DAY, spending("reported", 2)), "known", 9.0),
        (by_new_reader("copy", DAY, spending("reported", 3)), "known", 9.0),
        (by_new_reader("whole", DAY, spending("estimated", 4)), "known", 9.0),
        // Reported counts of the whole run do, and then neither the old reader nor a copy changes them.
        (by_new_reader("whole", 9 * DAY, spending("reported", 6)), "revised", 6.0),
        (by_old_reader, "known", 6.0),
        (by_new_reader("copy", DAY, spending("reported", 6)), "known", 6.0),
        // In a tie the later import of the whole run wins, since it may have better prices.
        (by_new_reader("whole", 9 * DAY, same_tokens_at_higher_cost), "revised", 7.0),
    ] {
        assert_eq!(w.result_of_importing(run.clone()).await?, result, "{run}");
        assert_eq!(total_dollars(&w).await?, dollars, "{run}");
    }

    // The correction has moved the run's times too. Each run here lasts 60 seconds.
    let run = w.run(&w.project, key).await?;
    assert_eq!(run.started_at, Some(at(-9 * DAY - 60)));
    assert_eq!(run.ended_at, Some(at(-9 * DAY)));
    Ok(())
}

pub(super) async fn a_withdrawn_run_is_in_no_answer_and_does_not_come_back(w: World) -> CaseResult {
    let [swept, live, of_newer_reader, never_imported] = std::array::from_fn(|_| RunKey::random());
    w.send_import_batch(&[failed_run(swept, DAY, spending("reported", 1))]).await?;
    w.clock.advance_seconds(PAST_RETENTION);
    w.sweep().await?;
    w.send_import_batch(&[
        failed_run(live, DAY, spending("reported", 2)),
        failed_run(of_newer_reader, DAY, with(spending("reported", 4), json!({ "reader": 2 }))),
    ])
    .await?;
    w.fold().await?;

    // A reader cannot withdraw what a newer one has imported.
    let withdrawal = json!({ "runs": [], "withdrawn": [swept, live, of_newer_reader, never_imported], "reader": 1 });
    for _is_repeat in [false, true] {
        w.reports().import(&w.project, &parsed(ImportBatch::from_json, &withdrawal)).await?;
        assert_eq!(w.result_of_importing(failed_run(live, DAY, spending("reported", 8))).await?, "known");
        assert_like!(w.total_spend().await?, { "runs": 1, "costMicroUsd": 4_000_000 });
        assert_eq!(w.all_runs().await?, [w.run(&w.project, of_newer_reader).await?.id]);
        assert_eq!(w.export_json().await?["worker_run_facts.json"].as_array().map(Vec::len), Some(1));
        w.fold_now().await?;
    }
    Ok(())
}

/// The import of a run that failed `age` seconds before the case began.
fn failed_run(key: RunKey, age: i64, fields: Value) -> Value {
    let run = json!({
        "runId": key, "state": "failed", "exitCode": 1, "output": "", "at": at(-age), "endedAt": at(-age),
        "startedAt": at(-age - 60), "subjectType": "session", "subjectId": SubjectId::from(key.to_uuid()),
    });
    with(run, fields)
}

/// The fields of a run that has used so many tokens, at a dollar each.
fn spending(source: &str, tokens: u32) -> Value {
    let counts = json!({
        "inputTokens": tokens, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": tokens,
    });
    json!({ "usage": { "source": source, "models": { "opus": counts } } })
}

/// The cost of all of the project's runs, added up from their facts.
async fn total_dollars(w: &World) -> Result<f64> {
    let mut runs = w.facts(w.project.id);
    let mut total = 0.0;
    while let Some(run) = runs.try_next().await? {
        total += run.facts.cost().unwrap_or_default().to_dollars();
    }
    Ok(total)
}
