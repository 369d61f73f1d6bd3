//! The reports that wait on disk.
//!
//! Each run has one journal, `spool/KEY.jsonl`, to which lines are only added. Whoever holds its lock owns it: at first
//! the run's wrapper, and after its end any other. So no two send a run's reports at once, and a journal that can be
//! locked has no living wrapper. Every line stands alone, so that a damaged one costs no other.

mod journal;

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub(crate) use journal::{Destination, Journal, Report};
use loupe_runs::value::RunKey;

use crate::{
    files::{create_private_folder, entries_in},
    notice,
    state::StateDir,
};

#[derive(Debug, Clone)]
pub(crate) struct Spool {
    /// The folder of the journals.
    pub(crate) folder: PathBuf,
    /// The folder of refused reports and damaged files.
    pub(crate) rejected_folder: PathBuf,
}

/// The result of trying to take over a journal.
pub(crate) enum Claim {
    Taken(Box<Journal>),
    /// Another process owns the journal.
    Locked {
        pending_count: usize,
    },
    /// The journal has been removed.
    Gone,
}

impl Spool {
    pub(crate) fn of(state: &StateDir) -> Self {
        Self { folder: state.path.join("spool"), rejected_folder: state.path.join("rejected") }
    }

    /// Creates and locks the journal of a new run. If the disk refuses, it warns, and the journal is in memory alone.
    pub(crate) fn create_journal(&self, key: RunKey) -> Journal {
        let mut journal = Journal::new(self, key);
        match self.create_locked_file(&self.path_of(key)) {
            Ok(file) => journal.attach(file),
            Err(cause) => self.warn_of_failed_write(&cause),
        }
        journal
    }

    /// The runs that have a journal, the oldest first. Any other file in the folder is set aside.
    pub(crate) fn keys(&self) -> io::Result<Vec<RunKey>> {
        let entries = match fs::read_dir(&self.folder) {
            Ok(entries) => entries,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(cause) => return Err(cause),
        };
        let mut keys = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            match self.key_of_journal(&path) {
                Some(key) => keys.push(key),
                None => self.set_aside(&path, "is no journal"),
            }
        }
        keys.sort_unstable();
        Ok(keys)
    }

    /// Tries to take over the journal of a run, without waiting for its lock.
    pub(crate) fn claim(&self, key: RunKey) -> io::Result<Claim> {
        let file = match File::options().append(true).open(self.path_of(key)) {
            Ok(file) => file,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Claim::Gone),
            Err(cause) => return Err(cause),
        };
        match file.try_lock() {
            Ok(()) if is_removed(&file)? => Ok(Claim::Gone),
            Ok(()) => {
                let mut journal = Journal::load(self, key);
                journal.attach(file);
                Ok(Claim::Taken(Box::new(journal)))
            }
            Err(TryLockError::WouldBlock) => {
                Ok(Claim::Locked { pending_count: Journal::load(self, key).pending_count() })
            }
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    /// The size of all journals together.
    pub(crate) fn total_bytes(&self) -> u64 {
        entries_in(&self.folder).filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
    }

    fn create_locked_file(&self, path: &Path) -> io::Result<File> {
        loop {
            create_private_folder(&self.folder)?;
            let file = File::options().append(true).create(true).mode(0o600).open(path)?;
            file.lock()?;
            // Before the lock, another wrapper may have taken the file for a finished journal and removed it.
            if is_removed(&file)? {
                continue;
            }
            if let Ok(folder) = File::open(&self.folder) {
                folder.sync_all().ok();
            }
            return Ok(file);
        }
    }

    fn path_of(&self, key: RunKey) -> PathBuf {
        self.folder.join(format!("{key}.jsonl"))
    }

    /// The run whose journal is at `path`, or `None` if that is no journal. One that has just been removed still
    /// counts.
    fn key_of_journal(&self, path: &Path) -> Option<RunKey> {
        let key = path.file_stem()?.to_str()?.parse().ok()?;
        let is_journal = path == self.path_of(key) && (path.is_file() || !path.exists());
        if is_journal { Some(key) } else { None }
    }

    /// Moves a file to the folder of rejected ones. `fault` completes the sentence "the file …".
    fn set_aside(&self, path: &Path, fault: &str) {
        let aside = self.rejected_folder.join(path.file_name().unwrap_or_default());
        match create_private_folder(&self.rejected_folder).and_then(|()| fs::rename(path, &aside)) {
            Ok(()) => {
                notice::warn(format_args!("a file of the spool {fault}, and is set aside as {}", aside.display()))
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => notice::warn(format_args!("{} {fault}, and cannot be set aside: {cause}", path.display())),
        }
    }

    fn warn_of_failed_write(&self, cause: &io::Error) {
        let folder = self.folder.display();
        notice::warn(format_args!("cannot write to the spool in {folder}, so reports wait in memory: {cause}"));
    }
}

fn is_removed(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}
