//! The routes of paid requests.

use serde_json::{Value, json};

use crate::host::{Host, RUN, report};

fn request(seq: i64) -> Value {
    json!({
        "seq": seq, "at": "2026-09-13T10:00:00.250Z", "model": "opus", "costUsd": 0.125,
        "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 4,
    })
}

fn batch(requests: impl IntoIterator<Item = Value>) -> Value {
    json!({ "bridgeId": report("running")["bridgeId"], "requests": Vec::from_iter(requests) })
}

#[tokio::test]
async fn requests_are_taken_of_a_known_run_and_read_in_pages() {
    let host = Host::new();
    let path = format!("{RUN}/requests");
    assert_eq!(host.put(&path, batch([request(1)])).await.1["error"], "run_not_found");
    host.put(RUN, report("succeeded")).await;
    assert_eq!(host.put(&path, batch([2, 1, 3].map(request))).await, (200, json!({ "stored": 3, "capped": false })));

    let (_, first) = host.get(&format!("{path}?limit=2")).await;
    assert_eq!(first["requests"][0]["at"], "2026-09-13T10:00:00.250+00:00");
    assert_eq!(first["requests"][1]["costMicroUsd"], 125_000);
    // The rest is what the run's $0.50 has beyond its three requests of $0.125.
    assert_eq!(first["restMicroUsd"], 125_000);
    let (_, last) = host.get(&format!("{path}?cursor={}", first["next"].as_str().unwrap())).await;
    assert_eq!(last["requests"][0]["seq"], 3);
    assert_eq!(last["next"], Value::Null);
}

#[tokio::test]
async fn a_batch_that_breaks_rules_is_refused_whole_with_each_of_them() {
    let host = Host::new();
    let path = format!("{RUN}/requests");
    host.put(RUN, report("running")).await;
    // The last is more than the request's 4 tokens of cache writes, of which it is a part.
    let broken =
        [("seq", json!(0)), ("lane", json!("side")), ("inputTokens", json!(-1)), ("cacheWrite1hTokens", json!(5))];
    let mut requests = vec![request(1)];
    for (key, value) in &broken {
        let mut broken_request = request(2);
        broken_request[key] = value.clone();
        requests.push(broken_request);
    }
    let (status, problem) = host.put(&path, batch(requests)).await;
    assert_eq!(status, 422);
    for (index, (key, _)) in broken.iter().enumerate() {
        assert_eq!(problem["violations"][index]["propertyPath"], format!("requests[{}].{key}", index + 1));
    }
    // A batch holds at most 500.
    assert_eq!(host.put(&path, batch((1..=501).map(request))).await.0, 422);
    assert_eq!(host.get(&path).await.1["count"], 0);
}
