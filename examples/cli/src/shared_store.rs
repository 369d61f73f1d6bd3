//! A redb file that any number of processes use in turns.
//!
//! Only one process can have the file open. So each opens it when it is called, and closes it when it is idle or another
//! waits. To the library that is no different from replicas on one database.
//!
//! The turn is a lock on `FILE.lock`, and whoever waits for it holds a shared lock on `FILE.waiting`. The system frees
//! both when a process dies.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use loupe_runs::store::{
    ChangeSet, Commit, Key, Scan, Snapshot, SnapshotReader, Store, StoreError, StoreErrorKind, Stored,
};
use loupe_runs_redb::{OpenErrorKind, Options, RedbStore};

const LOOK_EVERY: Duration = Duration::from_millis(2);
/// It is short, so that a process is seldom suspended with the file open.
const CLOSE_WHEN_IDLE_FOR: Duration = Duration::from_millis(100);
/// How long a busy process keeps its turn although another waits. Each change of turns costs some flushes.
const LONGEST_TURN: Duration = Duration::from_millis(200);
/// How long a process stays out after its turn, for those that wait to get in.
const STAY_OUT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const CACHE_BYTES: usize = 16 << 20;

const IF_DAMAGED: &str = "Nothing was deleted. The file may hold history that the agents no longer have, so keep it. To \
                          begin anew from their files, move it away";

#[derive(Debug, Clone)]
pub(crate) struct SharedStore(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    state: Mutex<State>,
    /// Held while the file is being opened or closed.
    changing: Mutex<()>,
}

#[derive(Debug, Default)]
struct State {
    /// Each call under way has a clone.
    turn: Option<Arc<Turn>>,
    called_at: Option<Instant>,
    closed_at: Option<Instant>,
    failure: Option<String>,
    has_damaged_view: bool,
}

#[derive(Debug)]
struct Turn {
    store: RedbStore,
    // Declared after the store, so that it is freed only once the file is closed.
    _lock: Lock,
}

