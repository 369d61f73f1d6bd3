//! State reports under other settings and in awkward places, against plain ones in the same round.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::Result;
use axum::{Router, routing::post};
use futures_util::future::try_join_all;
use tokio::net::TcpListener;

use crate::{
    Bench, Stages,
    figures::{median, show},
    reporting::{report, report_to},
    stage::{Backend, Stage},
    traffic::{BRIDGES, Bridge, REPORTS_PER_RUN, RUN_SECONDS},
};

/// Limits on a token's reports in a minute.
const LIMIT_OUT_OF_REACH: u32 = 1_000_000;
const NO_LIMIT: u32 = 0;

/// How many events the webhook has received.
static DELIVERED: AtomicU32 = AtomicU32::new(0);

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let webhook = format!("events.webhook = 'http://{}/'", listener.local_addr()?);
    let receiver = Router::new().route("/", post(count_event));
    tokio::spawn(axum::serve(listener, receiver).into_future());
    for Stages { usual, .. } in stages {
        closing_reports(usual).await?;
        settings(bench, usual, &webhook).await?;
    }
    Ok(())
}

async fn count_event(_body: axum::body::Bytes) {
    DELIVERED.fetch_add(1, Relaxed);
}

async fn settings(bench: &Bench, stage: &mut Stage, webhook: &str) -> Result<()> {
    let period = bench.period / 2;
    let mut ratios = BTreeMap::<_, Vec<_>>::new();
    for _ in 0..bench.rounds {
        let mut rates = Vec::new();
        stage.restart_with(LIMIT_OUT_OF_REACH, "").await?;
        rates.push(("with a rate limit on", report(stage, BRIDGES, period).await?.per_second));
        stage.restart_with(NO_LIMIT, webhook).await?;
        DELIVERED.store(0, Relaxed);
        let with_webhook = report(stage, BRIDGES, period).await?.per_second;
        rates.push(("with a webhook", with_webhook));
        let events_out = f64::from(DELIVERED.load(Relaxed)) / period.as_secs_f64();
        // Each run raises one event, as it closes.
        let events_in = with_webhook / f64::from(REPORTS_PER_RUN);
        ratios.entry("with a webhook: events out, against in").or_default().push(events_out / events_in);

        stage.restart().await?;
        let plain = report(stage, BRIDGES, period).await?.per_second;
        // With a tenth of a run's length between starts, ten runs of a bridge overlap.
        set_seconds_between_runs(stage, RUN_SECONDS / 10);
        rates.push(("with 10 workers a bridge", report(stage, BRIDGES, period).await?.per_second));
        set_seconds_between_runs(stage, RUN_SECONDS);
        if stage.backend == Backend::Postgres {
            let (_replica, address) = stage.start_server().await?;
            let rate = report_to(&[stage.address, address], stage, BRIDGES, period).await?;
            rates.push(("on two replicas", rate.per_second));
        }

        for (what, rate) in rates {
            ratios.entry(what).or_default().push(rate / plain);
        }
    }
    for (what, ratios) in ratios {
        show(&stage, &format!("reports/s {what}"), format_args!("{:.2} × the usual", median(ratios)));
    }
    Ok(())
}

fn set_seconds_between_runs(stage: &mut Stage, seconds: i64) {
    for bridge in &mut stage.bridges {
        bridge.seconds_between_runs = seconds;
    }
}

/// Times the closing reports of three bridges in turn: a plain one, one with 10,000 runs queued, and one whose runs
/// ended a month ago.
async fn closing_reports(stage: &mut Stage) -> Result<()> {
    try_join_all((0..20).map(|part| queue_500_runs(stage, part))).await?;
    // With a seed of its own, its runs are not those of the stage's bridge with the same number.
    let mut late_bridge = Bridge::new(2, stage.seeded_at.plus_seconds(-30 * 86_400), RUN_SECONDS).with_seed(999);

    let mut client = stage.client().await?;
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..200 {
        let runs = [stage.bridges[0].next_run(), stage.bridges[1].next_run(), late_bridge.next_run()];
        for (run, times) in runs.iter().zip(&mut times) {
            times.push(client.time("PUT", &run.path(), &run.succeeded, 201).await?);
        }
    }

    let [plain, behind, late] = times.map(median);
    show(&stage, "a closing report behind 10,000 queued runs", format_args!("{:.2} × {plain:.2} ms", behind / plain));
    show(&stage, "a closing report that is a month late", format_args!("{:.2} × {plain:.2} ms", late / plain));
    Ok(())
}

/// Queues runs on the bridge with the number 1. Each `part` queues other runs.
async fn queue_500_runs(stage: &Stage, part: u64) -> Result<()> {
    let mut bridge = Bridge::new(1, stage.seeded_at, 1).with_seed(1000 + part);
    let mut client = stage.client().await?;
    for _ in 0..500 {
        let run = bridge.next_run();
        client.time("PUT", &run.path(), &run.queued, 201).await?;
    }
    Ok(())
}
