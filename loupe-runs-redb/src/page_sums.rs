//! A checksum of each page of the file, by which every read from it is checked.
//!
//! redb has sums of its own, but checks them only by reading the whole file as it opens. For a large file that takes
//! seconds. So a large file's sums are kept in `FILE.sums`, and a start that finds them there reads nothing ahead.
//!
//! That file is only a cache, and is never flushed. Where it is missing, torn or of another state of the store, redb
//! checks the whole store, and the sums are learned from what it reads.
//!
//! | Bytes | What, each a CRC-32 in little-endian order |
//! |---|---|
//! | 4 | The sum of all that follows |
//! | 4 and 4 | The sums of the store's first page, before and after the last write to it |
//! | 4 each | The sum of each later page, or 0 where it is not known |
//!
//! The first page holds redb's header, which names the last commit. The sums are saved just before each write to it, so
//! they fit the store whether or not a kill lets that write happen.

use std::{
    collections::BTreeSet,
    io,
    ops::Bound,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use redb::{BackendError, StorageBackend};

use crate::disk::{Disk, OpenFile, Part, read_all};

const PAGE: usize = 4096;
const UNKNOWN: Sum = [0; 4];
/// The sum of the rest, and the two of the first page.
const LEADING_SUMS: usize = 3;
const SUMS_IN_A_BLOCK: usize = 1024;

type Sum = [u8; 4];

/// A page is not as it was written.
#[derive(Debug, thiserror::Error)]
#[error("page {0} of its file does not match its checksum")]
pub(crate) struct DamagedPage(usize);

/// The sums of one open file. Clones share them.
#[derive(Debug, Clone)]
pub(crate) struct PageSums(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    /// As they are saved.
    sums: Vec<Sum>,
    stage: Stage,
    /// The blocks of `sums` that have changed since they were saved.
    unsaved_blocks: BTreeSet<usize>,
    home: Option<Home>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    /// redb checks what it reads, so a read teaches a page's sum.
    Learning,
    /// They were saved, and may be of another state of the store.
    Loaded,
    Checking,
}

/// Where the sums are saved, once the store has `least_bytes`.
#[derive(Debug)]
struct Home {
    disk: Arc<dyn Disk>,
    least_bytes: u64,
    file: Option<OpenFile>,
}

impl PageSums {
    /// For a file that redb is about to check as a whole.
    pub(crate) fn to_learn() -> Self {
        Self::new(vec![UNKNOWN; LEADING_SUMS], Stage::Learning)
    }

    /// Those that are saved on `disk`, if they are whole.
    pub(crate) fn load(disk: &dyn Disk) -> Option<Self> {
        let bytes = read_all(&*disk.open(Part::PageSums).ok()??).ok()?;
        let (sums, []) = bytes.as_chunks() else { return None };
        let is_whole = sums.len() >= LEADING_SUMS && sums[0] == sum_of(sums[1..].as_flattened());
        is_whole.then(|| Self::new(sums.to_vec(), Stage::Loaded))
    }

    fn new(sums: Vec<Sum>, stage: Stage) -> Self {
        Self(Arc::new(Mutex::new(State { sums, stage, unsaved_blocks: BTreeSet::new(), home: None })))
    }

    /// From now on each read is checked.
    pub(crate) fn begin_checking(&self) {
        self.state().stage = Stage::Checking;
    }

    /// Saves them with each durable commit, while the store has at least `least_bytes`. The caller holds the store's lock.
    pub(crate) fn save_on(&self, disk: Arc<dyn Disk>, least_bytes: u64) {
        self.state().home = Some(Home { disk, least_bytes, file: None });
    }

    pub(crate) fn stop_saving(&self) {
        self.state().home = None;
    }

    /// Whether the next start can go by them.
    pub(crate) fn are_saved(&self) -> bool {
        self.state().is_worth_saving()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn get(&self, page: usize) -> Sum {
        self.sums.get(place_of(page)).copied().unwrap_or(UNKNOWN)
    }

    fn set(&mut self, page: usize, sum: Sum) {
        let place = place_of(page);
        if place >= self.sums.len() {
            self.unsaved_blocks.extend(self.sums.len() / SUMS_IN_A_BLOCK..place / SUMS_IN_A_BLOCK);
            self.sums.resize(place + 1, UNKNOWN);
        }
        self.sums[place] = sum;
        self.unsaved_blocks.insert(place / SUMS_IN_A_BLOCK);
    }

    fn is_worth_saving(&self) -> bool {
        self.home.as_ref().is_some_and(|home| (self.sums.len() * PAGE) as u64 >= home.least_bytes)
    }

    fn save(&mut self, first_page_before: Sum, first_page_after: Sum) -> Result<(), BackendError> {
        let Some(home) = &mut self.home else { return Ok(()) };
        self.sums[1] = first_page_before;
        self.sums[2] = first_page_after;
        self.sums[0] = sum_of(self.sums[1..].as_flattened());
        let mut blocks = std::mem::take(&mut self.unsaved_blocks);
        blocks.insert(0);
        // After an error the file is not put back, so that the next try writes all of it.
        let file = match home.file.take() {
            Some(file) => file,
            None => {
                blocks.extend(0..self.sums.len().div_ceil(SUMS_IN_A_BLOCK));
                match home.disk.open(Part::PageSums)? {
                    Some(file) => file,
                    None => home.disk.create(Part::PageSums)?,
                }
            }
        };
        file.set_len(size_of_val(self.sums.as_slice()) as u64)?;
        for (number, block) in self.sums.chunks(SUMS_IN_A_BLOCK).enumerate() {
            if blocks.contains(&number) {
                file.write((number * SUMS_IN_A_BLOCK * size_of::<Sum>()) as u64, block.as_flattened())?;
            }
        }
        home.file = Some(file);
        Ok(())
    }
}

/// Where the sum of a page other than the first is.
fn place_of(page: usize) -> usize {
    LEADING_SUMS + page - 1
}

fn sum_of(bytes: &[u8]) -> Sum {
    crc32fast::hash(bytes).max(1).to_le_bytes()
}

/// The store's file as redb sees it. Beyond its header, redb reads and writes whole pages.
#[derive(Debug)]
pub(crate) struct CheckedFile {
    pub(crate) file: OpenFile,
    /// `None` where the host takes the file on trust.
    pub(crate) sums: Option<PageSums>,
}

impl CheckedFile {
    fn first_page(&self) -> Result<Vec<u8>, BackendError> {
        let mut page = vec![0; PAGE];
        self.file.read(0, &mut page)?;
        Ok(page)
    }

    /// Fails unless sums that were loaded are those of this state of the file.
    fn check_first_page(&self, sums: &PageSums) -> Result<(), BackendError> {
        let mut state = sums.state();
        if state.stage == Stage::Loaded {
            if !state.sums[1..LEADING_SUMS].contains(&sum_of(&self.first_page()?)) {
                return Err(io::Error::other(DamagedPage(0)).into());
            }
            state.stage = Stage::Checking;
        }
        Ok(())
    }

    fn save_before_writing_header(&self, sums: &PageSums, offset: usize, data: &[u8]) -> Result<(), BackendError> {
        let mut state = sums.state();
        if !state.is_worth_saving() {
            return Ok(());
        }
        let mut page = self.first_page()?;
        let before = sum_of(&page);
        page.splice(offset..PAGE.min(offset + data.len()), data.iter().copied());
        state.save(before, sum_of(&page))
    }
}

impl StorageBackend for CheckedFile {
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file.read(offset, out)?;
        let Some(sums) = &self.sums else { return Ok(()) };
        let first = offset as usize / PAGE;
        if first == 0 {
            return self.check_first_page(sums);
        }
        for (page, bytes) in (first..).zip(out.chunks(PAGE)) {
            let sum = sum_of(bytes);
            let mut state = sums.state();
            if state.stage == Stage::Learning {
                state.set(page, sum);
            } else if state.get(page) != sum {
                return Err(io::Error::other(DamagedPage(page)).into());
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let Some(sums) = &self.sums else { return self.file.write(offset, data) };
        let first = offset as usize / PAGE;
        if first > 0 {
            for (page, bytes) in (first..).zip(data.chunks(PAGE)) {
                let sum = sum_of(bytes);
                sums.state().set(page, sum);
            }
        } else if let Err(error) = self.save_before_writing_header(sums, offset as usize, data) {
            tracing::debug!("the next start checks the whole store, since its sums cannot be saved: {error}");
        }
        self.file.write(offset, data)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.file.set_len(length)?;
        if let Some(sums) = &self.sums {
            sums.state().sums.truncate(place_of((length as usize / PAGE).max(1)));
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
