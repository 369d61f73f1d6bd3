//! Measures the whole server, on both stores, beside hand-written SQL. `docs/performance.md` has the method.

mod baseline;
mod client;
mod figures;
mod parts;
mod reporting;
mod seed;
mod stage;
mod traffic;
mod year;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use loupe_runs_pg::testkit::{Cluster, Fsync};
use parts::*;
use stage::{Backend, Stage};

/// Starts Postgres and the servers that it needs, on 127.0.0.1 and in temporary folders. It needs Linux.
#[derive(Parser)]
struct Options {
    /// Also measure at 1,000,000 runs, which takes about 10 GB of disk
    #[arg(long)]
    large: bool,
    /// How often each rate is measured
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// How long each rate is measured
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// The parts to run [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The stores to measure
    #[arg(long, value_delimiter = ',', default_value = "redb,postgres")]
    stores: Vec<Backend>,
    /// The server program of an earlier release, which the part `upgrade` needs
    #[arg(long, value_name = "FILE", required_if_eq("only", "upgrade"))]
    earlier: Option<PathBuf>,
    /// The program `loupe-runs-bridge`, with which the part `interfaces` also times the commands
    #[arg(long, value_name = "FILE")]
    wrapper: Option<PathBuf>,
    /// How many runs the part `savings` has, each with 20 requests on average
    #[arg(long, value_name = "COUNT", default_value_t = 500_000)]
    runs_with_requests: usize,
    /// About how many cards the part `questions` has [default: one for five runs]
    #[arg(long, value_name = "COUNT")]
    cards: Option<usize>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// The parts, in the order in which they run. Those from `Reads` on share the seeded servers. The reads need those
/// stores as they were seeded, and the last part stops the servers.
#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
enum Part {
    Exhaustion,
    Crowds,
    Jobs,
    Questions,
    Interfaces,
    Savings,
    Upgrade,
    Reads,
    Throughput,
    Telemetry,
    Footprint,
    Variations,
    Live,
    Interference,
    Transfer,
}

/// What every part works with.
struct Bench {
    postgres: Cluster,
    /// How often each rate is measured.
    rounds: u8,
    /// How long each rate is measured.
    period: Duration,
}

/// The servers of one backend, whose stores were seeded with made-up runs.
struct Stages {
    /// The server with 100,000 runs.
    usual: Stage,
    /// The server with 1,000,000 runs, if `--large` asks for it.
    large: Option<Stage>,
}

impl Stages {
    async fn start(bench: &Bench, backend: Backend, with_large: bool) -> Result<Self> {
        let usual = Stage::start(bench, backend, 100_000).await?;
        let large = if with_large { Some(Stage::start(bench, backend, 1_000_000).await?) } else { None };
        Ok(Self { usual, large })
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Stage> {
        std::iter::once(&mut self.usual).chain(&mut self.large)
    }
}

/// One thread drives all clients, which leaves the rest of the machine to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let postgres = Cluster::start(Fsync::On).context("the baseline needs Postgres")?;
    let bench = Bench { postgres, rounds: options.rounds, period: Duration::from_secs(options.seconds) };

    let mut stages = Vec::new();
    for part in Part::value_variants() {
        if !options.only.is_empty() && !options.only.contains(part) {
            continue;
        }
        if *part >= Part::Reads && stages.is_empty() {
            for &backend in &options.stores {
                stages.push(Stages::start(&bench, backend, options.large).await?);
            }
        }
        match part {
            Part::Exhaustion => exhaustion::run(&bench, &options.stores).await?,
            Part::Crowds => crowds::run(&bench, &options.stores).await?,
            Part::Jobs => jobs::run(&bench, &options.stores).await?,
            Part::Questions => {
                let counts: &[usize] = if options.large { &[200_000, 1_000_000] } else { &[200_000] };
                for &count in counts {
                    let cards = options.cards.unwrap_or(count / year::RUNS_PER_CARD);
                    questions::run(&bench, &options.stores, count, cards).await?;
                }
            }
            Part::Interfaces => interfaces::run(&bench, &options.stores, options.wrapper.as_deref()).await?,
            Part::Savings => savings::run(&bench, &options.stores, options.runs_with_requests).await?,
            Part::Upgrade => {
                let Some(earlier) = &options.earlier else { continue };
                for &backend in &options.stores {
                    upgrade::run(&bench, backend, earlier, if options.large { 1_000_000 } else { 100_000 }).await?;
                }
            }
            Part::Reads => reads::run(&mut stages).await?,
            Part::Throughput => throughput::run(&bench, &mut stages).await?,
            Part::Telemetry => telemetry::run(&bench, &mut stages).await?,
            Part::Footprint => footprint::run(&bench, &mut stages).await?,
            Part::Variations => variations::run(&bench, &mut stages).await?,
            Part::Live => live::run(&bench, &mut stages).await?,
            Part::Interference => interference::run(&bench, &mut stages).await?,
            Part::Transfer => transfer::run(&mut stages).await?,
        }
    }
    Ok(())
}
