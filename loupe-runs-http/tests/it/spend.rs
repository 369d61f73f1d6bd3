//! Spend in every split and form, and the other questions about many runs.

use axum::http::header;
use loupe_runs::{
    report::StateReport,
    value::{RunKey, SubjectId, Timestamp},
};
use serde_json::{Value, json};

use crate::host::{Host, RUN, RUNS, report, request};

const SPEND: &str = "/api/projects/demo/spend";

/// Stores a run that has succeeded, with `fields` in place of those of the usual report.
async fn add_run(host: &Host, fields: Value) {
    let mut body = report("succeeded");
    for (key, value) in fields.as_object().unwrap() {
        body[key] = value.clone();
    }
    let report = StateReport::from_json(body.to_string().as_bytes()).unwrap();
    host.runs.report_state(&host.project, RunKey::random(), &report).await.unwrap();
}

/// The lines of the file at `path`, with its header.
async fn csv(host: &Host, path: &str) -> Vec<csv::StringRecord> {
    let answer = host.send(request("GET", path, "owner"), ()).await;
    assert_eq!(answer.headers[header::CONTENT_TYPE], "text/csv; charset=utf-8", "{}", answer.text);
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(answer.text.as_bytes());
    reader.records().map(Result::unwrap).collect()
}

#[tokio::test]
async fn spend_is_filtered_split_and_dated_by_plain_dates() {
    let host = Host::new();
    host.clock.advance_seconds(30 * 86_400);
    add_run(&host, json!({ "account": "ada", "harness": "codex" })).await;
    add_run(&host, json!({ "state": "failed", "exitCode": 1, "labels": {} })).await;
    let (_, spend) = host.get(&format!("{SPEND}?groupBy=month,+label:repo")).await;
    let keys: Vec<_> = spend["groups"].as_array().unwrap().iter().map(|group| &group["key"]).collect();
    assert_eq!(keys, [&json!(["2026-09", "a:b,c"]), &json!(["2026-09", null])]);
    assert_eq!((&spend["total"]["failedRuns"], &spend["total"]["failedCostMicroUsd"]), (&json!(1), &json!(500_000)));

    // Both runs end at 23:05 UTC on 13 September, which in Berlin is the 14th.
    for (query, runs) in [
        ("account=ada", 1),
        ("harness=+Codex", 1),
        ("without=account&state=failed,lost", 1),
        ("model=opus", 2),
        ("model=haiku", 0),
        ("from=2026-09-14", 0),
        ("from=2026-09-14&to=2026-09-15&timeZone=Europe/Berlin", 2),
    ] {
        assert_eq!(host.get(&format!("{SPEND}?{query}")).await.1["total"]["runs"], runs, "{query}");
    }
    assert_eq!(
        host.get("/api/projects/demo/summary").await.1,
        json!({ "open": 0, "missedJobs": 0, "needsAttention": 1 })
    );
    assert_eq!(host.get("/api/spend").await.1["projects"], json!([{ "id": host.project.id, "name": "Demo" }]));
}

#[tokio::test]
async fn an_unknown_group_zone_or_date_is_named_with_what_is_allowed() {
    let host = Host::new();
    for (query, words) in [
        ("groupBy=day,year", ["\"year\"", "label:KEY"]),
        ("groupBy=day,model,state,cause", ["groupBy", "three"]),
        ("groupBy=label:Repo", ["\"Repo\"", "lower-case"]),
        ("timeZone=Mars", ["\"Mars\"", "Europe/Berlin"]),
        ("from=2026-02-30", ["\"2026-02-30\"", "2026-09-13"]),
        ("format=xlsx", ["format", "csv"]),
        ("search=x", ["search", "label"]),
    ] {
        for route in [SPEND, "/api/spend"] {
            let (status, problem) = host.get(&format!("{route}?{query}")).await;
            let detail = problem["detail"].as_str().unwrap();
            assert!(status == 422 && words.iter().all(|word| detail.contains(word)), "{query}: {detail}");
        }
    }
}

