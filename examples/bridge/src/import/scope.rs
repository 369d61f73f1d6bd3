//! What an import takes, and how it treats it.

use std::path::PathBuf;

use loupe_runs::value::Timestamp;

use super::survey::Source;
use crate::agents::Turn;

/// What to import.
pub(crate) struct Scope {
    pub(crate) sources: Vec<Source>,
    /// Turns that ended before this are left out.
    pub(crate) since: Timestamp,
    /// If there are any, only the turns that have worked in or below one of these folders are taken.
    pub(crate) folders: Vec<PathBuf>,
    /// Whether a run is titled by its prompt.
    pub(crate) sends_titles: bool,
    /// Whether a turn that is under way is sent as an open run.
    pub(crate) sends_open_turns: bool,
    /// Whether the import keeps going. It then waits out an outage of any length.
    pub(crate) follows: bool,
    /// Whether to send also what this machine has sent before, which the server may have lost.
    pub(crate) sends_again: bool,
}

impl Scope {
    /// The agents' homes, as a list for a message.
    pub(crate) fn describe_homes(&self) -> String {
        let homes: Vec<_> = self.sources.iter().map(|source| source.home.display().to_string()).collect();
        homes.join(", ")
    }

    pub(super) fn includes_folder_of(&self, turn: &Turn) -> bool {
        if self.folders.is_empty() {
            return true;
        }
        let Some(folder) = &turn.folder else { return false };
        self.folders.iter().any(|chosen| folder.starts_with(chosen))
    }
}
