//! Where a command goes: to the local store, or to a server by the options and variables over the saved login.

use std::{env, ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::Context;

use super::{Agents, prices};
use crate::{
    client::{Address, Client, courier::Courier, spool::Destination},
    ledger::Ledger,
    local::{self, MakeLocalStore, Source},
    prices::Prices,
    secrets::Secrets,
    setting::Setting,
    state::{Login, StateDir},
};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";
const LOCAL_PROJECT: &str = "local";

/// They are read as text, since a fault in one must not keep a job from running.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Source")]
#[group(id = "connection")]
pub(super) struct Options {
    /// The server's address, with any prefix under which it serves `/api` [default: that of the login]
    #[arg(long, env = "LOUPE_RUNS_URL", global = true, hide_env_values = true)]
    url: Option<OsString>,

    /// The project's slug or id
    #[arg(long, env = "LOUPE_RUNS_PROJECT", global = true, value_name = "SLUG_OR_ID")]
    project: Option<OsString>,

    /// A token with the scope `agent`; the reports, `ps` and `logs` need `read`, and `stop` also `control`. Prefer `login` or the variable: `ps` shows a command line to every user
    #[arg(long, env = "LOUPE_RUNS_TOKEN", global = true, hide_env_values = true)]
    token: Option<OsString>,

    /// The folder of the saved login, the spool and the local store [default: loupe-runs-bridge in $XDG_STATE_HOME or ~/.local/state]
    #[arg(long, env = "LOUPE_RUNS_STATE_DIR", global = true, value_name = "FOLDER")]
    state_dir: Option<OsString>,

    /// Use the local store, also where there is a login or a URL
    #[arg(long, global = true)]
    pub(super) local: bool,

    /// Use made-up runs, and read and keep nothing
    #[arg(long, global = true)]
    pub(super) demo: bool,

    /// `None` in a program that has no local store.
    #[arg(skip)]
    pub(super) make_local_store: Option<MakeLocalStore>,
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

    /// The same state folder, with none of the options and variables that would lead past its login.
    pub(super) fn by_login_alone(&self) -> Self {
        Self { state_dir: self.state_dir.clone(), make_local_store: self.make_local_store, ..Self::default() }
    }

    /// Whether commands go to the local store. A login that cannot be read still means a server.
    pub(super) fn is_local(&self) -> bool {
        let has_no_server = || text(&self.url).is_none() && matches!(self.state().login(), Ok(None));
        self.make_local_store.is_some() && (self.local || self.demo || has_no_server())
    }

    /// The folder of the spool and the notes that belong to where commands go.
    pub(super) fn state_of_destination(&self) -> StateDir {
        if self.is_local() { self.state().of_local_store() } else { self.state() }
    }

    /// What tells one destination from another in that folder.
    pub(super) fn name_of_destination(&self) -> String {
        if self.is_local() {
            return LOCAL_PROJECT.to_owned();
        }
        let saved = self.state().login().ok().flatten();
        format!("{:?} {:?}", self.address(saved.as_ref()).ok().map(|it| it.to_string()), self.project(saved.as_ref()))
    }

    /// The ledger that commands go to, as it stands.
    pub(super) fn ledger(&self) -> anyhow::Result<Ledger> {
        if self.is_local() {
            return self.local_ledger();
        }
        self.server_courier(self.state().login()).map(Ledger::of_server)
    }

    /// The local store, wherever commands go, if the program has one and it exists.
    pub(super) fn existing_local_ledger(&self) -> anyhow::Result<Option<Ledger>> {
        let exists = self.make_local_store.is_some() && self.state().local_store_file().exists();
        exists.then(|| self.local_ledger()).transpose()
    }

    fn local_ledger(&self) -> anyhow::Result<Ledger> {
        let source = if self.demo { "made-up data" } else { "the local store" };
        Ok(Ledger { courier: self.local_courier()?, source: source.to_owned() })
    }

    fn local_courier(&self) -> anyhow::Result<Courier> {
        let make = self.make_local_store.context("this program has no local store")?;
        let store = local::IN_USE.get_or_init(|| {
            if self.demo {
                return make(Source::Demo);
            }
            // The command's own reading of the prices names any fault in them.
            let prices = prices::load_usual(&self.state()).unwrap_or_default();
            make(Source::File { path: self.state().local_store_file(), prices })
        });
        Ok(Courier::new(Client::of_local_store(Arc::clone(store))?, LOCAL_PROJECT.to_owned()))
    }

    fn server_courier(&self, login: anyhow::Result<Option<Login>>) -> anyhow::Result<Courier> {
        let saved = login.as_ref().ok().and_then(Option::as_ref);
        let (address, project) = (self.address(saved)?, self.project(saved));
        let token = self.token().map_or_else(|| saved_token(login, &address), Ok)?;
        let project = project.context("there is no project: log in, or set LOUPE_RUNS_PROJECT")?;
        Ok(Courier::new(Client::new(address, &token)?, project))
    }

    /// `variables` are those that the command line sets for the job.
    pub(super) fn setting(&self, variables: Vec<(String, String)>, prices: Prices, agents: Agents) -> Setting {
        let login = self.state().login();
        let saved = login.as_ref().ok().and_then(Option::as_ref);
        let tokens = self.token().into_iter().chain(saved.map(|login| login.token.clone()));
        let inherited = env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let secrets = Secrets::among(inherited.chain(variables).chain(tokens.map(|token| ("TOKEN".to_owned(), token))));

        let (destination, courier) = if self.is_local() {
            (Destination { url: None, project: None }, self.local_courier())
        } else {
            // With no login at all, the default address is only a guess.
            let is_meant = text(&self.url).is_some() || saved.is_some() || self.token().is_some();
            let url = self.address(saved).ok().filter(|_| is_meant).map(|address| address.to_string());
            (Destination { url, project: self.project(saved) }, self.server_courier(login))
        };
        Setting { state: self.state_of_destination(), destination, courier, secrets, prices, agents }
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

pub(super) fn saved_token(login: anyhow::Result<Option<Login>>, address: &Address) -> anyhow::Result<String> {
    let login = login?.context("there is no token: run `loupe-runs-bridge login`, or set LOUPE_RUNS_TOKEN")?;
    let is_its_server = login.url.parse().is_ok_and(|saved: Address| saved == *address);
    anyhow::ensure!(is_its_server, "the saved token is for {}, and is not sent to {address}: log in there", login.url);
    Ok(login.token)
}

/// An empty value is none.
fn text(value: &Option<OsString>) -> Option<String> {
    Some(value.as_ref()?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}
