//! State reports a second. A machine's speed drifts, so each ratio is taken within one round.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;

use crate::{
    Bench, Stages,
    baseline::Baseline,
    figures::{median, show},
    reporting::{Rate, report},
    stage::Stage,
    traffic::BRIDGES,
};

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    let baseline = Baseline::prepare(bench).await?;
    for stage in stages.iter_mut().flat_map(Stages::all) {
        report(stage, BRIDGES, Duration::from_secs(2)).await?;
    }

    let mut rounds_by_stage = BTreeMap::<String, Vec<Round>>::new();
    for _ in 0..bench.rounds {
        for Stages { usual, large } in &mut *stages {
            let sql_per_second = baseline.reports_per_second(bench)?;
            let at_usual = report(usual, BRIDGES, bench.period).await?;
            let mut record = |stage: &Stage, rate| {
                let round = Round { rate, sql_per_second, usual_per_second: at_usual.per_second };
                rounds_by_stage.entry(stage.to_string()).or_default().push(round);
            };
            record(usual, at_usual);

            let mut empty = Stage::start(bench, usual.backend, 0).await?;
            for stage in std::iter::once(&mut empty).chain(large) {
                let rate = report(stage, BRIDGES, bench.period).await?;
                record(stage, rate);
            }
        }
    }

    let sql = median(rounds_by_stage.values().flatten().map(|round| round.sql_per_second));
    show("SQL baseline", "reports/s", format_args!("{sql:.0}"));
    for (stage, rounds) in rounds_by_stage {
        show_medians(&stage, &rounds);
    }

    for Stages { usual, .. } in stages {
        let alone = report(usual, 1, bench.period).await?;
        show(
            &usual,
            "latency of one client, ms",
            format_args!("median {:.2}, p99 {:.2}", alone.median_ms, alone.p99_ms),
        );
    }
    Ok(())
}

/// One stage's rate in one round, with the rates of that round that it is compared to.
struct Round {
    rate: Rate,
    sql_per_second: f64,
    /// The rate of the same backend at 100,000 runs.
    usual_per_second: f64,
}

fn show_medians(stage: &str, rounds: &[Round]) {
    let median_of = |figure: fn(&Round) -> f64| median(rounds.iter().map(figure));

    let rate = median_of(|round| round.rate.per_second);
    let to_sql = median_of(|round| round.rate.per_second / round.sql_per_second);
    let to_usual = median_of(|round| round.rate.per_second / round.usual_per_second);
    show(stage, "reports/s", format_args!("{rate:.0} = {to_sql:.2} × SQL = {to_usual:.2} × that at 100,000"));

    let middle = median_of(|round| round.rate.median_ms);
    let p99 = median_of(|round| round.rate.p99_ms);
    let spread = median_of(|round| round.rate.p99_ms / round.rate.median_ms);
    show(stage, "latency, ms", format_args!("median {middle:.1}, p99 {p99:.1} = {spread:.1} × the median"));
}
