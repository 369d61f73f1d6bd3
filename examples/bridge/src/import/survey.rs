//! Finding the sessions on this machine.

use std::{collections::HashMap, os::unix::ffi::OsStrExt, path::PathBuf, sync::Arc, time::SystemTime};

use loupe_runs::value::Timestamp;
use uuid::Uuid;

use super::memory::Memory;
use crate::{
    agents::{Agent, SessionFile},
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
        for file in source.folders().iter().flat_map(|folder| source.agent.files_in(folder)) {
            let SessionFile { path: file, end, bytes, written_at } = match file {
                Ok(file) => file,
                Err(cause) => {
                    notice::warn(format_args!("skipped: {cause}. Its sessions do not count until it can be read"));
                    *unreadable += 1;
                    continue;
                }
            };
            let state = format!("{end} {:?}", written_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
            let stamp = digest(&[file.as_os_str().as_bytes(), state.as_bytes()]);
            let id = memory.session_of(stamp).unwrap_or_else(|| {
                digest(&[source.agent.spec().harness.as_bytes(), source.agent.session_of(&file).as_bytes()])
            });
            let new =
                || Session { source, id, files: Vec::new(), stamps: Vec::new(), bytes: 0, written_at: Timestamp::MIN };
            let session = sessions.entry(id).or_insert_with(new);
            session.files.push(file);
            session.stamps.push(stamp);
            session.bytes += bytes;
            session.written_at = session.written_at.max(written_at.into());
        }
    }
    let mut sessions: Vec<_> = sessions.into_values().collect();
    sessions.sort_unstable_by_key(|session| (session.written_at, session.id));
    sessions
}

impl Source {
    /// Where its sessions are.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        self.agent.spec().folders_in(&self.home)
    }
}

pub(super) fn digest(parts: &[&[u8]]) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, &parts.join(&0))
}
