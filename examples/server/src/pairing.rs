//! Whether a config and a store belong together. A store that is lost or mixed up must not pass for one with no runs.
//!
//! A file beside the config names the store that it last served. A config without one, such as a copy, starts afresh.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use loupe_runs::{Runs, StoreId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    cli::Serve,
    config::Config,
    storage::{self, Storage},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// What the file holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    id: Uuid,
    location: String,
    has_data: bool,
}

/// A store that the config may serve.
pub(crate) struct Pairing {
    file: PathBuf,
    mark: Mark,
    store: Arc<dyn loupe_runs::store::Store>,
}

impl Pairing {
    /// Refuses a store that is not the one which `config` expects. With no config, a first one is about to be written.
    pub(crate) async fn check(options: &Serve, config: Option<&Config>, storage: &Storage) -> Result<Self> {
        let runs = Runs::new(Arc::clone(&storage.store));
        let mut file = options.data.config.path().as_os_str().to_owned();
        file.push(".store");
        let file = PathBuf::from(file);
        let last = if config.is_some() && !options.accept_store { read(&file)? } else { None };

        let StoreId { id, is_new, .. } = runs.upkeep().store_id().await?;
        let location = storage::describe(&options.data.store);
        let mark = Mark { id, location, has_data: !storage.is_empty().await? };
        if let Some(last) = &last {
            check_successor(last, &mark, is_new)?;
        }
        if !options.accept_store && last.is_none_or(|last| last.id != id) {
            check_projects(&runs, config, &mark.location).await?;
        }
        Ok(Self { file, mark, store: Arc::clone(&storage.store) })
    }

    /// Writes the file, and returns the task that writes it again once the store holds data.
    pub(crate) fn remember(mut self) -> impl Future<Output = ()> {
        self.save();
        async move {
            while !self.mark.has_data {
                tokio::time::sleep(LOOK_EVERY).await;
                if loupe_runs::store::is_empty(&*self.store).await.is_ok_and(|is_empty| !is_empty) {
                    self.mark.has_data = true;
                    self.save();
                }
            }
        }
    }

    /// A config may lie in a folder that the server cannot write in, which is no reason not to serve.
    fn save(&self) {
        if read(&self.file).is_ok_and(|held| held.as_ref() == Some(&self.mark)) {
            return;
        }
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(Path::new("")))?;
            writeln!(draft, "{}", serde_json::to_string_pretty(&self.mark)?)?;
            draft.as_file().sync_all()?;
            io::Result::Ok(draft.persist(&self.file)?)
        };
        if let Err(cause) = write() {
            tracing::warn!(%cause, "{} cannot be written, so a lost store would go unnoticed", self.file.display());
        }
    }
}

fn read(file: &Path) -> Result<Option<Mark>> {
    let bytes = match fs::read(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let damaged = || format!("{} is damaged; check --store, and start once with --accept-store", file.display());
    serde_json::from_slice(&bytes).with_context(damaged)
}

/// A store that was restored or copied, and so has data and `is_new`, may take the place of the last.
fn check_successor(last: &Mark, found: &Mark, is_new: bool) -> Result<()> {
    let has_moved = last.location != found.location;
    if last.id == found.id || (has_moved && !last.has_data) {
        return Ok(());
    }
    if !found.has_data {
        bail!(
            "the store is missing or empty: this config has served {}, and {} holds nothing of it. Check --store and \
             LOUPE_RUNS_STORE, or restore a backup. To begin anew with no runs, start once with --accept-store",
            last.location,
            found.location,
        );
    }
    if has_moved && !is_new {
        bail!(
            "this config last served {}, and {} is another store. Check --store and LOUPE_RUNS_STORE. If it is the \
             right one, start once with --accept-store",
            last.location,
            found.location,
        );
    }
    Ok(())
}

/// Refuses a store that has runs, and none of a project of the config.
async fn check_projects(runs: &Runs, config: Option<&Config>, location: &str) -> Result<()> {
    let stored = runs.upkeep().stored_projects().await?;
    let is_listed = |config: &Config| config.projects.iter().any(|project| stored.contains_key(&project.id));
    if stored.is_empty() || config.is_some_and(is_listed) {
        return Ok(());
    }
    let projects: Vec<_> = stored.iter().map(|(project, owner)| format!("{project} (owner {owner})")).collect();
    let fault = if config.is_some() { "the config lists none of them" } else { "there is no config" };
    bail!(
        "the store {location} has runs of the projects {}, and {fault}. Bring back its config, or start once with \
         --accept-store and give these ids to [[projects]] and [[accounts]]",
        projects.join(", "),
    )
}
