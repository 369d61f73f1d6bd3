//! State reports while the server does something heavy.

use std::convert::Infallible;

use anyhow::{Context, Result, bail};

use crate::{
    Bench, Stages,
    figures::{median, show},
    reporting::report,
    stage::Stage,
    traffic::{BRIDGES, REPORTS_PER_RUN, tool_calls},
};

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    for Stages { usual, .. } in stages {
        beside_tool_calls(bench, usual).await?;
        beside_the_sweep(bench, usual).await?;
    }
    Ok(())
}

async fn beside_tool_calls(bench: &Bench, stage: &mut Stage) -> Result<()> {
    let mut ratios = Vec::new();
    let mut batches = 0;
    let bodies: Vec<_> =
        (0..10).map(|nth| tool_calls(1 + nth * 500, &["git status".to_owned()], "git status")).collect();
    for _ in 0..bench.rounds {
        let usual = report(stage, BRIDGES, bench.period).await?;
        let mut client = stage.client().await?;
        let mut run = stage.bridges[0].next_run();
        let send_batches = async {
            loop {
                run.key = uuid::Uuid::new_v4();
                client.time("PUT", &run.path(), &run.queued, 201).await?;
                for body in &bodies {
                    client.time("PUT", &format!("{}/tool-calls", run.path()), body, 200).await?;
                    batches += 1;
                }
            }
        };
        let beside = tokio::select! {
            rate = report(stage, BRIDGES, bench.period) => rate?,
            Err::<Infallible, anyhow::Error>(failure) = send_batches => return Err(failure),
        };
        ratios.push(beside.per_second / usual.per_second);
    }
    let ratio = median(ratios);
    let pace = f64::from(batches) / f64::from(bench.rounds) / bench.period.as_secs_f64();
    show(&stage, "reports/s beside 500-call batches", format_args!("{ratio:.2} × the usual, at {pace:.0} batches/s"));
    Ok(())
}

/// The sweep deletes the detail of old runs. With a retention of one day, nearly all of the seeded runs are due. A
/// restart ends each sweep.
async fn beside_the_sweep(bench: &Bench, stage: &mut Stage) -> Result<()> {
    let mut ratios = Vec::new();
    let mut paces = Vec::new();
    let mut swept_per_arrival = Vec::new();
    for _ in 0..bench.rounds {
        let usual = report(stage, BRIDGES, bench.period).await?;
        let mut client = stage.client().await?;
        client.time("PUT", "/admin/feature-flags", r#"{"bridge.run_retention_days":1}"#, 200).await?;
        let beside = tokio::select! {
            rate = report(stage, BRIDGES, bench.period) => rate?,
            swept = client.time("POST", "/admin/tasks/purge-worker-runs", "", 200) => {
                bail!("the sweep ended after {:.0} ms: take fewer rounds or seconds", swept?)
            }
        };
        ratios.push(beside.per_second / usual.per_second);
        let pace = swept_runs(stage).await? / bench.period.as_secs_f64();
        paces.push(pace);
        swept_per_arrival.push(pace / (beside.per_second / f64::from(REPORTS_PER_RUN)));
        stage.restart().await?;
        // This warms the new server up for the next round.
        report(stage, BRIDGES, bench.period / 4).await?;
    }
    let ratio = median(ratios);
    let pace = median(paces);
    show(&stage, "reports/s beside the sweep", format_args!("{ratio:.2} × the usual, at {pace:.0} runs swept/s"));
    show(&stage, "the sweep beside reports", format_args!("{:.1} × the runs that arrive", median(swept_per_arrival)));
    Ok(())
}

/// How many runs the server has swept since its start.
async fn swept_runs(stage: &Stage) -> Result<f64> {
    let mut client = stage.client().await?;
    client.get("/metrics").await?;
    let count = client.text().lines().find_map(|line| line.strip_prefix("loupe_runs_swept_runs_total ")?.parse().ok());
    count.context("the metrics lack the swept runs")
}
