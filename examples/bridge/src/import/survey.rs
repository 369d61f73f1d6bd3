//! Finding the sessions on this machine.

use std::{
    collections::HashMap,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::PathBuf,
    time::SystemTime,
};

use loupe_runs::value::Timestamp;
use uuid::Uuid;
use walkdir::WalkDir;

use super::memory::Memory;
use crate::{
    agents::{Archive, History},
    notice,
};

/// One agent's home.
pub(crate) struct Source<'a> {
    pub(crate) harness: &'static str,
    pub(crate) history: &'a dyn History,
    pub(crate) home: PathBuf,
}

pub(super) struct Session<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) id: Uuid,
    pub(super) files: Vec<PathBuf>,
    /// For each file, a digest of its name, its length and its time.
    pub(super) stamps: Vec<Uuid>,
    pub(super) bytes: u64,
    pub(super) written_at: Timestamp,
}

/// Every session, the one that was written last at the end.
pub(super) fn sessions<'a>(sources: &'a [Source<'a>], memory: &Memory) -> Vec<Session<'a>> {
    let (mut sessions, mut archive) = (HashMap::new(), Archive::default());
    for source in sources {
        for (file, about) in files_of(source) {
            let state = format!("{} {} {}", about.len(), about.mtime(), about.mtime_nsec());
            let stamp = digest(&[file.as_os_str().as_bytes(), state.as_bytes()]);
            let id = memory.session_of(stamp).unwrap_or_else(|| {
                digest(&[source.harness.as_bytes(), source.history.session_of(&file, &mut archive).as_bytes()])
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

/// A folder that is no home is searched as a whole, since it may be a part of one.
fn files_of(source: &Source<'_>) -> impl Iterator<Item = (PathBuf, std::fs::Metadata)> {
    let usual = source.history.folders().iter().map(|folder| source.home.join(folder));
    let mut folders: Vec<_> = usual.filter(|folder| folder.symlink_metadata().is_ok()).collect();
    if folders.is_empty() && source.home.exists() {
        folders.push(source.home.clone());
    }
    let entries = folders.into_iter().flat_map(|folder| WalkDir::new(folder).follow_links(true).sort_by_file_name());
    let file = |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry?;
        let is_wanted = !entry.file_type().is_dir() && entry.path().extension().is_some_and(|kind| kind == "jsonl");
        is_wanted.then(|| entry.metadata().map(|about| (entry.into_path(), about))).transpose()
    };
    entries.filter_map(move |entry| {
        file(entry).inspect_err(|cause| notice::warn(format_args!("skipped: {cause}"))).ok()?
    })
}

pub(super) fn digest(parts: &[&[u8]]) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, &parts.join(&0))
}
