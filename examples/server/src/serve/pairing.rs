//! Checks that a config and a store belong together. A store that is lost or mixed up must not pass for one with
//! no runs.
//!
//! A marker file beside the config names the store that the config last served. It also holds that store's latest
//! checkpoint, which an older copy of the store lacks. A config without a marker, such as a copy, starts afresh.
//!
//! The marker also says at which address the store was served, which `person add` needs for an invitation.

use std::{
    convert::Infallible,
    fs,
    io::{self, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use loupe_runs::{
    Runs, StoreId,
    store::{self, Store},
};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::time::sleep;
use uuid::Uuid;

use crate::{
    cli::Serve,
    config::Config,
    storage::{self, Storage},
};

/// How often an empty store is checked for its first data.
const EMPTY_STORE_POLL_INTERVAL: Duration = Duration::from_millis(250);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

/// A store that the config may serve, with the marker file that records this.
pub(super) struct Pairing {
    marker_file: PathBuf,
    marker: Marker,
    store: Arc<dyn Store>,
    runs: Runs,
    /// Whether the log already says that the marker file cannot be written.
    has_warned: bool,
}

/// What the marker file says of a store.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Marker {
    id: Uuid,
    location: String,
    has_data: bool,
    #[serde(default)]
    checkpoint: u64,
    /// Where the server listened.
    address: Option<SocketAddr>,
}

impl Pairing {
    /// Refuses a store that is not the one which `config` expects. With no config, a first one is about to be written.
    pub(super) async fn check(
        options: &Serve,
        config: Option<&Config>,
        storage: &Storage,
        address: SocketAddr,
    ) -> Result<Self> {
        let marker_file = marker_file_of(options.data.config.path());
        let last = match config {
            None => None,
            Some(_) if options.accept_store => read_marker(&marker_file).unwrap_or_default(),
            Some(_) => read_marker(&marker_file)?,
        };

        let runs = Runs::new(Arc::clone(&storage.store));
        let StoreId { id, is_new, checkpoint, .. } = runs.upkeep().store_id().await?;
        let location = storage::describe(&options.data.store);
        let has_data = !storage.is_empty().await?;
        let mut marker = Marker { id, location, has_data, checkpoint, address: Some(address) };

        if let Some(last) = &last
            && !options.accept_store
        {
            check_successor(last, &marker, is_new)?;
        }
        match last {
            // The next checkpoint tells from this number whether the store was set back.
            Some(last) if last.id == id => marker.checkpoint = last.checkpoint,
            _ if options.accept_store => {}
            _ => check_projects(&runs, config, &marker.location).await?,
        }
        Ok(Self { marker_file, marker, store: Arc::clone(&storage.store), runs, has_warned: false })
    }

    /// Makes a checkpoint each minute, and at once when the store first holds data. It never ends.
    pub(super) async fn keep_current(&mut self) -> Infallible {
        while !self.marker.has_data {
            sleep(EMPTY_STORE_POLL_INTERVAL).await;
            if matches!(store::is_empty(&*self.store).await, Ok(false)) {
                self.marker.has_data = true;
                self.checkpoint().await;
            }
        }
        loop {
            sleep(CHECKPOINT_INTERVAL).await;
            self.checkpoint().await;
        }
    }

    /// Makes a checkpoint in the store, and then notes it in the marker file.
    pub(super) async fn checkpoint(&mut self) {
        match self.runs.upkeep().checkpoint(Some((self.marker.id, self.marker.checkpoint))).await {
            Ok(StoreId { id, checkpoint, .. }) => {
                // An empty store that is filled with a copy gets a new id too, and has lost nothing.
                if id != self.marker.id && self.marker.has_data {
                    tracing::error!("the store was set back to an older copy of itself, and what came since is lost");
                }
                self.marker.id = id;
                self.marker.checkpoint = checkpoint;
            }
            Err(cause) => tracing::warn!(%cause, "no checkpoint was made"),
        }
        self.save_marker();
    }

    /// A failure is only logged, once. A config may lie in a read-only folder, which is no reason not to serve.
    fn save_marker(&mut self) {
        if let Ok(Some(saved)) = read_marker(&self.marker_file)
            && saved == self.marker
        {
            return;
        }
        if let Err(cause) = write_marker(&self.marker_file, &self.marker)
            && !self.has_warned
        {
            self.has_warned = true;
            let file = self.marker_file.display();
            tracing::warn!(%cause, "{file} cannot be written, so a lost store would go unnoticed");
        }
    }
}

/// The address on which the last server with this config listened. It is `None` if no readable marker says so.
pub(crate) fn last_address(config_file: &Path) -> Option<SocketAddr> {
    let Ok(Some(marker)) = read_marker(&marker_file_of(config_file)) else { return None };
    marker.address
}

/// The marker of `loupe-runs.toml` is `loupe-runs.toml.store`.
fn marker_file_of(config_file: &Path) -> PathBuf {
    let mut file = config_file.as_os_str().to_owned();
    file.push(".store");
    file.into()
}

fn read_marker(file: &Path) -> Result<Option<Marker>> {
    let bytes = match fs::read(file) {
        Ok(bytes) => bytes,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(cause).with_context(|| format!("cannot read {}", file.display())),
    };
    serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is damaged; check --store, and start once with --accept-store", file.display()))
}

fn write_marker(file: &Path, marker: &Marker) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(file.parent().unwrap_or(Path::new("")))?;
    writeln!(draft, "{}", serde_json::to_string_pretty(marker)?)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

/// Refuses the store that was `found`, unless it may follow the one that the config `last` served.
///
/// A store that was restored or copied may do so. Such a store has data, and its id `is_new`.
fn check_successor(last: &Marker, found: &Marker, is_new: bool) -> Result<()> {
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

/// Refuses a store that has runs, if none of them belongs to a project of the config.
async fn check_projects(runs: &Runs, config: Option<&Config>, location: &str) -> Result<()> {
    let stored = runs.upkeep().stored_projects().await?;
    if stored.is_empty() {
        return Ok(());
    }
    let fault = match config {
        Some(config) if config.projects.iter().any(|project| stored.contains_key(&project.id)) => return Ok(()),
        Some(_) => "the config lists none of them",
        None => "there is no config",
    };
    let projects: Vec<_> = stored.iter().map(|(project, owner)| format!("{project} (owner {owner})")).collect();
    bail!(
        "the store {location} has runs of the projects {}, and {fault}. Bring back its config, or start once with \
         --accept-store and give these ids to [[projects]] and [[accounts]]",
        projects.join(", "),
    )
}
