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
    Bench, Stages, median, show,
    stage::{Backend, Stage},
    traffic::{BRIDGES, Bridge, RUN_SECONDS, report, report_to},
};

static DELIVERED: AtomicU32 = AtomicU32::new(0);

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let webhook = format!("events.webhook = 'http://{}/'", listener.local_addr()?);
    let receiver = Router::new().route("/", post(async |_: axum::body::Bytes| _ = DELIVERED.fetch_add(1, Relaxed)));
    tokio::spawn(axum::serve(listener, receiver).into_future());
    for Stages { usual, .. } in stages {
        closing_reports(usual).await?;
        settings(bench, usual, &webhook).await?;
    }
    Ok(())
}

async fn settings(bench: &Bench, stage: &mut Stage, webhook: &str) -> Result<()> {
    let (mut ratios, period) = (BTreeMap::<_, Vec<_>>::new(), bench.period / 2);
    for _ in 0..bench.rounds {
        let mut rates = Vec::new();
        stage.restart(1_000_000).await?;
        rates.push(("with a rate limit on", report(stage, BRIDGES, period).await?.per_second));
        stage.restart_with(0, webhook).await?;
        DELIVERED.store(0, Relaxed);
        let with_webhook = report(stage, BRIDGES, period).await?.per_second;
        rates.push(("with a webhook", with_webhook));
        let delivered = f64::from(DELIVERED.load(Relaxed)) / period.as_secs_f64() / (with_webhook / 3.0);
        ratios.entry("with a webhook: events out, against in").or_default().push(delivered);

        stage.restart(0).await?;
        let plain = report(stage, BRIDGES, period).await?.per_second;
        stage.bridges.iter_mut().for_each(|bridge| bridge.seconds_between_runs = RUN_SECONDS / 10);
        rates.push(("with 10 workers a bridge", report(stage, BRIDGES, period).await?.per_second));
        stage.bridges.iter_mut().for_each(|bridge| bridge.seconds_between_runs = RUN_SECONDS);
        if stage.backend == Backend::Postgres {
            let (_replica, address) = stage.start_server().await?;
            rates.push((
                "on two replicas",
                report_to(&[stage.address, address], stage, BRIDGES, period).await?.per_second,
            ));
        }
        rates.into_iter().for_each(|(what, rate)| ratios.entry(what).or_default().push(rate / plain));
    }
    for (what, ratios) in ratios {
        show(&stage, &format!("reports/s {what}"), format_args!("{:.2} × the usual", median(ratios)));
    }
    Ok(())
}

/// Three bridges take turns: one as it is, one with 10,000 runs queued, and one whose runs ended a month ago.
async fn closing_reports(stage: &mut Stage) -> Result<()> {
    let (shared, queue) = (&*stage, |part: u64| Bridge::new(1, stage.seeded_at, 1).with_seed(1000 + part));
    try_join_all((0..20).map(queue).map(async |mut bridge| {
        let mut client = shared.client().await?;
        for run in (0..500).map(|_| bridge.next_run()) {
            client.time("PUT", &run.path(), &run.reports[0], 201).await?;
        }
        anyhow::Ok(())
    }))
    .await?;
    let mut late = Bridge::new(2, stage.seeded_at.plus_seconds(-30 * 86_400), RUN_SECONDS).with_seed(999);
    let (mut client, mut times) = (stage.client().await?, [const { Vec::new() }; 3]);
    for _ in 0..200 {
        for (run, times) in
            [stage.bridges[0].next_run(), stage.bridges[1].next_run(), late.next_run()].iter().zip(&mut times)
        {
            times.push(client.time("PUT", &run.path(), &run.reports[2], 201).await?);
        }
    }
    let [plain, behind, late] = times.map(median);
    show(&stage, "a closing report behind 10,000 queued runs", format_args!("{:.2} × {plain:.2} ms", behind / plain));
    show(&stage, "a closing report that is a month late", format_args!("{:.2} × {plain:.2} ms", late / plain));
    Ok(())
}
