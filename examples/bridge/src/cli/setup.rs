//! The command `setup`, which prints the settings that make an agent send its telemetry.

use anyhow::{Context, Result};

use super::{
    MakeAgents,
    connection::{Connection, saved_token},
};
use crate::{agents::telemetry::Receiver, display::print, exit::Exit, notice};

/// What stands in the settings where there is no token to put there.
const PLACEHOLDER: &str = "PASTE-THE-TOKEN-HERE";

/// Print the settings that make an agent send its usage to the server by itself, over OpenTelemetry
///
/// It changes no file. Each request still counts once where the machine also imports or wraps.
#[derive(clap::Args)]
#[group(id = "setup")]
pub(super) struct Options {
    /// The agent: claude-code or codex
    agent: String,

    /// For the settings that a team puts on every machine. They never get the token of your login, which is yours alone
    #[arg(long)]
    managed: bool,
}

pub(super) fn setup(options: &Options, connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    let agents = agents();
    let agent = agents.iter().find(|agent| agent.spec().is_called(&options.agent));
    let exporter = agent.and_then(|agent| agent.exporter()).with_context(|| {
        let exporting = agents.iter().filter(|agent| agent.exporter().is_some());
        let names: Vec<_> = exporting.map(|agent| agent.spec().harness).collect();
        format!("name an agent that exports its usage: {}", names.join(" or "))
    })?;

    let login = connection.state().login()?;
    anyhow::ensure!(!connection.is_local(), "the settings need a server: join a team, or give --url and --project");
    let address = connection.address(login.as_ref())?;
    let project = connection.project(login.as_ref()).context("there is no project: log in, or give --project")?;
    let token = match connection.token() {
        Some(token) => Some(token),
        None if options.managed => None,
        None => saved_token(login, &address).ok(),
    };

    let endpoint = format!("{address}/v1/logs");
    let receiver = Receiver { endpoint: &endpoint, project: &project, token: token.as_deref().unwrap_or(PLACEHOLDER) };
    print(&exporter.settings(&receiver))?;
    notice::info(format_args!("add this to {}", exporter.settings_file(options.managed)));
    if token.is_none() {
        notice::info(format_args!(
            "in place of {PLACEHOLDER}, put what `loupe-runs-server token new --scope agent --project {project} --write` prints"
        ));
    }
    Ok(Exit::SUCCESS)
}
