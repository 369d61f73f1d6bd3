//! Opening the file for writing.

use std::path::{Path, PathBuf};

use redb::{Builder, Database, DatabaseError};

use crate::{OpenError, Options, error::Reason, migrate};

type Opener = Box<dyn FnMut(&Builder) -> Result<Database, DatabaseError> + Send>;

/// All that it takes to open one file, again and again.
pub(crate) struct StoreFile {
    pub(crate) path: PathBuf,
    pub(crate) options: Options,
    pub(crate) opener: Opener,
}

impl StoreFile {
    pub(crate) fn at(path: &Path, options: Options) -> Self {
        // Where the file was first found. Only the first opening may create it: if it vanishes later, an empty one in
        // its place would hide the loss.
        let mut found: Option<PathBuf> = None;
        let given = path.to_owned();
        let opener = move |builder: &Builder| match &found {
            Some(path) => builder.open(path),
            None => {
                let database = builder.create(&given)?;
                flush_name(found.insert(given.canonicalize()?))?;
                Ok(database)
            }
        };
        Self { path: path.to_owned(), options, opener: Box::new(opener) }
    }

    pub(crate) fn open(&mut self) -> Result<Database, OpenError> {
        let opened = (self.opener)(&builder(&self.options)).map_err(Reason::from).and_then(migrate::run);
        opened.map_err(|reason| OpenError::new(&self.path, reason))
    }
}

pub(crate) fn builder(options: &Options) -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(options.cache_bytes).set_repair_callback(|repair| {
        tracing::info!("the store was not closed cleanly; checking it: {:.0}%", repair.progress() * 100.0);
    });
    builder
}

/// A new file survives a power cut only once its folder is flushed too.
fn flush_name(path: &Path) -> std::io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => std::fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
