//! The server's table of prices.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// How one request is priced.
#[derive(Debug, PartialEq)]
struct Cost {
    micro_usd: Value,
    is_estimated: Value,
}

impl Cost {
    fn exact(micro_usd: u64) -> Self {
        Self { micro_usd: json!(micro_usd), is_estimated: json!(false) }
    }
}

/// The cost of each request of the run.
async fn costs(server: &Server) -> Vec<Cost> {
    let mut page = server.get(&format!("{RUNS}/{CARD}/requests")).await.body;
    let mut costs = Vec::new();
    for request in page["requests"].as_array_mut().unwrap() {
        costs.push(Cost { micro_usd: request["costMicroUsd"].take(), is_estimated: request["estimated"].take() });
    }
    costs
}

/// Sends one request of 1,000 input tokens for each of `models`.
async fn send_requests(server: &Server, models: &[&str]) {
    let mut requests = Vec::new();
    for (seq, model) in (1..).zip(models) {
        requests.push(json!({
            "seq": seq, "at": "2026-09-13T10:00:00Z", "model": model, "tier": "standard",
            "inputTokens": 1000, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0,
        }));
    }
    let batch = json!({ "bridgeId": BRIDGE, "requests": requests });
    assert_eq!(server.put(&format!("{RUNS}/{CARD}/requests"), &batch).await.status, 200);
}

/// A table in LiteLLM's format, in which an input token of two models costs so many `dollars`.
fn table(dollars: f64) -> String {
    let entry = json!({ "litellm_provider": "made-up", "input_cost_per_token": dollars, "output_cost_per_token": 0 });
    json!({ "claude-haiku-9": entry, "brand-new": entry }).to_string()
}

#[tokio::test]
async fn requests_are_priced_at_once_and_again_by_an_installed_table() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    server.put(&run_path(CARD), &report("queued")).await;
    send_requests(&server, &["claude-haiku-4-5", "claude-haiku-9", "brand-new", "later"]).await;
    let first = costs(&server).await;
    assert_eq!(first[0], Cost::exact(1000));
    assert!(first[1].micro_usd.is_u64() && first[1].is_estimated == true, "a new model of a known family is estimated");
    assert_eq!(first[2].micro_usd, Value::Null);

    fs::write(folder.join("table.json"), "<html>").unwrap();
    assert!(folder.refusal(&["prices", "update", "table.json"]).contains("it is no JSON object of models"));
    fs::write(folder.join("table.json"), table(7e-6)).unwrap();
    folder.run(&["prices", "update", "table.json"]);
    wait_until(async || costs(&server).await[1..3] == [Cost::exact(7000), Cost::exact(7000)]).await;

    server.stop().await;
    fs::write(folder.join("table.json"), table(7e-6).replace("brand-new", "later")).unwrap();
    folder.run(&["prices", "update", "table.json"]);
    assert_eq!(folder.run(&["reprice"]).trim(), "runs repriced: 1");
    let server = folder.serve(&[]).await;
    // The first request costs 1,000, and the other three 7,000 each. `brand-new` keeps the price that it had.
    assert_eq!(server.get("/api/projects/demo/spend").await.body["total"]["costMicroUsd"], 22_000);
}
