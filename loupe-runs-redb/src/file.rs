//! Opening the file for writing.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use loupe_runs::store::StoreError;
use redb::{Builder, CompactionMode, Database, DatabaseError};

use crate::{
    OpenError, Options,
    error::{Fault, Reason, contained},
    migrate,
};

const WORTH_SHRINKING: u64 = 4 << 20;

type Opener = Box<dyn FnMut(&Builder) -> Result<Database, DatabaseError> + Send>;

/// All that it takes to open one file, again and again.
pub(crate) struct StoreFile {
    pub(crate) path: PathBuf,
    pub(crate) options: Options,
    pub(crate) opener: Opener,
}

impl StoreFile {
    pub(crate) fn at(path: &Path, options: Options) -> Result<Self, OpenError> {
        // Only now may it be created: if it vanishes later, an empty one in its place would hide the loss.
        let create = || {
            private().create(true).open(path)?;
            let found = path.canonicalize()?;
            flush_name(&found).map(|()| found)
        };
        let found = create().map_err(|cause| OpenError::new(path, cause))?;
        let path = found.clone();
        let mut may_be_new = true;
        let opener = move |builder: &Builder| {
            if std::mem::take(&mut may_be_new) { builder.create(&found) } else { builder.open(&found) }
        };
        Ok(Self { path, options, opener: Box::new(opener) })
    }

    pub(crate) fn open(&mut self) -> Result<Database, OpenError> {
        let open = || (self.opener)(&builder(&self.options)).map_err(Reason::from).and_then(migrate::run);
        contained(open).map_err(|reason| OpenError::new(&self.path, reason))
    }

    /// Also gives the room back where most of a large file is free, as after a sweep. That needs the file alone, so it
    /// is for the start.
    pub(crate) fn open_and_shrink(&mut self) -> Result<Database, OpenError> {
        let mut database = self.open()?;
        let length = self.path.metadata().map_or(0, |file| file.len());
        if self.options.quick_repair || length < WORTH_SHRINKING {
            return Ok(database);
        }
        match contained(|| shrink(&mut database, length)) {
            Ok(()) => Ok(database),
            Err(fault) => {
                tracing::warn!("the store's file keeps its size: {}", StoreError::from(fault));
                drop(database);
                self.open()
            }
        }
    }
}

fn shrink(database: &mut Database, length: u64) -> Result<(), Fault> {
    let write = database.begin_write()?;
    let stats = write.stats()?;
    write.abort()?;
    // redb doubles a file as it grows, so up to half of one is free in any case.
    if stats.allocated_pages() * (stats.page_size() as u64) < length / 3 {
        tracing::info!("giving back the free room of the store's file");
        database.compact(CompactionMode::Balanced).map_err(io::Error::other)?;
    }
    Ok(())
}

pub(crate) fn builder(options: &Options) -> Builder {
    let mut builder = Builder::new();
    // Otherwise redb trusts a file that was closed cleanly, and serves its damage as data.
    builder.set_check_integrity_on_open(!options.quick_repair).set_cache_size(options.cache_bytes);
    builder.set_repair_callback(|repair| tracing::debug!("checking the store: {:.0}%", repair.progress() * 100.0));
    builder
}

/// A file that is created with these is its user's alone: it holds all that the agents printed.
pub(crate) fn private() -> std::fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// A new name survives a power cut only once its folder is flushed too.
pub(crate) fn flush_name(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
