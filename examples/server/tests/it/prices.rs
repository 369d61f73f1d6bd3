//! The server's table of prices.

use std::fs;

use serde_json::{Value, json};

use crate::support::{BRIDGE, CARD, Folder, RUNS, Server, config, eventually, report};

async fn costs(server: &Server) -> Vec<(Value, Value)> {
    let (_, mut page) = server.get(&format!("{RUNS}/{CARD}/requests")).await;
    let requests = page["requests"].as_array_mut().unwrap();
    requests.iter_mut().map(|request| (request["costMicroUsd"].take(), request["estimated"].take())).collect()
}

fn table(dollars: f64) -> String {
    let entry = json!({ "litellm_provider": "made-up", "input_cost_per_token": dollars, "output_cost_per_token": 0 });
    json!({ "claude-haiku-9": entry, "brand-new": entry }).to_string()
}

#[tokio::test]
async fn requests_are_priced_at_once_and_again_by_an_installed_table() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    server.put(&format!("{RUNS}/{CARD}"), &report("queued")).await;
    let send = async |server: &Server, models: &[&str]| {
        let request = |(seq, model)| {
            json!({
                "seq": seq, "at": "2026-09-13T10:00:00Z", "model": model, "tier": "standard",
                "inputTokens": 1000, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0,
            })
        };
        let batch = json!({ "bridgeId": BRIDGE, "requests": Vec::from_iter((1..).zip(models).map(request)) });
        assert_eq!(server.put(&format!("{RUNS}/{CARD}/requests"), &batch).await.0, 200);
    };
    send(&server, &["claude-haiku-4-5", "claude-haiku-9", "brand-new", "later"]).await;
    let first = costs(&server).await;
    assert_eq!(first[0], (json!(1000), json!(false)));
    assert!(first[1].0.is_u64() && first[1].1 == true, "a new model of a known family is estimated");
    assert_eq!(first[2].0, Value::Null);

    fs::write(folder.join("table.json"), "<html>").unwrap();
    assert!(folder.refusal(&["prices", "update", "table.json"]).contains("it is no JSON object of models"));
    fs::write(folder.join("table.json"), table(7e-6)).unwrap();
    folder.run(&["prices", "update", "table.json"]);
    let listed = (json!(7000), json!(false));
    eventually(async || (costs(&server).await[1..3] == [listed.clone(), listed.clone()]).then_some(())).await;

    server.stop().await;
    fs::write(folder.join("table.json"), table(7e-6).replace("brand-new", "later")).unwrap();
    folder.run(&["prices", "update", "table.json"]);
    assert_eq!(folder.run(&["reprice"]).trim(), "runs repriced: 1");
    let server = folder.serve(&[]).await;
    assert_eq!(server.get("/api/projects/demo/spend").await.1["total"]["costMicroUsd"], 22_000);
}
