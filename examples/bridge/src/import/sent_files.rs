//! The cache of which files a server has all of. It only saves time: the server knows a run that comes again.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{notice, state::StateDir};

/// The files that earlier imports have sent, each by its stamp: a digest of its name, its length and its time.
#[derive(Default)]
pub(crate) struct SentFiles {
    contents: Contents,
    /// Where it is saved. It is `None` in a dry run.
    location: Option<Location>,
    has_unsaved_notes: bool,
    /// The id of the server's store.
    pub(super) store: Option<Uuid>,
}

/// The stored form.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// The edition of the prices that the files were sent with.
    prices: String,
    /// The session of each file, by the file's stamp.
    files: HashMap<Uuid, Uuid>,
}

struct Location {
    state: StateDir,
    path: PathBuf,
}

impl SentFiles {
    /// Loads the files that the imports which `kind` describes have sent. There are none if the last of those imports
    /// went by another edition of the `prices`, since it has replaced the costs of all before it.
    pub(super) fn load(state: &StateDir, store: Option<Uuid>, kind: &str, prices: String) -> Self {
        let name = Uuid::new_v5(&Uuid::NAMESPACE_OID, kind.as_bytes());
        let path = state.path.join(format!("import-{}.json", name.simple()));
        let saved = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Contents>(&bytes).ok());
        let contents = match saved {
            Some(saved) if saved.prices == prices => saved,
            _ => Contents { prices, files: HashMap::new() },
        };
        Self { contents, location: Some(Location { state: state.clone(), path }), has_unsaved_notes: false, store }
    }

    /// Forgets all files, so that each is read again.
    pub(crate) fn clear(&mut self) {
        self.contents.files.clear();
    }

    /// The session of a file that was sent as it is now.
    pub(super) fn session_of(&self, stamp: Uuid) -> Option<Uuid> {
        self.contents.files.get(&stamp).copied()
    }

    /// Notes that the server has all of these files of a session.
    pub(super) fn note(&mut self, session: Uuid, stamps: &[Uuid]) {
        self.contents.files.extend(stamps.iter().map(|&stamp| (stamp, session)));
        self.has_unsaved_notes = true;
    }

    /// Forgets all files but these.
    pub(super) fn keep_only(&mut self, stamps: &HashSet<Uuid>) {
        self.contents.files.retain(|stamp, _| stamps.contains(stamp));
    }

    /// Saves what is new, and warns if it cannot.
    pub(super) fn save(&mut self) {
        if self.has_unsaved_notes
            && let Some(location) = &self.location
        {
            if let Err(cause) = self.write_to(location) {
                let path = location.path.display();
                notice::warn(format_args!("cannot write {path}, so the next import reads all again: {cause}"));
            }
            self.has_unsaved_notes = false;
        }
    }

    fn write_to(&self, location: &Location) -> io::Result<()> {
        location.state.replace_file(&location.path, &serde_json::to_string(&self.contents)?)
    }
}
