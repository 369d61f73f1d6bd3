//! Alerts and the events of budgets, from a real server to a receiver that fails.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use axum::{Json, Router, extract::State, http::StatusCode, routing::post};
use loupe_runs::value::Timestamp;
use loupe_runs_pg::testkit::TestDatabase;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::*;

/// A webhook that keeps what it is sent, and can be down.
struct Receiver {
    url: String,
    inbox: Arc<Inbox>,
}

#[derive(Default)]
struct Inbox {
    is_down: AtomicBool,
    refused: AtomicUsize,
    bodies: Mutex<Vec<Value>>,
}

impl Receiver {
    async fn start() -> Self {
        let inbox = Arc::<Inbox>::default();
        let router = Router::new().route("/secret-hook", post(receive)).with_state(Arc::clone(&inbox));
        Self { url: format!("{}/secret-hook", serve_mock(router).await), inbox }
    }

    /// A section of the config that sends alerts here.
    fn alerts_section(&self) -> String {
        format!("[[alerts]]\nwebhook = '{}'\n", self.url)
    }

    /// Waits until at least `count` posts have arrived, and returns all of their bodies.
    async fn wait_for(&self, count: usize) -> Vec<Value> {
        wait_until(async || self.inbox.bodies.lock().unwrap().len() >= count).await;
        self.inbox.bodies.lock().unwrap().clone()
    }
}

async fn receive(State(inbox): State<Arc<Inbox>>, Json(body): Json<Value>) -> StatusCode {
    if inbox.is_down.load(SeqCst) {
        inbox.refused.fetch_add(1, SeqCst);
        return StatusCode::BAD_GATEWAY;
    }
    inbox.bodies.lock().unwrap().push(body);
    StatusCode::OK
}