/// A child that is being started has a copy of the descriptor, so closing it would not free the lock.
#[derive(Debug)]
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl SharedStore {
    /// It touches no file, and starts no thread, before its first call.
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(Arc::new(Shared { path, state: Mutex::default(), changing: Mutex::default() }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    /// Why the last call that failed did, and what to do about it.
    pub(crate) fn take_failure(&self) -> Option<String> {
        self.0.state().failure.take()
    }

    /// Whether a call has met damage in the derived view, since this was last asked.
    pub(crate) fn take_damage_of_view(&self) -> bool {
        std::mem::take(&mut self.0.state().has_damaged_view)
    }

    /// Closes the file, unless a call is under way. A process that ends without this loses nothing.
    pub(crate) fn close(&self) {
        // Whoever is changing it may wait long for a turn.
        if self.0.state().turn.is_some() {
            self.0.close_if_unused();
        }
    }

    async fn turn(&self) -> Result<Arc<Turn>, StoreError> {
        if let Some(turn) = self.0.present_turn() {
            return Ok(turn);
        }
        let shared = Arc::clone(&self.0);
        let taken = tokio::task::spawn_blocking(move || shared.take_turn()).await.map_err(StoreError::unavailable)?;
        taken.map_err(|words| {
            self.0.state().failure = Some(words.clone());
            StoreError::unavailable(words)
        })
    }

    fn noting_failure<T>(&self, result: Result<T, StoreError>) -> Result<T, StoreError> {
        let mut state = self.0.state();
        state.called_at = Some(Instant::now());
        if let Err(error) = &result {
            state.has_damaged_view |= error.damaged_key().is_some_and(|key| key.table().name() == "view_chunks");
            let advice = match error.kind() {
                StoreErrorKind::Corrupt => IF_DAMAGED,
                _ => "Check that its disk has room and can be written. What it holds is safe",
            };
            state.failure = Some(format!("{}: {error}. {advice}", self.0.path.display()));
        }
        result
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn present_turn(&self) -> Option<Arc<Turn>> {
        self.state().turn.clone()
    }

    fn take_turn(self: Arc<Self>) -> Result<Arc<Turn>, String> {
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(turn) = self.present_turn() {
            return Ok(turn);
        }
        let closed_at = self.state().closed_at;
        if let Some(at) = closed_at {
            thread::sleep(STAY_OUT.saturating_sub(at.elapsed()));
        }
        let folder = self.path.parent().unwrap_or(&self.path);
        let cannot_write = |cause: io::Error| {
            format!(
                "cannot write in {}: {cause}. Make room or allow it. Another --state-dir would begin anew",
                folder.display()
            )
        };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(cannot_write)?;
        let (lock, waiting) =
            (self.beside("lock").map_err(cannot_write)?, self.beside("waiting").map_err(cannot_write)?);
        if !wait_for(&lock, &waiting).map_err(cannot_write)? {
            return Err(format!(
                "another loupe-runs has held {} for {} s. If one is suspended, as by Ctrl-Z, resume or end it",
                self.path.display(),
                LONGEST_WAIT.as_secs()
            ));
        }
        let lock = Lock(lock);
        let turn = Arc::new(Turn { store: self.open()?, _lock: lock });

        let shared = Arc::clone(&self);
        let watch =
            thread::Builder::new().name("store-turn".to_owned()).spawn(move || shared.end_turn_when_due(&waiting));
        watch.map_err(|cause| format!("cannot start a thread: {cause}"))?;
        let mut state = self.state();
        state.turn = Some(Arc::clone(&turn));
        state.called_at = Some(Instant::now());
        Ok(turn)
    }

    fn open(&self) -> Result<RedbStore, String> {
        match self.path.metadata() {
            Ok(file) if file.len() == 0 => {
                return Err(format!("{} has been emptied. {IF_DAMAGED}", self.path.display()));
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.create()?,
            _ => {}
        }
        open(&self.path)
    }

    /// It gets its name only once it is whole, so that a kill leaves nothing that looks like a damaged store.
    fn create(&self) -> Result<(), String> {
        let draft = self.path.with_added_extension("new");
        fs::remove_file(&draft).ok();
        drop(open(&draft)?);
        fs::rename(&draft, &self.path).map_err(|cause| format!("cannot make {}: {cause}", self.path.display()))
    }

    fn beside(&self, extension: &str) -> io::Result<File> {
        File::options().read(true).append(true).create(true).open(self.path.with_added_extension(extension))
    }

    fn end_turn_when_due(&self, waiting: &File) {
        // The turn is noted by the time that this is free.
        drop(self.changing.lock());
        let began = Instant::now();
        loop {
            thread::sleep(LOOK_EVERY);
            let idle_for = self.state().called_at.map_or(Duration::ZERO, |at| at.elapsed());
            let may_give_way = began.elapsed() > LONGEST_TURN || idle_for > STAY_OUT;
            let gives_way = may_give_way && is_anybody_waiting(waiting);
            if (gives_way || idle_for > CLOSE_WHEN_IDLE_FOR) && self.close_if_unused() {
                return;
            }
        }
    }

    /// Returns whether the file is closed now.
    fn close_if_unused(&self) -> bool {
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut state = self.state();
        if state.turn.as_ref().is_some_and(|turn| Arc::strong_count(turn) > 1) {
            return false;
        }
        let turn = state.turn.take();
        drop(state);
        drop(turn);
        self.state().closed_at = Some(Instant::now());
        true
    }
}

/// To check every page at each opening would take longer than a report. Each record has a checksum of its own.
fn open(path: &Path) -> Result<RedbStore, String> {
    let options = Options::new().quick_repair(true).cache_bytes(CACHE_BYTES);
    options.open(path).map_err(|error| match error.kind() {
        OpenErrorKind::Damaged | OpenErrorKind::Foreign => format!("{error}. {IF_DAMAGED}"),
        _ => error.to_string(),
    })
}

/// Takes the lock, and returns false where that takes too long.
fn wait_for(lock: &File, waiting: &File) -> io::Result<bool> {
    let began = Instant::now();
    let is_taken = loop {
        match lock.try_lock() {
            Ok(()) => break true,
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if began.elapsed() > LONGEST_WAIT => break false,
            Err(TryLockError::WouldBlock) => {
                // It fails only in the moment in which the holder looks.
                waiting.try_lock_shared().ok();
                thread::sleep(LOOK_EVERY);
            }
        }
    };
    waiting.unlock()?;
    Ok(is_taken)
}

fn is_anybody_waiting(waiting: &File) -> bool {
    let is_free = waiting.try_lock().is_ok();
    waiting.unlock().ok();
    !is_free
}

#[async_trait]
impl Store for SharedStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.noting_failure(self.turn().await?.store.get(keys).await)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.noting_failure(self.turn().await?.store.scan(scan).await)
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.noting_failure(self.turn().await?.store.commit(changes).await)
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        let turn = self.turn().await?;
        let snapshot = self.noting_failure(turn.store.snapshot().await)?;
        Ok(Snapshot::new(SnapshotOfTurn { snapshot, _turn: turn }))
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.noting_failure(self.turn().await?.store.erase_deleted().await)
    }
}

/// The file stays open for as long as a snapshot of it is read.
struct SnapshotOfTurn {
    snapshot: Snapshot,
    _turn: Arc<Turn>,
}

#[async_trait]
impl SnapshotReader for SnapshotOfTurn {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.snapshot.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.snapshot.scan(scan).await
    }
}
