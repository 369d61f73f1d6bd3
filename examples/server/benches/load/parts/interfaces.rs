//! Each question through each interface, on a small and a large year of runs.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::questions;
use crate::{
    Bench,
    client::Client,
    figures::{median, ms_since, show},
    stage::{Backend, Stage, create_database},
    traffic::{api, project, token},
    year::Year,
};

const SIZES: [usize; 2] = [3_000, 150_000];
const ROUNDS: usize = 5;

/// A question, as each interface asks it. An empty text means that an interface lacks the question.
/// `RUN` and `SESSION` stand for ids.
struct Question {
    route: &'static str,
    tool: &'static str,
    page: &'static str,
    command: &'static str,
}

const QUESTIONS: [Question; 20] = [
    Question { route: "summary", tool: "summary_get", page: "", command: "overview" },
    Question { route: "worker-runs", tool: "worker_run_list", page: "worker-runs", command: "ps" },
    Question { route: "worker-runs/RUN", tool: "worker_run_get", page: "worker-runs/RUN", command: "" },
    Question { route: "worker-runs/RUN/tool-calls", tool: "worker_run_tool_calls", page: "", command: "" },
    Question { route: "worker-runs/RUN/requests", tool: "worker_run_requests", page: "", command: "" },
    Question { route: "worker-runs/RUN/output", tool: "worker_run_output", page: "", command: "logs RUN" },
    Question { route: "spend", tool: "spend_get", page: "spend", command: "spend" },
    Question { route: "spend?groupBy=subject", tool: "", page: "spend?groupBy=subject", command: "spend --by subject" },
    Question { route: "", tool: "spend_across_projects", page: "", command: "" },
    Question { route: "spend/day", tool: "spend_day_get", page: "", command: "" },
    Question { route: "digest", tool: "digest_get", page: "digest", command: "digest" },
    Question { route: "sessions", tool: "session_list", page: "sessions", command: "sessions" },
    Question { route: "sessions/SESSION", tool: "session_get", page: "sessions/SESSION", command: "session SESSION" },
    Question { route: "savings", tool: "savings_get", page: "savings", command: "savings" },
    Question { route: "people", tool: "people_list", page: "people", command: "" },
    Question { route: "tool-stats", tool: "tool_stats_get", page: "", command: "" },
    Question { route: "jobs", tool: "job_list", page: "jobs", command: "jobs" },
    Question { route: "budgets", tool: "budget_list", page: "budgets", command: "budget list" },
    Question { route: "bridges", tool: "bridge_list", page: "agents", command: "" },
    Question { route: "experiments", tool: "", page: "experiments", command: "" },
];

pub(crate) async fn run(bench: &Bench, backends: &[Backend], wrapper: Option<&Path>) -> Result<()> {
    for count in SIZES {
        let year = Year::ending(SystemTime::now().into(), count);
        let mut baseline = PgConnection::connect(&create_database(bench).await?).await?;
        for mut stage in questions::seed(bench, backends, year, &mut baseline, tempfile::tempfile()?).await? {
            stage.restart().await?;
            ask_all(&stage, wrapper).await?;
        }
    }
    Ok(())
}

async fn ask_all(stage: &Stage, wrapper: Option<&Path>) -> Result<()> {
    let mut client = stage.client().await?;
    let api = api();
    client.sign_in().await?;
    client.get(&format!("{api}/worker-runs")).await?;
    let latest = client.json()?["runs"][0].take();
    let run = latest["id"].as_str().context("the latest run lacks an id")?;
    let session = latest["sessionId"].as_str().context("the latest run lacks an id")?;
    let with_ids = |text: &str| text.replace("RUN", run).replace("SESSION", session);

    for Question { route, tool, page, command } in QUESTIONS {
        let mut figures = Vec::new();
        if !route.is_empty() {
            let path = format!("{api}/{}", with_ids(route));
            figures.push(("route", client.median_ms("GET", &path, "", ROUNDS).await?));
        }
        if !tool.is_empty() {
            let arguments = match tool {
                "spend_across_projects" => json!({}),
                "session_get" => json!({ "project": project(0), "id": session }),
                _ if route.contains("RUN") => json!({ "project": project(0), "runId": run }),
                _ => json!({ "project": project(0) }),
            };
            figures.push(("MCP", time_tool(&mut client, tool, arguments).await?));
        }
        if !page.is_empty() {
            let path = format!("/projects/{}/{}", project(0), with_ids(page));
            figures.push(("page", client.median_ms("GET", &path, "", ROUNDS).await?));
        }
        if let Some(wrapper) = wrapper
            && !command.is_empty()
        {
            figures.push(("command", time_command(stage, wrapper, &with_ids(command))?));
        }
        let figures: Vec<_> = figures.iter().map(|(interface, ms)| format!("{interface} {ms:.1}")).collect();
        show(stage, if route.is_empty() { tool } else { route }, format_args!("{} ms", figures.join(", ")));
    }
    Ok(())
}

async fn time_tool(client: &mut Client, name: &str, arguments: Value) -> Result<f64> {
    let params = json!({ "name": name, "arguments": arguments });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let ms = client.median_ms("POST", "/mcp", &call.to_string(), ROUNDS).await?;
    let result = client.json()?["result"].take();
    ensure!(result.is_object() && result["isError"] != true, "{name}: {}", client.text());
    Ok(ms)
}

fn time_command(stage: &Stage, wrapper: &Path, arguments: &str) -> Result<f64> {
    let home = tempfile::tempdir()?;
    let mut command = Command::new(wrapper);
    command.args(arguments.split(' ')).env_clear().env("HOME", home.path()).stdout(Stdio::null());
    command.env("LOUPE_RUNS_URL", format!("http://{}", stage.address));
    command.env("LOUPE_RUNS_TOKEN", token(0)).env("LOUPE_RUNS_PROJECT", project(0).to_string());
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let output = command.output()?;
        ensure!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        times.push(ms_since(began));
    }
    Ok(median(times))
}
