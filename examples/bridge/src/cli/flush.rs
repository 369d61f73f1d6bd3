//! `flush`.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use tokio::time::{Instant, sleep};

use super::{Agents, connection, prices};
use crate::{
    client::{Failure, courier::wait_after, spool::Spool},
    job::{Exit, orphans},
    notice::{self, counted},
};

/// How long it waits for another wrapper that is delivering, or a server that is busy, while nothing moves.
const PATIENCE: Duration = Duration::from_secs(10);
/// A rate limit passes within a minute.
const PATIENCE_AT_A_LIMIT: Duration = Duration::from_secs(130);

/// Deliver the reports that wait in the spool
///
/// It exits with 0 only when none is left.
#[derive(clap::Args)]
#[group(id = "flush")]
pub(super) struct Options {
    /// Send reports that were meant for another address, or for a project that is not found, to this project
    #[arg(long)]
    redirect: bool,

    /// Prices for the runs of wrappers that were killed, as for `run`
    #[arg(long, env = "LOUPE_RUNS_PRICES", value_name = "FILE")]
    prices: Option<PathBuf>,
}

pub(super) async fn flush(options: Options, connection: &connection::Options, agents: Agents) -> anyhow::Result<Exit> {
    let mut setting =
        connection.setting(Vec::new(), prices::load(&connection.state(), options.prices.as_deref())?, agents);
    setting.courier.iter_mut().for_each(|courier| courier.redirects = options.redirect);
    let spool = Spool::of(&setting.state);
    let (mut delivered, mut moved_at) = (0, Instant::now());
    let last = loop {
        let keys = spool.keys().with_context(|| format!("cannot list the spool in {}", spool.folder.display()))?;
        let courier = match &setting.courier {
            Ok(courier) => courier,
            Err(_) if keys.is_empty() => break Default::default(),
            Err(why) => anyhow::bail!("{why:#}"),
        };
        let tally = courier.deliver_left(&spool, &keys, async |journal| orphans::close(journal, &setting).await).await;
        if tally.delivered > 0 {
            (delivered, moved_at) = (delivered + tally.delivered, Instant::now());
        }
        let (wait, patience) = match tally.outage() {
            Some(failure @ Failure::Busy { status: 429, .. }) => (wait_after(failure, 2), PATIENCE_AT_A_LIMIT),
            Some(failure @ Failure::Busy { .. }) => (wait_after(failure, 2), PATIENCE),
            None if tally.held > 0 => (Duration::from_millis(250), PATIENCE),
            _ => break tally,
        };
        if moved_at.elapsed() + wait > patience {
            break tally;
        }
        if wait > PATIENCE {
            notice::say(format_args!("the token is at its rate limit: going on in {} s", wait.as_secs()));
        }
        sleep(wait).await;
    };
    last.obstacles.iter().for_each(notice::warn);
    let (delivered, left) = (counted(delivered, "report"), last.left + last.held);
    anyhow::ensure!(
        left == 0 && last.obstacles.is_empty(),
        "delivered {delivered}, and {left} remain in {}",
        spool.folder.display()
    );
    notice::say(format_args!("delivered {delivered}; the spool is empty"));
    Ok(Exit::Code(0))
}
