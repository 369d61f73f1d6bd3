//! The state folder: the files that the wrappers on one machine share.
//!
//! Only a fault of the login's file is an error. Without any other file a run is still recorded, if less well.

mod login;
mod turns;

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

pub(crate) use login::Login;
use loupe_runs::value::{BridgeId, ProjectId, RunKey};
use tempfile::NamedTempFile;
use uuid::Uuid;

use crate::{
    files::{create_private_folder, entries_in},
    host::host_name,
    prices::InstalledPrices,
};

/// The most projects that one heartbeat names.
const MAX_PROJECTS: usize = 500;

#[derive(Debug, Clone)]
pub(crate) struct StateDir {
    pub(crate) path: PathBuf,
}

impl StateDir {
    /// The id of the bridge. All wrappers of this folder share it, and a copy of the folder on another machine has
    /// another.
    pub(crate) fn bridge(&self) -> BridgeId {
        let path = self.path.join("id");
        if !path.exists()
            && let Ok(file) = self.temp_file(&Uuid::new_v4().to_string())
        {
            // Of several first runs at once, one wins.
            file.persist_noclobber(&path).ok();
        }

        let folder_id = fs::read(&path).unwrap_or_default();
        let machine_id = fs::read("/etc/machine-id").unwrap_or_default();
        // A Mac takes its name from the network that it is in.
        let host = if cfg!(target_os = "macos") { None } else { host_name() };
        let name = [folder_id, machine_id, host.unwrap_or_default().into_bytes()].join(&0);
        BridgeId::from_uuid(Uuid::new_v5(&Uuid::NAMESPACE_OID, &name))
    }

    /// Notes that this folder's wrappers report to `project`, and returns all projects that they report to. A heartbeat
    /// must name them all, since it replaces the bridge's list.
    pub(crate) fn register_project(&self, project: ProjectId) -> Vec<ProjectId> {
        let folder = self.path.join("projects");
        if create_private_folder(&folder).is_ok() {
            fs::write(folder.join(project.to_string()), "").ok();
        }

        let registered = entries_in(&folder).filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let others = registered.filter(|&other| other != project);
        others.take(MAX_PROJECTS - 1).chain([project]).collect()
    }

    /// Whether the last answer to any wrapper's heartbeat was a pause.
    pub(crate) fn is_paused(&self) -> bool {
        self.path.join("paused").exists()
    }

    pub(crate) fn set_paused(&self, is_paused: bool) {
        let path = self.path.join("paused");
        if is_paused {
            fs::write(path, "").ok();
        } else {
            fs::remove_file(path).ok();
        }
    }

    /// The latest run that worked in an agent's session.
    pub(crate) fn run_of_session(&self, session: &str) -> Option<RunKey> {
        fs::read_to_string(self.session_file(session)?).ok()?.parse().ok()
    }

    pub(crate) fn note_run_of_session(&self, session: &str, run: RunKey) {
        if let Some(file) = self.session_file(session)
            && create_private_folder(&self.path.join("sessions")).is_ok()
        {
            fs::write(file, run.to_string()).ok();
        }
    }

    /// The folder of the local store. It has a spool and notes of its own, so that nothing meant for it reaches a
    /// server.
    pub(crate) fn of_local_store(&self) -> Self {
        Self { path: self.path.join("local") }
    }

    pub(crate) fn local_store_file(&self) -> PathBuf {
        self.of_local_store().path.join("runs.redb")
    }

    /// The table that `prices update` installs.
    pub(crate) fn prices(&self) -> InstalledPrices {
        InstalledPrices::at(self.path.join("prices.json"))
    }

    /// Opens a file that is to be locked, and creates it if need be.
    pub(crate) fn open_lock_file(&self, name: &str) -> io::Result<File> {
        create_private_folder(&self.path)?;
        File::options().read(true).append(true).create(true).open(self.path.join(name))
    }

    /// Fails unless a file can be written in the folder.
    pub(crate) fn check_writable(&self) -> io::Result<()> {
        self.temp_file("")?;
        Ok(())
    }

    /// Replaces the file at `path`, which is in this folder, whole or not at all.
    pub(crate) fn replace_file(&self, path: &Path, text: &str) -> io::Result<()> {
        self.temp_file(text)?.persist(path)?;
        Ok(())
    }

    /// Like [`replace_file`](Self::replace_file), but the text is on disk before the file gets its name.
    pub(crate) fn replace_file_durably(&self, path: &Path, text: &str) -> io::Result<()> {
        let file = self.temp_file(text)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }

    /// The path of a file or folder that is kept once for each server.
    pub(crate) fn path_for_server(&self, prefix: &str, server: &impl Display) -> PathBuf {
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_URL, server.to_string().as_bytes());
        self.path.join(format!("{prefix}-{}", hash.simple()))
    }

    /// Writes `text` and a line feed to a temporary file of mode 0600 in this folder.
    fn temp_file(&self, text: &str) -> io::Result<NamedTempFile> {
        create_private_folder(&self.path)?;
        let mut file = NamedTempFile::new_in(&self.path)?;
        writeln!(file, "{text}")?;
        Ok(file)
    }

    /// The file that names a session's latest run. It is `None` for an id that is not safe as a file's name.
    fn session_file(&self, session: &str) -> Option<PathBuf> {
        let is_safe = session.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_".contains(&letter));
        if !is_safe {
            return None;
        }
        Some(self.path.join("sessions").join(session))
    }
}
