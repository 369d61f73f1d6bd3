//! The commands that say what was spent, and why. Each prints what a route answers, and computes no figure itself.

pub(crate) mod budget;
mod chart;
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
mod table;

use loupe_runs::{
    insight::{Spend, Sums},
    value::MicroUsd,
};
use range::Range;
use serde::Serialize;

use crate::{display::print, exit::Exit, ledger::Ledger, notice};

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

/// Reads the spend of a range by one grouping, such as `model`.
async fn spend_by(ledger: &Ledger, range: &Range, grouping: &str) -> anyhow::Result<Spend> {
    ledger.spend(&range.query(&[("groupBy", grouping)]).pairs()).await
}

fn print_json(ledger: &Ledger, answer: &impl Serialize) -> anyhow::Result<Exit> {
    notice::info(format_args!("read from {}", ledger.source));
    print(&format!("{}\n", serde_json::to_string(answer)?))?;
    Ok(Exit::SUCCESS)
}

async fn print_csv(ledger: &Ledger, route: &str, query: &[(&str, &str)]) -> anyhow::Result<Exit> {
    notice::info(format_args!("read from {}", ledger.source));
    ledger.print_csv(route, query).await?;
    Ok(Exit::SUCCESS)
}

/// Formats a cost as `$1.20`, or a lower bound as `≥ $1.20`. A lower bound of nothing is `unknown`.
fn format_cost(cost: MicroUsd, is_lower_bound: bool) -> String {
    if !is_lower_bound {
        cost.readable()
    } else if cost.get() == 0 {
        "unknown".to_owned()
    } else {
        format!("≥ {}", cost.readable())
    }
}

/// Formats the cost of a group or a total.
fn cost_of(sums: &Sums) -> String {
    format_cost(sums.cost, sums.is_lower_bound())
}
