//! The time of reads and passes as history grows, and of tool calls as a run grows.

use anyhow::{Context, Result, ensure};

use crate::{
    Stages,
    figures::{median, show},
    stage::Stage,
    traffic::{api, tool_calls},
};

pub(crate) async fn run(stages: &mut [Stages]) -> Result<()> {
    for Stages { usual, large } in stages {
        let at_usual = times(usual).await?;
        for (what, ms) in &at_usual {
            show(&usual, what, format_args!("{ms:.2} ms"));
        }
        if let Some(large) = large {
            for ((what, ms), (_, before)) in times(large).await?.into_iter().zip(at_usual) {
                show(&large, what, format_args!("{ms:.2} ms = {:.2} × that at 100,000", ms / before));
            }
        }
        let few = long_run(usual, 5000).await?;
        let many = long_run(usual, 50_000).await?;
        show(&usual, "a run with 50,000 tool calls", format_args!("{many:.0} ms = {:.1} × one with 5,000", many / few));
    }
    Ok(())
}

/// The name and the milliseconds of each measurement.
async fn times(stage: &Stage) -> Result<[(&'static str, f64); 2]> {
    let mut client = stage.client().await?;
    client.get(&format!("{}/worker-runs?limit=500", api())).await?;
    let page = client.json()?;
    let runs = page["runs"].as_array().context("the list is short")?;
    ensure!(runs.len() == 500, "the list is short");

    // Each request is for another run, so that none is answered from what the last one cached.
    let paths: Vec<_> =
        runs.iter().map(|run| format!("{}/worker-runs/{}", api(), run["id"].as_str().unwrap_or_default())).collect();
    let mut one_run = Vec::new();
    for path in paths {
        one_run.push(client.get(&path).await?);
    }
    let pass = client.median_ms("POST", "/admin/tasks/time-out-worker-runs", "", 500).await?;
    Ok([("one run", median(one_run)), ("the time-out pass", pass)])
}

/// The milliseconds that it takes to send a run's calls and then to read the run, with its bucket times.
async fn long_run(stage: &mut Stage, calls: u32) -> Result<f64> {
    let mut client = stage.client().await?;
    let mut times = Vec::new();
    for _ in 0..5 {
        let run = stage.bridges[0].next_run();
        let mut total = client.time("PUT", &run.path(), &run.succeeded, 201).await?;
        for first in (1..=calls).step_by(500) {
            let batch = tool_calls(first, &["git status".to_owned()], "git status --short");
            total += client.time("PUT", &format!("{}/tool-calls", run.path()), &batch, 200).await?;
        }
        times.push(total + client.get(&run.path()).await?);
    }
    Ok(median(times))
}
