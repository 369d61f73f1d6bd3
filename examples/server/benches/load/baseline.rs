//! What a careful engineer gets from bare SQL: `pgbench`, with no HTTP, token, parsing or rule.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use sqlx::{Executor, PgPool};

use crate::{
    Bench,
    stage::create_database,
    traffic::{BRIDGES, REPORTS_PER_RUN},
};

pub(crate) struct Baseline {
    url: String,
}

impl Baseline {
    /// A database with 100,000 finished runs.
    pub(crate) async fn prepare(bench: &Bench) -> Result<Self> {
        let url = create_database(bench).await?;
        let pool = PgPool::connect(&url).await?;
        for statements in [include_str!("baseline_setup.sql"), "VACUUM ANALYZE", "CHECKPOINT"] {
            pool.execute(statements).await?;
        }
        Ok(Self { url })
    }

    pub(crate) fn reports_per_second(&self, bench: &Bench) -> Result<f64> {
        let output = Command::new(bench.postgres.program("pgbench"))
            .args(["--no-vacuum", "--protocol=prepared", "--jobs=1", &format!("--client={BRIDGES}")])
            .arg(concat!("--file=", env!("CARGO_MANIFEST_DIR"), "/benches/load/baseline_run.sql"))
            .args([&format!("--time={}", bench.period.as_secs()), &self.url])
            .output()?;
        ensure!(output.status.success(), "pgbench: {}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout)?;
        // Each of pgbench's transactions is the reports of one run.
        let runs = printed.split_once("tps = ").and_then(|(_, rest)| rest.split(' ').next());
        Ok(f64::from(REPORTS_PER_RUN) * runs.context("pgbench printed no rate")?.parse::<f64>()?)
    }
}
