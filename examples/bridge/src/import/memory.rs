//! Which files a server has all of. It only saves time: the server knows a run that comes again.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::PathBuf,
};

use uuid::Uuid;

use crate::{notice, state::StateDir};

#[derive(Default)]
pub(crate) struct Memory {
    /// By the stamp of a file as it was read, its session.
    files: HashMap<Uuid, Uuid>,
    /// `None` in a dry run.
    kept: Option<(StateDir, PathBuf)>,
    has_changed: bool,
    /// The id of the server's store.
    pub(super) store: Option<Uuid>,
}

impl Memory {
    /// The memory of the imports that `purpose` describes.
    pub(crate) fn load(state: &StateDir, store: Option<Uuid>, purpose: &str) -> Self {
        let file = state.path.join(format!("import-{}.json", super::survey::digest(&[purpose.as_bytes()]).simple()));
        let files = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Self { files, kept: Some((state.clone(), file)), has_changed: false, store }
    }

    pub(super) fn session_of(&self, stamp: Uuid) -> Option<Uuid> {
        self.files.get(&stamp).copied()
    }

    pub(super) fn note(&mut self, session: Uuid, stamps: &[Uuid]) {
        self.files.extend(stamps.iter().map(|&stamp| (stamp, session)));
        self.has_changed = true;
    }

    /// Forgets all other files.
    pub(crate) fn keep_only(&mut self, stamps: &HashSet<Uuid>) {
        self.files.retain(|stamp, _| stamps.contains(stamp));
    }

    pub(super) fn save(&mut self) {
        let Some((state, file)) = self.kept.as_ref().filter(|_| self.has_changed) else { return };
        let write = || io::Result::Ok(state.draft(&serde_json::to_string(&self.files)?)?.persist(file)?);
        if let Err(cause) = write() {
            notice::warn(format_args!("cannot write {}, so the next import reads all again: {cause}", file.display()));
        }
        self.has_changed = false;
    }
}
