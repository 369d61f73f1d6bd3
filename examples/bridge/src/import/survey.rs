//! Finding the sessions on this machine.

use std::{collections::HashMap, os::unix::ffi::OsStrExt, path::PathBuf, sync::Arc, time::SystemTime};

use loupe_runs::value::Timestamp;
use uuid::Uuid;

use super::sent_files::SentFiles;
use crate::{
    agents::{Agent, SessionFile},
    notice,
};

/// An agent, and the home in which it keeps its sessions.
pub(crate) struct Source {
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) home: PathBuf,
}

impl Source {
    /// The folders that hold the agent's sessions.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        self.agent.spec().folders_in(&self.home)
    }

    /// The [id](FoundSession::id) of the session that `file` belongs to.
    fn session_id_of(&self, file: &SessionFile) -> Uuid {
        let harness = self.agent.spec().harness;
        hash_parts(&[harness.as_bytes(), self.agent.session_of(&file.path).as_bytes()])
    }
}

/// What a look at the folders of all sources has found.
pub(super) struct Survey<'a> {
    /// The sessions, in the order in which they were last written.
    pub(super) sessions: Vec<FoundSession<'a>>,
    /// How many files or folders could not be read. Each has had a warning.
    pub(super) unreadable_files: usize,
}

/// A session whose files were found, and have not been read yet.
pub(super) struct FoundSession<'a> {
    pub(super) source: &'a Source,
    /// A hash of the agent's harness and of its own id for the session.
    pub(super) id: Uuid,
    /// The session's files. There is at least one.
    pub(super) files: Vec<PathBuf>,
    /// The [stamp](stamp_of) of each file.
    pub(super) stamps: Vec<Uuid>,
    /// About how many bytes it takes to read all of the files.
    pub(super) bytes: u64,
    /// When any of the files was last written.
    pub(super) written_at: Timestamp,
}

impl<'a> FoundSession<'a> {
    fn new(source: &'a Source, id: Uuid) -> Self {
        Self { source, id, files: Vec::new(), stamps: Vec::new(), bytes: 0, written_at: Timestamp::MIN }
    }

    fn add_file(&mut self, file: SessionFile, stamp: Uuid) {
        self.files.push(file.path);
        self.stamps.push(stamp);
        self.bytes += file.bytes;
        self.written_at = self.written_at.max(file.written_at.into());
    }
}

/// Lists the files of all `sources`, and groups them into sessions.
pub(super) fn find_sessions<'a>(sources: &'a [Source], sent_files: &SentFiles) -> Survey<'a> {
    let mut sessions_by_id = HashMap::new();
    let mut unreadable_files = 0;
    for source in sources {
        for file in source.folders().iter().flat_map(|folder| source.agent.files_in(folder)) {
            let file = match file {
                Ok(file) => file,
                Err(cause) => {
                    notice::warn(format_args!("skipped: {cause}. Its sessions do not count until it can be read"));
                    unreadable_files += 1;
                    continue;
                }
            };

            let stamp = stamp_of(&file);
            // The cache comes first, since an agent may have to open a file to tell its session.
            let id = sent_files.session_of(stamp).unwrap_or_else(|| source.session_id_of(&file));
            let session = sessions_by_id.entry(id).or_insert_with(|| FoundSession::new(source, id));
            session.add_file(file, stamp);
        }
    }

    let mut sessions: Vec<_> = sessions_by_id.into_values().collect();
    sessions.sort_unstable_by_key(|session| (session.written_at, session.id));
    Survey { sessions, unreadable_files }
}

/// A hash of `parts`, with a NUL between each two.
pub(super) fn hash_parts(parts: &[&[u8]]) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, &parts.join(&0))
}

/// A file's *stamp*: a hash of its path, its length and its time, which changes when the file does.
fn stamp_of(file: &SessionFile) -> Uuid {
    let since_epoch = file.written_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let length_and_time = format!("{} {since_epoch:?}", file.end);
    hash_parts(&[file.path.as_os_str().as_bytes(), length_and_time.as_bytes()])
}
