//! Whether a config and a store belong together. A store that is lost or mixed up must not pass for one with no runs.
//!
//! A file beside the config names the store that it last served, and that store's latest checkpoint, which an older copy
//! of it lacks. A config without the file, such as a copy, starts afresh.

use std::{
    convert::Infallible,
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
const CHECKPOINT_EVERY: Duration = Duration::from_secs(60);

/// What the file holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    id: Uuid,
    location: String,
    has_data: bool,
    #[serde(default)]
    checkpoint: u64,
}

/// A store that the config may serve.
pub(crate) struct Pairing {
    file: PathBuf,
    mark: Mark,
    store: Arc<dyn loupe_runs::store::Store>,
    runs: Runs,
    has_warned: bool,
}

impl Pairing {
    /// Refuses a store that is not the one which `config` expects. With no config, a first one is about to be written.
    pub(crate) async fn check(options: &Serve, config: Option<&Config>, storage: &Storage) -> Result<Self> {
        let runs = Runs::new(Arc::clone(&storage.store));
        let mut file = options.data.config.path().as_os_str().to_owned();
        file.push(".store");
        let file = PathBuf::from(file);
        let last = match config {
            None => None,
            Some(_) if options.accept_store => read(&file).unwrap_or_default(),
            Some(_) => read(&file)?,
        };

        let StoreId { id, is_new, checkpoint, .. } = runs.upkeep().store_id().await?;
        let location = storage::describe(&options.data.store);
        let mut mark = Mark { id, location, has_data: !storage.is_empty().await?, checkpoint };
        let last_of_this_store = last.as_ref().filter(|last| last.id == id);
        if !options.accept_store {
            if let Some(last) = &last {
                check_successor(last, &mark, is_new)?;
            }
            if last_of_this_store.is_none() {
                check_projects(&runs, config, &mark.location).await?;
            }
        }
        if let Some(last) = last_of_this_store {
            mark.checkpoint = last.checkpoint;
        }
        Ok(Self { file, mark, store: Arc::clone(&storage.store), runs, has_warned: false })
    }

    /// Makes a checkpoint each minute, and at once when the store first holds data. It never ends.
    pub(crate) async fn keep_current(&mut self) -> Infallible {
        while !self.mark.has_data {
            tokio::time::sleep(LOOK_EVERY).await;
            if loupe_runs::store::is_empty(&*self.store).await.is_ok_and(|is_empty| !is_empty) {
                self.mark.has_data = true;
                self.checkpoint().await;
            }
        }
        loop {
            tokio::time::sleep(CHECKPOINT_EVERY).await;
            self.checkpoint().await;
        }
    }

    /// Makes a checkpoint in the store, and then notes it in the file.
    pub(crate) async fn checkpoint(&mut self) {
        match self.runs.upkeep().checkpoint(Some((self.mark.id, self.mark.checkpoint))).await {
            Ok(StoreId { id, checkpoint, .. }) => {
                // An empty store that is filled with a copy gets a new id too.
                if id != self.mark.id && self.mark.has_data {
                    tracing::error!("the store was set back to an older copy of itself, and what came since is lost");
                }
                self.mark.id = id;
                self.mark.checkpoint = checkpoint;
            }
            Err(cause) => tracing::warn!(%cause, "no checkpoint was made"),
        }
        self.save();
    }

    /// A config may lie in a folder that the server cannot write in, which is no reason not to serve.
    fn save(&mut self) {
        if read(&self.file).is_ok_and(|held| held.as_ref() == Some(&self.mark)) {
            return;
        }
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(Path::new("")))?;
            writeln!(draft, "{}", serde_json::to_string_pretty(&self.mark)?)?;
            draft.as_file().sync_all()?;
            io::Result::Ok(draft.persist(&self.file)?)
        };
        if let Err(cause) = write()
            && !self.has_warned
        {
            self.has_warned = true;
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
    if last.id == found.id && found.checkpoint < last.checkpoint {
        bail!(
            "{} is an older copy of the store that this config last served, and lacks what came since. If it was set \
             back on purpose, start once with --accept-store: each machine's next import then sends its runs again",
            found.location,
        );
    }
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
