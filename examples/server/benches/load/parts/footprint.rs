//! Memory, disk, and the start after a crash.

use std::{fs, os::unix::fs::MetadataExt, time::Instant};

use anyhow::Result;
use uuid::Uuid;

use crate::{
    Bench, Stages,
    figures::show,
    reporting::report,
    stage::{Backend, Stage},
    traffic::BRIDGES,
};

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    for stages in stages {
        let empty = Stage::start(bench, stages.usual.backend, 0).await?;
        show(&empty, "memory, idle", format_args!("{:.0} MiB", empty.server()?.peak_mib()?));
        wrong_tokens(&empty).await?;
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

async fn as_history_grows(bench: &Bench, stage: &mut Stage) -> Result<()> {
    report(stage, BRIDGES, bench.period).await?;
    show(&stage, "memory under load", format_args!("{:.0} MiB", stage.server()?.peak_mib()?));
    let began = Instant::now();
    stage.restart().await?;
    show(&stage, "the start after kill -9", format_args!("{:.2} s", began.elapsed().as_secs_f64()));
    if stage.backend == Backend::Redb {
        // redb grows its file in large steps, and what it has not written to takes no room.
        let file = fs::metadata(&stage.store)?;
        let runs = stage.runs as u64;
        let used = file.blocks() * 512 / runs;
        let by_length = file.len() / runs;
        show(&stage, "disk", format_args!("{used} bytes a run; by the file's length, {by_length}"));
    }
    Ok(())
}
