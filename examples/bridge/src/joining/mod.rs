//! What `join` sets up on a machine, and `leave` takes away.

mod hooks;
mod service;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use hooks::Hook;
use serde::{Deserialize, Serialize};
use service::Service;
use tempfile::NamedTempFile;

use crate::{
    agents::{Agent, Variables},
    files::{ignore_not_found, read_if_exists},
    notice,
    state::StateDir,
};

/// The record of what `join` has set up. Each thing is noted before it is installed, so that `leave` also finds it
/// after a kill.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Joined {
    /// If there are any, an import to a server takes only what was done in or below these folders.
    pub(crate) only: Vec<PathBuf>,
    service: Option<Service>,
    hooks: Vec<Hook>,
}

impl Joined {
    /// Reads the record of a machine that has joined. A file that cannot be read is an error, since without it an
    /// import would send what the user has ruled out.
    pub(crate) fn load(state: &StateDir) -> Result<Option<Self>> {
        let path = record_path(state);
        let Some(bytes) = read_if_exists(&path)? else { return Ok(None) };
        match serde_json::from_slice(&bytes) {
            Ok(joined) => Ok(Some(joined)),
            // The parser's own message could quote an agent's settings.
            Err(_) => bail!("{} is damaged: delete it, and join again", path.display()),
        }
    }

    pub(crate) fn save(&self, state: &StateDir) -> Result<()> {
        let write = || state.replace_file_durably(&record_path(state), &serde_json::to_string_pretty(self)?);
        write().with_context(|| format!("cannot write in {}", state.path.display()))
    }

    /// Removes the record.
    pub(crate) fn forget(state: &StateDir) -> Result<()> {
        remove_file(&record_path(state))
    }

    /// Installs the follower as a service. Where there is no service manager, it installs the agents' hooks.
    pub(crate) fn install(&mut self, state: &StateDir, agents: &[Box<dyn Agent>]) -> Result<()> {
        let program = env::current_exe().context("cannot find this program's own file")?;
        let folder = std::path::absolute(&state.path)?;
        let (Some(program), Some(folder)) = (program.to_str(), folder.to_str()) else {
            bail!("the path of this program or its state is not UTF-8");
        };

        if let Some(service) = Service::of_this_machine() {
            return self.install_service(
                &service,
                &[program, "import", "--follow", "--state-dir", folder],
                state,
                agents,
            );
        }

        let command = shlex::try_join([program, "import", "--in-background", "--state-dir", folder])?;
        self.install_hooks(&command, state, agents)?;
        ensure!(
            !self.hooks.is_empty(),
            "there is no service manager, and no agent took a hook. Have cron run `{} import`",
            shlex::try_quote(program)?
        );
        notice::info(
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
            ensure!(hook.is_installed(), "the hook is gone from {}: join again", hook.file.display());
        }
        Ok(if self.hooks.is_empty() { "nothing imports by itself" } else { "the agents' hooks import" }.to_owned())
    }

    /// Removes the service and the hooks. What cannot be removed stays noted, for another try.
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

    fn install_service(
        &mut self,
        service: &Service,
        command: &[&str],
        state: &StateDir,
        agents: &[Box<dyn Agent>],
    ) -> Result<()> {
        self.service = Some(service.clone());
        self.save(state)?;
        let home_variables = agents.iter().flat_map(|agent| agent.spec().home_variables).map(|variable| variable.name);
        service.install(command, home_variables)?;
        notice::info(format_args!("the follower runs as your service {}", service.file().display()));
        Ok(())
    }

    /// Gives a hook that runs `command` to each agent that takes hooks and has a home on this machine.
    fn install_hooks(&mut self, command: &str, state: &StateDir, agents: &[Box<dyn Agent>]) -> Result<()> {
        let variables: Variables = env::vars_os().collect();
        for agent in agents {
            let Some(file_name) = agent.hooks_file() else { continue };
            let Some(home) = agent.spec().homes_in(&variables).into_iter().next() else { continue };
            if !home.is_dir() {
                continue;
            }
            match Hook::plan(&home.join(file_name), command) {
                Ok(hook) => {
                    self.hooks.push(hook.clone());
                    self.save(state)?;
                    hook.install()?;
                    notice::info(format_args!("a hook in {} imports when a session ends", hook.file.display()));
                }
                Err(why) => notice::warn(format_args!("{} gets no hook, since {why:#}", agent.spec().name)),
            }
        }
        Ok(())
    }
}

fn record_path(state: &StateDir) -> PathBuf {
    state.path.join("joined.json")
}

/// Replaces a file whole or not at all. It keeps its mode, and a new one is its user's alone.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        if let Ok(before) = path.metadata() {
            file.as_file().set_permissions(before.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn remove_file(path: &Path) -> Result<()> {
    ignore_not_found(fs::remove_file(path)).with_context(|| format!("cannot remove {}", path.display()))
}
