//! Every route, tool and page, tried in every role and with every scope on the runs of one member.

mod team;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use team::{PEOPLE, SCOPES, SECRET, Team};

use crate::host::{ID, report, usage};

/// The status for each of the [`PEOPLE`]: author, member, viewer, manager, owner and stranger.
type Statuses = [u16; 6];

/// The stranger's place in [`Statuses`].
const STRANGER: usize = 5;

const ANY_ROLE: Statuses = [200, 200, 200, 200, 200, 404];
const ANYONE: Statuses = [200; 6];
const READERS_OF_THE_RUN: Statuses = [200, 404, 200, 200, 200, 404];

/// For a route that writes to the author's run or command, which no one else can find.
const fn only_the_author(status: u16) -> Statuses {
    [status, 404, 404, 404, 404, 404]
}

/// For a route that the members and the owner may report to.
const fn reporters(status: u16) -> Statuses {
    [status, status, 404, 404, status, 404]
}

/// For a control of the author's run.
const fn controllers(status: u16) -> Statuses {
    [status, 404, 403, status, status, 404]
}

/// For a route that only a manager and the owner may use.
const fn managers(status: u16) -> Statuses {
    [403, 403, 403, status, status, 404]
}

/// A form is refused with 403 also where the project is out of reach.
const fn as_a_form(mut statuses: Statuses) -> Statuses {
    statuses[STRANGER] = 403;
    statuses
}

/// A request, with the status that each person should get for it.
struct Row {
    /// The scopes of which a token needs one. With none, being signed in is enough.
    scopes: &'static [&'static str],
    /// A method and a path.
    route: String,
    body: String,
    statuses: Statuses,
}

/// A row for each route, body and statuses of `table`, with `prefix` before the route's path. A body that is a string
/// is sent as it is, and any other as JSON.
fn rows(scopes: &'static [&'static str], prefix: &str, table: Vec<(&str, Value, Statuses)>) -> Vec<Row> {
    let mut rows = Vec::new();
    for (route, body, statuses) in table {
        let (method, path) = route.split_once(' ').unwrap();
        let body = match body {
            Value::String(text) => text,
            json => json.to_string(),
        };
        rows.push(Row { scopes, route: format!("{method} {prefix}{path}"), body, statuses });
    }
    rows
}

fn bridge_routes(prefix: &str) -> Vec<Row> {
    let at = "2026-09-13T10:00:00Z";
    let call =
        json!({ "seq": 1, "tool": "Bash", "kind": "shell", "startedAt": at, "inSubagent": false, "signatures": [] });
    let paid = json!({
        "seq": 1, "at": at, "model": "opus", "inputTokens": 1, "outputTokens": 1,
        "cacheReadTokens": 0, "cacheWriteTokens": 0,
    });
    let mut one_time = report("succeeded");
    one_time["cardId"] = json!(ID);
    one_time["ruleName"] = json!("rule");
    let mut launch = report("running");
    launch["workKind"] = json!("Pair");
    let heartbeat = json!({ "projects": ["{project}"], "cliVersion": "6" });
    let sessions = json!({ "processes": [usage("reported")] });
    let table = vec![
        ("POST /projects/demo/worker-runs", one_time, reporters(201)),
        ("PUT /projects/demo/worker-runs/{id}", report("succeeded"), only_the_author(201)),
        ("PUT /projects/demo/worker-runs/{id}/tool-calls", json!({ "calls": [call] }), only_the_author(200)),
        ("PUT /projects/demo/worker-runs/{id}/progress", json!({ "bridgeId": ID, "seq": 1 }), only_the_author(200)),
        (
            "PUT /projects/demo/worker-runs/{id}/requests",
            json!({ "bridgeId": ID, "requests": [paid] }),
            only_the_author(200),
        ),
        (
            "PUT /projects/demo/worker-runs/{id}/output",
            // The log so far is the 14 bytes of `SECRET`.
            json!({ "bridgeId": ID, "offset": 14, "text": "x" }),
            only_the_author(200),
        ),
        ("PUT /projects/demo/worker-runs/{id}/covers", json!({ "bridgeId": ID, "runIds": [ID] }), only_the_author(204)),
        ("PUT /projects/demo/worker-runs/sessions/{id}/usage", sessions, only_the_author(409)),
        ("POST /projects/demo/imports", json!({ "runs": [] }), reporters(200)),
        ("POST /projects/demo/admission", json!({}), reporters(200)),
        ("PUT /projects/demo/interactive-runs/{id}", launch, reporters(201)),
        ("PUT /projects/demo/experiments/x/pins/{id}", json!({ "candidate": "a", "variants": ["a"] }), reporters(200)),
        ("PUT /bridges/{id}/runs", json!({ "runs": [] }), [204; 6]),
        ("PUT /bridges/{id}/heartbeat", heartbeat, ANYONE),
        ("PUT /bridges/{id}/commands/{command}", json!({ "state": "done" }), only_the_author(200)),
        ("GET /card-holds", Value::Null, ANYONE),
    ];
    let mut all = rows(&["agent"], prefix, table);
    all.extend(rows(&["read", "agent"], prefix, vec![("GET /projects/demo", Value::Null, ANY_ROLE)]));
    all
}

