//! Alerts and the events of budgets, from a real server to a receiver that fails.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use loupe_runs::value::Timestamp;
use loupe_runs_pg::testkit::TestDatabase;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::support::*;

#[derive(Default)]
struct Receiver {
    is_down: AtomicBool,
    refused: AtomicUsize,
    taken: Mutex<Vec<Value>>,
}

impl Receiver {
    /// With its URL.
    async fn start() -> (Arc<Self>, String) {
        let (receiver, listener) = (Arc::<Self>::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (own, url) = (Arc::clone(&receiver), format!("http://{}/secret-hook", listener.local_addr().unwrap()));
        let take = async move |Json(body)| {
            if own.is_down.load(SeqCst) {
                own.refused.fetch_add(1, SeqCst);
                return StatusCode::BAD_GATEWAY;
            }
            own.taken.lock().unwrap().push(body);
            StatusCode::OK
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/secret-hook", post(take))).into_future());
        (receiver, url)
    }

    async fn has(&self, count: usize) -> Vec<Value> {
        eventually(async || Some(self.taken.lock().unwrap().clone()).filter(|taken| taken.len() >= count)).await
    }
}

/// A run of its own subject that has just failed, for a dollar.
async fn fail(server: &Server, title: &str) {
    let (mut body, key, now) = (report("failed"), Uuid::new_v4(), Timestamp::from(std::time::SystemTime::now()));
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 1 });
    body["usage"] = json!({ "source": "reported", "models": { "opus": tokens } });
    (body["exitCode"], body["title"], body["subjectId"]) = (json!(1), json!(title), json!(key));
    (body["startedAt"], body["endedAt"], body["cause"]) =
        (json!(now), json!(now), json!({ "kind": "auth", "message": "No key." }));
    assert_eq!(server.put(&format!("{RUNS}/{key}"), &body).await.0, 201);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_burst_is_one_digest_after_an_outage_and_a_restart_and_another_receiver_does_not_wait() {
    let ((down, down_url), (up, up_url)) = (Receiver::start().await, Receiver::start().await);
    down.is_down.store(true, SeqCst);
    let alerts = format!("[[alerts]]\nwebhook = '{down_url}'\n[[alerts]]\nwebhook = '{up_url}'\nprojects = ['demo']");
    let folder = Folder::with_config(format!("public_url = 'https://runs.test/agents/'\n{}", config(&alerts)));
    let mut server = folder.serve(&["--no-schedule"]).await;
    fail(&server, "<!channel> deploy").await;
    let text = up.has(1).await[0]["text"].take();
    let expected = format!(
        "Demo: “&lt;!channel&gt; deploy” ended as failed (auth): No key. It cost $1.00. <https://runs.test/agents/projects/{PROJECT}/worker-runs/"
    );
    assert!(text.as_str().unwrap().starts_with(&expected), "{text}");

    for _ in 0..29 {
        fail(&server, "again").await;
    }
    eventually(async || (down.refused.load(SeqCst) > 1).then_some(())).await;
    assert!(server.stop().await.success() && !server.output().contains("secret-hook"));
    down.is_down.store(false, SeqCst);
    let _server = folder.serve(&["--no-schedule"]).await;
    let digest = down.has(1).await[0]["text"].take();
    let lines: Vec<_> = digest.as_str().unwrap().lines().collect();
    assert_eq!((lines.len(), lines[0]), (11, "30 runs need attention:"));
    assert!(lines[10].starts_with("Demo: and 21 more.") && digest.as_str().unwrap().len() < 2000);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alert_that_is_refused_as_too_long_arrives_shorter() {
    let (taken, mut texts) = tokio::sync::mpsc::unbounded_channel();
    let take = async move |text: String| {
        let is_taken = text.len() < 420 && taken.send(text).is_ok();
        if is_taken { axum::http::StatusCode::OK } else { axum::http::StatusCode::BAD_REQUEST }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let folder =
        Folder::with_config(config(&format!("[[alerts]]\nwebhook = 'http://{}'", listener.local_addr().unwrap())));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());

    let server = folder.serve(&[]).await;
    let mut failed = report("failed");
    (failed["exitCode"], failed["title"]) = (json!(1), json!("t".repeat(200)));
    failed["cause"] = json!({ "kind": "auth", "message": "m".repeat(300) });
    server.put(&format!("{RUNS}/{CARD}"), &failed).await;
    assert!(eventually(async || texts.try_recv().ok()).await.contains("needsAttention=true"));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_replicas_raise_each_event_of_a_budget_once() {
    let Some(database) = TestDatabase::create().await else { return };
    let (receiver, url) = Receiver::start().await;
    let folder = Folder::with_config(config(&format!(
        "[events]\nwebhook = '{url}'\ntypes = ['budget.warning', 'budget.exceeded']"
    )));
    let options = ["--no-schedule", "--store", database.url()];
    let replicas = [folder.serve(&options).await, folder.serve(&options).await];
    for (name, server) in ["a", "b"].into_iter().zip(&replicas) {
        server.put(&format!("/api/projects/demo/budgets/{name}"), &json!({ "limitUsd": 1, "period": "month" })).await;
        fail(server, name).await;
        receiver.has(if name == "a" { 2 } else { 4 }).await;
    }
    let events =
        receiver.has(4).await.into_iter().map(|event| format!("{} {}", event["name"], event["type"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(events),
        ["a budget.warning", "a budget.exceeded", "b budget.warning", "b budget.exceeded"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_alert_of_a_run_that_never_started_gives_the_reason() {
    let (receiver, url) = Receiver::start().await;
    let folder = Folder::with_config(config(&format!("[[alerts]]\nwebhook = '{url}'")));
    let server = folder.serve(&[]).await;
    let mut body = report("not-started");
    body["exitCode"] = Value::Null;
    body["failureReason"] = json!("claude is not installed");
    assert_eq!(server.put(&format!("{RUNS}/{CARD}"), &body).await.0, 201);
    let text = receiver.has(1).await[0]["text"].take();
    assert!(text.as_str().unwrap().contains("ended as not-started: claude is not installed."), "{text}");
}

#[tokio::test]
async fn a_server_with_an_https_webhook_starts_on_a_machine_without_certificates() {
    let folder = Folder::with_config(config("[[alerts]]\nwebhook = 'https://127.0.0.1:1/hook'"));
    std::fs::create_dir(folder.join("none")).unwrap();
    let mut command = folder.command(&["serve", "--listen", "127.0.0.1:0"]);
    command.env("SSL_CERT_DIR", folder.join("none"));
    assert_eq!(Server::start(command).await.get(RUNS).await.0, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_weekly_digest_comes_once_also_across_a_restart() {
    let (receiver, url) = Receiver::start().await;
    let folder = Folder::with_config(config(&format!("[[alerts]]\nwebhook = '{url}'\ndigest = 'weekly'")));
    let mut server = folder.serve(&[]).await;
    // Whatever the weekday and the hour, this is in one of the two weeks that a digest compares.
    let then = Timestamp::from(std::time::SystemTime::now()).plus_seconds(-8 * 86_400);
    let mut body = report("succeeded");
    let tokens =
        json!({ "inputTokens": 1, "outputTokens": 1, "cacheReadTokens": 0, "cacheWriteTokens": 0, "costUsd": 7 });
    body["usage"] = json!({ "source": "reported", "models": { "opus": tokens } });
    body["labels"] = json!({ "user": "<!here>" });
    body["endedAt"] = json!(then);
    server.put(&format!("{RUNS}/{CARD}"), &body).await;
    server.stop().await;

    let mut server = folder.serve(&[]).await;
    let text = receiver.has(1).await[0]["text"].take();
    let lines: Vec<_> = text.as_str().unwrap().lines().collect();
    assert!(lines[0].starts_with("Demo: The week from ") && lines[0].contains("$7.00"), "{text}");
    assert!(lines[1].starts_with("By person: &lt;!here&gt; $") && lines[2].starts_with("By model: opus $"), "{text}");
    server.stop().await;

    let server = folder.serve(&[]).await;
    fail(&server, "the next message").await;
    assert!(receiver.has(2).await[1]["text"].as_str().unwrap().contains("the next message"));
}

#[tokio::test(flavor = "multi_thread")]
async fn on_two_replicas_a_miss_and_its_recovery_each_alert_once() {
    let Some(database) = TestDatabase::create().await else { return };
    let store = loupe_runs_pg::PgStore::open(database.pool()).await.unwrap();
    let long_ago = loupe_runs::Runs::new(store).with_clock(Timestamp::from_unix_seconds(0));
    let project = loupe_runs::Project::new(PROJECT.parse().unwrap(), ACCOUNT.parse().unwrap(), "Demo");
    let yearly = loupe_runs::record::Schedule::new("@yearly".parse().unwrap());
    long_ago.jobs().expect(&project, "<b> yearly".parse().unwrap(), yearly).await.unwrap();

    let (receiver, url) = Receiver::start().await;
    let folder = Folder::with_config(config(&format!("[[alerts]]\nwebhook = '{url}'")));
    let options = ["--store", database.url()];
    let (first, second) = tokio::join!(folder.serve(&options), folder.serve(&options));
    let check = |server: &Server| answer(server.request(reqwest::Method::POST, "/admin/tasks/check-jobs"));
    let (one, other) = tokio::join!(check(&first), check(&second));
    assert_eq!(one.1["count"].as_u64().unwrap() + other.1["count"].as_u64().unwrap(), 1);
    receiver.has(1).await;
    let metrics = second.request(reqwest::Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert!(metrics.contains(r#"loupe_runs_job_missed{project="demo",name="<b> yearly"} 1"#), "{metrics}");

    let mut run = report("running");
    run["labels"] = json!({ "job": "<b> yearly" });
    run["startedAt"] = json!(Timestamp::from(std::time::SystemTime::now()));
    second.put(&format!("{RUNS}/{CARD}"), &run).await;
    let texts = receiver.has(2).await;
    let beginnings: Vec<_> =
        texts.iter().map(|body| body["text"].as_str().unwrap().split(" <http").next().unwrap()).collect();
    assert_eq!(
        beginnings,
        [
            "Demo: the job “&lt;b&gt; yearly” is missed: no run has started for Fri 1 Jan 00:00 (UTC).",
            "Demo: the job “&lt;b&gt; yearly” has recovered: a run has come since Fri 1 Jan 00:00 (UTC).",
        ]
    );
}
