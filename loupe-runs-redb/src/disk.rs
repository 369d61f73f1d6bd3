//! The files of a store, behind a trait, so that tests can fill the disk and cut the power.

use std::{
    fmt::Debug,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use redb::{StorageBackend, backends::FileBackend};

/// The files that make up a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileKind {
    /// The redb file itself.
    Store,
    /// See [`log`](crate::log).
    Log,
    /// The log of a store that had this name before.
    OrphanedLog,
    /// See [`page_sums`](crate::page_sums).
    PageSums,
    /// The new file of a [`rewrite`](crate::rewrite), until it is whole.
    Rewritten,
}

pub(crate) type OpenFile = Box<dyn StorageBackend>;

/// Where the files of one store are.
pub(crate) trait Disk: Debug + Send + Sync {
    /// Opens a file for reading and writing; `None` where there is no such file.
    fn open(&self, kind: FileKind) -> io::Result<Option<OpenFile>>;

    /// Creates an empty file, in place of any other. Its name survives a power cut.
    fn create(&self, kind: FileKind) -> io::Result<OpenFile>;

    /// Deletes a file. One that is absent is no error.
    fn remove(&self, kind: FileKind) -> io::Result<()>;

    fn rename(&self, from: FileKind, to: FileKind) -> io::Result<()>;

    /// Flushes the files' folder. A new name survives a power cut only after this.
    fn sync_directory(&self) -> io::Result<()>;
}

/// The store at a path, and the files beside it.
#[derive(Debug)]
pub(crate) struct FileSystem {
    pub(crate) store: PathBuf,
}

impl FileKind {
    /// The path of this file, given that of the store.
    pub(crate) fn path_for(self, store: &Path) -> PathBuf {
        match self {
            Self::Store => store.to_owned(),
            Self::Log => store.with_added_extension("wal"),
            Self::OrphanedLog => store.with_added_extension("wal.orphaned"),
            Self::PageSums => store.with_added_extension("sums"),
            Self::Rewritten => store.with_added_extension("rewriting"),
        }
    }
}

impl Disk for FileSystem {
    fn open(&self, kind: FileKind) -> io::Result<Option<OpenFile>> {
        match private_options().open(kind.path_for(&self.store)) {
            Ok(file) => Ok(Some(Box::new(FileBackend::new(file)))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The new file gets the mode and the owner of the store's file, which matters where root runs a command on a
    /// service's store.
    fn create(&self, kind: FileKind) -> io::Result<OpenFile> {
        let path = kind.path_for(&self.store);
        let of_store = fs::metadata(&self.store)?;
        self.remove(kind)?;
        let file = private_options().create_new(true).open(&path)?;
        file.set_permissions(of_store.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(&file, Some(of_store.uid()), Some(of_store.gid()));
        }
        self.sync_directory()?;
        Ok(Box::new(FileBackend::new(file)))
    }

    fn remove(&self, kind: FileKind) -> io::Result<()> {
        match fs::remove_file(kind.path_for(&self.store)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn rename(&self, from: FileKind, to: FileKind) -> io::Result<()> {
        fs::rename(from.path_for(&self.store), to.path_for(&self.store))
    }

    fn sync_directory(&self) -> io::Result<()> {
        match self.store.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

/// Options for reading and writing. Only its user can read a file that they create, since it holds all that agents
/// print.
pub(crate) fn private_options() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

pub(crate) fn read_all(file: &dyn StorageBackend) -> Result<Vec<u8>, redb::BackendError> {
    let mut bytes = vec![0; file.len()? as usize];
    file.read(0, &mut bytes)?;
    Ok(bytes)
}
