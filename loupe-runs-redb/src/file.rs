//! Opening the file for writing.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::store::StoreError;
use redb::{Builder, CompactionMode, Database, ReadableDatabase, ReadableTable};

use crate::{
    OpenError, Options,
    committer::Committer,
    disk::{Disk, FileSystem, OpenFile, Part, private},
    error::{Fault, Reason, contained},
    format::{META, META_FREED_BYTES},
    log, migrate,
    page_sums::{CheckedFile, PageSums},
};

const WORTH_SHRINKING: u64 = 4 << 20;
/// A smaller file is checked as a whole at each start, which takes under a fifth of a second.
const WORTH_SAVED_SUMS: u64 = 32 << 20;

/// All that it takes to open one file, again and again.
pub(crate) struct StoreFile {
    pub(crate) path: PathBuf,
    pub(crate) options: Options,
    pub(crate) disk: Arc<dyn Disk>,
    /// The size from which the file's [page sums](crate::page_sums) are saved.
    pub(crate) worth_saved_sums: u64,
}

impl StoreFile {
    pub(crate) fn at(path: &Path, options: Options) -> Result<Self, OpenError> {
        // Only now may it be created: if it vanishes later, an empty one in its place would hide the loss.
        let create = || {
            private().create(true).open(path)?;
            let disk = FileSystem { store: path.canonicalize()? };
            disk.flush_names().map(|()| disk)
        };
        let disk = create().map_err(|cause| OpenError::new(path, cause))?;
        Ok(Self { path: disk.store.clone(), options, disk: Arc::new(disk), worth_saved_sums: WORTH_SAVED_SUMS })
    }

    /// The first opening. It goes by the saved page sums where it can, and gives the room back where most of a large
    /// file is free, as after a sweep. That needs the file alone.
    pub(crate) fn open_at_start(&self) -> Result<Committer, OpenError> {
        let by_saved_sums = contained(|| self.open_by_saved_sums()).ok().flatten();
        let was_read_whole = by_saved_sums.is_none();
        let opened = match by_saved_sums {
            Some(opened) => contained(|| self.make_ready(opened)),
            None => contained(|| self.make_ready(self.open_whole()?)),
        };
        let mut committer = opened.map_err(|reason| OpenError::new(&self.path, reason))?;

        let length = self.path.metadata().map_or(0, |file| file.len());
        if self.options.quick_repair || length < WORTH_SHRINKING {
            return Ok(committer);
        }
        match contained(|| shrink(&mut committer, length, was_read_whole)) {
            Ok(()) => Ok(committer),
            Err(fault) => {
                tracing::warn!("the store's file keeps its size: {}", StoreError::from(fault));
                drop(committer);
                self.open_again()
            }
        }
    }

    /// An opening after a failure, which may have been a damaged page.
    pub(crate) fn open_again(&self) -> Result<Committer, OpenError> {
        let open = || {
            if self.open_file()?.len().map_err(redb::StorageError::from)? == 0 {
                return Err(Reason::Damaged("it has become empty".to_owned()));
            }
            // The failure may have been in giving a rewritten file its name.
            self.disk.flush_names()?;
            self.make_ready(self.open_whole()?)
        };
        contained(open).map_err(|reason| {
            if matches!(reason, Reason::Damaged(_)) {
                // The next start must not take the file on trust.
                self.disk.remove(Part::PageSums).ok();
            }
            OpenError::new(&self.path, reason)
        })
    }

    /// Has redb check all of `file`, unless the host takes it on trust.
    pub(crate) fn open_whole_of(&self, file: OpenFile) -> Result<Opened, Fault> {
        let sums = if self.options.quick_repair { None } else { Some(PageSums::to_learn()) };
        let database = builder(&self.options).create_with_backend(CheckedFile { file, sums: sums.clone() })?;
        if let Some(sums) = &sums {
            sums.begin_checking();
        }
        Ok(Opened { database, sums })
    }

