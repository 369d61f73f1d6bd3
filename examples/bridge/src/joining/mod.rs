//! What `join` sets up on a machine, and `leave` takes away.

mod hooks;
mod service;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hooks::Hook;
use serde::{Deserialize, Serialize};
use service::Service;
use tempfile::NamedTempFile;

use crate::{
    agents::{Agent, Variables},
    notice,
    state::{StateDir, unless_missing},
};

/// What a machine has joined with. Each thing is noted before it is installed, so that `leave` also finds it after a kill.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Joined {
    /// If there are any, an import to a server takes only what was done in or below these folders.
    pub(crate) only: Vec<PathBuf>,
    service: Option<Service>,
    hooks: Vec<Hook>,
}

impl Joined {
    /// A file that cannot be read is an error, since without it an import would send what the user has ruled out.
    pub(crate) fn load(state: &StateDir) -> Result<Option<Self>> {
        let path = file(state);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // The parser's own message could quote an agent's settings.
        let joined = serde_json::from_slice(&bytes).ok();
        joined.map(Some).with_context(|| format!("{} is damaged: delete it, and join again", path.display()))
    }

    pub(crate) fn save(&self, state: &StateDir) -> Result<()> {
        let write = || {
            let draft = state.draft(&serde_json::to_string_pretty(self)?)?;
            draft.as_file().sync_all()?;
            io::Result::Ok(draft.persist(file(state))?)
        };
        write().map(drop).with_context(|| format!("cannot write in {}", state.path.display()))
    }

    pub(crate) fn forget(state: &StateDir) -> Result<()> {
        remove_file(&file(state))
    }

    /// Installs the follower as a service. Where there is no service manager, it installs the agents' hooks.
    pub(crate) fn install(&mut self, state: &StateDir, agents: &[Box<dyn Agent>]) -> Result<()> {
        let program = env::current_exe().context("cannot find this program's own file")?;
        let folder = std::path::absolute(&state.path)?;
        let [program, folder] = [program, folder].map(|path| path.into_os_string().into_string().ok());
        let (program, folder) = program.zip(folder).context("the path of this program or its state is not UTF-8")?;

        if let Some(service) = Service::of_this_machine() {
            self.service = Some(service.clone());
            self.save(state)?;
            let homes = agents.iter().flat_map(|agent| agent.spec().home_variables).map(|variable| variable.name);
            service.install(&[&program, "import", "--follow", "--state-dir", &folder], homes)?;
            notice::say(format_args!("the follower runs as your service {}", service.file().display()));
            return Ok(());
        }

        let command = shlex::try_join([&program, "import", "--in-background", "--state-dir", &folder])?;
        let variables: Variables = env::vars_os().collect();
        for agent in agents {
            let home = agent.spec().homes_in(&variables).into_iter().next().filter(|home| home.is_dir());
            let Some((home, name)) = home.zip(agent.hooks_file()) else { continue };
            match Hook::plan(&home.join(name), &command) {
                Ok(hook) => {
                    self.hooks.push(hook.clone());
                    self.save(state)?;
                    hook.install()?;
                    notice::say(format_args!("a hook in {} imports when a session ends", hook.file.display()));
                }
                Err(why) => notice::warn(format_args!("{} gets no hook, since {why:#}", agent.spec().name)),
            }
        }
        anyhow::ensure!(
            !self.hooks.is_empty(),
            "there is no service manager, and no agent took a hook. Have cron run `{} import`",
            shlex::try_quote(&program)?
        );
        notice::say(
            "there is no service manager. Where an agent asks whether to trust the hook, as under /hooks, allow it",
        );
        Ok(())
    }

    /// Says what is installed, and fails where that is no longer at work.
    pub(crate) fn check(&self) -> Result<String> {
        if let Some(service) = &self.service {
            service.check()?;
            return Ok("the follower runs".to_owned());
        }
        for hook in &self.hooks {
            anyhow::ensure!(hook.is_in_place(), "the hook is gone from {}: join again", hook.file.display());
        }
        Ok(if self.hooks.is_empty() { "nothing imports by itself" } else { "the agents' hooks import" }.to_owned())
    }

    /// What cannot be taken away stays noted, for another try.
    pub(crate) fn uninstall(&mut self, state: &StateDir) -> Result<()> {
        if let Some(service) = &self.service {
            service.uninstall()?;
            self.service = None;
            self.save(state)?;
        }
        while let Some(hook) = self.hooks.last() {
            hook.uninstall()?;
            self.hooks.pop();
            self.save(state)?;
        }
        Ok(())
    }
}

fn file(state: &StateDir) -> PathBuf {
    state.path.join("joined.json")
}

/// Replaces a file whole or not at all. It keeps its mode, and a new one is its user's alone.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        if let Ok(before) = path.metadata() {
            draft.as_file().set_permissions(before.permissions())?;
        }
        draft.as_file().sync_all()?;
        io::Result::Ok(draft.persist(path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

fn remove_file(path: &Path) -> Result<()> {
    unless_missing(fs::remove_file(path)).with_context(|| format!("cannot remove {}", path.display()))
}
