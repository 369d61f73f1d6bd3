//! The JSON reads, which a viewer may make.

use loupe_runs::value::RunKey;
use serde_json::{Value, json};

use crate::host::{Host, ID, RUN, RUNS, report, request, violation_paths};

#[tokio::test]
async fn a_filtered_list_is_walked_by_its_cursor() {
    let host = Host::new();
    let mut queued = Vec::new();
    for state in ["queued", "succeeded", "queued", "queued"] {
        let (_, receipt) = host.put(&format!("{RUNS}/{}", RunKey::random()), report(state)).await;
        if state == "queued" {
            queued.insert(0, receipt["id"].clone());
        }
    }
    let mut walked = Vec::new();
    let mut cursor = json!("");
    while let Value::String(next) = cursor {
        let mut page = host.get(&format!("{RUNS}?state=open&cardNumber=%237&model=&limit=2&cursor={next}")).await.1;
        walked.extend(page["runs"].as_array().unwrap().iter().map(|run| run["id"].clone()));
        cursor = page["next"].take();
    }
    assert_eq!(walked, queued);
}

#[tokio::test]
async fn every_bad_parameter_is_named() {
    let host = Host::new();
    let (status, problem) = host.get(&format!("{RUNS}?state=done&limit=501&cursor=%00&receivedAfter=today")).await;
    assert_eq!((status, violation_paths(&problem)), (422, vec!["cursor", "limit", "receivedAfter", "state"]));
    let (_, problem) = host.get("/api/projects/demo/spend?groupBy=year&timeZone=Mars/Olympus").await;
    assert_eq!(violation_paths(&problem), ["groupBy", "timeZone"]);
}

#[tokio::test]
async fn spend_is_dated_in_the_zone_that_is_asked_for() {
    let host = Host::new();
    host.clock.advance_seconds(86_400);
    host.put(RUN, report("succeeded")).await;
    // The run ends at 23:05 UTC, which in Berlin is on the next day. It costs $0.50.
    for (zone, day) in [("", "2026-09-13"), ("Europe/Berlin", "2026-09-14")] {
        let (_, spend) = host.get(&format!("/api/projects/demo/spend?groupBy=day&timeZone={zone}")).await;
        assert_eq!((&spend["groups"][0]["key"], &spend["total"]["costMicroUsd"]), (&json!(day), &json!(500_000)));
    }
}

#[tokio::test]
async fn what_is_not_there_is_a_404_with_a_code() {
    let host = Host::new();
    for (path, code) in [
        ("/api/projects/other/bridges", "project_not_found"),
        (RUN, "run_not_found"),
        (&format!("{RUNS}/{ID}/tool-calls"), "run_not_found"),
        ("/api/projects/demo/experiments/model", "experiment_not_found"),
    ] {
        assert_eq!(host.get(path).await, (404, json!({ "error": code, "code": code })));
    }
    assert_eq!(host.send(request("GET", RUNS, "scopeless"), ()).await.status, 403);
}

#[tokio::test]
async fn the_label_filter_repeats_and_combines_with_the_cause() {
    let host = Host::new();
    host.put(RUN, report("succeeded")).await;
    for (query, found) in [("label=repo:a:b,c&label=user:ci&cause=auth", 1), ("label=user:x&label=repo:a:b,c", 0)] {
        assert_eq!(host.get(&format!("{RUNS}?{query}")).await.1["runs"].as_array().unwrap().len(), found, "{query}");
    }
    assert_eq!(violation_paths(&host.get(&format!("{RUNS}?label=repo&cause=No!")).await.1), ["cause", "label"]);
}

#[tokio::test]
async fn a_parameter_that_a_route_does_not_know_is_refused_and_a_pasted_time_is_read() {
    let host = Host::new();
    host.put(RUN, report("queued")).await;
    for (path, known) in [("spend", "groupBy"), ("worker-runs", "account"), ("bridges", "none")] {
        let (status, answer) = host.get(&format!("/api/projects/demo/{path}?acount=work")).await;
        assert_eq!((status, &answer["violations"][0]["propertyPath"]), (422, &"acount".into()));
        assert!(answer["violations"][0]["title"].as_str().unwrap().contains(known), "{answer}");
    }
    // The run was received at 10:00:00 UTC. A `+` that is not escaped arrives as a space.
    for (time, found) in
        [("2026-09-13T12:00:00+02:00", 1), ("2026-09-13+12:00:01+02:00", 0), ("2026-09-13+10:00:00Z", 1)]
    {
        let (_, answer) = host.get(&format!("{RUNS}?receivedAfter={time}")).await;
        assert_eq!(answer["runs"].as_array().map(Vec::len), Some(found), "{time}: {answer}");
    }
}
