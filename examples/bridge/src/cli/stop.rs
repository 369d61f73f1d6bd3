//! The command `stop`, which asks for a run to be stopped.

use loupe_runs::record::CommandKind;
use serde_json::json;

use crate::{
    display::print,
    exit::Exit,
    ledger::{Ledger, has_code},
    notice,
};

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
    let id = ledger.find_run_id(&options.run).await?;
    let detail = match ledger.stop(&id).await {
        // If the command that waits is a stop, the run is being stopped already.
        Err(cause) if has_code(&cause, "command-waits") => {
            let detail = ledger.run(&id).await?;
            match &detail.run.pending_command {
                Some(command) if command.kind == CommandKind::StopRun => detail,
                _ => return Err(cause),
            }
        }
        result => result?,
    };
    if options.json {
        print(&format!("{}\n", json!(detail)))?;
    } else {
        notice::info(format_args!("asked for a stop of {}", detail.run.title.as_deref().unwrap_or(&id)));
    }
    Ok(Exit::SUCCESS)
}
