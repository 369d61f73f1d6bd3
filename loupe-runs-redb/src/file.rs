//! Opening the store's file for writing: at the start, and again after a failure.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::store::StoreError;
use redb::{Builder, CompactionMode, Database, ReadableDatabase, ReadableTable, StorageError};

use crate::{
    OpenError, Options,
    committer::Committer,
    disk::{Disk, FileKind, FileSystem, OpenFile, private_options},
    error::{Fault, Reason, catch_panic},
    format::{META, META_FREED_BYTES},
    log, migrate,
    page_sums::{CheckedFile, PageSums},
};

/// A smaller file is never compacted.
const MIN_BYTES_TO_COMPACT: u64 = 4 << 20;
/// A smaller file is checked as a whole at each start, which takes under a fifth of a second.
const MIN_BYTES_TO_SAVE_SUMS: u64 = 32 << 20;

/// All that it takes to open one store's file, any number of times.
pub(crate) struct StoreFile {
    pub(crate) path: PathBuf,
    pub(crate) options: Options,
    pub(crate) disk: Arc<dyn Disk>,
    /// The size from which the file's [page sums](crate::page_sums) are saved.
    pub(crate) min_bytes_to_save_sums: u64,
}

/// A file that redb has opened.
pub(crate) struct Opened {
    pub(crate) database: Database,
    /// `None` where the file's pages go unchecked.
    pub(crate) sums: Option<PageSums>,
}

impl StoreFile {
    /// Creates an empty file where there is none. Nothing else does: if the file vanishes later, an empty one in its
    /// place would hide the loss.
    pub(crate) fn at(path: &Path, options: Options) -> Result<Self, OpenError> {
        let disk = create_if_absent(path).map_err(|cause| OpenError::new(path, cause))?;
        let path = disk.store.clone();
        Ok(Self { path, options, disk: Arc::new(disk), min_bytes_to_save_sums: MIN_BYTES_TO_SAVE_SUMS })
    }

    /// The first opening. It goes by the saved page sums where it can, and compacts a large file that is mostly free,
    /// as after a sweep. A compaction is possible only now, while nobody reads the file.
    pub(crate) fn open_at_start(&self) -> Result<Committer, OpenError> {
        let (prepared, was_read_whole) = match catch_panic(|| self.open_by_saved_sums()) {
            Ok(Some(opened)) => (catch_panic(|| self.prepare(opened)), false),
            Ok(None) | Err(_) => (catch_panic(|| self.prepare(self.open_checked(self.open_file()?)?)), true),
        };
        let mut committer = prepared.map_err(|reason| OpenError::new(&self.path, reason))?;

        let length = self.path.metadata().map_or(0, |file| file.len());
        if self.options.quick_repair || length < MIN_BYTES_TO_COMPACT {
            return Ok(committer);
        }
        match catch_panic(|| compact_if_mostly_free(&mut committer, length, was_read_whole)) {
            Ok(()) => Ok(committer),
            Err(fault) => {
                tracing::warn!("the store's file keeps its size: {}", StoreError::from(fault));
                drop(committer);
                self.reopen()
            }
        }
    }

    /// An opening after a failure. That may have been a damaged page, so it does not go by the saved page sums.
    pub(crate) fn reopen(&self) -> Result<Committer, OpenError> {
        let reason = match catch_panic(|| self.try_reopen()) {
            Ok(committer) => return Ok(committer),
            Err(reason) => reason,
        };
        if matches!(reason, Reason::Damaged(_)) {
            // The next start must check the whole file too.
            let _ = self.disk.remove(FileKind::PageSums);
        }
        Err(OpenError::new(&self.path, reason))
    }

    /// Opens `file` with redb's check of all of it, from which the page sums are learned. With
    /// [`Options::quick_repair`] there is no check, and there are no sums.
    pub(crate) fn open_checked(&self, file: OpenFile) -> Result<Opened, Fault> {
        let sums = if self.options.quick_repair { None } else { Some(PageSums::to_learn()) };
        let database = builder(&self.options).create_with_backend(CheckedFile { file, sums: sums.clone() })?;
        if let Some(sums) = &sums {
            sums.begin_checking();
        }
        Ok(Opened { database, sums })
    }

    /// The committer for a file that has the store's name, and is of this release's format.
    pub(crate) fn committer_of(&self, Opened { database, sums }: Opened, needs_log: bool) -> Committer {
        if let Some(sums) = &sums {
            sums.save_on(Arc::clone(&self.disk), self.min_bytes_to_save_sums);
        }
        Committer::new(database, sums, Arc::clone(&self.disk), needs_log)
    }

