//! The commands that say what was spent, and why. Each prints what a route answers, and computes no figure itself.

pub(crate) mod budget;
pub(crate) mod digest;
pub(crate) mod jobs;
pub(crate) mod overview;
mod parts;
pub(crate) mod range;
pub(crate) mod savings;
mod screen;
pub(crate) mod session;
pub(crate) mod sessions;
pub(crate) mod spend;

use loupe_runs::{insight::Sums, value::MicroUsd};
use serde::Serialize;

use crate::{job::Exit, ledger::Ledger, notice, table::print};

/// The forms of a report other than its table.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Format {
    /// Print the route's JSON, with every page of it
    #[arg(long, conflicts_with = "csv")]
    json: bool,

    /// Print the route's CSV
    #[arg(long)]
    csv: bool,
}

fn print_json(ledger: &Ledger, answer: &impl Serialize) -> anyhow::Result<Exit> {
    notice::say(format_args!("read from {}", ledger.source));
    print(&format!("{}\n", serde_json::to_string(answer)?))?;
    Ok(Exit::Code(0))
}

async fn print_csv(ledger: &Ledger, route: &str, query: &[(&str, &str)]) -> anyhow::Result<Exit> {
    notice::say(format_args!("read from {}", ledger.source));
    ledger.print_csv(route, query).await?;
    Ok(Exit::Code(0))
}

/// `$1.20`; `≥ $1.20` for a lower bound, and `unknown` where that bound is nothing.
fn at_least(cost: MicroUsd, is_lower_bound: bool) -> String {
    match (is_lower_bound, cost.get()) {
        (true, 0) => "unknown".to_owned(),
        (true, _) => format!("≥ {}", cost.readable()),
        (false, _) => cost.readable(),
    }
}

fn cost_of(sums: &Sums) -> String {
    at_least(sums.cost, sums.is_lower_bound())
}
