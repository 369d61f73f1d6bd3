//! The MCP tools.

use axum::http::header;
use serde_json::{Value, json};

use crate::host::{Answer, Host, ID, RUN, RUNS, report, request};

async fn rpc(host: &Host, token: &str, method: &str, params: Value) -> Answer {
    let request = request("POST", "/mcp", token).header(header::ACCEPT, "application/json, text/event-stream");
    host.send(request, json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()).await
}

/// The result of a tool that a viewer calls.
async fn call(host: &Host, tool: &str, arguments: Value) -> Value {
    rpc(host, "viewer", "tools/call", json!({ "name": tool, "arguments": arguments })).await.json["result"].take()
}

#[tokio::test]
async fn each_tool_answers_as_its_route_does() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    let tools = [
        ("worker_run_list", json!({ "state": "succeeded", "label": ["repo:a:b,c", "user:ci"], "limit": 1 }), RUNS),
        ("worker_run_get", json!({ "runId": ID }), RUN),
        ("worker_run_tool_calls", json!({ "runId": ID }), &format!("{RUN}/tool-calls")),
        ("worker_run_requests", json!({ "runId": ID }), &format!("{RUN}/requests")),
        ("worker_run_output", json!({ "runId": ID }), &format!("{RUN}/output")),
        ("spend_get", json!({ "groupBy": "model" }), "/api/projects/demo/spend?groupBy=model"),
        ("spend_day_get", json!({ "at": "2026-09-13" }), "/api/projects/demo/spend/day?at=2026-09-13"),
        ("digest_get", json!({ "at": "2026-09-14" }), "/api/projects/demo/digest?at=2026-09-14"),
        ("session_list", json!({ "order": "latest" }), "/api/projects/demo/sessions?order=latest"),
        ("session_get", json!({ "id": ID }), &format!("/api/projects/demo/sessions/{ID}")),
        ("savings_get", json!({}), "/api/projects/demo/savings"),
        ("people_list", json!({}), "/api/projects/demo/people"),
        ("job_list", json!({}), "/api/projects/demo/jobs"),
        ("summary_get", json!({}), "/api/projects/demo/summary"),
        ("tool_stats_get", json!({ "from": "2026-09-01" }), "/api/projects/demo/tool-stats"),
        ("experiment_get", json!({ "name": "model" }), "/api/projects/demo/experiments/model"),
        ("budget_list", json!({}), "/api/projects/demo/budgets"),
        ("bridge_list", json!({}), "/api/projects/demo/bridges"),
    ];
    let listed = rpc(&host, "viewer", "tools/list", json!({})).await.json["result"]["tools"].take();
    assert!(!listed.to_string().contains(r#""format":"uint"#), "clients warn of a format that no standard has");
    // The one further tool takes no project, and is tried by itself.
    assert_eq!(listed.as_array().unwrap().len(), tools.len() + 1);
    let across = call(&host, "spend_across_projects", json!({ "groupBy": ["project", "label:repo"] })).await;
    assert_eq!(across["structuredContent"]["groups"][0]["key"], json!([host.project.id, "a:b,c"]));
    assert!(!listed.to_string().contains("$ref"), "a schema must stand alone");

    for (tool, mut arguments, path) in tools {
        arguments["project"] = json!("demo");
        assert_eq!(
            (200, call(&host, tool, arguments).await["structuredContent"].take()),
            host.get(path).await,
            "{tool}"
        );
    }
}

#[tokio::test]
async fn a_mistake_is_a_tool_error_that_says_what_to_mend() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    for (tool, arguments, hint) in [
        ("worker_run_list", json!({}), "project"),
        ("worker_run_list", json!({ "project": "demo", "status": "failed" }), "status"),
        ("worker_run_list", json!({ "project": "demo", "state": "done" }), "succeeded"),
        ("experiment_get", json!({ "project": "demo", "name": "prompt" }), r#"["model"]"#),
    ] {
        let result = call(&host, tool, arguments).await;
        assert!(result["isError"] == true && result["content"][0]["text"].as_str().unwrap().contains(hint), "{result}");
    }
}

#[tokio::test]
async fn the_route_needs_its_scope_and_a_small_body() {
    let host = Host::new();
    for (token, padding, status) in [("unknown", 0, 401), ("scopeless", 0, 403), ("owner", 64 * 1024, 413)] {
        assert_eq!(rpc(&host, token, "tools/list", json!({ "cursor": " ".repeat(padding) })).await.status, status);
    }
}

#[tokio::test]
async fn calls_with_their_full_text_come_a_hundred_at_a_time() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    let tool_call = |seq| {
        json!({
            "seq": seq, "tool": "Bash", "startedAt": host.runs.now(), "inSubagent": false, "signatures": [],
        })
    };
    host.put(&format!("{RUN}/tool-calls"), json!({ "calls": (1..=101).map(tool_call).collect::<Value>() })).await;
    let page = async |limit| {
        call(&host, "worker_run_tool_calls", json!({ "project": "demo", "runId": ID, "limit": limit })).await
    };
    assert_eq!(page(500).await["structuredContent"], host.get(&format!("{RUN}/tool-calls?limit=100")).await.1);
    assert_eq!(page(501).await["isError"], true);
}
