//! Listing the files of sessions, and reading their lines.

mod cursor;
mod lines;
mod open;

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub(crate) use cursor::Cursor;
pub use lines::{Line, Lines, text_of};
use open::is_compressed;
pub(crate) use open::{first_line, open, read_start};
use walkdir::WalkDir;

/// One file of a session. A session in a database has a path below the database's, which only its agent can open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "each agent makes it")]
pub struct SessionFile {
    /// The file's path.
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
    /// Passes `each` the lines up to the position `until` that no earlier call has passed.
    ///
    /// # Errors
    /// The file cannot be read. The next call tries again.
    fn read(&mut self, until: u64, each: &mut dyn FnMut(Line<'_>)) -> io::Result<()>;

    /// How far it has read: a number that grows with the file, such as a count of bytes.
    fn position(&self) -> u64;

    /// Whether the file no longer holds what was read from it. If so, a new source must read it from its start.
    ///
    /// # Errors
    /// The file cannot be read.
    fn is_stale(&self) -> io::Result<bool> {
        Ok(false)
    }

    /// Passes on a last line that is not known to be complete.
    fn finish(&mut self, _each: &mut dyn FnMut(Line<'_>)) {}
}

/// The `wanted` files at any depth below `folder`, in the order of their names.
pub fn files_below(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<io::Result<SessionFile>> {
    paths_below(folder, wanted).map(|path| session_file(path?)).collect()
}

/// The `.jsonl` and `.jsonl.zst` files at any depth below `folder`, in the order of their names.
pub(crate) fn json_lines_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    paths_below(folder, is_json_lines).flatten()
}

/// Whether a file is `.jsonl` or `.jsonl.zst`. If it exists in both forms, only the plain one counts.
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

fn session_file(path: PathBuf) -> io::Result<SessionFile> {
    let metadata = path.metadata()?;
    Ok(SessionFile { path, end: metadata.len(), bytes: metadata.len(), written_at: metadata.modified()? })
}

fn paths_below<F: Fn(&Path) -> bool>(folder: &Path, wanted: F) -> impl Iterator<Item = io::Result<PathBuf>> + use<F> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_map(move |entry| match entry {
        Ok(entry) if !entry.file_type().is_dir() && wanted(entry.path()) => Some(Ok(entry.into_path())),
        Ok(_) => None,
        Err(error) => Some(Err(io::Error::other(error))),
    })
}
