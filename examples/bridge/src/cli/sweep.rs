//! The command `sweep`, which drops the details of the local store's old runs.

use anyhow::{Context, Result};

use super::connection::Connection;
use crate::{
    exit::Exit,
    notice::{self, counted},
};

/// Drop the details of the local store's old runs: their titles, logs, requests and tool calls
///
/// What they have cost stays in spend and savings. Nothing else ever sweeps the local store.
#[derive(clap::Args)]
#[group(id = "sweep")]
pub(super) struct Options {
    /// Sweep the runs that it has held for longer than so many days
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    older_than: u32,
}

pub(super) async fn sweep(options: Options, connection: &Connection) -> Result<Exit> {
    let ledger = connection.ledger()?;
    let store =
        ledger.courier.client.local_store().context("a server sweeps itself. For the local store, add --local")?;
    let count = store.sweep(options.older_than).await?;
    notice::info(format_args!("swept {} of {}", counted(count.try_into()?, "run"), ledger.source));
    Ok(Exit::SUCCESS)
}
