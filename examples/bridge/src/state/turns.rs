//! Notes of which turns this machine has sent where, so that no turn counts twice.
//!
//! A turn is named by the key that an import gives its run. Each file has one key a line.

use std::{
    collections::HashSet,
    fmt::Display,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use loupe_runs::value::{ProjectId, RunKey};
use uuid::Uuid;

use super::StateDir;
use crate::files::{create_private_folder, entries_in};

impl StateDir {
    /// The turns that a wrapper has reported to `server`. The server itself knows that only within one project.
    pub(crate) fn wrapped_turns(&self, server: &impl Display) -> HashSet<RunKey> {
        read_keys(&self.wrapped_turns_file(server)).collect()
    }

    pub(crate) fn note_wrapped_turns(&self, server: &impl Display, keys: &[RunKey]) {
        append_keys(&self.wrapped_turns_file(server), keys);
    }

    /// The turns that this machine has imported into any project of `server`.
    pub(crate) fn imported_turns(&self, server: &impl Display) -> HashSet<RunKey> {
        entries_in(&self.imports_folder(server)).flat_map(|file| read_keys(&file.path())).collect()
    }

    /// The turns that were imported into other projects of `server`, and not into this one. In a sum over all projects
    /// they would count twice.
    pub(crate) fn turns_in_other_projects(&self, server: &impl Display, project: ProjectId) -> HashSet<RunKey> {
        let folder = self.imports_folder(server);
        let own_file = folder.join(project.to_string());
        let other_files = entries_in(&folder).map(|entry| entry.path()).filter(|file| *file != own_file);
        let mut keys: HashSet<_> = other_files.flat_map(|file| read_keys(&file)).collect();
        if !keys.is_empty() {
            for key in read_keys(&own_file) {
                keys.remove(&key);
            }
        }
        keys
    }

    pub(crate) fn note_imported_turns(&self, server: &impl Display, project: ProjectId, keys: &[RunKey]) {
        let folder = self.imports_folder(server);
        if !keys.is_empty() && create_private_folder(&folder).is_ok() {
            append_keys(&folder.join(project.to_string()), keys);
        }
    }

    /// Notes which store `server` has. If that is another than before, as after a restore, it forgets which turns were
    /// sent there.
    pub(crate) fn note_store(&self, server: &impl Display, store: Option<Uuid>) {
        let Some(store) = store else { return };
        let file = self.path_for_server("store", server);
        let previous = fs::read_to_string(&file).ok().and_then(|text| text.trim().parse::<Uuid>().ok());
        if previous == Some(store) {
            return;
        }

        if previous.is_some() {
            fs::remove_file(self.wrapped_turns_file(server)).ok();
            fs::remove_dir_all(self.imports_folder(server)).ok();
        }
        self.replace_file(&file, &store.to_string()).ok();
    }

    /// The turns that the wrapped run `run` has recorded in the local store.
    pub(crate) fn turns_of_run(&self, run: RunKey) -> Vec<RunKey> {
        read_keys(&self.path.join("covers").join(run.to_string())).collect()
    }

    pub(crate) fn note_turns_of_run(&self, run: RunKey, keys: &[RunKey]) {
        let folder = self.path.join("covers");
        if create_private_folder(&folder).is_ok() {
            append_keys(&folder.join(run.to_string()), keys);
        }
    }

    fn wrapped_turns_file(&self, server: &impl Display) -> PathBuf {
        self.path_for_server("turns", server)
    }

    /// The folder that has a file of imported turns for each project of `server`.
    fn imports_folder(&self, server: &impl Display) -> PathBuf {
        self.path_for_server("imported", server)
    }
}

/// The keys in a file. A file that cannot be opened has none, and a line that is no key is skipped.
fn read_keys(path: &Path) -> impl Iterator<Item = RunKey> + use<> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|line| line.parse().ok())
}

fn append_keys(path: &Path, keys: &[RunKey]) {
    let mut lines = String::new();
    for key in keys {
        lines.push('\n');
        lines.push_str(&key.to_string());
    }
    if let Ok(mut file) = File::options().append(true).create(true).open(path) {
        file.write_all(lines.as_bytes()).ok();
    }
}