#[tokio::test]
async fn a_csv_has_no_live_formula() {
    let host = Host::new();
    add_run(&host, json!({ "title": "=1+1", "labels": { "repo": "@SUM(A1), \"x\";-2" }, "output": " +cmd|x" })).await;
    // A `'` is put wherever a spreadsheet could begin a formula, also after a `;`.
    let spend = csv(&host, &format!("{SPEND}?groupBy=label:repo,subject&format=csv")).await;
    assert_eq!([&spend[0][0], &spend[0][2], &spend[0][5]], ["label:repo", "cardNumber", "costUsd"]);
    assert_eq!([&spend[1][0], &spend[1][2], &spend[1][5]], ["'@SUM(A1), \"x\";'-2", "7", "0.500000"]);
    let runs = csv(&host, &format!("{RUNS}?format=csv")).await;
    assert_eq!([&runs[0][1], &runs[1][1], &runs[1][4]], ["title", "'=1+1", "'+cmd|x"]);
}

#[tokio::test]
async fn more_groups_and_runs_than_a_page_holds_are_all_sent() {
    let host = Host::new();
    let model = crate::host::usage("reported")["models"]["opus"].take();
    let usage = json!({
        "source": "reported",
        "models": (0..20).map(|index| (format!("m{index}"), model.clone())).collect::<Value>(),
    });
    for day in 0..1001 {
        let end = Timestamp::from_unix_seconds(day * 86_400);
        add_run(&host, json!({ "subjectId": SubjectId::random(), "startedAt": end, "endedAt": end, "usage": usage }))
            .await;
    }
    // The fold copies the runs into the view, from which sums are answered.
    host.runs.fold().await.unwrap();
    // There are 1,001 days with 20 models each. Models are sorted as text, so `m9` is the last.
    let (_, days) = host.get(&format!("{SPEND}?groupBy=day,model")).await;
    assert_eq!(days["groups"].as_array().unwrap().len(), 20_020);
    assert_eq!(days["groupCount"], 20_020);
    assert_eq!(days["next"], Value::Null);
    assert_eq!(days["groups"][20_019]["key"], json!(["1972-09-27", "m9"]));
    // Each file also has a header. A limit holds for the runs, but not for the groups of spend.
    assert_eq!(csv(&host, &format!("{SPEND}?format=csv&limit=5")).await.len(), 1002);
    assert_eq!(csv(&host, &format!("{RUNS}?format=csv&order=cost")).await.len(), 1002);
    assert_eq!(csv(&host, &format!("{RUNS}?format=csv&limit=3")).await.len(), 4);

    let (_, first) = host.get(&format!("{SPEND}?limit=500")).await;
    let (_, second) = host.get(&format!("{SPEND}?cursor={}", first["next"].as_str().unwrap())).await;
    assert!(first["groups"][499]["key"].as_str() < second["groups"][0]["key"].as_str());
}

#[tokio::test]
async fn tools_come_with_the_most_time_first() {
    let host = Host::new();
    host.put(RUN, report("running")).await;
    // Each call lasts as many milliseconds as its number, so Bash has 2 + 3 and Agent has 4.
    let call = |(seq, tool)| {
        json!({
            "seq": seq, "tool": tool, "startedAt": Timestamp::MIN, "durationMs": seq, "inSubagent": false,
            "signatures": [],
        })
    };
    let calls = [(2, "Bash"), (3, "Bash"), (4, "Agent")].map(call);
    assert_eq!(host.put(&format!("{RUN}/tool-calls"), json!({ "calls": calls })).await.0, 200);
    let (_, stats) = host.get("/api/projects/demo/tool-stats?label=user:ci").await;
    assert_eq!(stats["tools"][0], json!({ "tool": "Bash", "calls": 2, "errors": 0, "durationMs": 5, "longestMs": 3 }));
    assert_eq!(host.get("/api/projects/demo/tool-stats?to=2026-01-01").await.1, json!({ "tools": [] }));
}
