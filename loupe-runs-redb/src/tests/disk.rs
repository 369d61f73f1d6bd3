//! A disk that fails on demand, and that forgets what was not flushed.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard},
};

use redb::{BackendError, StorageBackend};

use crate::{
    OpenError, Options, RedbStore,
    disk::{self, FileKind, OpenFile},
    file::StoreFile,
};

/// A disk in memory. Clones share it.
#[derive(Debug, Clone)]
pub(super) struct Disk {
    state: Arc<Mutex<State>>,
    /// Signals a change of `State::stalling` or `State::stalled`.
    stall_changed: Arc<Condvar>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) files: BTreeMap<FileKind, Content>,
    /// How often redb has closed the store's file.
    pub(super) closings: usize,
    pub(super) flushes: usize,
    pub(super) bytes_read: usize,
    /// How many more writes, resizes and flushes succeed.
    pub(super) full_after: Option<usize>,
    pub(super) unreadable: bool,
    /// Whether flushes are to hang.
    stalling: bool,
    /// Whether a flush has begun to hang.
    stalled: bool,
}

#[derive(Debug, Default, Clone)]
pub(super) struct Content {
    pub(super) written: Vec<u8>,
    flushed: Vec<u8>,
}

impl State {
    pub(super) fn written(&mut self, kind: FileKind) -> &mut Vec<u8> {
        &mut self.files.get_mut(&kind).unwrap().written
    }
}

impl Default for Disk {
    fn default() -> Self {
        Self::holding(Vec::new())
    }
}

impl Disk {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn holding(store: Vec<u8>) -> Self {
        Self::with_files([(FileKind::Store, Content { written: store.clone(), flushed: store })].into())
    }

    fn with_files(files: BTreeMap<FileKind, Content>) -> Self {
        Self { state: Arc::new(Mutex::new(State { files, ..State::default() })), stall_changed: Arc::default() }
    }

    pub(super) fn open(&self) -> RedbStore {
        self.try_open().unwrap()
    }

    /// With no cache, every read reaches the disk. The page sums are saved at any size.
    pub(super) fn try_open(&self) -> Result<RedbStore, OpenError> {
        let options = Options::new().cache_bytes(0);
        let disk = Arc::new(self.clone());
        RedbStore::start(StoreFile { path: "test".into(), options, disk, min_bytes_to_save_sums: 0 })
    }

    /// A copy of the disk with all that was written.
    pub(super) fn after_a_kill(&self) -> Self {
        Self::with_files(self.state().files.clone())
    }

    /// A copy of the disk with only what was flushed.
    pub(super) fn after_power_cut(&self) -> Self {
        let mut files = self.state().files.clone();
        for content in files.values_mut() {
            content.written = content.flushed.clone();
        }
        Self::with_files(files)
    }

    /// Makes flushes hang, or lets them go on.
    pub(super) fn stall(&self, stalling: bool) {
        self.state().stalling = stalling;
        self.stall_changed.notify_all();
    }

    pub(super) fn wait_until_stalled(&self) {
        drop(self.stall_changed.wait_while(self.state(), |state| !state.stalled));
    }

    /// Counts one step that needs space, and fails once the disk is full.
    fn with_room(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        if let Some(left) = &mut state.full_after {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        }
        Ok(state)
    }
}

impl disk::Disk for Disk {
    fn open(&self, kind: FileKind) -> io::Result<Option<OpenFile>> {
        if !self.state().files.contains_key(&kind) {
            return Ok(None);
        }
        Ok(Some(Box::new(File { disk: self.clone(), kind })))
    }

    fn create(&self, kind: FileKind) -> io::Result<OpenFile> {
        self.with_room()?.files.insert(kind, Content::default());
        Ok(Box::new(File { disk: self.clone(), kind }))
    }

    fn remove(&self, kind: FileKind) -> io::Result<()> {
        self.state().files.remove(&kind);
        Ok(())
    }

    fn rename(&self, from: FileKind, to: FileKind) -> io::Result<()> {
        let mut state = self.state();
        let content = state.files.remove(&from).ok_or(io::ErrorKind::NotFound)?;
        state.files.insert(to, content);
        Ok(())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
struct File {
    disk: Disk,
    kind: FileKind,
}

impl StorageBackend for File {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.disk.state().written(self.kind).len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut state = self.disk.state();
        if state.unreadable {
            return Err(io::Error::other("bad sector").into());
        }
        state.bytes_read += out.len();
        let bytes = state.written(self.kind).get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.disk.with_room()?.written(self.kind).resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.disk.with_room()?;
        state.stalled = state.stalling;
        self.disk.stall_changed.notify_all();
        let mut state = self.disk.stall_changed.wait_while(state, |state| state.stalling).unwrap();
        state.flushes += 1;
        let content = state.files.get_mut(&self.kind).unwrap();
        content.flushed.clone_from(&content.written);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut state = self.disk.with_room()?;
        let written = state.written(self.kind);
        let end = offset as usize + data.len();
        written.resize(written.len().max(end), 0);
        written[offset as usize..end].copy_from_slice(data);
        Ok(())
    }

    fn close(&self) -> Result<(), BackendError> {
        self.disk.state().closings += 1;
        Ok(())
    }
}
