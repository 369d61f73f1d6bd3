//! Snapshots: of an open store, and of a file that must stay as it is.

use std::{fs::File, io, path::Path, sync::Arc};

use async_trait::async_trait;
use loupe_runs::store::{Key, Scan, Snapshot, SnapshotReader, StoreError, Stored};
use redb::{Database, ReadableDatabase, backends::FileBackend};

use crate::{
    Options,
    disk::{FileKind, OpenFile},
    error::{Reason, catch_panic},
    file, log,
    migrate::{self, EMPTY_FILE},
    overlay::OverlayFile,
    reader::{Reader, RetiredFile},
};

/// The cache for a closed file. Such a file is opened to be read through, so few of its pages are needed twice.
const CACHE_BYTES: usize = 16 << 20;

/// A snapshot of an open store.
pub(crate) fn of_reader(reader: Arc<Reader>) -> Snapshot {
    Snapshot::new(RedbSnapshot { reader, _own_file: None })
}

/// A snapshot of a closed file, with the commits in its log. It changes neither file.
pub(crate) fn of_file(path: &Path) -> Result<Snapshot, Reason> {
    let database = catch_panic(|| open_unchanged(path))?;
    let format = migrate::format_of(&database.begin_read()?)?;
    if format == EMPTY_FILE {
        return Err(Reason::Foreign);
    }

    let log = open_log(path)?;
    catch_panic(|| log::replay(&database, log.as_deref()))?;
    let reader = Arc::new(Reader::open(&database, format, &RetiredFile::default())?);
    Ok(Snapshot::new(RedbSnapshot { reader, _own_file: Some(database) }))
}

fn open_unchanged(path: &Path) -> Result<Database, Reason> {
    let options = Options::new().cache_bytes(CACHE_BYTES);
    Ok(file::builder(&options).create_with_backend(OverlayFile::open(path)?)?)
}

/// Opens the log of the store at `path` for reading, if it has one.
fn open_log(path: &Path) -> io::Result<Option<OpenFile>> {
    match File::open(FileKind::Log.path_for(&path.canonicalize()?)) {
        Ok(file) => Ok(Some(Box::new(FileBackend::new(file)))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

struct RedbSnapshot {
    reader: Arc<Reader>,
    // Declared last, so that the file closes after the reader is dropped.
    _own_file: Option<Database>,
}

#[async_trait]
impl SnapshotReader for RedbSnapshot {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        Ok(self.reader.get(keys).await?)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        Ok(self.reader.scan(scan).await?)
    }
}
