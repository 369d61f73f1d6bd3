//! The command line of the example bridge.

use std::process::ExitCode;

use clap::Parser;
use loupe_runs_bridge::Options;

/// As `env` and `timeout` do, so that it is not taken for the command's own exit code.
const OWN_FAILURE: u8 = 125;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    ExitCode::from(loupe_runs_bridge::run(Options::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        OWN_FAILURE
    }))
}