fn reads() -> Vec<Row> {
    let table = [
        ("GET /projects/demo/worker-runs", ANY_ROLE),
        ("GET /projects/demo/worker-runs?format=csv", ANY_ROLE),
        ("GET /projects/demo/worker-runs?search=author", ANY_ROLE),
        ("GET /projects/demo/worker-runs/{open}", READERS_OF_THE_RUN),
        ("GET /projects/demo/worker-runs/{id}", READERS_OF_THE_RUN),
        ("GET /projects/demo/worker-runs/{open}/tool-calls", READERS_OF_THE_RUN),
        ("GET /projects/demo/worker-runs/{open}/output", READERS_OF_THE_RUN),
        ("GET /projects/demo/worker-runs/{open}/requests", READERS_OF_THE_RUN),
        ("GET /projects/demo/budgets", ANY_ROLE),
        ("GET /projects/demo/jobs", ANY_ROLE),
        ("GET /projects/demo/audit", managers(200)),
        ("GET /projects/demo/bridges", ANY_ROLE),
        ("GET /projects/demo/summary", ANY_ROLE),
        ("GET /projects/demo/spend", ANY_ROLE),
        ("GET /projects/demo/spend?groupBy=session", ANY_ROLE),
        ("GET /projects/demo/spend/day", ANY_ROLE),
        ("GET /projects/demo/digest?at=2026-09-20", ANY_ROLE),
        ("GET /projects/demo/sessions", ANY_ROLE),
        ("GET /projects/demo/sessions?format=csv", ANY_ROLE),
        ("GET /projects/demo/sessions/{id}", READERS_OF_THE_RUN),
        ("GET /projects/demo/savings", ANY_ROLE),
        ("GET /projects/demo/people", ANY_ROLE),
        ("GET /projects/demo/tool-stats", ANY_ROLE),
        ("GET /projects/demo/experiments", ANY_ROLE),
        ("GET /projects/demo/experiments/model", ANY_ROLE),
        ("GET /spend", ANYONE),
    ];
    rows(&["read"], "/api", table.map(|(route, statuses)| (route, Value::Null, statuses)).into())
}

fn controls() -> Vec<Row> {
    let table = vec![
        // A 409 shows that the person may control the run, though this control is not possible now.
        ("POST /worker-runs/{open}/stop", Value::Null, controllers(409)),
        ("POST /worker-runs/{failed}/resume", Value::Null, controllers(200)),
        ("POST /worker-runs/{failed}/rerun", Value::Null, controllers(409)),
        ("POST /worker-runs/{open}/cancel-command", Value::Null, controllers(200)),
        ("POST /worker-runs/{failed}/dismiss", Value::Null, controllers(200)),
        ("DELETE /worker-runs/{failed}", Value::Null, controllers(204)),
        ("PUT /budgets/cap", json!({ "limitUsd": 500, "period": "day" }), managers(200)),
        ("DELETE /budgets/cap", Value::Null, managers(204)),
        ("DELETE /jobs/cap", Value::Null, managers(204)),
    ];
    let of_the_owners_job = vec![("PUT /jobs/cap", json!({ "cron": "@hourly" }), managers(200))];
    let mut all = rows(&["control"], "/api/projects/demo", table);
    all.extend(rows(&["control", "agent"], "/api/projects/demo", of_the_owners_job));
    all
}

