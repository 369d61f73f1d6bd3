//! Where an agent keeps its sessions, and how their lines are got at.

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::{Line, cursor::is_compressed};

/// One file of a session. A session in a database has a path below the database's, which only its agent can open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "each agent makes it")]
pub struct SessionFile {
    /// Where it is.
    pub path: PathBuf,
    /// The [position](LineSource::position) of its end.
    pub end: u64,
    /// About how many bytes it takes to read it.
    pub bytes: u64,
    /// When it last changed.
    pub written_at: SystemTime,
}

/// Hands over the lines of one [`SessionFile`] as it grows, each once.
pub trait LineSource: Send {
    /// Hands over the lines that it has not handed over before, up to the position `until`.
    ///
    /// # Errors
    /// The file cannot be read. The next call tries again.
    fn read(&mut self, until: u64, each: &mut dyn FnMut(Line<'_>)) -> io::Result<()>;

    /// How far it has read: a number that grows with the file, such as a count of bytes.
    fn position(&self) -> u64;

    /// Whether the file no longer has what was read of it. A new source then reads it from its start.
    ///
    /// # Errors
    /// The file cannot be read.
    fn is_stale(&self) -> io::Result<bool> {
        Ok(false)
    }

    /// Hands over a last line that is not known to be whole.
    fn finish(&mut self, _each: &mut dyn FnMut(Line<'_>)) {}
}

/// The files at any depth below `folder` that are `wanted`, by name.
pub fn files_below(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<io::Result<SessionFile>> {
    let mut files = Vec::new();
    for path in paths_below(folder, wanted) {
        files.push(path.and_then(|path| {
            let about = path.metadata()?;
            Ok(SessionFile { path, end: about.len(), bytes: about.len(), written_at: about.modified()? })
        }));
    }
    files
}

/// The `.jsonl` and `.jsonl.zst` files at any depth below `folder`, by name.
pub(crate) fn json_lines_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    paths_below(folder, is_json_lines).flatten()
}

fn paths_below<F: Fn(&Path) -> bool>(folder: &Path, wanted: F) -> impl Iterator<Item = io::Result<PathBuf>> + use<F> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_map(move |entry| match entry {
        Ok(entry) if !entry.file_type().is_dir() && wanted(entry.path()) => Some(Ok(entry.into_path())),
        Ok(_) => None,
        Err(error) => Some(Err(io::Error::other(error))),
    })
}

/// Of a file that is there both plain and compressed, only the plain one counts.
pub(crate) fn is_json_lines(path: &Path) -> bool {
    if is_compressed(path) {
        let plain = path.with_extension("");
        return is_json_lines(&plain) && !plain.exists();
    }
    path.extension().is_some_and(|extension| extension == "jsonl")
}

/// The name of a file or a folder, without `.jsonl` and `.zst`.
pub(crate) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".zst").trim_end_matches(".jsonl").to_owned()
}
