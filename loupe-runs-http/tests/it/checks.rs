//! The checks before a bridge route does its work.

use axum::http::header;
use loupe_runs_http::RateLimits;
use serde_json::json;

use crate::host::{Host, RUN, RUNS, report, request, violation_paths};

/// The request begins with every fault, and loses one at each step.
#[tokio::test]
async fn the_first_check_that_fails_answers() {
    let host = Host::new();
    let set_push = async |on| host.runs.upkeep().update_flags(|flags| flags.push_enabled = on).await.unwrap();
    let send = async |token, media_type: &str, path, body: String| {
        let mut request = request("PUT", path, token);
        request.headers_mut().unwrap().insert(header::CONTENT_TYPE, media_type.parse().unwrap());
        let answer = host.send(request, body).await;
        (answer.status, answer.json["error"].as_str().unwrap_or_default().to_owned())
    };
    let bad_path = "/api/projects/other/worker-runs/7";
    let json = "Application/JSON; charset=utf-8";
    let huge = || "x".repeat((1 << 20) + 1);
    let valid = || report("queued").to_string();

    set_push(false).await;
    assert_eq!(send("unknown", "text/plain", bad_path, huge()).await, (401, "unauthorized".into()));
    assert_eq!(send("scopeless", "text/plain", bad_path, huge()).await, (403, "insufficient_scope".into()));
    assert_eq!(send("viewer", "text/plain", bad_path, huge()).await, (404, String::new()));
    set_push(true).await;
    assert_eq!(send("viewer", "text/plain", bad_path, huge()).await.0, 415);
    assert_eq!(send("viewer", json, bad_path, huge()).await.0, 413);
    assert_eq!(send("viewer", json, bad_path, "{".into()).await.0, 400);
    assert_eq!(send("viewer", json, bad_path, "[]".into()).await, (422, String::new()));
    assert_eq!(send("viewer", json, bad_path, valid()).await, (422, "invalid_run_id".into()));
    assert_eq!(send("viewer", json, RUN, valid()).await, (404, "project_not_found".into()));
    assert_eq!(send("owner", json, RUN, valid()).await.0, 201);
}

#[tokio::test]
async fn a_422_lists_every_broken_rule() {
    let mut body = report("succeeded");
    body["cardNumber"] = json!("7");
    body["exitCode"] = json!(1);
    body["at"] = json!("2026-09-13 10:00:00");
    body["usage"]["models"]["opus"]["costUsd"] = json!(-1);
    let (status, problem) = Host::new().put(RUN, body).await;
    assert_eq!(
        (status, violation_paths(&problem)),
        (422, vec!["at", "cardNumber", "exitCode", "usage.models[opus].costUsd"])
    );
}

#[tokio::test]
async fn a_lookup_that_fails_is_a_503_that_hides_its_cause() {
    let answer = Host::new().send(request("PUT", RUN, "failing"), report("queued").to_string()).await;
    assert_eq!((answer.status, answer.headers[header::RETRY_AFTER].to_str().unwrap()), (503, "1"));
    assert!(!answer.json.to_string().contains("secret_tokens"));
}

#[tokio::test]
async fn a_token_over_its_limit_is_told_when_to_come_back() {
    let mut limits = RateLimits::default();
    limits.worker_runs_per_minute = 2;
    let host = Host::with_limits(limits);
    let send = async |token| host.send(request("PUT", RUN, token), report("queued").to_string()).await;

    assert_eq!(host.put(RUN, json!({})).await.0, 422, "a refused report counts too");
    host.clock.advance_seconds(20);
    assert_eq!(send("owner").await.status, 201);
    let refused = send("owner").await;
    // The minute began with the first request, 20 s ago.
    assert_eq!((refused.status, refused.headers[header::RETRY_AFTER].to_str().unwrap()), (429, "40"));

    // Another token has a limit of its own, and reads do not count as reports.
    assert_eq!(send("second").await.status, 200);
    for path in ["/api/card-holds", RUNS] {
        assert_eq!(host.send(request("GET", path, "owner"), ()).await.status, 200);
    }
    host.clock.advance_seconds(40);
    assert_eq!(send("owner").await.status, 200);
}