    fn try_reopen(&self) -> Result<Committer, Reason> {
        if self.open_file()?.len().map_err(StorageError::from)? == 0 {
            return Err(Reason::Damaged("it has become empty".to_owned()));
        }
        // The failure may have been in giving a rewritten file its name.
        self.disk.sync_directory()?;
        self.prepare(self.open_checked(self.open_file()?)?)
    }

    /// Opens the file without reading it whole; `None` where it has no saved sums. It fails where the sums are of
    /// another state of the file, or where redb would have to repair the file.
    fn open_by_saved_sums(&self) -> Result<Option<Opened>, Fault> {
        let file = self.open_file()?;
        if self.options.quick_repair || file.len().map_err(StorageError::from)? < self.min_bytes_to_save_sums.max(1) {
            return Ok(None);
        }
        let Some(sums) = PageSums::load(&*self.disk) else { return Ok(None) };

        let mut builder = builder(&self.options);
        builder.set_check_integrity_on_open(false).set_repair_callback(|repair| repair.abort());
        let database = builder.create_with_backend(CheckedFile { file, sums: Some(sums.clone()) })?;
        Ok(Some(Opened { database, sums: Some(sums) }))
    }

    fn open_file(&self) -> io::Result<OpenFile> {
        self.disk.open(FileKind::Store)?.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Migrates an opened file, replays its log, and clears away what a crash has left beside it.
    fn prepare(&self, opened: Opened) -> Result<Committer, Reason> {
        migrate::run(&opened.database)?;

        let log = self.disk.open(FileKind::Log)?;
        if let Some(log) = &log {
            // The log's last frame may have missed its flush, and readers are about to see it.
            log.sync_data().map_err(StorageError::from)?;
        }
        let needs_log = log::replay(&opened.database, log.as_deref())?;

        // These files may hold data that was to be erased.
        let _ = self.disk.remove(FileKind::Rewritten);
        if let Some(log) = log
            && !needs_log
        {
            self.discard_log(&log, &opened.database)?;
        }
        Ok(self.committer_of(opened, needs_log))
    }

    /// Deletes a log that the store does not need. One with the commits of another store is kept under another name.
    fn discard_log(&self, log: &OpenFile, database: &Database) -> Result<(), Fault> {
        if log::is_of_another_store(log.as_ref(), database)? {
            let kept = FileKind::OrphanedLog.path_for(&self.path);
            tracing::warn!("the log of a store that was moved or replaced is kept as {}", kept.display());
            self.disk.rename(FileKind::Log, FileKind::OrphanedLog)?;
        } else {
            let _ = self.disk.remove(FileKind::Log);
        }
        Ok(())
    }
}

pub(crate) fn builder(options: &Options) -> Builder {
    let mut builder = Builder::new();
    // Otherwise redb trusts a file that was closed cleanly, and serves its damage as data.
    builder.set_check_integrity_on_open(!options.quick_repair).set_cache_size(options.cache_bytes);
    builder.set_repair_callback(|repair| tracing::debug!("checking the store: {:.0}%", repair.progress() * 100.0));
    builder
}

fn create_if_absent(path: &Path) -> io::Result<FileSystem> {
    private_options().create(true).open(path)?;
    let disk = FileSystem { store: path.canonicalize()? };
    disk.sync_directory()?;
    Ok(disk)
}

/// Compacts a file of `length` bytes if over two thirds of it are free.
///
/// Measuring that reads the whole file. So a start that has not read it whole anyway measures only after much was
/// deleted.
fn compact_if_mostly_free(committer: &mut Committer, length: u64, was_read_whole: bool) -> Result<(), Fault> {
    let was_much_freed = freed_bytes(&committer.database)? > length / 16;
    if !was_read_whole && !was_much_freed {
        return Ok(());
    }

    committer.checkpoint_log()?;
    let write = committer.database.begin_write()?;
    let stats = write.stats()?;
    write.abort()?;

    // redb doubles a file as it grows, so up to half of one is free in any case.
    let used_bytes = stats.allocated_pages() * stats.page_size() as u64;
    if used_bytes < length / 3 {
        tracing::info!("giving back the free room of the store's file");
        committer.database.compact(CompactionMode::Balanced).map_err(io::Error::other)?;
    }
    committer.reset_freed_bytes()
}

fn freed_bytes(database: &Database) -> Result<u64, Fault> {
    let meta = database.begin_read()?.open_table(META)?;
    Ok(meta.get(META_FREED_BYTES)?.map_or(0, |bytes| bytes.value().unsigned_abs()))
}
