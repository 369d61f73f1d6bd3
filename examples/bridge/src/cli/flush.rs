//! The command `flush`, which delivers the spool.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use tokio::time::{Instant, sleep};

use super::{MakeAgents, connection::Connection, price_table};
use crate::{
    app::AppContext,
    client::{Failure, RATE_LIMIT_TIMEOUT, spool::Spool},
    exit::Exit,
    job::orphans::{self, DeliverySummary},
    notice::{self, counted},
};

/// How long it waits for another wrapper that is delivering, or a server that is busy, while nothing moves.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How often it looks whether another wrapper has delivered what it holds.
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(250);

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

pub(super) async fn flush(options: Options, connection: &Connection, agents: MakeAgents) -> anyhow::Result<Exit> {
    let prices = price_table::load(&connection.state(), options.prices.as_deref())?;
    let mut app = connection.app_context(Vec::new(), prices, agents);
    if let Ok(courier) = &mut app.courier {
        courier.redirects = options.redirect;
    }
    let spool = Spool::of(&app.state);

    let mut delivered = 0;
    let mut progress_at = Instant::now();
    let last_pass = loop {
        let pass = deliver_once(&spool, &app).await?;
        if pass.delivered > 0 {
            delivered += pass.delivered;
            progress_at = Instant::now();
        }
        let Some(retry) = Retry::after(&pass) else { break pass };
        if progress_at.elapsed() + retry.delay > retry.timeout {
            break pass;
        }
        if retry.delay > STALL_TIMEOUT {
            notice::info(format_args!("the token is at its rate limit: going on in {} s", retry.delay.as_secs()));
        }
        sleep(retry.delay).await;
    };

    last_pass.warn_of_errors();
    let delivered = counted(delivered, "report");
    let remaining = last_pass.undelivered + last_pass.locked;
    anyhow::ensure!(
        remaining == 0 && last_pass.errors.is_empty(),
        "delivered {delivered}, and {remaining} remain in {}",
        spool.folder.display()
    );
    notice::info(format_args!("delivered {delivered}; the spool is empty"));
    Ok(Exit::SUCCESS)
}

/// Makes one pass over the spool. An empty spool needs no server.
async fn deliver_once(spool: &Spool, app: &AppContext) -> anyhow::Result<DeliverySummary> {
    let keys = spool.keys().with_context(|| format!("cannot list the spool in {}", spool.folder.display()))?;
    match &app.courier {
        Ok(courier) => Ok(orphans::deliver(courier, &keys, app).await),
        Err(_) if keys.is_empty() => Ok(DeliverySummary::default()),
        Err(why) => anyhow::bail!("{why:#}"),
    }
}

/// When to make another pass.
struct Retry {
    delay: Duration,
    /// How long to go on trying since a report was last delivered.
    timeout: Duration,
}

impl Retry {
    /// It is `None` if waiting would not help.
    fn after(pass: &DeliverySummary) -> Option<Self> {
        match pass.outage() {
            Some(failure @ Failure::Busy { status, .. }) => {
                let timeout = if *status == 429 { RATE_LIMIT_TIMEOUT } else { STALL_TIMEOUT };
                Some(Self { delay: failure.retry_delay(2), timeout })
            }
            None if pass.locked > 0 => Some(Self { delay: LOCK_POLL_INTERVAL, timeout: STALL_TIMEOUT }),
            _ => None,
        }
    }
}
