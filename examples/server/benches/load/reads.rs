//! The time of reads and passes as history grows, and of tool calls as a run grows.

use anyhow::{Context, Result};

use crate::{
    Stages, median, show,
    stage::Stage,
    traffic::{project, tool_calls},
};

pub(crate) async fn run(stages: &mut [Stages]) -> Result<()> {
    for Stages { usual, large } in stages {
        let at_usual = times(usual).await?;
        at_usual.iter().for_each(|(what, ms)| show(&usual, what, format_args!("{ms:.2} ms")));
        if let Some(large) = large {
            for ((what, ms), (_, before)) in times(large).await?.into_iter().zip(at_usual) {
                show(&large, what, format_args!("{ms:.2} ms = {:.2} × that at 100,000", ms / before));
            }
        }
        let (few, many) = (long_run(usual, 5000).await?, long_run(usual, 50_000).await?);
        show(&usual, "a run with 50,000 tool calls", format_args!("{many:.0} ms = {:.1} × one with 5,000", many / few));
    }
    Ok(())
}

async fn times(stage: &Stage) -> Result<Vec<(&'static str, f64)>> {
    let (mut client, base) = (stage.client().await?, format!("/api/projects/{}", project(0)));
    client.time("GET", &format!("{base}/worker-runs?limit=500"), "", 200).await?;
    let listed = client.answer()?["runs"].take();
    let listed = listed.as_array().filter(|runs| runs.len() == 500).context("the list is short")?;
    // Each request is for another run, so that none is answered from what the last one cached.
    let each = |start: &str, key: &str| -> Vec<_> {
        listed.iter().map(|run| format!("{base}/worker-runs{start}{}", run[key].as_str().unwrap_or_default())).collect()
    };

    let mut times = Vec::new();
    for (what, method, paths) in [
        ("one run", "GET", each("/", "id")),
        ("the time-out pass", "POST", vec!["/admin/tasks/time-out-worker-runs".to_owned(); 500]),
    ] {
        let mut taken = Vec::new();
        for path in paths {
            taken.push(client.time(method, &path, "", 200).await?);
        }
        times.push((what, median(taken)));
    }
    Ok(times)
}

/// The milliseconds that it takes to send a run's calls and then to read the run, with its bucket times.
async fn long_run(stage: &mut Stage, calls: u32) -> Result<f64> {
    let (mut client, mut times) = (stage.client().await?, Vec::new());
    for _ in 0..5 {
        let run = stage.bridges[0].next_run();
        let mut total = client.time("PUT", &run.path(), &run.reports[2], 201).await?;
        for first in (1..=calls).step_by(500) {
            let batch = tool_calls(first, &["git status".to_owned()], "git status --short");
            total += client.time("PUT", &format!("{}/tool-calls", run.path()), &batch, 200).await?;
        }
        times.push(total + client.time("GET", &run.path(), "", 200).await?);
    }
    Ok(median(times))
}
