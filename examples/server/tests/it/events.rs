//! The webhook that events are posted to.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{MethodRouter, post},
};
use serde_json::Value;

use crate::support::*;

/// Serves `hook`, and returns a folder whose config posts events to it.
async fn posting_to(hook: MethodRouter) -> Folder {
    let origin = serve_mock(Router::new().route("/", hook)).await;
    Folder::with_config(config(&format!("[events]\nwebhook = '{origin}/'")))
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
    let receipt = server.put(&run_path(CARD), &report("succeeded")).await.body;
    wait_until(async || posts.lock().unwrap().len() == 2).await;
    let posts = posts.lock().unwrap().clone();
    assert_eq!(posts[0], posts[1]);
    assert_eq!(posts[0]["type"], "worker_run.closed");
    assert_eq!(posts[0]["runId"], receipt["id"]);
}

#[tokio::test]
async fn plain_http_to_this_machine_needs_no_certificate_and_uses_no_proxy() {
    let (posted, mut posts) = tokio::sync::mpsc::unbounded_channel();
    let folder = posting_to(post(async move || posted.send(()).unwrap())).await;
    // This proxy takes connections and never answers.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let without_certificates = |arguments: &[&str]| {
        let mut command = folder.command(arguments);
        command.env("http_proxy", format!("http://{}", proxy.local_addr().unwrap()));
        command.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", folder.join("none"));
        command
    };
    let server = Server::start(without_certificates(&["--listen", "127.0.0.1:0"])).await;
    server.put(&run_path(CARD), &report("succeeded")).await;

    eventually(async || posts.try_recv().ok()).await;
    assert!(
        without_certificates(&["expire-commands", "--url", &server.origin, "--token", TOKEN])
            .output()
            .unwrap()
            .status
            .success()
    );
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
    server.put(&run_path(CARD), &report("succeeded")).await;

    let first = eventually(async || posts.try_recv().ok()).await;
    let second = eventually(async || posts.try_recv().ok()).await;
    assert!(second >= first + Duration::from_secs(3));
}
