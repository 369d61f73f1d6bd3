//! State reports a second. A machine's speed drifts, so each ratio is taken within one round.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;

use crate::{
    Bench, Stages,
    baseline::Baseline,
    median, show,
    stage::Stage,
    traffic::{BRIDGES, Rate, report},
};

pub(crate) async fn run(bench: &Bench, stages: &mut [Stages]) -> Result<()> {
    let baseline = Baseline::prepare(bench).await?;
    for stage in stages.iter_mut().flat_map(Stages::all) {
        report(stage, BRIDGES, Duration::from_secs(2)).await?;
    }

    // For each stage and round: its rate, that of the baseline, and that of its backend at 100,000 runs.
    let mut rounds = BTreeMap::<_, Vec<(Rate, f64, f64)>>::new();
    for _ in 0..bench.rounds {
        for Stages { usual, large } in &mut *stages {
            let sql = baseline.reports_per_second(bench)?;
            let at_usual = report(usual, BRIDGES, bench.period).await?;
            rounds.entry(usual.to_string()).or_default().push((at_usual, sql, at_usual.per_second));
            for stage in [Some(&mut Stage::start(bench, usual.backend, 0).await?), large.as_mut()].into_iter().flatten()
            {
                let rate = report(stage, BRIDGES, bench.period).await?;
                rounds.entry(stage.to_string()).or_default().push((rate, sql, at_usual.per_second));
            }
        }
    }
    show("SQL baseline", "reports/s", format_args!("{:.0}", median(rounds.values().flatten().map(|round| round.1))));
    for (stage, rounds) in rounds {
        let of = |figure: fn(&(Rate, f64, f64)) -> f64| median(rounds.iter().map(figure));
        let (to_sql, to_usual) = (of(|it| it.0.per_second / it.1), of(|it| it.0.per_second / it.2));
        let rate = of(|it| it.0.per_second);
        show(&stage, "reports/s", format_args!("{rate:.0} = {to_sql:.2} × SQL = {to_usual:.2} × that at 100,000"));
        let (middle, p99, spread) = (of(|it| it.0.median), of(|it| it.0.p99), of(|it| it.0.p99 / it.0.median));
        show(&stage, "latency, ms", format_args!("median {middle:.1}, p99 {p99:.1} = {spread:.1} × the median"));
    }

    for Stages { usual, .. } in stages {
        let alone = report(usual, 1, bench.period).await?;
        show(&usual, "latency of one client, ms", format_args!("median {:.2}, p99 {:.2}", alone.median, alone.p99));
    }
    Ok(())
}
