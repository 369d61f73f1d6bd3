//! What each bridge route answers. The rules behind them have their cases in the conformance suite.

use loupe_runs::record::{Actor, Control, HoldRequest};
use serde_json::json;

use crate::host::{Host, ID, RUN, RUNS, report, request, usage};

#[tokio::test]
async fn a_run_is_reported_with_its_calls_and_its_usage() {
    let host = Host::new();
    let (calls, session) = (format!("{RUN}/tool-calls"), format!("{RUNS}/sessions/{ID}/usage"));
    let call =
        json!({ "seq": 1, "tool": "Bash", "startedAt": "2026-09-13T10:00:00Z", "inSubagent": false, "signatures": [] });
    let (batch, processes) = (json!({ "calls": [call] }), json!({ "processes": [usage("reported")] }));
    assert_eq!(host.put(&calls, batch.clone()).await, (404, json!({ "error": "run_not_found" })));
    assert_eq!(host.put(&session, processes.clone()).await, (409, json!({ "error": "process_count_mismatch" })));

    let (status, receipt) = host.put(RUN, report("succeeded")).await;
    assert_eq!((status, host.put(RUN, report("succeeded")).await), (201, (200, receipt)));
    for count in [1, 0] {
        assert_eq!(host.put(&calls, batch.clone()).await, (200, json!({ "stored": count })));
        assert_eq!(host.put(&session, processes.clone()).await, (200, json!({ "runs": 1, "updated": count })));
    }
}

#[tokio::test]
async fn a_command_rides_on_a_heartbeat_and_an_inventory_loses_a_run() {
    let (host, bridge) = (Host::new(), format!("/api/bridges/{ID}"));
    let beat = json!({ "projects": [host.project.id], "cliVersion": "1.0", "capabilities": ["commands"] });
    let heartbeat = async || host.put(&format!("{bridge}/heartbeat"), beat.clone()).await;
    assert_eq!(heartbeat().await, (200, json!({ "paused": false, "commands": [] })));

    let run = host.put(RUN, report("running")).await.1["id"].as_str().unwrap().parse().unwrap();
    let stop = host.runs.control(&host.project, run, Control::Stop).await.unwrap();
    assert_eq!(heartbeat().await.1["commands"], json!([stop.to_json()]));
    let answer = async |state| host.put(&format!("{bridge}/commands/{}", stop.id), json!({ "state": state })).await;
    assert_eq!(answer("maybe").await, (422, json!({ "error": "invalid_state" })));
    assert_eq!(answer("done").await, (200, json!({ "commandId": stop.id, "state": "done" })));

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
        assert_eq!(pin(name, card, json!({})).await, (422, json!({ "error": code })));
    }
    let offer = |variant| json!({ "candidate": variant, "variants": [variant] });
    assert_eq!(pin("x", ID, offer("a")).await, (200, json!({ "variant": "a", "switchedFrom": null })));
    assert_eq!(pin("x", ID, offer("b")).await, (200, json!({ "variant": "b", "switchedFrom": "a" })));
}

#[tokio::test]
async fn an_old_bridge_and_an_interactive_session_each_get_one_201() {
    let (host, mut old) = (Host::new(), report("succeeded"));
    (old["cardId"], old["ruleName"]) = (json!(ID), json!("Review"));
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
    host.runs.update_flags(|flags| flags.push_enabled = false).await.unwrap();
    let answer = host.send(request("GET", "/api/card-holds", "owner"), ()).await;
    assert_eq!(answer.json, json!({ "holds": [{ "projectId": host.project.id, "cardId": ID }] }));
}
