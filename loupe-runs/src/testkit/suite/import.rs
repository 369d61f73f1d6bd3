//! Imports: nothing counts twice.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    Error, Result,
    answer::Imported,
    report::{CoverReport, ImportBatch},
    value::{RunKey, State::*, SubjectId},
};

/// A run that failed `ago` seconds before the world's first moment.
fn failed(key: RunKey, ago: i64, fields: Value) -> Value {
    let run = json!({
        "runId": key, "state": "failed", "exitCode": 1, "output": "", "at": at(-ago), "endedAt": at(-ago),
        "startedAt": at(-ago - 60), "subjectType": "session", "subjectId": SubjectId::from(key.to_uuid()),
    });
    with(run, fields)
}

/// It costs a dollar for each token.
fn spending(source: &str, tokens: u32) -> Value {
    let counts = json!({
        "inputTokens": tokens, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": tokens,
    });
    json!({ "usage": { "source": source, "models": { "opus": counts } } })
}

impl World {
    async fn take(&self, runs: &[Value]) -> Result<Vec<Imported>> {
        self.reports().import(&self.project, &parsed(ImportBatch::from_json, &json!({ "runs": runs }))).await
    }

    async fn results(&self, runs: &[Value]) -> Result<Value> {
        Ok(self.take(runs).await?.iter().map(|answer| json!(answer)["result"].take()).collect())
    }

    async fn dollars(&self) -> Result<f64> {
        let mut facts = self.facts(self.project.id);
        let mut sum = 0.0;
        while let Some(run) = futures_util::TryStreamExt::try_next(&mut facts).await? {
            sum += run.facts.cost().unwrap_or_default().to_dollars();
        }
        Ok(sum)
    }
}

pub(super) async fn each_run_of_a_batch_has_its_own_answer(w: World) -> Checked {
    let mut runs: Vec<_> = (0..150).map(|_| failed(RunKey::random(), DAY, spending("reported", 1))).collect();
    runs[1] = runs[0].clone();
    runs[2]["state"] = json!("queued");
    runs[3]["exitCode"] = json!(0);
    runs[4] = json!(7);
    let answers = w.take(&runs).await?;
    assert!(matches!(answers[..2], [Imported::Created { id: first }, Imported::Known { id: again }] if first == again));
    let blamed = |nth: usize| json!(answers[nth])["violations"][0]["propertyPath"].take();
    assert_eq!([blamed(2), blamed(3), blamed(4)], ["state", "exitCode", "runId"]);
    assert_eq!((answers.len(), w.dollars().await?), (150, 146.0));
    Ok(())
}

pub(super) async fn the_most_complete_import_holds_in_any_order_and_after_the_sweep(w: World) -> Checked {
    let key = RunKey::random();
    let run = |source, tokens| failed(key, DAY, spending(source, tokens));
    let grown = with(run("estimated", 3), json!({ "state": "succeeded", "exitCode": 0 }));
    let imports = [run("estimated", 2), run("reported", 2), run("estimated", 2), grown, run("reported", 1)];
    assert_eq!(w.results(&imports).await?, json!(["created", "revised", "known", "revised", "known"]));
    let titled = [with(run("reported", 1), json!({ "title": "Fix it" }))];
    let [Imported::Revised { id }] = w.take(&titled).await?[..] else { panic!("a title is news") };
    assert_like!(w.shown(id).await?, json!({ "state": "succeeded", "title": "Fix it" }));
    assert_eq!((w.history(id).await?, w.dollars().await?), (vec![Failed, Succeeded], 3.0));

    w.clock.advance_seconds(400 * DAY);
    assert_eq!(w.purge().await?, 1);
    assert_eq!((w.results(&titled).await?, w.dollars().await?), (json!(["known"]), 3.0));
    for result in ["revised", "known"] {
        assert_eq!((w.results(&[run("reported", 5)]).await?, w.dollars().await?), (json!([result]), 5.0));
    }
    assert_eq!(w.listed(|_| {}).await?, []);
    Ok(())
}

pub(super) async fn old_runs_raise_nothing_and_need_no_attention(w: World) -> Checked {
    let runs = [3601, 3600].map(|ago| failed(RunKey::random(), ago, json!({})));
    let [_, Imported::Created { id: recent }] = w.take(&runs).await?[..] else { panic!("both are new") };
    assert_eq!(w.listed(|filter| filter.needs_attention = true).await?, [recent]);
    assert_eq!(w.events().await?.len(), 1);

    // The same where only a later import knows that they failed. One that knows no more changes nothing.
    let keys = [(RunKey::random(), 3601), (RunKey::random(), 3600)];
    let stopped = |more| with(json!({ "state": "stopped" }), more);
    w.take(&keys.map(|(key, ago)| failed(key, ago, stopped(json!({}))))).await?;
    let grown = keys.map(|(key, ago)| failed(key, ago, spending("reported", 1)));
    let [_, Imported::Revised { id: revised }] = w.take(&grown).await?[..] else { panic!("both know more") };
    w.take(&keys.map(|(key, ago)| failed(key, ago, stopped(spending("reported", 1))))).await?;
    assert_eq!(w.listed(|filter| filter.needs_attention = true).await?, [revised, recent]);
    Ok(())
}

