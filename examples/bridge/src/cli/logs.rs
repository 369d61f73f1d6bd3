//! The command `logs`, which prints or follows a run's log.

use std::time::Duration;

use loupe_runs::answer::OutputPage;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    client::Failure,
    display::{Printed, print, strip_escapes},
    exit::Exit,
    ledger::Ledger,
    notice,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Print a run's log
#[derive(clap::Args)]
#[group(id = "logs")]
pub(super) struct Options {
    /// Go on until the run has ended
    #[arg(long, short)]
    follow: bool,

    /// Print each piece as a line of the server's JSON
    #[arg(long)]
    json: bool,

    /// Its id, or 8 or more characters from the id's start or end
    run: String,
}

pub(super) async fn logs(options: Options, ledger: Ledger) -> anyhow::Result<Exit> {
    let run = ledger.find_run_id(&options.run).await?;
    let mut offset = 0;
    let last_page = loop {
        let page = read_page(&options, &ledger, &run, offset).await?;
        let text = page.text.as_str();
        if !text.is_empty() {
            let shown = if options.json { format!("{}\n", json!(page)) } else { strip_escapes(text) };
            if print(&shown)? == Printed::ReaderGone {
                return Ok(Exit::SUCCESS);
            }
        } else if page.is_closed || !options.follow {
            break page;
        }

        offset = page.next;
        let is_at_the_end = page.next == page.length;
        if options.follow && !page.is_closed && is_at_the_end {
            sleep(POLL_INTERVAL).await;
        }
    };

    if last_page.is_capped {
        notice::warn("only the first 8 MiB of a log are kept");
    } else if offset == 0 && !options.json {
        // A bridge that sends no log reports the end of the output.
        let output = strip_escapes(ledger.run(&run).await?.output.as_str());
        print(&output.lines().map(|line| format!("{line}\n")).collect::<String>())?;
    }
    Ok(Exit::SUCCESS)
}

/// Reads the log from `offset`. With `--follow` it waits out a transient failure.
async fn read_page(options: &Options, ledger: &Ledger, run: &str, offset: u64) -> anyhow::Result<OutputPage> {
    loop {
        match ledger.output(run, offset).await {
            Err(cause) if options.follow && cause.downcast_ref().is_some_and(Failure::is_transient) => {
                notice::warn(format_args!("{cause}; trying on"));
                sleep(POLL_INTERVAL).await;
            }
            result => return result,
        }
    }
}
