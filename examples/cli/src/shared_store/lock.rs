//! The lock by which processes take turns with a store's file.
//!
//! The turn is a lock on `FILE.lock`, and whoever waits for it holds a shared lock on `FILE.waiting`. The system frees
//! both when a process dies.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The right to open the store's file, until it is dropped.
#[derive(Debug)]
pub(super) struct TurnLock(File);

impl TurnLock {
    /// Waits for the lock of the store at `path`, as one of its `waiters`. Returns `None` after [`LOCK_TIMEOUT`].
    pub(super) fn acquire(path: &Path, waiters: &Waiters) -> io::Result<Option<Self>> {
        let file = open_beside(path, "lock")?;
        let began = Instant::now();
        let lock = loop {
            match file.try_lock() {
                Ok(()) => break Some(Self(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_TIMEOUT => break None,
                Err(TryLockError::WouldBlock) => {
                    waiters.join();
                    thread::sleep(POLL_INTERVAL);
                }
            }
        };
        waiters.leave()?;
        Ok(lock)
    }
}

impl Drop for TurnLock {
    fn drop(&mut self) {
        // A child that is being started has a copy of the descriptor, so closing it would not free the lock.
        self.0.unlock().ok();
    }
}

/// The processes that wait for a turn.
pub(super) struct Waiters(File);

impl Waiters {
    /// Opens the waiters' file of the store at `path`.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(open_beside(path, "waiting")?))
    }

    /// Whether another process waits.
    pub(super) fn any(&self) -> bool {
        // The exclusive lock is refused while any waiter holds its shared one.
        let is_free = self.0.try_lock().is_ok();
        self.0.unlock().ok();
        !is_free
    }

    fn join(&self) {
        // It fails only in the moment in which the holder of the turn looks.
        self.0.try_lock_shared().ok();
    }

    fn leave(&self) -> io::Result<()> {
        self.0.unlock()
    }
}

fn open_beside(path: &Path, extension: &str) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(path.with_added_extension(extension))
}
