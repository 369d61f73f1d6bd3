//! Has a stage's bridges report as fast as the server answers, and measures that.
//!
//! A *stage* is one server under test, with its own store.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::{
    client::Client,
    figures::{median, quantile},
    stage::Stage,
    traffic::{Bridge, REPORTS_PER_RUN, token},
};

/// How many reports were answered in a second, and their latencies.
#[derive(Clone, Copy)]
pub(crate) struct Rate {
    pub(crate) per_second: f64,
    pub(crate) median_ms: f64,
    pub(crate) p99_ms: f64,
}

/// Has so many `bridges` each report one run after another for `period`. Every answer must be 201.
pub(crate) async fn report(stage: &mut Stage, bridges: u8, period: Duration) -> Result<Rate> {
    report_to(&[stage.address], stage, bridges, period).await
}

/// As [`report`], with the bridges spread over several replicas.
pub(crate) async fn report_to(
    replicas: &[SocketAddr],
    stage: &mut Stage,
    bridges: u8,
    period: Duration,
) -> Result<Rate> {
    let began = Instant::now();
    let senders = stage.bridges.iter_mut().take(bridges.into()).map(|bridge| {
        let address = replicas[usize::from(bridge.number) % replicas.len()];
        report_until(began + period, bridge, address)
    });
    let latencies = try_join_all(senders).await?.concat();

    let per_second = latencies.len() as f64 / began.elapsed().as_secs_f64();
    stage.runs += latencies.len() / usize::from(REPORTS_PER_RUN);
    Ok(Rate { per_second, median_ms: median(latencies.clone()), p99_ms: quantile(latencies, 0.99) })
}

/// Returns the milliseconds that each report took.
async fn report_until(deadline: Instant, bridge: &mut Bridge, address: SocketAddr) -> Result<Vec<f64>> {
    let mut client = Client::connect(address, token(bridge.number)).await?;
    let mut latencies = Vec::new();
    while Instant::now() < deadline {
        let run = bridge.next_run();
        let path = run.path();
        for body in run.reports() {
            latencies.push(client.time("PUT", &path, body, 201).await?);
        }
    }
    Ok(latencies)
}
