//! The state folder: what wrappers on one machine share.
//!
//! Only the login's faults are errors. Without any other file a run is still recorded, if less well.

use std::{
    collections::HashSet,
    fmt::Display,
    fs::{self, DirBuilder, File},
    io::{self, BufRead, BufReader, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use loupe_runs::value::{BridgeId, ProjectId, RunKey};
use nix::unistd::{Uid, User};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use uuid::Uuid;

use crate::prices::InstalledPrices;

/// What `login` saves.
#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) url: String,
    pub(crate) project: ProjectId,
    pub(crate) token: String,
}

#[derive(Debug, Clone)]
pub(crate) struct StateDir {
    pub(crate) path: PathBuf,
}

impl StateDir {
    pub(crate) fn login(&self) -> anyhow::Result<Option<Login>> {
        let path = self.path.join("login.json");
        let text = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // The parser's own message could quote the token.
        let login = serde_json::from_str(&encoding_rs::UTF_8.decode(&text).0).ok();
        login.map(Some).with_context(|| format!("{} is damaged: log in again", path.display()))
    }

    /// Returns where it is.
    pub(crate) fn save_login(&self, login: &Login) -> io::Result<PathBuf> {
        let path = self.path.join("login.json");
        let file = self.draft(&serde_json::to_string_pretty(login)?)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(path)
    }

    /// Keeps the login from before `join`, if there is one, for `leave`.
    pub(crate) fn set_login_aside(&self) -> io::Result<()> {
        unless_missing(fs::rename(self.path.join("login.json"), self.path.join("login-before-join.json")))
    }

    pub(crate) fn put_login_back(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(self.path.join("login.json")))?;
        unless_missing(fs::rename(self.path.join("login-before-join.json"), self.path.join("login.json")))
    }

    /// The same for all wrappers of this folder, and another for a copy of it on another machine.
    pub(crate) fn bridge(&self) -> BridgeId {
        let path = self.path.join("id");
        if !path.exists() {
            // Of several first runs at once, one wins.
            self.draft(&Uuid::new_v4().to_string()).and_then(|file| Ok(file.persist_noclobber(&path)?)).ok();
        }
        let [own, machine] = [&path, Path::new("/etc/machine-id")].map(|path| fs::read(path).unwrap_or_default());
        // A Mac takes its name from the network that it is in.
        let host = if cfg!(target_os = "macos") { None } else { host_name() };
        let name = [own, machine, host.unwrap_or_default().into_bytes()].join(&0);
        BridgeId::from_uuid(Uuid::new_v5(&Uuid::NAMESPACE_OID, &name))
    }

    /// `project` and the others that this folder's wrappers report to, since each heartbeat replaces the bridge's list.
    pub(crate) fn projects_with(&self, project: ProjectId) -> Vec<ProjectId> {
        let folder = self.path.join("projects");
        make_folder(&folder).and_then(|()| fs::write(folder.join(project.to_string()), "")).ok();
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let others = names.filter_map(|name| name.to_str()?.parse().ok()).filter(|&other| other != project);
        others.take(499).chain([project]).collect()
    }

    /// Whether the last answer to any wrapper's heartbeat was a pause.
    pub(crate) fn is_paused(&self) -> bool {
        self.path.join("paused").exists()
    }

    pub(crate) fn set_paused(&self, is_paused: bool) {
        let path = self.path.join("paused");
        if is_paused { fs::write(path, "") } else { fs::remove_file(path) }.ok();
    }

    /// The latest run that worked in an agent's session.
    pub(crate) fn run_of_session(&self, session: &str) -> Option<RunKey> {
        fs::read_to_string(self.session_file(session)?).ok()?.parse().ok()
    }

    pub(crate) fn note_session(&self, session: &str, run: RunKey) {
        if let Some(file) = self.session_file(session) {
            make_folder(&self.path.join("sessions")).and_then(|()| fs::write(file, run.to_string())).ok();
        }
    }

    fn session_file(&self, session: &str) -> Option<PathBuf> {
        let is_plain = session.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_".contains(&letter));
        is_plain.then(|| self.path.join("sessions").join(session))
    }

    /// The keys of the imports whose work a wrapper has reported to `server`, which knows that only within a project.
    pub(crate) fn wrapped_turns(&self, server: &impl Display) -> HashSet<RunKey> {
        keys_in(&self.path.join(name_for("turns", server))).collect()
    }

    pub(crate) fn note_wrapped_turns(&self, server: &impl Display, keys: &[RunKey]) {
        append_keys(&self.path.join(name_for("turns", server)), keys);
    }

    /// The keys that were imported into other projects of `server`, and not into this one. In a sum over all projects
    /// they would count twice.
    pub(crate) fn turns_in_other_projects(&self, server: &impl Display, project: ProjectId) -> HashSet<RunKey> {
        let folder = self.path.join(name_for("imported", server));
        let own = folder.join(project.to_string());
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut keys: HashSet<_> = files.filter(|file| *file != own).flat_map(|file| keys_in(&file)).collect();
        if !keys.is_empty() {
            for key in keys_in(&own) {
                keys.remove(&key);
            }
        }
        keys
    }

    pub(crate) fn note_imported_turns(&self, server: &impl Display, project: ProjectId, keys: &[RunKey]) {
        let folder = self.path.join(name_for("imported", server));
        if !keys.is_empty() && make_folder(&folder).is_ok() {
            append_keys(&folder.join(project.to_string()), keys);
        }
    }

    /// Notes which store `server` has. If that is another than before, as after a restore, it forgets which turns were
    /// sent there.
    pub(crate) fn note_store(&self, server: &impl Display, store: Option<Uuid>) {
        let (Some(store), file) = (store, self.path.join(name_for("store", server))) else { return };
        let last = fs::read_to_string(&file).ok().and_then(|text| text.trim().parse::<Uuid>().ok());
        if last.is_some_and(|last| last != store) {
            fs::remove_file(self.path.join(name_for("turns", server))).ok();
            fs::remove_dir_all(self.path.join(name_for("imported", server))).ok();
        }
        if last != Some(store) {
            self.draft(&store.to_string()).and_then(|draft| Ok(draft.persist(file)?)).ok();
        }
    }

    /// The keys of the runs that `server` has of this machine's imports, in any project.
    pub(crate) fn imported_turns(&self, server: &impl Display) -> HashSet<RunKey> {
        let files = fs::read_dir(self.path.join(name_for("imported", server))).into_iter().flatten().flatten();
        files.flat_map(|file| keys_in(&file.path())).collect()
    }

    /// The keys of the imports whose work the wrapped run `run` has recorded in the local store.
    pub(crate) fn turns_of_run(&self, run: RunKey) -> Vec<RunKey> {
        keys_in(&self.path.join("covers").join(run.to_string())).collect()
    }

    pub(crate) fn note_turns_of_run(&self, run: RunKey, keys: &[RunKey]) {
        if make_folder(&self.path.join("covers")).is_ok() {
            append_keys(&self.path.join("covers").join(run.to_string()), keys);
        }
    }

    /// The folder of the local store. It has a spool and notes of its own, so that nothing meant for it reaches a server.
    pub(crate) fn of_local_store(&self) -> Self {
        Self { path: self.path.join("local") }
    }

    pub(crate) fn local_store_file(&self) -> PathBuf {
        self.of_local_store().path.join("runs.redb")
    }

    /// Opens a file that is to be locked, and creates it if need be.
    pub(crate) fn lock_file(&self, name: &str) -> io::Result<File> {
        make_folder(&self.path)?;
        File::options().read(true).append(true).create(true).open(self.path.join(name))
    }

    /// The table that `prices update` installs.
    pub(crate) fn prices(&self) -> InstalledPrices {
        InstalledPrices::at(self.path.join("prices.json"))
    }

    /// A file of mode 0600 that has no name of its own yet.
    pub(crate) fn draft(&self, text: &str) -> io::Result<NamedTempFile> {
        make_folder(&self.path)?;
        let mut file = NamedTempFile::new_in(&self.path)?;
        writeln!(file, "{text}")?;
        Ok(file)
    }
}

pub(crate) fn unless_missing(done: io::Result<()>) -> io::Result<()> {
    match done {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        done => done,
    }
}

pub(crate) fn name_for(purpose: &str, server: &impl Display) -> String {
    format!("{purpose}-{}", Uuid::new_v5(&Uuid::NAMESPACE_URL, server.to_string().as_bytes()).simple())
}

fn keys_in(file: &Path) -> impl Iterator<Item = RunKey> + use<> {
    let lines = File::open(file).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|key| key.parse().ok())
}

fn append_keys(file: &Path, keys: &[RunKey]) {
    let lines: String = keys.iter().flat_map(|key| ["\n".to_owned(), key.to_string()]).collect();
    let file = File::options().append(true).create(true).open(file);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).ok();
}

/// Makes a folder that only its user can enter.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(crate) fn host_name() -> Option<String> {
    nix::unistd::gethostname().ok()?.into_string().ok()
}

pub(crate) fn user_name() -> Option<String> {
    std::env::var("USER").ok().or_else(|| Some(User::from_uid(Uid::effective()).ok()??.name))
}
