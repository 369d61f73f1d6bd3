//! `stop`.

use crate::{client::Failure, job::Exit, ledger::Ledger, notice, table::print};

/// Ask a run's wrapper to stop it, which that does within seconds
#[derive(clap::Args)]
#[group(id = "stop")]
pub(super) struct Options {
    /// Print the run as the server's JSON
    #[arg(long)]
    json: bool,

    /// Its id, or 8 or more characters from the id's start or end
    run: String,
}

pub(super) async fn stop(options: Options, ledger: Ledger) -> anyhow::Result<Exit> {
    let id = ledger.find(&options.run).await?;
    let run = match ledger.control(&id, "stop").await {
        Err(cause) if cause.downcast_ref().is_some_and(|failure: &Failure| failure.is("command-waits")) => {
            let run = ledger.read(&["worker-runs", &id], &[]).await?;
            Some(run).filter(|run| run["pendingCommand"]["kind"] == "stop-run").ok_or(cause)?
        }
        asked => asked?,
    };
    if options.json {
        print(&format!("{run}\n"))?;
    } else {
        notice::say(format_args!("asked for a stop of {}", run["title"].as_str().unwrap_or(&id)));
    }
    Ok(Exit::Code(0))
}
