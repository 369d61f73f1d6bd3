//! What each bridge route answers. The rules behind them have their cases in the conformance suite.

use loupe_runs::record::{Actor, Control, HoldRequest};
use serde_json::json;

use crate::host::{Host, ID, RUN, RUNS, report, request, usage, violation_paths};

#[tokio::test]
async fn a_run_is_reported_with_its_calls_and_its_usage() {
    let host = Host::new();
    let calls = format!("{RUN}/tool-calls");
    let session = format!("{RUNS}/sessions/{ID}/usage");
    let call =
        json!({ "seq": 1, "tool": "Bash", "startedAt": "2026-09-13T10:00:00Z", "inSubagent": false, "signatures": [] });
    let batch = json!({ "calls": [call] });
    let processes = json!({ "processes": [usage("reported")] });
    // Neither calls nor usage are taken before their run.
    assert_eq!(
        host.put(&calls, batch.clone()).await,
        (404, json!({ "error": "run_not_found", "code": "run_not_found" }))
    );
    assert_eq!(
        host.put(&session, processes.clone()).await,
        (409, json!({ "error": "process_count_mismatch", "code": "process_count_mismatch" }))
    );

    let (status, receipt) = host.put(RUN, report("succeeded")).await;
    assert_eq!((status, host.put(RUN, report("succeeded")).await), (201, (200, receipt)));
    // The second time, nothing is new.
    for count in [1, 0] {
        assert_eq!(host.put(&calls, batch.clone()).await, (200, json!({ "stored": count })));
        assert_eq!(host.put(&session, processes.clone()).await, (200, json!({ "runs": 1, "updated": count })));
    }
}

#[tokio::test]
async fn a_command_rides_on_a_heartbeat_and_an_inventory_loses_a_run() {
    let host = Host::new();
    let bridge = format!("/api/bridges/{ID}");
    let heartbeat_body = json!({ "projects": [host.project.id], "cliVersion": "1.0", "capabilities": ["commands"] });
    let heartbeat = async || host.put(&format!("{bridge}/heartbeat"), heartbeat_body.clone()).await;
    assert_eq!(heartbeat().await, (200, json!({ "paused": false, "commands": [] })));

    let run = host.put(RUN, report("running")).await.1["id"].as_str().unwrap().parse().unwrap();
    let stop = host.runs.control(&host.project, run, Control::Stop).await.unwrap();
    assert_eq!(heartbeat().await.1["commands"], json!([json!(stop)]));
    let answer = async |state| host.put(&format!("{bridge}/commands/{}", stop.id), json!({ "state": state })).await;
    assert_eq!(answer("maybe").await, (422, json!({ "error": "invalid_state", "code": "invalid_state" })));
    assert_eq!(answer("done").await, (200, json!({ "commandId": stop.id, "state": "done" })));

    // An inventory lists all of a bridge's open runs, so one that it lacks is lost.
    assert_eq!(host.put(&format!("{bridge}/runs"), json!({ "runs": [] })).await.0, 204);
    assert_eq!(host.get(RUN).await.1["state"], "lost");
    assert_eq!(host.put("/api/bridges/7/runs", json!({})).await.0, 404);
}

#[tokio::test]
async fn a_pin_names_a_fault_of_its_path_before_one_of_its_body() {
    let host = Host::new();
    let pin =
        async |name, card, body| host.put(&format!("/api/projects/demo/experiments/{name}/pins/{card}"), body).await;
    for (name, card, code) in
        [("!", "7", "invalid_card_id"), ("!", ID, "invalid_experiment"), ("x", ID, "invalid_variants")]
    {
        assert_eq!(pin(name, card, json!({})).await, (422, json!({ "error": code, "code": code })));
    }
    // A pin keeps a card on its variant, until that is no longer offered.
    let offer = |variant| json!({ "candidate": variant, "variants": [variant] });
    assert_eq!(pin("x", ID, offer("a")).await, (200, json!({ "variant": "a", "switchedFrom": null })));
    assert_eq!(pin("x", ID, offer("b")).await, (200, json!({ "variant": "b", "switchedFrom": "a" })));
}