/// Reports a run of its own subject that has just failed, and has cost a dollar.
async fn report_failure(server: &Server, title: &str) {
    let key = Uuid::new_v4();
    let now = now();
    let mut body = report("failed");
    body["subjectId"] = json!(key);
    body["title"] = json!(title);
    body["startedAt"] = json!(now);
    body["endedAt"] = json!(now);
    body["exitCode"] = json!(1);
    body["cause"] = json!({ "kind": "auth", "message": "No key." });
    body["usage"] = usage_costing(1.0);
    assert_eq!(server.put(&run_path(key), &body).await.status, 201);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_burst_is_one_message_after_an_outage_and_a_restart_and_another_receiver_does_not_wait() {
    let down = Receiver::start().await;
    let up = Receiver::start().await;
    down.inbox.is_down.store(true, SeqCst);
    let alerts = down.alerts_section() + &up.alerts_section() + "projects = ['demo']";
    let folder = Folder::with_config(format!("public_url = 'https://runs.test/agents/'\n{}", config(&alerts)));
    let mut server = folder.serve(&["--no-schedule"]).await;
    report_failure(&server, "<!channel> deploy").await;
    let text = up.wait_for(1).await[0]["text"].take();
    let expected = format!(
        "Demo: “&lt;!channel&gt; deploy” ended as failed (auth): No key. It cost $1.00. <https://runs.test/agents/projects/{PROJECT}/worker-runs/"
    );
    assert!(text.as_str().unwrap().starts_with(&expected), "{text}");

    for _ in 0..29 {
        report_failure(&server, "again").await;
    }
    wait_until(async || down.inbox.refused.load(SeqCst) > 1).await;
    assert!(server.stop().await.success() && !server.output().contains("secret-hook"));
    down.inbox.is_down.store(false, SeqCst);
    let _server = folder.serve(&["--no-schedule"]).await;
    let message = down.wait_for(1).await[0]["text"].take();
    let lines: Vec<_> = message.as_str().unwrap().lines().collect();
    // The message has a heading, the nine runs that fit into its length, and a count of the other 21.
    assert_eq!((lines.len(), lines[0]), (11, "30 runs need attention:"));
    assert!(lines[10].starts_with("Demo: and 21 more.") && message.as_str().unwrap().len() < 2000);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alert_that_is_refused_as_too_long_arrives_shorter() {
    let (sender, mut texts) = tokio::sync::mpsc::unbounded_channel();
    let take_if_short = async move |text: String| {
        if text.len() < 420 && sender.send(text).is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST }
    };
    let url = serve_mock(Router::new().fallback(take_if_short)).await;
    let folder = Folder::with_config(config(&format!("[[alerts]]\nwebhook = '{url}'")));

    let server = folder.serve(&[]).await;
    // With these texts the first message is too long for the receiver. A shorter one only links to the list.
    let mut failed = report("failed");
    failed["exitCode"] = json!(1);
    failed["title"] = json!("t".repeat(200));
    failed["cause"] = json!({ "kind": "auth", "message": "m".repeat(300) });
    server.put(&run_path(CARD), &failed).await;
    assert!(eventually(async || texts.try_recv().ok()).await.contains("needsAttention=true"));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_replicas_raise_each_event_of_a_budget_once() {
    let Some(database) = TestDatabase::create().await else { return };
    let receiver = Receiver::start().await;
    let folder = Folder::with_config(config(&format!(
        "[events]\nwebhook = '{}'\ntypes = ['budget.warning', 'budget.exceeded']",
        receiver.url
    )));
    let options = ["--no-schedule", "--store", database.url()];
    let replicas = [folder.serve(&options).await, folder.serve(&options).await];
    // Each failure costs a whole budget, which raises both of that budget's events.
    for (name, server, events_so_far) in [("a", &replicas[0], 2), ("b", &replicas[1], 4)] {
        server.put(&format!("/api/projects/demo/budgets/{name}"), &json!({ "limitUsd": 1, "period": "month" })).await;
        report_failure(server, name).await;
        receiver.wait_for(events_so_far).await;
    }

    let mut events = Vec::new();
    for event in receiver.wait_for(4).await {
        events.push(format!("{} {}", event["name"].as_str().unwrap(), event["type"].as_str().unwrap()));
    }
    assert_eq!(events, ["a budget.warning", "a budget.exceeded", "b budget.warning", "b budget.exceeded"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_alert_of_a_run_that_never_started_gives_the_reason() {
    let receiver = Receiver::start().await;
    let folder = Folder::with_config(config(&receiver.alerts_section()));
    let server = folder.serve(&[]).await;
    let mut body = report("not-started");
    body["exitCode"] = Value::Null;
    body["failureReason"] = json!("claude is not installed");
    assert_eq!(server.put(&run_path(CARD), &body).await.status, 201);
    let text = receiver.wait_for(1).await[0]["text"].take();
    assert!(text.as_str().unwrap().contains("ended as not-started: claude is not installed."), "{text}");
}

#[tokio::test]
async fn a_server_with_an_https_webhook_starts_on_a_machine_without_certificates() {
    let folder = Folder::with_config(config("[[alerts]]\nwebhook = 'https://127.0.0.1:1/hook'"));
    std::fs::create_dir(folder.join("none")).unwrap();
    let mut command = folder.command(&["serve", "--listen", "127.0.0.1:0"]);
    command.env("SSL_CERT_DIR", folder.join("none"));
    assert_eq!(Server::start(command).await.get(RUNS).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_weekly_digest_comes_once_also_across_a_restart() {
    let receiver = Receiver::start().await;
    let folder = Folder::with_config(config(&(receiver.alerts_section() + "digest = 'weekly'")));
    let mut server = folder.serve(&[]).await;
    // Whatever the weekday and the hour, this is in one of the two weeks that a digest compares.
    let then = now().plus_seconds(-8 * 86_400);
    let mut body = report("succeeded");
    body["usage"] = usage_costing(7.0);
    body["labels"] = json!({ "user": "<!here>" });
    body["endedAt"] = json!(then);
    server.put(&run_path(CARD), &body).await;
    server.stop().await;

    let mut server = folder.serve(&[]).await;
    let text = receiver.wait_for(1).await[0]["text"].take();
    let lines: Vec<_> = text.as_str().unwrap().lines().collect();
    assert!(lines[0].starts_with("Demo: The week from ") && lines[0].contains("$7.00"), "{text}");
    assert!(lines[1].starts_with("By person: &lt;!here&gt; $") && lines[2].starts_with("By model: opus $"), "{text}");
    server.stop().await;

    let server = folder.serve(&[]).await;
    report_failure(&server, "the next message").await;
    assert!(receiver.wait_for(2).await[1]["text"].as_str().unwrap().contains("the next message"));
}

#[tokio::test(flavor = "multi_thread")]
async fn on_two_replicas_a_miss_and_its_recovery_each_alert_once() {
    let Some(database) = TestDatabase::create().await else { return };
    // The job was declared in 1970, so its last due time has passed with no run.
    let store = loupe_runs_pg::PgStore::open(database.pool()).await.unwrap();
    let long_ago = loupe_runs::Runs::new(store).with_clock(Timestamp::from_unix_seconds(0));
    let project = demo_project();
    let yearly = loupe_runs::record::Schedule::new("@yearly".parse().unwrap());
    long_ago.jobs().expect(&project, "<b> yearly".parse().unwrap(), yearly).await.unwrap();

    let receiver = Receiver::start().await;
    let folder = Folder::with_config(config(&receiver.alerts_section()));
    let options = ["--store", database.url()];
    let (first, second) = tokio::join!(folder.serve(&options), folder.serve(&options));
    let check = |server: &Server| answer(server.request(reqwest::Method::POST, "/admin/tasks/check-jobs"));
    let (one, other) = tokio::join!(check(&first), check(&second));
    assert_eq!(one.body["count"].as_u64().unwrap() + other.body["count"].as_u64().unwrap(), 1);
    receiver.wait_for(1).await;
    let metrics = second.metrics().await;
    assert!(metrics.contains(r#"loupe_runs_job_missed{project="demo",name="<b> yearly"} 1"#), "{metrics}");

    let mut run = report("running");
    run["labels"] = json!({ "job": "<b> yearly" });
    run["startedAt"] = json!(now());
    second.put(&run_path(CARD), &run).await;
    let texts = receiver.wait_for(2).await;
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
