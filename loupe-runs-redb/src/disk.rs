//! The files of a store, behind a trait, so that tests can fill the disk and cut the power.

use std::{
    fmt::Debug,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use redb::{StorageBackend, backends::FileBackend};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// The redb file itself.
    Store,
    /// See [`log`](crate::log).
    Log,
    /// The log of a store that had this name before.
    OrphanedLog,
    /// See [`page_sums`](crate::page_sums).
    PageSums,
    /// The new file of a [`rewrite`](crate::rewrite), until it is whole.
    Draft,
}

pub(crate) type OpenFile = Box<dyn StorageBackend>;

pub(crate) trait Disk: Debug + Send + Sync {
    /// `None` where there is no such file.
    fn open(&self, part: Part) -> io::Result<Option<OpenFile>>;

    /// An empty file, whose name survives a power cut.
    fn create(&self, part: Part) -> io::Result<OpenFile>;

    /// A file that is absent is no error.
    fn remove(&self, part: Part) -> io::Result<()>;

    fn rename(&self, from: Part, to: Part) -> io::Result<()>;

    /// A new name survives a power cut only after this.
    fn flush_names(&self) -> io::Result<()>;
}

/// The store at a path, and the files beside it.
#[derive(Debug)]
pub(crate) struct FileSystem {
    pub(crate) store: PathBuf,
}

impl Part {
    pub(crate) fn beside(self, store: &Path) -> PathBuf {
        match self {
            Self::Store => store.to_owned(),
            Self::Log => store.with_added_extension("wal"),
            Self::OrphanedLog => store.with_added_extension("wal.orphaned"),
            Self::PageSums => store.with_added_extension("sums"),
            Self::Draft => store.with_added_extension("rewriting"),
        }
    }
}

impl Disk for FileSystem {
    fn open(&self, part: Part) -> io::Result<Option<OpenFile>> {
        match private().open(part.beside(&self.store)) {
            Ok(file) => Ok(Some(Box::new(FileBackend::new(file)))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// It has the mode and the owner of the store's file, as where root runs a command on a service's store.
    fn create(&self, part: Part) -> io::Result<OpenFile> {
        let (path, of_store) = (part.beside(&self.store), fs::metadata(&self.store)?);
        self.remove(part)?;
        let file = private().create_new(true).open(&path)?;
        file.set_permissions(of_store.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(&file, Some(of_store.uid()), Some(of_store.gid())).ok();
        }
        self.flush_names()?;
        Ok(Box::new(FileBackend::new(file)))
    }

    fn remove(&self, part: Part) -> io::Result<()> {
        match fs::remove_file(part.beside(&self.store)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn rename(&self, from: Part, to: Part) -> io::Result<()> {
        fs::rename(from.beside(&self.store), to.beside(&self.store))
    }

    fn flush_names(&self) -> io::Result<()> {
        match self.store.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

/// A file that is created with these is its user's alone: it holds all that the agents printed.
pub(crate) fn private() -> fs::OpenOptions {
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
