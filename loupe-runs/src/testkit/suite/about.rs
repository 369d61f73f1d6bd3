//! Titles, labels and causes, and what Loupe's newer bridge sends.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{record::Control, value::State::*};

pub(super) async fn the_last_title_holds_and_labels_are_merged(w: World) -> Checked {
    let (job, id) = w.job_in(Queued).await?;
    assert_like!(w.shown(id).await?, { "title": null, "labels": {}, "cause": null });

    w.report_with(job, Running, json!({ "title": "First", "labels": { "repo": "a", "user": "ci" } })).await?;
    w.report_with(job, Queued, json!({ "title": "Second", "labels": { "repo": "b" } })).await?;
    w.report(job, Succeeded).await?;
    assert_like!(w.shown(id).await?, { "title": "Second", "labels": { "repo": "b", "user": "ci" } });

    let many: Value = (10..30).map(|number| (format!("k{number}"), "v")).collect();
    w.report_with(job, Succeeded, json!({ "labels": many })).await?;
    w.report_with(job, Succeeded, json!({ "labels": { "user": "cron" } })).await?;
    let labels = w.run(&w.project, id).await?.facts.labels;
    assert_eq!((labels.iter().count(), labels.get("repo"), labels.get("user")), (16, Some("b"), Some("cron")));
    Ok(())
}

pub(super) async fn long_text_is_cut_and_what_is_malformed_is_left_out(w: World) -> Checked {
    let long = |length| "é".repeat(length);
    let sent = json!({
        "title": format!("\n  a\tb{}\nsecond line", long(300)),
        "labels": { "Bad": "x", "number": 5, "blank": " ", "long": long(101), "nul": "\0" },
        "cause": { "kind": "new-kind", "message": long(1001) },
    });
    let shown = w.shown(w.report_with(Job::new(), Failed, sent).await?.id).await?;
    assert_eq!(shown["labels"], json!({ "long": long(100), "nul": "\u{fffd}" }));
    assert_like!(shown, { "title": format!("a b{}", long(197)), "cause": { "kind": "new-kind", "message": long(1000) } });

    for bad in [json!(5), json!([]), json!(" "), json!({ "kind": "Not a slug" })] {
        let sent = json!({ "title": bad, "cause": bad, "labels": [bad] });
        let id = w.report_with(Job::new(), Failed, sent).await?.id;
        assert_like!(w.shown(id).await?, { "title": null, "labels": {}, "cause": null });
    }
    let id = w.report_with(Job::new(), Failed, json!({ "cause": { "kind": "auth", "message": 5 } })).await?.id;
    assert_like!(w.shown(id).await?["cause"], { "kind": "auth", "message": null });
    Ok(())
}

pub(super) async fn the_cause_is_that_of_the_report_that_closes_the_run(w: World) -> Checked {
    let (job, because) = (Job::new(), |kind| json!({ "cause": { "kind": kind, "message": kind }, "output": "Bye" }));
    let id = w.report_with(job, Running, because("early")).await?.id;
    assert_like!(w.shown(id).await?, { "cause": null });
    w.report_with(job, Failed, because("auth")).await?;
    w.report_with(job, Stopped, because("late")).await?;
    assert_like!(w.shown(id).await?, { "cause": { "kind": "auth" }, "reason": "auth" });

    let skipped = w.report_with(Job::new(), Skipped, because("budget")).await?.id;
    assert_like!(w.shown(skipped).await?, { "cause": { "kind": "budget" } });
    Ok(())
}

pub(super) async fn runs_are_found_by_title_label_and_cause(w: World) -> Checked {
    let site = json!({ "title": "Nightly Docs", "labels": { "repo": "site", "user": "ci" } });
    let site = w.report_with(Job::new(), Running, site).await?.id;
    let api =
        json!({ "labels": { "repo": "api", "user": "ci" }, "cause": { "kind": "auth", "message": "Key expired" } });
    let api = w.report_with(Job::new(), Failed, api).await?.id;

    let label = |key: &str, value: &str| (key.parse().unwrap(), value.parse().unwrap());
    assert_eq!(w.listed(|filter| filter.labels = vec![label("user", "ci")]).await?, [api, site]);
    assert_eq!(w.listed(|filter| filter.labels = vec![label("user", "ci"), label("repo", "site")]).await?, [site]);
    assert_eq!(w.listed(|filter| filter.labels = vec![label("repo", "ci")]).await?, []);
    assert_eq!(w.listed(|filter| filter.cause = "auth".parse().ok()).await?, [api]);
    for (text, found) in [("nightly", site), ("site", site), ("EXPIRED", api), ("auth", api)] {
        assert_eq!(w.listed(|filter| filter.search = Some(text.to_owned())).await?, [found], "{text}");
    }
    Ok(())
}

pub(super) async fn a_cause_that_is_sent_as_an_outcome_keeps_its_cost(w: World) -> Checked {
    for (sent, exit_code, state) in [("usage-limit", 1, Failed), ("network", -1, Failed), ("network", 0, NoResult)] {
        let fields = json!({
            "state": sent, "exitCode": exit_code, "hasResult": true, "resultStatus": "unfinished",
            "usage": usage("reported", 1.0), "cause": { "kind": "other", "message": "Try later" },
        });
        let id = w.report_with(Job::new(), Failed, fields).await?.id;
        assert_like!(w.shown(id).await?, { "state": state, "cause": { "kind": sent, "message": "Try later" } });
    }
    assert_like!(w.spent().await?, { "costMicroUsd": 3_000_000 });
    Ok(())
}

pub(super) async fn an_outcome_without_usage_is_unknown_though_it_has_no_start(w: World) -> Checked {
    for state in [Succeeded, NotStarted, Stopped, Dropped] {
        w.job_in(state).await?;
    }
    assert_like!(w.spent().await?, { "runs": 4, "unknownRuns": 1 });
    Ok(())
}

pub(super) async fn a_command_names_the_harness_and_a_session_can_be_on_any_subject(w: World) -> Checked {
    w.beat().await?;
    let harness = json!({ "harness": "codex", "account": "work", "model": "gpt" });
    let id = w.report_with(Job::new(), Running, harness).await?.id;
    assert_like!(w.ask(id, Control::Stop).await?, { "harness": "codex", "account": "work", "runModel": "gpt" });

    let id = w.launch(Job::new(), json!({ "subjectType": "review", "cardNumber": null })).await?.id;
    assert_like!(w.shown(id).await?, { "kind": "interactive", "subjectType": "review", "cardNumber": null });
    Ok(())
}
