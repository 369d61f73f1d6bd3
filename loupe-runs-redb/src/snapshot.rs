//! Snapshots: of an open store, and of a file that must stay as it is.

use std::{fs::File, io, path::Path, sync::Arc};

use async_trait::async_trait;
use loupe_runs::store::{Key, Scan, Snapshot, SnapshotReader, StoreError, Stored};
use redb::{Database, ReadableDatabase, StorageBackend, backends::FileBackend};

use crate::{
    Options,
    disk::Part,
    error::{Reason, contained},
    file, log, migrate,
    reading::Reading,
    untouched::Untouched,
};

/// A closed file is opened to be read through, so few pages are needed twice.
const CACHE_BYTES: usize = 16 << 20;

struct Reader {
    reading: Arc<Reading>,
    // Declared last, so that it closes after the reading has ended.
    _own_file: Option<Database>,
}

pub(crate) fn of_reading(reading: Arc<Reading>) -> Snapshot {
    Snapshot::new(Reader { reading, _own_file: None })
}

pub(crate) fn of_file(path: &Path) -> Result<Snapshot, Reason> {
    let open =
        || Ok(file::builder(&Options::new().cache_bytes(CACHE_BYTES)).create_with_backend(Untouched::open(path)?)?);
    let database = contained::<_, Reason>(open)?;
    match migrate::format_of(&database.begin_read()?)? {
        0 => Err(Reason::Foreign),
        format => {
            let log = match File::open(Part::Log.beside(&path.canonicalize()?)) {
                Ok(file) => Some(FileBackend::new(file)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => return Err(error.into()),
            };
            contained(|| log::replay(&database, log.as_ref().map(|log| log as &dyn StorageBackend)))?;
            let reading = Arc::new(Reading::of(&database, format, &Arc::default())?);
            Ok(Snapshot::new(Reader { reading, _own_file: Some(database) }))
        }
    }
}

#[async_trait]
impl SnapshotReader for Reader {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        Ok(self.reading.get(keys).await?)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        Ok(self.reading.scan(scan).await?)
    }
}
