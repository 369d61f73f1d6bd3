//! A small bridge: it runs one command, reports its states, and obeys a stop and a pause.

mod client;
mod identity;
mod messages;
mod options;
mod session;
mod worker;

use std::{env::home_dir, fmt::Display, io::Write};

use anyhow::Context;

pub use options::Options;

/// Runs the command to its end, and returns the exit code for the bridge's own process.
///
/// # Errors
/// The server did not take the first report, in which case the command was not started.
pub async fn run(options: Options) -> anyhow::Result<u8> {
    let folder = options.state_dir.clone().or_else(|| Some(home_dir()?.join(".local/state/loupe-runs-bridge")));
    let folder = folder.context("there is no home folder to keep the bridge's id in: give --state-dir")?;
    let identity = identity::Identity::claim(&folder)
        .with_context(|| format!("cannot keep the bridge's id in {}: give another --state-dir", folder.display()))?;
    session::Session::open(&identity, options).await?.run().await
}

/// Unlike `eprintln!`, it does not panic once the terminal is gone: the stop must still be reported then.
fn say(message: impl Display) {
    writeln!(std::io::stderr(), "bridge: {message}").ok();
}
