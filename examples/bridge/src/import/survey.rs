//! Finding the sessions on this machine.

use std::{
    collections::HashMap,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use loupe_runs::value::Timestamp;
use uuid::Uuid;

use super::memory::Memory;
use crate::{
    agents::{Agent, session_files},
    notice,
};

/// One agent's home.
pub(crate) struct Source {
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) home: PathBuf,
}

pub(super) struct Session<'a> {
    pub(super) source: &'a Source,
    pub(super) id: Uuid,
    pub(super) files: Vec<PathBuf>,
    /// For each file, a digest of its name, its length and its time.
    pub(super) stamps: Vec<Uuid>,
    pub(super) bytes: u64,
    pub(super) written_at: Timestamp,
}

/// Every session, the one that was written last at the end. It counts what cannot be read in `unreadable`.
pub(super) fn sessions<'a>(sources: &'a [Source], memory: &Memory, unreadable: &mut usize) -> Vec<Session<'a>> {
    let mut sessions = HashMap::new();
    for source in sources {
        for file in source.folders().iter().flat_map(|folder| session_files(folder)) {
            let (about, file) = match file.and_then(|file| Ok((file.metadata()?, file))) {
                Ok(found) => found,
                Err(cause) => {
                    notice::warn(format_args!("skipped: {cause}. Its sessions do not count until it can be read"));
                    *unreadable += 1;
                    continue;
                }
            };
            let state = format!("{} {} {}", about.len(), about.mtime(), about.mtime_nsec());
            let stamp = digest(&[file.as_os_str().as_bytes(), state.as_bytes()]);
            let id = memory.session_of(stamp).unwrap_or_else(|| {
                digest(&[source.agent.spec().harness.as_bytes(), source.agent.session_of(&file).as_bytes()])
            });
            let (files, stamps, written_at) = (Vec::new(), Vec::new(), Timestamp::MIN);
            let session = sessions.entry(id).or_insert(Session { source, id, files, stamps, bytes: 0, written_at });
            session.files.push(file);
            session.stamps.push(stamp);
            session.bytes += about.len();
            session.written_at = session.written_at.max(about.modified().unwrap_or(SystemTime::UNIX_EPOCH).into());
        }
    }
    let mut sessions: Vec<_> = sessions.into_values().collect();
    sessions.sort_unstable_by_key(|session| (session.written_at, session.id));
    sessions
}

impl Source {
    /// Where its sessions are. A folder that is no home is searched as a whole, since it may be a part of one.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let usual = self.agent.spec().folders.iter().map(|folder| self.home.join(folder));
        let mut folders: Vec<_> = usual.filter(|folder| folder.symlink_metadata().is_ok()).collect();
        if folders.is_empty() && self.home.exists() {
            folders.push(self.home.clone());
        }
        folders
    }
}

pub(super) fn digest(parts: &[&[u8]]) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, &parts.join(&0))
}