fn pages() -> Vec<Row> {
    let pages = [
        ("GET ", [303, 303, 303, 303, 303, 404]),
        ("GET /worker-runs", ANY_ROLE),
        ("GET /worker-runs/{open}", READERS_OF_THE_RUN),
        ("GET /worker-runs/{open}/log", READERS_OF_THE_RUN),
        ("GET /worker-runs/card/{id}", ANY_ROLE),
        ("GET /budgets", ANY_ROLE),
        ("GET /jobs", ANY_ROLE),
        ("GET /agents", ANY_ROLE),
        ("GET /audit", managers(200)),
        ("GET /spend?groupBy=bridge", ANY_ROLE),
        ("GET /spend?groupBy=session", ANY_ROLE),
        ("GET /sessions", ANY_ROLE),
        ("GET /sessions/{id}", READERS_OF_THE_RUN),
        ("GET /savings", ANY_ROLE),
        ("GET /people", ANY_ROLE),
        ("GET /digest?at=2026-09-20", ANY_ROLE),
        ("GET /experiments", ANY_ROLE),
        ("GET /experiments/model", ANY_ROLE),
    ];
    let forms = [
        ("POST /worker-runs/{open}/stop", controllers(303)),
        ("POST /worker-runs/{failed}/resume", controllers(303)),
        ("POST /worker-runs/{failed}/rerun", controllers(303)),
        ("POST /worker-runs/{open}/cancel-command", controllers(303)),
        ("POST /worker-runs/{open}/close", controllers(404)),
        ("POST /worker-runs/{failed}/dismiss", controllers(303)),
        // A run that is not found counts as deleted by an earlier click.
        ("POST /worker-runs/{failed}/delete", [303, 303, 403, 303, 303, 403]),
        ("POST /budgets", managers(303)),
        ("POST /budgets/remove", managers(303)),
        ("POST /jobs/remove", managers(303)),
        ("POST /worker-runs/card/{id}/pause", managers(303)),
        ("POST /worker-runs/card/{id}/release", managers(303)),
        ("POST /agents/{id}/pause", managers(303)),
        ("POST /agents/{id}/unpause", managers(303)),
    ];
    let fields = json!("_csrf_token=csrf&name=cap&limitUsd=500&period=day&action=alert&timeZone=UTC");
    let prefix = "/projects/{project}";
    let mut all = rows(&[], prefix, pages.map(|(route, statuses)| (route, Value::Null, statuses)).into());
    let forms = forms.map(|(route, statuses)| (route, fields.clone(), as_a_form(statuses)));
    all.extend(rows(&["control"], prefix, forms.into()));
    all
}

/// A tool's error counts as a 404.
fn tools() -> Vec<Row> {
    let project = json!({ "project": "demo" });
    let run = json!({ "project": "demo", "runId": "{open}" });
    let table = [
        ("worker_run_list", &project, ANY_ROLE),
        ("worker_run_get", &run, READERS_OF_THE_RUN),
        ("worker_run_tool_calls", &run, READERS_OF_THE_RUN),
        ("worker_run_requests", &run, READERS_OF_THE_RUN),
        ("worker_run_output", &run, READERS_OF_THE_RUN),
        ("summary_get", &project, ANY_ROLE),
        ("budget_list", &project, ANY_ROLE),
        ("job_list", &project, ANY_ROLE),
        ("spend_get", &project, ANY_ROLE),
        ("spend_across_projects", &json!({}), ANYONE),
        ("spend_day_get", &project, ANY_ROLE),
        ("digest_get", &json!({ "project": "demo", "at": "2026-09-20" }), ANY_ROLE),
        ("session_list", &project, ANY_ROLE),
        ("session_get", &json!({ "project": "demo", "id": "{id}" }), READERS_OF_THE_RUN),
        ("savings_get", &project, ANY_ROLE),
        ("people_list", &project, ANY_ROLE),
        ("tool_stats_get", &project, ANY_ROLE),
        ("experiment_get", &json!({ "project": "demo", "name": "model" }), ANY_ROLE),
        ("bridge_list", &project, ANY_ROLE),
    ];
    let call = |name, arguments| {
        json!({
            "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments },
        })
    };
    rows(&["mcp"], "", table.map(|(name, arguments, statuses)| ("POST /mcp", call(name, arguments), statuses)).into())
}

