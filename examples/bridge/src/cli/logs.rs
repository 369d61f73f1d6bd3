//! `logs`.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use crate::{
    client::Failure,
    job::Exit,
    ledger::Ledger,
    notice,
    table::{harmless, print},
};

const ASK_EVERY: Duration = Duration::from_secs(1);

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
    let (run, mut offset) = (ledger.find(&options.run).await?, 0);
    let last = loop {
        let page = match ledger.output(&run, offset).await {
            Err(cause) if options.follow && cause.downcast_ref().is_some_and(Failure::is_passing) => {
                notice::warn(format_args!("{cause}; trying on"));
                sleep(ASK_EVERY).await;
                continue;
            }
            page => page?,
        };
        let text = page.text.as_str();
        let is_last = text.is_empty() && (page.is_closed || !options.follow);
        if !text.is_empty() && !print(&if options.json { format!("{}\n", json!(page)) } else { harmless(text) })? {
            return Ok(Exit::Code(0));
        }
        if is_last {
            break page;
        }
        offset = page.next;
        if options.follow && !page.is_closed && page.next == page.length {
            sleep(ASK_EVERY).await;
        }
    };
    if last.is_capped {
        notice::warn("only the first 8 MiB of a log are kept");
    } else if offset == 0 && !options.json {
        // A bridge that sends no log reports the end of the output.
        let output = harmless(ledger.run(&run).await?.output.as_str());
        print(&output.lines().map(|line| format!("{line}\n")).collect::<String>())?;
    }
    Ok(Exit::Code(0))
}
