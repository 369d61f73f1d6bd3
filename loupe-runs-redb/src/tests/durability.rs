//! The core's duties of a store whose data outlives it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::{
    async_trait,
    store::{Store, Stored},
    testkit::DurableFixture,
};
use redb::ReadableTable;
use tempfile::TempDir;

use super::edit;
use crate::{RedbStore, format};

struct Folder(TempDir);

impl Folder {
    fn file(&self) -> PathBuf {
        self.0.path().join("runs.redb")
    }
}

fn open(file: &Path) -> Result<Arc<dyn Store>, String> {
    Ok(Arc::new(RedbStore::open(file).map_err(|refusal| refusal.to_string())?))
}

#[async_trait]
impl DurableFixture for Folder {
    async fn open(&self) -> Result<Arc<dyn Store>, String> {
        open(&self.file())
    }

    async fn open_as_after_a_kill(&self) -> Result<Arc<dyn Store>, String> {
        let copy = self.0.path().join("killed.redb");
        // A few commits do not make the store busy, so it has no log.
        fs::copy(self.file(), &copy).unwrap();
        open(&copy)
    }

    async fn set_format(&self, number: u32) {
        edit(&self.file(), |write| {
            write.open_table(format::META).unwrap().insert(format::META_FORMAT, i64::from(number)).unwrap();
        });
    }

    async fn damage(&self, stored: &Stored) {
        edit(&self.file(), |write| {
            let mut rows = write.open_table(format::rows_of(stored.record.table())).unwrap();
            let start = rows.get(stored.sequence).unwrap().unwrap().value()[..50].to_vec();
            rows.insert(stored.sequence, start.as_slice()).unwrap();
        });
    }

    async fn bytes_of_files(&self) -> Vec<u8> {
        let files = fs::read_dir(self.0.path()).unwrap();
        files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
    }
}

async fn fresh() -> Option<Folder> {
    Some(Folder(tempfile::tempdir().unwrap()))
}

loupe_runs::durability_suite!(fresh);
