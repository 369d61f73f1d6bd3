//! The operating routes, the schedule and the webhook.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::StatusCode, routing::post};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{ACCOUNT, CARD, Folder, PROJECT, RUNS, Server, TOKEN, answer, config, eventually, report};

async fn metrics(server: &Server) -> String {
    server.request(Method::GET, "/metrics").send().await.expect("an answer").text().await.expect("text")
}

#[tokio::test]
async fn an_event_is_posted_again_until_the_webhook_takes_it() {
    let posts = Arc::new(Mutex::new(Vec::new()));
    let received = Arc::clone(&posts);
    let hook = post(async move |Json(event): Json<Value>| {
        let mut received = received.lock().unwrap();
        received.push(event);
        if received.len() == 1 { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::NO_CONTENT }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let folder =
        Folder::with_config(config(&format!("[events]\nwebhook = 'http://{}/'", listener.local_addr().unwrap())));
    tokio::spawn(axum::serve(listener, Router::new().route("/", hook)).into_future());

    let server = folder.serve(&[]).await;
    let (_, receipt) = server.put(&format!("{RUNS}/{CARD}"), &report("succeeded")).await;
    let posts = eventually(async || Some(posts.lock().unwrap().clone()).filter(|posts| posts.len() == 2)).await;
    assert_eq!(posts[0], posts[1]);
    assert_eq!((posts[0]["type"].as_str(), &posts[0]["runId"]), (Some("worker_run.closed"), &receipt["id"]));
}

#[tokio::test]
async fn metrics_count_reports_and_scheduled_passes_and_no_log_holds_the_token() {
    let folder = Folder::with_config(config("[schedule]\npurge = '* * * * * *'"));
    let mut command = folder.command(&["--listen", "127.0.0.1:0"]);
    command.env("RUST_LOG", "trace");
    let server = Server::start(command).await;
    for _ in 0..3 {
        server.put(&format!("{RUNS}/{CARD}"), &report("queued")).await;
    }
    let swept = r#"loupe_runs_pass_last_success_timestamp_seconds{pass="purge-worker-runs"}"#;
    let text = eventually(async || Some(metrics(&server).await).filter(|text| text.contains(swept))).await;
    for line in [
        r#"loupe_runs_reports_total{result="new"} 1"#,
        r#"loupe_runs_reports_total{result="repeat"} 2"#,
        "loupe_runs_commit_batch_size_count 1",
        "loupe_runs_conflicts_total 0",
        "loupe_runs_time_outs_total 0",
        "loupe_runs_oldest_undelivered_event_age_seconds 0",
    ] {
        assert!(text.lines().any(|held| held == line), "{line} in {text}");
    }
    assert!(server.output().contains("status=201") && !server.output().contains(TOKEN));
}

#[tokio::test]
async fn flags_change_together_or_not_at_all() {
    let folder = Folder::with_config(config(""));
    let server = folder.serve(&[]).await;
    let (push, days) = ("agent.push.enabled", "bridge.run_retention_days");

    let (status, problem) = server.put("/admin/feature-flags", &json!({ push: false, days: "7", "typo": 1 })).await;
    assert_eq!((status, problem["violations"].as_array().map(Vec::len)), (422, Some(2)));
    assert_eq!(server.get("/admin/feature-flags").await.1[push], true);

    let (_, flags) = server.put("/admin/feature-flags", &json!({ push: false })).await;
    assert_eq!((&flags[push], &flags[days]), (&json!(false), &json!(180)));
    assert_eq!(server.put(&format!("{RUNS}/{CARD}"), &report("queued")).await.0, 404);
}

#[tokio::test]
async fn a_deletion_holds_whatever_the_config_lists() {
    let (viewer, digest) = (CARD, hex::encode(Sha256::digest("viewer")));
    let more = format!(
        "[[accounts]]\nid = '{viewer}'\nname = 'Viewer'\n[[tokens]]\nsha256 = '{digest}'\naccount = '{viewer}'\nscopes = ['read']"
    );
    let folder =
        Folder::with_config(config(&more).replace("collect_full_text = true", &format!("viewers = ['{viewer}']")));
    let server = folder.serve(&[]).await;
    let viewed = async || answer(server.anonymous(Method::GET, RUNS).bearer_auth("viewer")).await.0;
    assert_eq!(viewed().await, 200);
    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/accounts/{PROJECT}"))).await.0, 404);
    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/accounts/{viewer}"))).await.0, 204);
    assert_eq!((viewed().await, server.get(RUNS).await.0), (404, 200));

    assert_eq!(answer(server.request(Method::DELETE, &format!("/admin/projects/{PROJECT}"))).await.0, 204);
    drop(server);
    let server = folder.serve(&[]).await;
    assert_eq!(
        server.put(&format!("{RUNS}/{CARD}"), &report("queued")).await,
        (404, json!({ "error": "project_not_found", "code": "project_not_found" }))
    );
    assert_eq!(server.get(&format!("/admin/accounts/{ACCOUNT}/export")).await.0, 200);
    assert_eq!(server.get(&format!("/admin/accounts/{viewer}/export")).await.0, 404);
}
