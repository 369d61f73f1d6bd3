//! The files that agents keep, as their readers see them.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use super::{Line, Lines, text_of};

/// Reads files that grow, each from where it last ended. A file that is missing has no lines yet.
#[derive(Debug, Default)]
pub struct Files {
    read: HashMap<PathBuf, (u64, Lines)>,
    has_ended: bool,
    warnings: BTreeSet<String>,
}

impl Files {
    /// Hands over each whole line of `path` that it has not handed over before.
    pub fn new_lines(&mut self, path: &Path, mut each: impl FnMut(&str)) {
        let (offset, lines) = self.read.entry(path.to_owned()).or_default();
        let mut take = |line: Line<'_>| match line {
            Line::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
            Line::Whole(bytes) => each(&text_of(bytes)),
            Line::TooLong => {
                self.warnings.insert(format!("{} has a line of over 4 MiB, which is skipped", path.display()));
            }
        };
        let read = open(path).and_then(|mut file| {
            if file.metadata()?.len() < *offset {
                (*offset, *lines) = Default::default();
            }
            file.seek(SeekFrom::Start(*offset))?;
            let mut buffer = vec![0; 64 << 10];
            while let length @ 1.. = file.read(&mut buffer)? {
                *offset += length as u64;
                lines.push(&buffer[..length], &mut take);
            }
            Ok(())
        });
        if self.has_ended {
            lines.finish(take);
        }
        if let Some(cause) = read.err().filter(|cause| cause.kind() != io::ErrorKind::NotFound) {
            self.warnings.insert(format!("cannot read {}: {cause}", path.display()));
        }
    }

    /// The first 64 KiB of a file.
    pub fn beginning(&self, path: &Path) -> Option<String> {
        let mut bytes = Vec::new();
        open(path).ok()?.take(64 << 10).read_to_end(&mut bytes).ok()?;
        Some(text_of(&bytes).into_owned())
    }

    /// What a folder holds, by name.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort_unstable();
        paths
    }

    /// The files in a folder and in its folders, down to `depth` levels in all, by name.
    pub fn below(&self, folder: &Path, depth: u8) -> Vec<PathBuf> {
        let within = |path: PathBuf| if self.exists(&path) { vec![path] } else { self.below(&path, depth - 1) };
        if depth == 0 { Vec::new() } else { self.list(folder).into_iter().flat_map(within).collect() }
    }

    /// Makes all lines of a file new again.
    pub fn rewind(&mut self, path: &Path) {
        self.read.remove(path);
    }

    /// Whether there is a file at `path`.
    pub fn exists(&self, path: &Path) -> bool {
        path.is_file()
    }

    /// Says that nothing more is written, so that a last line without a line feed is read too.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// What could not be read.
    pub fn warnings(&self) -> &BTreeSet<String> {
        &self.warnings
    }
}

/// Opening a named pipe would wait for ever.
pub(super) fn open(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() { File::open(path) } else { Err(io::Error::other("it is no plain file")) }
}
