//! A disk that fails on demand, and that forgets what was not flushed.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard},
};

use redb::{BackendError, StorageBackend};

use crate::{OpenError, Options, RedbStore, file::StoreFile};

#[derive(Debug, Clone, Default)]
pub(super) struct Disk(Arc<(Mutex<State>, Condvar)>);

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) written: Vec<u8>,
    pub(super) openings: usize,
    flushed: Vec<u8>,
    pub(super) flushes: usize,
    /// How many more writes, resizes and flushes succeed.
    pub(super) full_after: Option<usize>,
    pub(super) unreadable: bool,
    stalling: bool,
    stalled: bool,
}

impl Disk {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap()
    }

    pub(super) fn holding(flushed: Vec<u8>) -> Self {
        Self(Arc::new((Mutex::new(State { written: flushed.clone(), flushed, ..State::default() }), Condvar::new())))
    }

    pub(super) fn open(&self) -> RedbStore {
        self.try_open().unwrap()
    }

    /// With no cache, every read reaches the disk.
    pub(super) fn try_open(&self) -> Result<RedbStore, OpenError> {
        let disk = self.clone();
        let opener = Box::new(move |builder: &redb::Builder| {
            disk.state().openings += 1;
            builder.create_with_backend(disk.clone())
        });
        RedbStore::start(StoreFile { path: "test".into(), options: Options::new().cache_bytes(0), opener })
    }

    pub(super) fn after_power_cut(&self) -> Self {
        Self::holding(self.state().flushed.clone())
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

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().written.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let state = self.state();
        if state.unreadable {
            return Err(io::Error::other("bad sector").into());
        }
        out.copy_from_slice(&state.written[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.with_room()?.written.resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.with_room()?;
        state.stalled = state.stalling;
        self.0.1.notify_all();
        let mut state = self.0.1.wait_while(state, |state| state.stalling).unwrap();
        (state.flushed, state.flushes) = (state.written.clone(), state.flushes + 1);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.with_room()?.written[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }
}
