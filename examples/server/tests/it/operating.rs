//! The operating routes, the schedule and the webhook.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{MethodRouter, post},
};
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
    let folder = posting_to(hook).await;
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
        "loupe_runs_conflicts_total 0",
        "loupe_runs_time_outs_total 0",
        "loupe_runs_oldest_undelivered_event_age_seconds 0",
    ] {
        assert!(text.lines().any(|held| held == line), "{line} in {text}");
    }
    assert!(text.contains("loupe_runs_commit_batch_size_count "), "{text}");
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

/// Serves `hook`, and returns a config that posts events to it.
async fn posting_to(hook: MethodRouter) -> Folder {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let address = listener.local_addr().expect("an address");
    tokio::spawn(axum::serve(listener, Router::new().route("/", hook)).into_future());
    Folder::with_config(config(&format!("[events]\nwebhook = 'http://{address}/'")))
}

#[tokio::test]
async fn plain_http_to_this_machine_needs_no_certificate_and_uses_no_proxy() {
    let (posted, mut posts) = tokio::sync::mpsc::unbounded_channel();
    let folder = posting_to(post(async move || posted.send(()).unwrap())).await;
    // It takes connections and never answers.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let bare = |arguments: &[&str]| {
        let mut command = folder.command(arguments);
        command.env("http_proxy", format!("http://{}", proxy.local_addr().unwrap()));
        command.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", folder.join("none"));
        command
    };
    let server = Server::start(bare(&["--listen", "127.0.0.1:0"])).await;
    server.put(&format!("{RUNS}/{CARD}"), &report("succeeded")).await;

    eventually(async || posts.try_recv().ok()).await;
    assert!(bare(&["expire-commands", "--url", &server.origin, "--token", TOKEN]).output().unwrap().status.success());
}

#[tokio::test]
async fn a_webhook_that_asks_for_a_pause_gets_it() {
    let (posted, mut posts) = tokio::sync::mpsc::unbounded_channel();
    let hook = post(async move || {
        posted.send(Instant::now()).unwrap();
        (StatusCode::TOO_MANY_REQUESTS, [("Retry-After", "3")])
    });
    let folder = posting_to(hook).await;
    let server = folder.serve(&[]).await;
    server.put(&format!("{RUNS}/{CARD}"), &report("succeeded")).await;

    let first = eventually(async || posts.try_recv().ok()).await;
    assert!(eventually(async || posts.try_recv().ok()).await >= first + Duration::from_secs(3));
}
