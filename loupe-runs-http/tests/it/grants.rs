//! A token's projects and labels.

use serde_json::{Value, json};

use crate::host::*;

async fn send(host: &Host, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
    let answer = host.send(request(method, path, token), body.to_string()).await;
    (answer.status, answer.json)
}

#[tokio::test]
async fn a_token_for_another_project_can_neither_see_nor_touch_this_one() {
    let host = Host::new();
    let bridge = format!("/api/bridges/{ID}");
    let heartbeat = json!({ "projects": [host.project.id], "cliVersion": "1", "capabilities": ["commands"] });
    host.put(&format!("{bridge}/heartbeat"), heartbeat.clone()).await;
    host.put(RUN, report("running")).await;
    let stop = host.send_empty("POST", &format!("{RUN}/stop")).await.1["pendingCommand"]["commandId"].take();
    let hold = loupe_runs::record::HoldRequest::new(host.project.owner, loupe_runs::record::Actor::Human);
    host.runs.hold_card(&host.project, ID.parse().unwrap(), hold).await.unwrap();

    let send_elsewhere = async |method, path: &str, body| send(&host, "elsewhere", method, path, body).await;
    for (method, path, body) in [
        ("GET", RUN, Value::Null),
        ("PUT", RUN, report("succeeded")),
        ("POST", &format!("{RUN}/cancel-command"), Value::Null),
        ("POST", "/api/projects/demo/imports", json!({ "runs": [] })),
        ("PUT", &format!("{bridge}/commands/{}", stop.as_str().unwrap()), json!({ "state": "done" })),
    ] {
        assert_eq!(send_elsewhere(method, path, body).await.0, 404, "{method} {path}");
    }
    assert_eq!(send_elsewhere("PUT", &format!("{bridge}/heartbeat"), heartbeat).await.1["commands"], json!([]));
    assert_eq!(send_elsewhere("PUT", &format!("{bridge}/runs"), json!({ "runs": [] })).await.0, 204);
    assert_eq!(send_elsewhere("GET", "/api/card-holds", Value::Null).await.1["holds"], json!([]));
    assert!(
        !send_elsewhere("GET", "/api/spend", Value::Null).await.1.to_string().contains(&host.project.id.to_string())
    );

    let run = host.get(RUN).await.1;
    assert_eq!((&run["state"], &run["pendingCommand"]["commandId"]), (&json!("running"), &stop));
    assert_eq!(host.runs.bridges().list(&host.project).await.unwrap().len(), 1, "the bridge still follows it");
}

#[tokio::test]
async fn a_tokens_labels_are_on_each_run_that_it_reports_and_count_for_admission() {
    let host = Host::new();
    // The token `stamping` puts `user=intern` on every run, even on one that has the most labels or another user.
    let mut run = report("succeeded");
    run["labels"] = (0..16).map(|index| (format!("a{index}"), "crowded")).collect();
    send(&host, "stamping", "PUT", RUN, run.clone()).await;
    run["runId"] = json!(host.project.id);
    run["labels"] = json!({ "user": "owner" });
    run["endedAt"] = run["startedAt"].clone();
    send(&host, "stamping", "POST", "/api/projects/demo/imports", json!({ "runs": [run, 7] })).await;
    let launch = json!({
        "bridgeId": ID, "state": "running", "at": run["at"], "subjectType": "card", "subjectId": ID,
        "cardNumber": 7, "workKind": "Pair",
    });
    let launched = send(&host, "stamping", "PUT", &format!("/api/projects/demo/interactive-runs/{ID}"), launch).await;
    assert_eq!(launched.0, 201, "{}", launched.1);
    assert_eq!(host.get(&format!("{RUNS}?label=user:intern")).await.1["runs"].as_array().unwrap().len(), 3);

    let budget = json!({ "limitUsd": 0.1, "period": "day", "action": "block", "labels": { "user": "intern" } });
    host.put("/api/projects/demo/budgets/intern", budget).await;
    // The token's label counts, whatever user the question names.
    let question = json!({ "labels": { "user": "owner" } });
    let admitted = send(&host, "stamping", "POST", "/api/projects/demo/admission", question).await;
    assert_eq!(admitted.1["stop"]["kind"], "budget");
    // A wrapped run covers the imported turns that it has counted itself.
    let covers = json!({ "bridgeId": ID, "runIds": [host.project.id] });
    assert_eq!(send(&host, "stamping", "PUT", &format!("{RUN}/covers"), covers).await.0, 204);
}

#[tokio::test]
async fn a_wrapper_whose_start_was_taken_reports_its_end_also_over_the_rate_limit() {
    let mut limits = loupe_runs_http::RateLimits::default();
    limits.worker_runs_per_minute = 1;
    let host = Host::with_limits(limits);
    // The start uses the limit up, and the end of a run that has sent no progress is refused.
    let mut statuses = vec![host.put(RUN, report("running")).await.0];
    statuses.push(host.put(RUN, report("succeeded")).await.0);
    // Progress marks the run as a wrapper's. Then its `stopping` and its end are taken once, but no other report.
    host.put(&format!("{RUN}/progress"), json!({ "bridgeId": ID, "seq": 1 })).await;
    statuses.push(host.put(&format!("{RUNS}/{}", host.project.id), report("succeeded")).await.0);
    for body in [report("running"), json!({}), report("stopping"), report("succeeded"), report("succeeded")] {
        statuses.push(host.put(RUN, body).await.0);
    }
    assert_eq!(statuses, [201, 429, 429, 429, 429, 201, 201, 429]);
}
