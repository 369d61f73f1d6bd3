//! Where a command goes: to the local store, or to a server by the options and variables over the saved login.

use std::{env, ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::Context;

use super::price_table;
use crate::{
    app::{AppContext, MakeAgents},
    client::{Address, Client, courier::Courier, spool::Destination},
    ledger::Ledger,
    local::{self, MakeLocalStore, Source},
    prices::Prices,
    secrets::Secrets,
    state::{Login, StateDir},
};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";
const LOCAL_PROJECT: &str = "local";

/// The options that say where a command goes. They are read as text, since a fault in one must not keep a job from
/// running.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Source")]
#[group(id = "connection")]
pub(super) struct Connection {
    /// The server's address, with any prefix under which it serves `/api` [default: that of the login]
    #[arg(long, env = "LOUPE_RUNS_URL", global = true, hide_env_values = true)]
    url: Option<OsString>,

    /// The project's slug or id
    #[arg(long, env = "LOUPE_RUNS_PROJECT", global = true, value_name = "SLUG_OR_ID")]
    project: Option<OsString>,

    /// A token with the scope `agent`; the reports, `ps` and `logs` need `read`, and `stop` also `control`. Prefer
    /// `login` or the variable, since every user of a machine can read a command line
    #[arg(long, env = "LOUPE_RUNS_TOKEN", global = true, hide_env_values = true)]
    token: Option<OsString>,

    /// The folder of the saved login, the spool and the local store [default: loupe-runs-bridge in $XDG_STATE_HOME or
    /// ~/.local/state]
    #[arg(long, env = "LOUPE_RUNS_STATE_DIR", global = true, value_name = "FOLDER")]
    state_dir: Option<OsString>,

    /// Use the local store, also where there is a login or a URL
    #[arg(long, global = true)]
    pub(super) local: bool,

    /// Use made-up runs, and read and keep nothing
    #[arg(long, global = true)]
    pub(super) demo: bool,

    /// It is `None` in a program that has no local store.
    #[arg(skip)]
    pub(super) make_local_store: Option<MakeLocalStore>,
}

impl Connection {
    /// The state folder.
    pub(super) fn state(&self) -> StateDir {
        match &self.state_dir {
            Some(folder) if !folder.is_empty() => StateDir { path: folder.into() },
            _ => StateDir { path: default_state_folder() },
        }
    }

    /// The server's address: the one that is given, or else that of the `saved` login, or else the default.
    pub(super) fn address(&self, saved: Option<&Login>) -> anyhow::Result<Address> {
        let address = match (non_empty(&self.url), saved) {
            (Some(url), _) => url.parse()?,
            (None, Some(login)) => login.url.parse()?,
            (None, None) => DEFAULT_URL.parse()?,
        };
        Ok(address)
    }

    /// The project that is given, or else that of the `saved` login.
    pub(super) fn project(&self, saved: Option<&Login>) -> Option<String> {
        non_empty(&self.project).or(saved.map(|login| login.project.to_string()))
    }

    /// The token that is given by its option or its variable.
    pub(super) fn token(&self) -> Option<String> {
        non_empty(&self.token)
    }

    /// The same state folder, with none of the options and variables that would lead past its login.
    pub(super) fn by_login_alone(&self) -> Self {
        Self { state_dir: self.state_dir.clone(), make_local_store: self.make_local_store, ..Self::default() }
    }

    /// Whether commands go to the local store.
    pub(super) fn is_local(&self) -> bool {
        if self.make_local_store.is_none() {
            return false;
        }
        if self.local || self.demo {
            return true;
        }
        // A login that cannot be read still means a server.
        non_empty(&self.url).is_none() && matches!(self.state().login(), Ok(None))
    }

    /// The folder of the spool and the notes that belong to where commands go.
    pub(super) fn state_of_destination(&self) -> StateDir {
        if self.is_local() { self.state().of_local_store() } else { self.state() }
    }

    /// A text that tells where commands go from any other destination of the same folder.
    pub(super) fn name_of_destination(&self) -> String {
        if self.is_local() {
            return LOCAL_PROJECT.to_owned();
        }
        let saved = self.state().login().ok().flatten();
        let address = self.address(saved.as_ref()).ok().map(|address| address.to_string());
        format!("{address:?} {:?}", self.project(saved.as_ref()))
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
        if self.make_local_store.is_none() || !self.state().local_store_file().exists() {
            return Ok(None);
        }
        Ok(Some(self.local_ledger()?))
    }

    /// Gathers all that a command needs to record runs. `job_variables` are those that the command line sets for a job,
    /// which may hold secrets too.
    pub(super) fn app_context(
        &self,
        job_variables: Vec<(String, String)>,
        prices: Prices,
        agents: MakeAgents,
    ) -> AppContext {
        let login = self.state().login();
        let saved = login.as_ref().ok().and_then(Option::as_ref);
        let secrets = self.secrets(job_variables, saved);
        let (destination, courier) = if self.is_local() {
            (Destination::default(), self.local_courier())
        } else {
            (self.server_destination(saved), self.server_courier(login))
        };
        AppContext { state: self.state_of_destination(), destination, courier, secrets, prices, agents }
    }

    /// The secrets of the environment and of `job_variables`, and the wrapper's own tokens.
    fn secrets(&self, job_variables: Vec<(String, String)>, saved: Option<&Login>) -> Secrets {
        let inherited = env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let tokens = self.token().into_iter().chain(saved.map(|login| login.token.clone()));
        let tokens = tokens.map(|token| ("TOKEN".to_owned(), token));
        Secrets::from_variables(inherited.chain(job_variables).chain(tokens))
    }

    fn server_destination(&self, saved: Option<&Login>) -> Destination {
        // With no login at all, the default address is only a guess, and the reports are not bound to it.
        let is_address_meant = non_empty(&self.url).is_some() || saved.is_some() || self.token().is_some();
        let url = match self.address(saved) {
            Ok(address) if is_address_meant => Some(address.to_string()),
            _ => None,
        };
        Destination { url, project: self.project(saved) }
    }

    fn server_courier(&self, login: anyhow::Result<Option<Login>>) -> anyhow::Result<Courier> {
        let saved = login.as_ref().ok().and_then(Option::as_ref);
        let address = self.address(saved)?;
        let project = self.project(saved);
        let token = match self.token() {
            Some(token) => token,
            // Only now is a login that cannot be read an error.
            None => saved_token(login?, &address)?,
        };
        let project = project.context("there is no project: log in, or set LOUPE_RUNS_PROJECT")?;
        Ok(Courier::new(Client::new(address, &token)?, project))
    }

    fn local_ledger(&self) -> anyhow::Result<Ledger> {
        let source = if self.demo { "made-up data" } else { "the local store" };
        Ok(Ledger { courier: self.local_courier()?, source: source.to_owned() })
    }

    fn local_courier(&self) -> anyhow::Result<Courier> {
        let make_store = self.make_local_store.context("this program has no local store")?;
        let store = local::STORE.get_or_init(|| make_store(self.local_source()));
        Ok(Courier::new(Client::of_local_store(Arc::clone(store))?, LOCAL_PROJECT.to_owned()))
    }

    fn local_source(&self) -> Source {
        if self.demo {
            return Source::Demo;
        }
        // The command's own reading of the prices names any fault in them.
        let prices = price_table::load_by_variable(&self.state()).unwrap_or_default();
        Source::File { path: self.state().local_store_file(), prices }
    }
}

/// The default state folder. It is below `XDG_STATE_HOME`, unless the one below the home exists: a spool may wait
/// there.
fn default_state_folder() -> PathBuf {
    let in_home = env::home_dir().unwrap_or_else(|| "/".into()).join(".local/state/loupe-runs-bridge");
    match env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(states) if states.is_absolute() && !in_home.exists() => states.join("loupe-runs-bridge"),
        _ => in_home,
    }
}

/// The token of the `saved` login. It is given only for the server that it is from.
pub(super) fn saved_token(saved: Option<Login>, address: &Address) -> anyhow::Result<String> {
    let login = saved.context("there is no token: run `loupe-runs-bridge login`, or set LOUPE_RUNS_TOKEN")?;
    let is_its_server = login.url.parse().is_ok_and(|saved: Address| saved == *address);
    anyhow::ensure!(is_its_server, "the saved token is for {}, and is not sent to {address}: log in there", login.url);
    Ok(login.token)
}

/// The trimmed value of an option, unless that is empty.
fn non_empty(value: &Option<OsString>) -> Option<String> {
    let text = value.as_ref()?.to_string_lossy().trim().to_owned();
    if text.is_empty() { None } else { Some(text) }
}
