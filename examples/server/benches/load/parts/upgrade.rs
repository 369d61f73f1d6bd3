//! This build beside an earlier release: the migration of that one's store, and the same requests to both in turn.
//!
//! The *view* is a copy of the runs in columns, which answers questions. A *fold* copies the changed runs into it.

use std::{
    cell::RefCell,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use loupe_runs::value::RunKey;

use super::questions::PAGES;
use crate::{
    Bench,
    client::Client,
    figures::{median, show},
    reporting::report,
    stage::{Backend, Stage},
    traffic::{BRIDGES, Bridge, RUN_SECONDS, project, token},
    year::{Batch, RARE_WORD, Year, tool_calls},
};

const SUMS: [&str; 5] = [
    "spend?groupBy=day",
    "spend?groupBy=model",
    "spend?groupBy=subject",
    "spend?groupBy=month,label:repo",
    "tool-stats",
];

/// `earlier` is the server program of that release.
pub(crate) async fn run(bench: &Bench, backend: Backend, earlier: &Path, count: usize) -> Result<()> {
    let mut old = Stage::without_server(bench, backend, count).await?;
    old.program = earlier.canonicalize()?;
    old.restart().await?;
    fill(&old, count).await?;
    // The fold is due every 2 s.
    tokio::time::sleep(Duration::from_secs(10)).await;
    old.kill();
    old.vacuum().await?;

    let mut new = old.copy(bench).await?;
    let began = Instant::now();
    new.restart().await?;
    show_time_and_memory(&new, "the migration, until it serves", began)?;
    wait_for_the_fold(&new).await?;
    show_time_and_memory(&new, "and until its view is filled", began)?;
    new.vacuum().await?;
    old.restart().await?;

    let search = format!("worker-runs?search={RARE_WORD}");
    for question in SUMS.into_iter().chain(PAGES).chain([search.as_str(), "worker-runs?limit=500"]) {
        compare_question(&old, &new, question).await?;
    }
    compare_reports(bench, &mut old, &mut new).await
}

fn show_time_and_memory(stage: &Stage, what: &str, began: Instant) -> Result<()> {
    let seconds = began.elapsed().as_secs_f64();
    let mib = stage.server()?.peak_mib()?;
    show(stage, what, format_args!("{seconds:.1} s, {mib:.0} MiB"));
    Ok(())
}

/// Sends a year of runs through the routes, so that the earlier release writes every record in its own format.
async fn fill(stage: &Stage, count: usize) -> Result<()> {
    let year = RefCell::new(Year::ending(SystemTime::now().into(), count));
    let send = async |bridge: u8| {
        let mut client = Client::connect(stage.address, token(bridge)).await?;
        for nth in (usize::from(bridge)..count).step_by(BRIDGES.into()) {
            let start = year.borrow().start_of(nth);
            let body = year.borrow_mut().report(nth, start, &mut Batch::default())?;
            let path = format!("/api/projects/{}/worker-runs/{}", project(0), RunKey::random());
            client.time("PUT", &path, &body.to_string(), 201).await?;
            // One run in ten has tool calls.
            if nth % 10 == 0 {
                client.time("PUT", &format!("{path}/tool-calls"), &tool_calls(nth, start).to_string(), 200).await?;
            }
        }
        anyhow::Ok(())
    };
    try_join_all((0..BRIDGES).map(send)).await?;
    Ok(())
}

async fn wait_for_the_fold(stage: &Stage) -> Result<()> {
    let mut client = stage.client().await?;
    loop {
        client.get("/metrics").await?;
        if client.text().contains(r#"pass_last_success_timestamp_seconds{pass="fold"}"#) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn compare_question(old: &Stage, new: &Stage, question: &str) -> Result<()> {
    let path = format!("/api/projects/{}/{question}", project(0));
    let mut old_client = old.client().await?;
    let mut new_client = new.client().await?;
    let mut times = Vec::new();
    let mut ratios = Vec::new();
    for _ in 0..31 {
        let before = old_client.get(&path).await?;
        let now = new_client.get(&path).await?;
        times.push(now);
        ratios.push(before / now);
    }
    ensure!(old_client.json()? == new_client.json()?, "the answers to {question} differ");
    show(new, question, format_args!("{:.1} ms, {:.2} × as fast as before", median(times), median(ratios)));
    Ok(())
}

async fn compare_reports(bench: &Bench, old: &mut Stage, new: &mut Stage) -> Result<()> {
    for stage in [&mut *old, &mut *new] {
        stage.bridges = (0..BRIDGES).map(|number| Bridge::new(number, stage.seeded_at, RUN_SECONDS)).collect();
        // This warms the server up.
        report(stage, BRIDGES, Duration::from_secs(2)).await?;
    }
    for (bridges, what) in [(BRIDGES, "reports/s"), (1, "reports/s of one client")] {
        let mut rates = Vec::new();
        let mut ratios = Vec::new();
        for _ in 0..bench.rounds {
            let before = rate_then_settle(bench, old, bridges).await?;
            let now = rate_then_settle(bench, new, bridges).await?;
            rates.push(now);
            ratios.push(now / before);
        }
        show(&*new, what, format_args!("{:.0}, {:.2} × as fast as before", median(rates), median(ratios)));
    }
    Ok(())
}

/// Measures the reports a second, and then waits, so that the stage's last fold does not fall into the other's turn.
async fn rate_then_settle(bench: &Bench, stage: &mut Stage, bridges: u8) -> Result<f64> {
    let rate = report(stage, bridges, bench.period).await?;
    tokio::time::sleep(Duration::from_secs(3)).await;
    Ok(rate.per_second)
}