pub(super) async fn what_a_bridge_recorded_counts_once_whichever_comes_first(w: World) -> Checked {
    let ([swept, early, late], job) = ([(); 3].map(|()| RunKey::random()), Job::new());
    let run = |key| failed(key, DAY, spending("reported", 1));
    w.take(&[run(swept)]).await?;
    w.clock.advance_seconds(400 * DAY);
    w.purge().await?;
    w.take(&[run(early)]).await?;

    let covers = CoverReport::new(w.bridge, vec![swept, early, late, late]);
    assert_fails!(w.reports().covers(&w.project, job.key, &covers).await, Error::RunNotFound);
    let id = w.report_with(job, Succeeded, spending("reported", 3)).await?.id;
    for _ in 0..2 {
        w.reports().covers(&w.project, job.key, &covers).await?;
        assert_eq!(w.take(&[swept, early, late].map(run)).await?, vec![Imported::Covered { id }; 3]);
        assert_eq!(w.dollars().await?, 3.0);
        w.clock.advance_seconds(400 * DAY);
        w.purge().await?;
    }
    assert_eq!(w.other_project().results(&[run(late)]).await?, json!(["created"]));
    Ok(())
}

pub(super) async fn two_imports_at_once_make_one_run(w: World) -> Checked {
    let runs = [failed(RunKey::random(), DAY, spending("reported", 1))];
    let (slow, rival) = w.race(w.results(&runs), w.rival().results(&runs)).await;
    assert_eq!((slow?, rival?, w.dollars().await?), (json!(["known"]), json!(["created"]), 1.0));
    Ok(())
}

pub(super) async fn nobody_changes_the_import_of_another_stamp(mut w: World) -> Checked {
    let stamp = |user: &str| serde_json::from_value(json!({ "user": user })).expect("it is a label");
    let (key, job) = (RunKey::random(), Job::new());
    w.project.stamp = stamp("first");
    w.take(&[failed(key, DAY, spending("reported", 1))]).await?;

    w.project.stamp = stamp("second");
    assert_eq!(w.results(&[failed(key, DAY, spending("reported", 9))]).await?, json!(["known"]));
    w.report_with(job, Succeeded, spending("reported", 3)).await?;
    w.reports().covers(&w.project, job.key, &CoverReport::new(w.bridge, vec![key])).await?;
    assert_eq!(w.dollars().await?, 4.0);
    Ok(())
}

pub(super) async fn a_higher_reader_corrects_the_same_lines_and_a_copy_that_holds_less_does_not(w: World) -> Checked {
    let key = RunKey::random();
    let read =
        |reader, extent, ago, usage| failed(key, ago, with(usage, json!({ "reader": reader, "extent": extent })));
    let mut dearer = spending("reported", 6);
    dearer["usage"]["models"]["opus"]["costUsd"] = json!(7);
    for (run, result, dollars) in [
        (failed(key, DAY, spending("reported", 9)), "created", 9.0),
        (read(1, "part", DAY, spending("reported", 2)), "known", 9.0),
        (read(1, "copy", DAY, spending("reported", 3)), "known", 9.0),
        (read(1, "whole", DAY, spending("estimated", 4)), "known", 9.0),
        (read(1, "whole", 9 * DAY, spending("reported", 6)), "revised", 6.0),
        (failed(key, DAY, spending("reported", 9)), "known", 6.0),
        (read(1, "copy", DAY, spending("reported", 6)), "known", 6.0),
        (read(1, "whole", 9 * DAY, dearer), "revised", 7.0),
    ] {
        assert_eq!(
            (w.results(std::slice::from_ref(&run)).await?, w.dollars().await?),
            (json!([result]), dollars),
            "{run}"
        );
    }
    let run = w.run(&w.project, key).await?;
    assert_eq!((run.started_at, run.ended_at), (Some(at(-9 * DAY - 60)), Some(at(-9 * DAY))));
    Ok(())
}

pub(super) async fn a_withdrawn_run_is_in_no_answer_and_does_not_come_back(w: World) -> Checked {
    let [swept, live, newer, never] = [(); 4].map(|()| RunKey::random());
    w.take(&[failed(swept, DAY, spending("reported", 1))]).await?;
    w.clock.advance_seconds(181 * DAY);
    w.purge().await?;
    let by_a_newer_reader = failed(newer, DAY, with(spending("reported", 4), json!({ "reader": 2 })));
    w.take(&[failed(live, DAY, spending("reported", 2)), by_a_newer_reader]).await?;
    w.fold().await?;

    let withdrawal = json!({ "runs": [], "withdrawn": [swept, live, newer, never], "reader": 1 });
    for _ in 0..2 {
        w.reports().import(&w.project, &parsed(ImportBatch::from_json, &withdrawal)).await?;
        assert_eq!(w.results(&[failed(live, DAY, spending("reported", 8))]).await?, json!(["known"]));
        assert_like!(w.spent().await?, { "runs": 1, "costMicroUsd": 4_000_000 });
        assert_eq!(w.listed(|_| ()).await?, [w.run(&w.project, newer).await?.id]);
        assert_eq!(w.exported().await?["worker_run_facts.json"].as_array().map(Vec::len), Some(1));
        w.fold_now().await?;
    }
    Ok(())
}
