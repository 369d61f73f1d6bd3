//! A disk that fails on demand, and that forgets what was not flushed.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard},
};

use redb::{BackendError, StorageBackend};

use crate::{
    OpenError, Options, RedbStore,
    disk::{self, OpenFile, Part},
    file::StoreFile,
};

#[derive(Debug, Clone)]
pub(super) struct Disk(Arc<(Mutex<State>, Condvar)>);

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) files: BTreeMap<Part, Content>,
    /// How often redb has closed the store's file.
    pub(super) closings: usize,
    pub(super) flushes: usize,
    pub(super) bytes_read: usize,
    /// How many more writes, resizes and flushes succeed.
    pub(super) full_after: Option<usize>,
    pub(super) unreadable: bool,
    stalling: bool,
    stalled: bool,
}

#[derive(Debug, Default, Clone)]
pub(super) struct Content {
    pub(super) written: Vec<u8>,
    flushed: Vec<u8>,
}

impl State {
    pub(super) fn written(&mut self, part: Part) -> &mut Vec<u8> {
        &mut self.files.get_mut(&part).unwrap().written
    }
}

impl Default for Disk {
    fn default() -> Self {
        Self::holding(Vec::new())
    }
}

impl Disk {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap()
    }

    pub(super) fn holding(store: Vec<u8>) -> Self {
        Self::with_files([(Part::Store, Content { written: store.clone(), flushed: store })].into())
    }

    fn with_files(files: BTreeMap<Part, Content>) -> Self {
        Self(Arc::new((Mutex::new(State { files, ..State::default() }), Condvar::new())))
    }

    pub(super) fn open(&self) -> RedbStore {
        self.try_open().unwrap()
    }

    /// With no cache, every read reaches the disk. The page sums are saved at any size.
    pub(super) fn try_open(&self) -> Result<RedbStore, OpenError> {
        let (options, disk) = (Options::new().cache_bytes(0), Arc::new(self.clone()));
        RedbStore::start(StoreFile { path: "test".into(), options, disk, worth_saved_sums: 0 })
    }

    pub(super) fn after_a_kill(&self) -> Self {
        Self::with_files(self.state().files.clone())
    }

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
        self.0.1.notify_all();
    }

    pub(super) fn wait_until_stalled(&self) {
        drop(self.0.1.wait_while(self.state(), |state| !state.stalled));
    }

    fn with_room(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        if let Some(left) = &mut state.full_after {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        }
        Ok(state)
    }
}

impl disk::Disk for Disk {
    fn open(&self, part: Part) -> io::Result<Option<OpenFile>> {
        let is_there = self.state().files.contains_key(&part);
        Ok(is_there.then(|| Box::new(File { disk: self.clone(), part }) as OpenFile))
    }

    fn create(&self, part: Part) -> io::Result<OpenFile> {
        self.with_room()?.files.insert(part, Content::default());
        Ok(Box::new(File { disk: self.clone(), part }))
    }

    fn remove(&self, part: Part) -> io::Result<()> {
        self.state().files.remove(&part);
        Ok(())
    }

    fn rename(&self, from: Part, to: Part) -> io::Result<()> {
        let mut state = self.state();
        let content = state.files.remove(&from).ok_or(io::ErrorKind::NotFound)?;
        state.files.insert(to, content);
        Ok(())
    }

    fn flush_names(&self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Debug)]
struct File {
    disk: Disk,
    part: Part,
}

impl StorageBackend for File {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.disk.state().written(self.part).len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut state = self.disk.state();
        if state.unreadable {
            return Err(io::Error::other("bad sector").into());
        }
        state.bytes_read += out.len();
        let held = state.written(self.part).get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(held.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.disk.with_room()?.written(self.part).resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.disk.with_room()?;
        state.stalled = state.stalling;
        self.disk.0.1.notify_all();
        let mut state = self.disk.0.1.wait_while(state, |state| state.stalling).unwrap();
        state.flushes += 1;
        let content = state.files.get_mut(&self.part).unwrap();
        content.flushed.clone_from(&content.written);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut state = self.disk.with_room()?;
        let (written, end) = (state.written(self.part), offset as usize + data.len());
        written.resize(written.len().max(end), 0);
        written[offset as usize..end].copy_from_slice(data);
        Ok(())
    }

    fn close(&self) -> Result<(), BackendError> {
        self.disk.state().closings += 1;
        Ok(())
    }
}
