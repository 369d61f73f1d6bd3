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

mod checked_file;

use std::{collections::BTreeSet, io, mem, sync::Arc};

pub(crate) use checked_file::CheckedFile;
use redb::BackendError;

use crate::{
    disk::{Disk, FileKind, OpenFile, read_all},
    sync::Mutex,
};

const PAGE_BYTES: usize = 4096;

type Sum = [u8; 4];
/// The sum of a page that was neither read nor written. No page has it.
const UNKNOWN: Sum = [0; 4];

// The slots that come before the sums of the later pages.
const SLOT_OF_FILE_SUM: usize = 0;
const SLOT_OF_FIRST_PAGE_BEFORE: usize = 1;
const SLOT_OF_FIRST_PAGE_AFTER: usize = 2;
const LEADING_SLOTS: usize = 3;

/// Changed sums are saved in blocks of this many.
const SUMS_PER_BLOCK: usize = 1024;

/// A page is not as it was written.
#[derive(Debug, thiserror::Error)]
#[error("page {0} of its file does not match its checksum")]
pub(crate) struct DamagedPage(usize);

impl From<DamagedPage> for BackendError {
    fn from(damage: DamagedPage) -> Self {
        io::Error::other(damage).into()
    }
}

/// The sums of one open file. Clones share them.
#[derive(Debug, Clone)]
pub(crate) struct PageSums(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    /// The sums, laid out as in `FILE.sums`.
    slots: Vec<Sum>,
    stage: Stage,
    /// The numbers of the blocks of `slots` that have changed since they were saved.
    unsaved_blocks: BTreeSet<usize>,
    /// `None` while the sums are not to be saved.
    sums_file: Option<SumsFile>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    /// redb is checking the whole file, so each page that it reads gives that page's sum.
    Learning,
    /// The sums were loaded, and may be of another state of the store. The read of the first page decides that.
    Loaded,
    /// Each page that is read must match its sum.
    Checking,
}

/// Where the sums are saved.
#[derive(Debug)]
struct SumsFile {
    disk: Arc<dyn Disk>,
    /// The sums of a smaller store are not saved.
    min_store_bytes: u64,
    /// `None` until a save has written the whole file.
    file: Option<OpenFile>,
}

impl PageSums {
    /// Empty sums, for a file that redb is about to check as a whole.
    pub(crate) fn to_learn() -> Self {
        Self::new(vec![UNKNOWN; LEADING_SLOTS], Stage::Learning)
    }

    /// The sums that are saved on `disk`, if they are whole.
    pub(crate) fn load(disk: &dyn Disk) -> Option<Self> {
        let Ok(Some(file)) = disk.open(FileKind::PageSums) else { return None };
        let bytes = read_all(&*file).ok()?;
        let (slots, []) = bytes.as_chunks() else { return None };
        if slots.len() < LEADING_SLOTS || slots[SLOT_OF_FILE_SUM] != file_sum(slots) {
            return None;
        }
        Some(Self::new(slots.to_vec(), Stage::Loaded))
    }

    /// From now on each read is checked.
    pub(crate) fn begin_checking(&self) {
        self.0.lock().stage = Stage::Checking;
    }

    /// From now on the sums are saved with each durable commit, while the store has at least `min_store_bytes`. The
    /// caller must hold the lock on the store's file.
    pub(crate) fn save_on(&self, disk: Arc<dyn Disk>, min_store_bytes: u64) {
        self.0.lock().sums_file = Some(SumsFile { disk, min_store_bytes, file: None });
    }

    pub(crate) fn stop_saving(&self) {
        self.0.lock().sums_file = None;
    }

    /// Whether durable commits save the sums, so that the next start can go by them.
    pub(crate) fn are_saved(&self) -> bool {
        self.0.lock().is_worth_saving()
    }

    fn new(slots: Vec<Sum>, stage: Stage) -> Self {
        Self(Arc::new(Mutex::new(State { slots, stage, unsaved_blocks: BTreeSet::new(), sums_file: None })))
    }
}

impl State {
    fn get(&self, page: usize) -> Sum {
        self.slots.get(slot_of(page)).copied().unwrap_or(UNKNOWN)
    }

    fn set(&mut self, page: usize, sum: Sum) {
        let slot = slot_of(page);
        if slot >= self.slots.len() {
            self.unsaved_blocks.extend(self.slots.len() / SUMS_PER_BLOCK..slot / SUMS_PER_BLOCK);
            self.slots.resize(slot + 1, UNKNOWN);
        }
        self.slots[slot] = sum;
        self.unsaved_blocks.insert(slot / SUMS_PER_BLOCK);
    }

    /// Forgets the sums of all but the first `pages` pages.
    fn truncate(&mut self, pages: usize) {
        self.slots.truncate(slot_of(pages.max(1)));
    }

    fn matches_first_page(&self, sum: Sum) -> bool {
        sum == self.slots[SLOT_OF_FIRST_PAGE_BEFORE] || sum == self.slots[SLOT_OF_FIRST_PAGE_AFTER]
    }

    fn is_worth_saving(&self) -> bool {
        let store_bytes = (self.slots.len() * PAGE_BYTES) as u64;
        self.sums_file.as_ref().is_some_and(|sums_file| store_bytes >= sums_file.min_store_bytes)
    }

    /// Writes the changed blocks to the file of sums, with the first page's sums around the write that is about to
    /// follow.
    fn save(&mut self, first_page_before: Sum, first_page_after: Sum) -> Result<(), BackendError> {
        let Some(sums_file) = &mut self.sums_file else { return Ok(()) };
        self.slots[SLOT_OF_FIRST_PAGE_BEFORE] = first_page_before;
        self.slots[SLOT_OF_FIRST_PAGE_AFTER] = first_page_after;
        self.slots[SLOT_OF_FILE_SUM] = file_sum(&self.slots);

        let mut blocks = mem::take(&mut self.unsaved_blocks);
        blocks.insert(0);
        // After an error the file is not put back, so that the next save writes all of it.
        let file = match sums_file.file.take() {
            Some(file) => file,
            None => {
                blocks.extend(0..self.slots.len().div_ceil(SUMS_PER_BLOCK));
                open_or_create(&*sums_file.disk)?
            }
        };

        file.set_len(size_of_val(self.slots.as_slice()) as u64)?;
        for (number, block) in self.slots.chunks(SUMS_PER_BLOCK).enumerate() {
            if blocks.contains(&number) {
                file.write((number * SUMS_PER_BLOCK * size_of::<Sum>()) as u64, block.as_flattened())?;
            }
        }
        sums_file.file = Some(file);
        Ok(())
    }
}

fn open_or_create(disk: &dyn Disk) -> io::Result<OpenFile> {
    match disk.open(FileKind::PageSums)? {
        Some(file) => Ok(file),
        None => disk.create(FileKind::PageSums),
    }
}

/// The slot with the sum of a page other than the first.
fn slot_of(page: usize) -> usize {
    LEADING_SLOTS + page - 1
}

/// The sum of all slots but its own.
fn file_sum(slots: &[Sum]) -> Sum {
    sum_of(slots[SLOT_OF_FILE_SUM + 1..].as_flattened())
}

/// The CRC-32 of `bytes`, except that it is never [`UNKNOWN`].
fn sum_of(bytes: &[u8]) -> Sum {
    crc32fast::hash(bytes).max(1).to_le_bytes()
}
