//! Which server, project and token: the options and variables, over the saved login.

use std::{env, ffi::OsString, path::PathBuf};

use anyhow::Context;

use super::Agents;
use crate::{
    client::{Address, Client, courier::Courier, spool::Destination},
    ledger::Ledger,
    prices::Prices,
    secrets::Secrets,
    setting::Setting,
    state::{Login, StateDir},
};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";

/// They are read as text, since a fault in one must not keep a job from running.
#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
#[group(id = "connection")]
pub(super) struct Options {
    /// The server's address, with any prefix under which it serves `/api` [default: http://127.0.0.1:8080]
    #[arg(long, env = "LOUPE_RUNS_URL", global = true, hide_env_values = true)]
    url: Option<OsString>,

    /// The project's slug or id
    #[arg(long, env = "LOUPE_RUNS_PROJECT", global = true, value_name = "SLUG_OR_ID")]
    project: Option<OsString>,

    /// A token with the scope `agent`; `ps`, `logs` and `spend` need `read`, and `stop` also `control`. Prefer `login` or the variable: `ps` shows a command line to every user
    #[arg(long, env = "LOUPE_RUNS_TOKEN", global = true, hide_env_values = true)]
    token: Option<OsString>,

    /// The folder of the saved login and the spool [default: loupe-runs-bridge in $XDG_STATE_HOME or ~/.local/state]
    #[arg(long, env = "LOUPE_RUNS_STATE_DIR", global = true, value_name = "FOLDER")]
    state_dir: Option<OsString>,
}

impl Options {
    pub(super) fn state(&self) -> StateDir {
        let given = self.state_dir.clone().filter(|folder| !folder.is_empty()).map(PathBuf::from);
        StateDir { path: given.unwrap_or_else(usual_state_folder) }
    }

    pub(super) fn address(&self, saved: Option<&Login>) -> anyhow::Result<Address> {
        Ok(text(&self.url).as_deref().or(saved.map(|login| &*login.url)).unwrap_or(DEFAULT_URL).parse()?)
    }

    pub(super) fn project(&self, saved: Option<&Login>) -> Option<String> {
        text(&self.project).or(saved.map(|login| login.project.to_string()))
    }

    pub(super) fn token(&self) -> Option<String> {
        text(&self.token)
    }

    pub(super) fn ledger(&self) -> anyhow::Result<Ledger> {
        self.setting(Vec::new(), Prices::default(), Vec::new).courier.map(Ledger::of_server)
    }

    /// `variables` are those that the command line sets for the job.
    pub(super) fn setting(&self, variables: Vec<(String, String)>, prices: Prices, agents: Agents) -> Setting {
        let state = self.state();
        let login = state.login();
        let saved = login.as_ref().ok().and_then(Option::as_ref);
        let (address, project) = (self.address(saved), self.project(saved));
        // With no login at all, the default address is only a guess.
        let is_meant = text(&self.url).is_some() || saved.is_some() || self.token().is_some();
        let url = address.as_ref().ok().filter(|_| is_meant).map(Address::to_string);
        let destination = Destination { url, project: project.clone() };

        let tokens = self.token().into_iter().chain(saved.map(|login| login.token.clone()));
        let inherited = env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let secrets = Secrets::among(inherited.chain(variables).chain(tokens.map(|token| ("TOKEN".to_owned(), token))));
        let courier = address.and_then(|address| {
            let token = self.token().map_or_else(|| saved_token(login, &address), Ok)?;
            let project = project.context("there is no project: log in, or set LOUPE_RUNS_PROJECT")?;
            Ok(Courier::new(Client::new(address, &token)?, project))
        });
        Setting { state, destination, courier, secrets, prices, agents }
    }
}

/// Below `XDG_STATE_HOME`, unless the folder below the home exists: a spool may wait there.
fn usual_state_folder() -> PathBuf {
    let in_home = env::home_dir().unwrap_or_else(|| "/".into()).join(".local/state/loupe-runs-bridge");
    match env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(states) if states.is_absolute() && !in_home.exists() => states.join("loupe-runs-bridge"),
        _ => in_home,
    }
}

fn saved_token(login: anyhow::Result<Option<Login>>, address: &Address) -> anyhow::Result<String> {
    let login = login?.context("there is no token: run `loupe-runs-bridge login`, or set LOUPE_RUNS_TOKEN")?;
    let is_its_server = login.url.parse().is_ok_and(|saved: Address| saved == *address);
    anyhow::ensure!(is_its_server, "the saved token is for {}, and is not sent to {address}: log in there", login.url);
    Ok(login.token)
}

/// An empty value is none.
fn text(value: &Option<OsString>) -> Option<String> {
    Some(value.as_ref()?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}
