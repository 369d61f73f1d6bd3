//! The title, the labels and the cause of a run.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::value::State::*;

pub(super) async fn the_last_title_holds_and_labels_are_merged(w: World) -> CaseResult {
    let (run, id) = w.new_run(Queued).await?;
    assert_like!(w.run_json(id).await?, { "title": null, "labels": {}, "cause": null });

    w.report_with(run, Running, json!({ "title": "First", "labels": { "repo": "a", "user": "ci" } })).await?;
    w.report_with(run, Queued, json!({ "title": "Second", "labels": { "repo": "b" } })).await?;
    w.report(run, Succeeded).await?;
    assert_like!(w.run_json(id).await?, { "title": "Second", "labels": { "repo": "b", "user": "ci" } });

    // A run has room for 16 labels, and those that it has can still change.
    let many: Value = (10..30).map(|number| (format!("k{number}"), "v")).collect();
    w.report_with(run, Succeeded, json!({ "labels": many })).await?;
    w.report_with(run, Succeeded, json!({ "labels": { "user": "cron" } })).await?;
    let labels = w.run(&w.project, id).await?.facts.labels;
    assert_eq!(labels.iter().count(), 16);
    assert_eq!(labels.get("repo"), Some("b"));
    assert_eq!(labels.get("user"), Some("cron"));
    Ok(())
}

pub(super) async fn long_text_is_cut_and_a_malformed_label_is_left_out(w: World) -> CaseResult {
    let long = |length| "é".repeat(length);
    let fields = json!({
        "title": format!("\n  a\tb{}\nsecond line", long(300)),
        "labels": { "Bad": "x", "number": 5, "blank": " ", "long": long(101), "nul": "\0" },
        "cause": { "kind": "new-kind", "message": long(1001) },
    });
    let id = w.report_with(TestRun::new(), Failed, fields).await?.id;

    // A title keeps 200 characters of its first line, a label's value 100, and a cause's message 1000.
    let detail = w.run_json(id).await?;
    assert_eq!(detail["title"], format!("a b{}", long(197)));
    assert_eq!(detail["labels"], json!({ "long": long(100), "nul": "\u{fffd}" }));
    assert_like!(detail["cause"], { "kind": "new-kind", "message": long(1000) });
    Ok(())
}

pub(super) async fn a_malformed_title_or_cause_is_left_out_and_the_report_is_taken(w: World) -> CaseResult {
    for malformed in [json!(5), json!([]), json!(" "), json!({ "kind": "Not a slug" })] {
        let fields = json!({ "title": malformed, "cause": malformed, "labels": [malformed] });
        let id = w.report_with(TestRun::new(), Failed, fields).await?.id;
        assert_like!(w.run_json(id).await?, { "title": null, "labels": {}, "cause": null });
    }

    let id = w.report_with(TestRun::new(), Failed, json!({ "cause": { "kind": "auth", "message": 5 } })).await?.id;
    assert_like!(w.run_json(id).await?["cause"], { "kind": "auth", "message": null });
    Ok(())
}

pub(super) async fn the_cause_is_that_of_the_report_that_closes_the_run(w: World) -> CaseResult {
    let run = TestRun::new();
    let because = |kind| json!({ "cause": { "kind": kind, "message": kind }, "output": "Bye" });
    let id = w.report_with(run, Running, because("early")).await?.id;
    assert_like!(w.run_json(id).await?, { "cause": null });

    w.report_with(run, Failed, because("auth")).await?;
    w.report_with(run, Stopped, because("late")).await?;
    assert_like!(w.run_json(id).await?, { "cause": { "kind": "auth" }, "reason": "auth" });

    let skipped = w.report_with(TestRun::new(), Skipped, because("budget")).await?.id;
    assert_like!(w.run_json(skipped).await?, { "cause": { "kind": "budget" } });
    Ok(())
}

pub(super) async fn runs_are_found_by_title_label_and_cause(w: World) -> CaseResult {
    let of_site = json!({ "title": "Nightly Docs", "labels": { "repo": "site", "user": "ci" } });
    let site = w.report_with(TestRun::new(), Running, of_site).await?.id;
    let of_api =
        json!({ "labels": { "repo": "api", "user": "ci" }, "cause": { "kind": "auth", "message": "Key expired" } });
    let api = w.report_with(TestRun::new(), Failed, of_api).await?.id;

    let label = |key: &str, value: &str| (key.parse().unwrap(), value.parse().unwrap());
    assert_eq!(w.list_ids(|filter| filter.labels = vec![label("user", "ci")]).await?, [api, site]);
    assert_eq!(w.list_ids(|filter| filter.labels = vec![label("user", "ci"), label("repo", "site")]).await?, [site]);
    assert_eq!(w.list_ids(|filter| filter.labels = vec![label("repo", "ci")]).await?, []);
    assert_eq!(w.list_ids(|filter| filter.cause = "auth".parse().ok()).await?, [api]);

    for (text, found) in [("nightly", site), ("site", site), ("EXPIRED", api), ("auth", api)] {
        assert_eq!(w.search(text).await?, [found], "{text}");
    }
    Ok(())
}

/// A bridge may send `usage-limit` or `network` as the state. That is stored as `failed` with this cause, or as
/// `no-result` if the exit code is 0.
pub(super) async fn a_cause_that_is_sent_as_an_outcome_keeps_its_cost(w: World) -> CaseResult {
    for (cause, exit_code, state) in [("usage-limit", 1, Failed), ("network", -1, Failed), ("network", 0, NoResult)] {
        let fields = json!({
            "state": cause, "exitCode": exit_code, "hasResult": true, "resultStatus": "unfinished",
            "usage": usage("reported", 1.0), "cause": { "kind": "other", "message": "Try later" },
        });
        let id = w.report_with(TestRun::new(), Failed, fields).await?.id;
        assert_like!(w.run_json(id).await?, { "state": state, "cause": { "kind": cause, "message": "Try later" } });
    }
    assert_like!(w.total_spend().await?, { "costMicroUsd": 3_000_000 });
    Ok(())
}
