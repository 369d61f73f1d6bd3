//! Memory, disk, and the start after a crash.

use std::{
    cell::Cell,
    fs,
    os::unix::fs::MetadataExt,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use uuid::Uuid;

use crate::{
    Bench, Stages,
    client::Client,
    show,
    stage::{Backend, Stage},
    traffic::{BRIDGES, report, token, tool_calls},
};

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    for stages in stages {
        let mut empty = Stage::start(bench, stages.usual.backend, 0).await?;
        show(&empty, "memory, idle", format_args!("{:.0} MiB", empty.server()?.peak_mib()?));
        wrong_tokens(&empty).await?;
        largest_batches(&mut empty).await?;
        for stage in stages.all() {
            as_history_grows(bench, stage).await?;
        }
    }
    Ok(())
}

async fn wrong_tokens(stage: &Stage) -> Result<()> {
    let mut client = stage.client().await?;
    for _ in 0..200_000 {
        client.token = Uuid::new_v4().to_string();
        client.time("GET", "/api/card-holds", "", 401).await?;
    }
    show(stage, "memory after 200,000 wrong tokens", format_args!("{:.0} MiB", stage.server()?.peak_mib()?));
    Ok(())
}

/// Thirty clients each send the largest valid batch until it is taken, and one more goes on reporting.
async fn largest_batches(stage: &mut Stage) -> Result<()> {
    // Each of these characters takes six bytes in JSON.
    let text = |length| "\u{1}".repeat(length);
    let (body, address) = (tool_calls(1, &vec![text(120); 20], &text(20_000)), stage.address);
    let (runs, left): (Vec<_>, _) = ((0..30).map(|_| stage.bridges[1].next_run()).collect(), Cell::new(30));
    let send = runs.iter().map(async |run| {
        Client::connect(address, token(1)).await?.time("PUT", &run.path(), &run.reports[0], 201).await?;
        let path = format!("{}/tool-calls", run.path());
        loop {
            // The server may close the connection on a body that it has no room for.
            match Client::connect(address, token(1)).await?.send("PUT", &path, &body).await {
                Ok(200) => break,
                Ok(status) => ensure!(status == 503, "a batch was answered {status}"),
                Err(_) => {}
            }
        }
        left.set(left.get() - 1);
        Ok(())
    });
    let keep_reporting = async {
        let mut slowest = 0.0_f64;
        while left.get() > 0 {
            slowest = slowest.max(report(stage, 1, Duration::from_secs(2)).await?.p99);
        }
        Ok(slowest)
    };
    let (_, p99) = tokio::try_join!(try_join_all(send), keep_reporting)?;
    let (what, mib) =
        (format!("memory under 30 batches of {} MB", body.len() / 1_000_000), stage.server()?.peak_mib()?);
    show(&stage, &what, format_args!("{mib:.0} MiB; reports beside them had a p99 of at most {p99:.0} ms"));
    Ok(())
}

async fn as_history_grows(bench: &Bench, stage: &mut Stage) -> Result<()> {
    report(stage, BRIDGES, bench.period).await?;
    show(&stage, "memory under load", format_args!("{:.0} MiB", stage.server()?.peak_mib()?));
    let began = Instant::now();
    stage.restart(0).await?;
    show(&stage, "the start after kill -9", format_args!("{:.2} s", began.elapsed().as_secs_f64()));
    if stage.backend == Backend::Redb {
        // redb grows its file in large steps, and what it has not written to takes no room.
        let file = fs::metadata(&stage.store)?;
        let [used, long] = [file.blocks() * 512, file.len()].map(|bytes| bytes / stage.runs as u64);
        show(&stage, "disk", format_args!("{used} bytes a run; by the file's length, {long}"));
    }
    Ok(())
}