fn all_rows() -> Vec<Row> {
    let tables = [bridge_routes("/api"), bridge_routes("/api/v1/bridge"), reads(), controls(), pages(), tools()];
    tables.into_iter().flatten().collect()
}

#[tokio::test]
async fn each_role_and_scope_gets_what_its_row_says() {
    let mut wrong = Vec::new();
    for Row { scopes, route, body, statuses } in all_rows() {
        for (person, expected) in PEOPLE.into_iter().zip(statuses) {
            let team = Team::new().await;
            let before = team.snapshot().await;
            for scope in SCOPES.into_iter().filter(|scope| !scopes.is_empty() && !scopes.contains(scope)) {
                let (status, _) = team.send(&format!("{person}+{scope}"), &route, &body).await;
                assert_eq!(status, 403, "{route} as {person} with the scope {scope}");
            }
            assert_eq!(team.snapshot().await, before, "{route} as {person} without its scope");

            let token = format!("{person}+{}", scopes.first().unwrap_or(&"web"));
            let (status, text) = team.send(&token, &route, &body).await;
            let status = if text.contains(r#""isError":true"#) { 404 } else { status };
            if status != expected {
                wrong.push(format!("{route} as {person}: {status}, not {expected}: {text:.200}"));
            }
            if matches!(person, "member" | "stranger") {
                assert!(!text.contains(SECRET), "{route} tells {person} of the author: {text}");
            }
            let may_change =
                person == "author" || (matches!(person, "manager" | "owner") && scopes.contains(&"control"));
            // Only the author, and a manager or the owner by a control, may change what the snapshot has.
            if !may_change {
                assert_eq!(team.snapshot().await, before, "{route} as {person}");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn every_route_and_tool_has_a_row() {
    let team = Team::new().await;
    let rows = all_rows();
    let has_row = |method: &str, pattern: &str| rows.iter().any(|row| matches_route(&row.route, method, pattern));

    // A router lists its paths only in its `Debug` output.
    let described = format!("{:?}", team.router);
    let paths: BTreeSet<_> = described
        .split('"')
        .filter(|text| {
            text.starts_with('/') && text.len() > 1 && !text.contains("__private__") && !text.contains("/assets/")
        })
        .collect();
    assert!(paths.len() > 50, "{paths:?}");
    for path in paths {
        let example = path.split('/').map(|part| if part.starts_with('{') { "{project}" } else { part });
        let allowed = team.allowed_methods(&example.collect::<Vec<_>>().join("/")).await;
        assert!(has_row("", path), "{path} has no row");
        for method in allowed.split(',').filter(|method| !["", "HEAD"].contains(method)) {
            assert!(has_row(method, path), "{method} {path} has no row");
        }
    }

    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }).to_string();
    let listed: Value = team.send("owner+mcp", "POST /mcp", &list).await.1.parse().unwrap();
    for tool in listed["result"]["tools"].as_array().unwrap() {
        assert!(rows.iter().any(|row| row.body.contains(&tool["name"].to_string())), "{} has no row", tool["name"]);
    }
}

/// Whether a row's `route` has `method` and matches a router's `pattern`. An empty `method` matches any.
fn matches_route(route: &str, method: &str, pattern: &str) -> bool {
    let (route_method, path) = route.split_once(' ').unwrap();
    let parts: Vec<_> = path.split('?').next().unwrap().split('/').collect();
    let patterns: Vec<_> = pattern.split('/').collect();
    let fits = |(part, pattern): (&&str, &&str)| part == pattern || pattern.starts_with('{');
    route_method.starts_with(method) && parts.len() == patterns.len() && parts.iter().zip(&patterns).all(fits)
}
