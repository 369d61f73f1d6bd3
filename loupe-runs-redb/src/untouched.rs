//! A file that redb may write to, and that never changes.
//!
//! redb reads a file that was not closed cleanly only after it has repaired it. Here the repair stays in memory.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    io,
    ops::{Bound, Range},
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use redb::{BackendError, StorageBackend, backends::FileBackend};

const PAGE: u64 = 4096;

#[derive(Debug)]
pub(crate) struct Untouched {
    file: FileBackend,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the file still shows. What was cut off reads as zeros once the length grows again.
    shown: u64,
    /// The pages that were written to, by their offsets.
    pages: BTreeMap<u64, Vec<u8>>,
}

impl Untouched {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let changes = Mutex::new(Changes { length, shown: length, pages: BTreeMap::new() });
        Ok(Self { file: FileBackend::new(file), changes })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_file(&self, shown: u64, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (held, beyond) = out.split_at_mut(shown.saturating_sub(offset).min(out.len() as u64) as usize);
        beyond.fill(0);
        self.file.read(offset, held)
    }
}

/// For each page that `length` bytes at `offset` touch: its offset, their place in it, and its place among them.
fn pages(offset: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let end = offset + length as u64;
    (offset - offset % PAGE..end).step_by(PAGE as usize).map(move |page| {
        let within = |start: u64| (offset.max(page) - start) as usize..(end.min(page + PAGE) - start) as usize;
        (page, within(page), within(offset))
    })
}

impl StorageBackend for Untouched {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes();
        if offset.saturating_add(out.len() as u64) > changes.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.read_file(changes.shown, offset, out)?;
        for (page, in_page, in_out) in pages(offset, out.len()) {
            if let Some(written) = changes.pages.get(&page) {
                out[in_out].copy_from_slice(&written[in_page]);
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let changes = &mut *self.changes();
        for (page, in_page, in_data) in pages(offset, data.len()) {
            let written = match changes.pages.entry(page) {
                Entry::Occupied(written) => written.into_mut(),
                Entry::Vacant(unwritten) => {
                    let mut bytes = vec![0; PAGE as usize];
                    self.read_file(changes.shown, page, &mut bytes)?;
                    unwritten.insert(bytes)
                }
            };
            written[in_page].copy_from_slice(&data[in_data]);
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut changes = self.changes();
        (changes.length, changes.shown) = (length, changes.shown.min(length));
        changes.pages.split_off(&length);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }

    // A reader's locks are enough to keep a writer away, and are all that a file opened for reading can take.

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.try_lock_shared_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.file.lock_shared_range(start, end)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.file.lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.query_lock_range(start, end)
    }
}
