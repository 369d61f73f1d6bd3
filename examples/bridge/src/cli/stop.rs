//! `stop`.

use loupe_runs::record::CommandKind;
use serde_json::json;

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
    let detail = match ledger.stop(&id).await {
        Err(cause) if cause.downcast_ref().is_some_and(|failure: &Failure| failure.is("command-waits")) => {
            let detail = ledger.run(&id).await?;
            if detail.run.pending_command.as_ref().is_none_or(|command| command.kind != CommandKind::StopRun) {
                return Err(cause);
            }
            detail
        }
        asked => asked?,
    };
    if options.json {
        print(&format!("{}\n", json!(detail)))?;
    } else {
        notice::say(format_args!("asked for a stop of {}", detail.run.title.as_deref().unwrap_or(&id)));
    }
    Ok(Exit::Code(0))
}
