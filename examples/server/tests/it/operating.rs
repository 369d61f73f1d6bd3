//! The operating routes, the metrics and the schedule.

use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn metrics_count_reports_and_scheduled_passes_and_no_log_holds_the_token() {
    let folder = Folder::with_config(config("[schedule]\npurge = '* * * * * *'"));
    let mut command = folder.command(&["--listen", "127.0.0.1:0"]);
    command.env("RUST_LOG", "trace");
    let server = Server::start(command).await;
    for _ in 0..3 {
        server.put(&run_path(CARD), &report("queued")).await;
    }
    let swept = r#"loupe_runs_pass_last_success_timestamp_seconds{pass="purge-worker-runs"}"#;
    wait_until(async || server.metrics().await.contains(swept)).await;
    let text = server.metrics().await;
    for line in [
        r#"loupe_runs_reports_total{result="new"} 1"#,
        r#"loupe_runs_reports_total{result="repeat"} 2"#,
        "loupe_runs_conflicts_total 0",
        "loupe_runs_time_outs_total 0",
        "loupe_runs_oldest_undelivered_event_age_seconds 0",
    ] {
        assert!(text.lines().any(|scraped| scraped == line), "{line} in {text}");
    }
    assert!(text.contains("loupe_runs_commit_batch_size_count "), "{text}");
    assert!(server.output().contains("status=201") && !server.output().contains(TOKEN));
}

#[tokio::test]
async fn flags_change_together_or_not_at_all() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let push = "agent.push.enabled";
    let days = "bridge.run_retention_days";

    let refusal = server.put("/admin/feature-flags", &json!({ push: false, days: "7", "typo": 1 })).await;
    assert_eq!(refusal.status, 422);
    assert_eq!(refusal.body["violations"].as_array().unwrap().len(), 2);
    assert_eq!(server.get("/admin/feature-flags").await.body[push], true);

    let flags = server.put("/admin/feature-flags", &json!({ push: false })).await.body;
    assert_eq!(flags[push], false);
    // The refused change has left the default.
    assert_eq!(flags[days], 180);
    // With push off, the route for reports is not served.
    assert_eq!(server.put(&run_path(CARD), &report("queued")).await.status, 404);
}

#[tokio::test]
async fn a_deletion_holds_whatever_the_config_lists() {
    let viewer = CARD;
    let digest = digest_of("viewer");
    let more = format!(
        "[[accounts]]\nid = '{viewer}'\nname = 'Viewer'\n[[tokens]]\nsha256 = '{digest}'\naccount = '{viewer}'\nscopes = ['read']"
    );
    let folder =
        Folder::with_config(config(&more).replace("collect_full_text = true", &format!("viewers = ['{viewer}']")));
    let server = folder.serve(&[]).await;
    let status_for_viewer = async || answer(server.anonymous(Method::GET, RUNS).bearer_auth("viewer")).await.status;
    assert_eq!(status_for_viewer().await, 200);
    // A project's id names no account.
    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/accounts/{PROJECT}"))).await.status, 404);
    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/accounts/{viewer}"))).await.status, 204);
    assert_eq!(status_for_viewer().await, 404);
    assert_eq!(server.get(RUNS).await.status, 200);

    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/projects/{PROJECT}"))).await.status, 204);
    drop(server);
    let server = folder.serve(&[]).await;
    assert_eq!(
        server.put(&run_path(CARD), &report("queued")).await,
        Answer { status: 404, body: json!({ "error": "project_not_found", "code": "project_not_found" }) }
    );
    assert_eq!(server.get(&format!("/admin/accounts/{ACCOUNT}/export")).await.status, 200);
    assert_eq!(server.get(&format!("/admin/accounts/{viewer}/export")).await.status, 404);
}

#[tokio::test]
async fn the_metrics_have_what_an_operator_alerts_on() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let mut failed = report("failed");
    failed["exitCode"] = json!(1);
    server.put(&run_path(CARD), &failed).await;
    // The name has a quote and two backslashes, which a metric's label must escape.
    let budget = "/api/projects/demo/budgets/a%22b%5C%5Cc";
    server.put(budget, &json!({ "limitUsd": 5, "period": "day" })).await;
    let text = server.metrics().await;
    for line in [
        r#"runs_needing_attention{project="demo"} 1"#,
        r#"budget_limit_usd{project="demo",budget="a\"b\\\\c"} 5"#,
        r#"budget_spent_usd{project="demo",budget="a\"b\\\\c"} 0"#,
        "fold_lag_runs ",
        "oldest_undelivered_alert_age_seconds 0",
        "last_backup_timestamp_seconds 0",
        "store_up 1",
    ] {
        assert!(text.contains(&format!("\nloupe_runs_{line}")), "{line}: {text}");
    }
    answer(server.request(Method::DELETE, budget)).await;
    assert!(!server.metrics().await.contains("budget_limit"));
}
