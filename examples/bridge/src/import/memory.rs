//! Which files a server has all of. It only saves time: the server knows a run that comes again.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{notice, state::StateDir};

#[derive(Default)]
pub(crate) struct Memory {
    saved: Saved,
    /// `None` in a dry run.
    kept: Option<(StateDir, PathBuf)>,
    has_changed: bool,
    /// The id of the server's store.
    pub(super) store: Option<Uuid>,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    /// The edition of the prices.
    prices: String,
    /// By the stamp of a file as it was read, its session.
    files: HashMap<Uuid, Uuid>,
}

impl Memory {
    /// The memory of the imports that `purpose` describes. It is empty where the last of them went by other prices, since
    /// that has replaced the costs of all before it.
    pub(crate) fn load(state: &StateDir, store: Option<Uuid>, purpose: &str, prices: String) -> Self {
        let file = state.path.join(format!("import-{}.json", super::survey::digest(&[purpose.as_bytes()]).simple()));
        let saved = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Saved>(&bytes).ok());
        let saved = saved.filter(|saved| saved.prices == prices).unwrap_or(Saved { prices, files: HashMap::new() });
        Self { saved, kept: Some((state.clone(), file)), has_changed: false, store }
    }

    pub(super) fn session_of(&self, stamp: Uuid) -> Option<Uuid> {
        self.saved.files.get(&stamp).copied()
    }

    pub(super) fn note(&mut self, session: Uuid, stamps: &[Uuid]) {
        self.saved.files.extend(stamps.iter().map(|&stamp| (stamp, session)));
        self.has_changed = true;
    }

    /// Forgets all other files.
    pub(crate) fn keep_only(&mut self, stamps: &HashSet<Uuid>) {
        self.saved.files.retain(|stamp, _| stamps.contains(stamp));
    }

    pub(super) fn save(&mut self) {
        let Some((state, file)) = self.kept.as_ref().filter(|_| self.has_changed) else { return };
        let write = || io::Result::Ok(state.draft(&serde_json::to_string(&self.saved)?)?.persist(file)?);
        if let Err(cause) = write() {
            notice::warn(format_args!("cannot write {}, so the next import reads all again: {cause}", file.display()));
        }
        self.has_changed = false;
    }
}