#[tokio::test]
async fn an_old_bridge_and_an_interactive_session_each_get_one_201() {
    let host = Host::new();
    let mut old = report("succeeded");
    old["cardId"] = json!(ID);
    old["ruleName"] = json!("Review");
    for status in [201, 200] {
        assert_eq!(host.send(request("POST", RUNS, "owner"), old.to_string()).await.status, status);
        assert_eq!(host.put(&format!("/api/projects/demo/interactive-runs/{ID}"), report("running")).await.0, status);
    }
}

#[tokio::test]
async fn card_holds_are_served_with_push_off() {
    let host = Host::new();
    host.runs
        .hold_card(&host.project, ID.parse().unwrap(), HoldRequest::new(host.project.owner, Actor::Human))
        .await
        .unwrap();
    host.runs.upkeep().update_flags(|flags| flags.push_enabled = false).await.unwrap();
    let answer = host.send(request("GET", "/api/card-holds", "owner"), ()).await;
    assert_eq!(answer.json, json!({ "holds": [{ "projectId": host.project.id, "cardId": ID }] }));
}

#[tokio::test]
async fn a_newer_bridge_is_served_below_its_own_prefix() {
    let host = Host::new();
    let run = RUN.replace("/api/", "/api/v1/bridge/");
    let (status, receipt) = host.put(&run, report("running")).await;
    assert_eq!((status, host.put(RUN, report("running")).await), (201, (200, receipt)));
    let heartbeat_body = json!({ "projects": [], "cliVersion": "2" });
    assert_eq!(host.put(&format!("/api/v1/bridge/bridges/{ID}/heartbeat"), heartbeat_body).await.0, 200);
    assert_eq!(host.get("/api/v1/bridge/card-holds").await, (200, json!({ "holds": [] })));
}

#[tokio::test]
async fn progress_has_a_limit_of_its_own_and_is_only_for_the_runs_bridge() {
    let mut limits = loupe_runs_http::RateLimits::default();
    limits.worker_runs_per_minute = 1;
    limits.progress_per_minute = 3;
    let host = Host::with_limits(limits);
    let path = format!("{RUN}/progress");
    host.put(RUN, report("running")).await;

    let progress = json!({ "bridgeId": ID, "seq": 1, "usage": usage("reported"), "activity": "cargo test" });
    assert_eq!(host.put(&path, progress.clone()).await, (200, json!({ "commands": [], "stop": null })));
    let run = host.get(RUN).await.1;
    // The usage of an open run is an estimate, whatever its progress says.
    assert_eq!((&run["usage"], &run["activity"]), (&usage("estimated"), &progress["activity"]));

    assert_eq!(violation_paths(&host.put(&path, json!({ "seq": -1 })).await.1), ["bridgeId", "seq"]);
    let foreign = json!({ "bridgeId": host.project.id, "seq": 2 });
    assert_eq!(host.put(&path, foreign).await.1["code"], "run_not_found");
    // The two that were refused count against the limit of three too.
    assert_eq!(host.put(&path, progress).await.0, 429);
}

#[tokio::test]
async fn a_project_tells_its_id_to_its_bridges_and_its_readers() {
    let host = Host::new();
    assert_eq!(host.get("/api/projects/demo").await, (200, json!({ "id": host.project.id, "name": "Demo" })));
    for (token, status) in [("bridge", 200), ("strange-bridge", 404), ("scopeless", 403), ("unknown", 401)] {
        assert_eq!(host.send(request("GET", "/api/projects/demo", token), ()).await.status, status, "{token}");
    }
    host.runs.delete_project(host.project.id).await.unwrap();
    assert_eq!(host.get("/api/projects/demo").await.0, 404);
}
