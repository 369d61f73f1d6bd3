//! The backend through which redb reads and writes the store's file, and which keeps and checks its page sums.

use std::ops::Bound;

use redb::{BackendError, StorageBackend};

use super::{DamagedPage, PAGE_BYTES, PageSums, Stage, sum_of};
use crate::disk::OpenFile;

/// The store's file as redb sees it. Beyond its header, redb reads and writes whole pages.
#[derive(Debug)]
pub(crate) struct CheckedFile {
    pub(crate) file: OpenFile,
    /// `None` where the file's pages go unchecked.
    pub(crate) sums: Option<PageSums>,
}

impl CheckedFile {
    fn first_page(&self) -> Result<Vec<u8>, BackendError> {
        let mut page = vec![0; PAGE_BYTES];
        self.file.read(0, &mut page)?;
        Ok(page)
    }

    /// Fails where the sums were loaded, and are of another state of the file.
    fn check_first_page(&self, sums: &PageSums) -> Result<(), BackendError> {
        let mut state = sums.0.lock();
        if state.stage == Stage::Loaded {
            if !state.matches_first_page(sum_of(&self.first_page()?)) {
                return Err(DamagedPage(0).into());
            }
            state.stage = Stage::Checking;
        }
        Ok(())
    }

    /// Saves the sums so that they fit the file both before and after `data` is written at `offset` of its first page.
    fn save_before_writing_header(&self, sums: &PageSums, offset: usize, data: &[u8]) -> Result<(), BackendError> {
        let mut state = sums.0.lock();
        if !state.is_worth_saving() {
            return Ok(());
        }
        let mut page = self.first_page()?;
        let before = sum_of(&page);
        page.splice(offset..PAGE_BYTES.min(offset + data.len()), data.iter().copied());
        state.save(before, sum_of(&page))
    }
}

impl StorageBackend for CheckedFile {
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file.read(offset, out)?;
        let Some(sums) = &self.sums else { return Ok(()) };
        let start_page = offset as usize / PAGE_BYTES;
        if start_page == 0 {
            return self.check_first_page(sums);
        }

        for (page, bytes) in (start_page..).zip(out.chunks(PAGE_BYTES)) {
            let sum = sum_of(bytes);
            let mut state = sums.0.lock();
            if state.stage == Stage::Learning {
                state.set(page, sum);
            } else if state.get(page) != sum {
                return Err(DamagedPage(page).into());
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let Some(sums) = &self.sums else { return self.file.write(offset, data) };
        let start_page = offset as usize / PAGE_BYTES;
        if start_page > 0 {
            for (page, bytes) in (start_page..).zip(data.chunks(PAGE_BYTES)) {
                let sum = sum_of(bytes);
                sums.0.lock().set(page, sum);
            }
        } else if let Err(error) = self.save_before_writing_header(sums, offset as usize, data) {
            tracing::debug!("the next start checks the whole store, since its sums cannot be saved: {error}");
        }
        self.file.write(offset, data)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.file.set_len(length)?;
        if let Some(sums) = &self.sums {
            sums.0.lock().truncate(length as usize / PAGE_BYTES);
        }
        Ok(())
    }

    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.file.sync_data()
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.file.lock_range(start, end)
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
