//! A file that redb may write to, and that never changes: the writes lie over it, in memory.
//!
//! redb reads a file that was not closed cleanly only after it has repaired it. Here the repair stays in memory.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    io,
    ops::{Bound, Range},
    path::Path,
};

use redb::{BackendError, StorageBackend, backends::FileBackend};

use crate::sync::Mutex;

const PAGE_BYTES: u64 = 4096;

#[derive(Debug)]
pub(crate) struct OverlayFile {
    file: FileBackend,
    changes: Mutex<Changes>,
}

/// What redb has done to the file.
#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the real file still shows. What was cut off reads as zeros once the length grows again.
    visible_length: u64,
    /// The pages that were written to, by their offsets.
    pages: BTreeMap<u64, Vec<u8>>,
}

impl OverlayFile {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let changes = Mutex::new(Changes { length, visible_length: length, pages: BTreeMap::new() });
        Ok(Self { file: FileBackend::new(file), changes })
    }

    /// Reads from the real file, with zeros for all beyond its `visible_length`.
    fn read_file(&self, visible_length: u64, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (visible, beyond) = out.split_at_mut(visible_length.saturating_sub(offset).min(out.len() as u64) as usize);
        beyond.fill(0);
        self.file.read(offset, visible)
    }
}

/// The bytes that one page has in common with a buffer that is read or written.
struct Overlap {
    /// The page's offset in the file.
    page: u64,
    in_page: Range<usize>,
    in_buffer: Range<usize>,
}

/// The overlap with each page that a buffer of `length` bytes at `offset` touches.
fn overlaps(offset: u64, length: usize) -> impl Iterator<Item = Overlap> {
    let buffer_end = offset + length as u64;
    let first_page = offset - offset % PAGE_BYTES;
    (first_page..buffer_end).step_by(PAGE_BYTES as usize).map(move |page| {
        let start = offset.max(page);
        let end = buffer_end.min(page + PAGE_BYTES);
        let relative_to = |base: u64| (start - base) as usize..(end - base) as usize;
        Overlap { page, in_page: relative_to(page), in_buffer: relative_to(offset) }
    })
}

impl StorageBackend for OverlayFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes.lock().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes.lock();
        if offset.saturating_add(out.len() as u64) > changes.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.read_file(changes.visible_length, offset, out)?;
        for Overlap { page, in_page, in_buffer } in overlaps(offset, out.len()) {
            if let Some(written) = changes.pages.get(&page) {
                out[in_buffer].copy_from_slice(&written[in_page]);
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let changes = &mut *self.changes.lock();
        for Overlap { page, in_page, in_buffer } in overlaps(offset, data.len()) {
            let written = match changes.pages.entry(page) {
                Entry::Occupied(written) => written.into_mut(),
                Entry::Vacant(unwritten) => {
                    let mut bytes = vec![0; PAGE_BYTES as usize];
                    self.read_file(changes.visible_length, page, &mut bytes)?;
                    unwritten.insert(bytes)
                }
            };
            written[in_page].copy_from_slice(&data[in_buffer]);
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut changes = self.changes.lock();
        changes.length = length;
        changes.visible_length = changes.visible_length.min(length);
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