    /// For a file that has the store's name, and is of this release's format.
    pub(crate) fn committer_of(&self, Opened { database, sums }: Opened, needs_log: bool) -> Committer {
        if let Some(sums) = &sums {
            sums.save_on(Arc::clone(&self.disk), self.worth_saved_sums);
        }
        Committer::new(database, sums, Arc::clone(&self.disk), needs_log)
    }

    fn open_whole(&self) -> Result<Opened, Fault> {
        self.open_whole_of(self.open_file()?)
    }

    /// It fails where the sums are of another state of the file, or redb would have to repair that.
    fn open_by_saved_sums(&self) -> Result<Option<Opened>, Fault> {
        let file = self.open_file()?;
        if self.options.quick_repair || file.len().map_err(redb::StorageError::from)? < self.worth_saved_sums.max(1) {
            return Ok(None);
        }
        let Some(sums) = PageSums::load(&*self.disk) else { return Ok(None) };
        let mut builder = builder(&self.options);
        builder.set_check_integrity_on_open(false).set_repair_callback(|repair| repair.abort());
        let database = builder.create_with_backend(CheckedFile { file, sums: Some(sums.clone()) })?;
        Ok(Some(Opened { database, sums: Some(sums) }))
    }

    fn open_file(&self) -> io::Result<OpenFile> {
        self.disk.open(Part::Store)?.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn make_ready(&self, Opened { database, sums }: Opened) -> Result<Committer, Reason> {
        let database = migrate::run(database)?;
        let log = self.disk.open(Part::Log)?;
        if let Some(log) = &log {
            // Its last frame may have missed its flush, and is about to be seen by readers.
            log.sync_data().map_err(redb::StorageError::from)?;
        }
        let needs_log = log::replay(&database, log.as_deref())?;
        // A crash may have left these, with what was to be erased.
        self.disk.remove(Part::Draft).ok();
        match log {
            Some(log) if !needs_log && log::is_of_another_store(&*log, &database)? => {
                let kept = Part::OrphanedLog.beside(&self.path);
                tracing::warn!("the log of a store that was moved or replaced is kept as {}", kept.display());
                self.disk.rename(Part::Log, Part::OrphanedLog)?;
            }
            Some(_) if !needs_log => drop(self.disk.remove(Part::Log)),
            _ => {}
        }
        Ok(self.committer_of(Opened { database, sums }, needs_log))
    }
}

/// A file that redb has opened.
pub(crate) struct Opened {
    pub(crate) database: Database,
    pub(crate) sums: Option<PageSums>,
}

/// Measuring reads the whole file. So a start that has not done that anyway measures only after much was deleted.
fn shrink(committer: &mut Committer, length: u64, was_read_whole: bool) -> Result<(), Fault> {
    let freed = committer.database.begin_read()?.open_table(META)?.get(META_FREED_BYTES)?.map_or(0, |it| it.value());
    let was_much_freed = freed.unsigned_abs() > length / 16;
    if !was_read_whole && !was_much_freed {
        return Ok(());
    }
    committer.do_without_log()?;
    let write = committer.database.begin_write()?;
    let stats = write.stats()?;
    write.abort()?;
    // redb doubles a file as it grows, so up to half of one is free in any case.
    if stats.allocated_pages() * (stats.page_size() as u64) < length / 3 {
        tracing::info!("giving back the free room of the store's file");
        committer.database.compact(CompactionMode::Balanced).map_err(io::Error::other)?;
    }
    committer.note_measured()
}

pub(crate) fn builder(options: &Options) -> Builder {
    let mut builder = Builder::new();
    // Otherwise redb trusts a file that was closed cleanly, and serves its damage as data.
    builder.set_check_integrity_on_open(!options.quick_repair).set_cache_size(options.cache_bytes);
    builder.set_repair_callback(|repair| tracing::debug!("checking the store: {:.0}%", repair.progress() * 100.0));
    builder
}
