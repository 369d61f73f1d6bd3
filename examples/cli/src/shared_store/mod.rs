//! A redb file that any number of processes use in turns.
//!
//! Only one process can have the file open. So each opens it when it is called, and closes it when it is idle or
//! another waits. To the library that is no different from replicas on one database.

mod file;
mod lock;

use std::{
    fs::DirBuilder,
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use file::ADVICE_IF_DAMAGED;
use lock::{LOCK_TIMEOUT, TurnLock, Waiters};
use loupe_runs::store::{
    ChangeSet, Commit, Key, Scan, Snapshot, SnapshotReader, Store, StoreError, StoreErrorKind, Stored,
};
use loupe_runs_redb::RedbStore;

/// How often a process that has the turn checks whether to end it.
const CHECK_INTERVAL: Duration = Duration::from_millis(2);
/// The file is closed after this long without a call. It is short, so that a process is seldom suspended with it open.
const IDLE_TIMEOUT: Duration = Duration::from_millis(100);
/// While another process waits, the file is closed after this long without a call.
const IDLE_TIMEOUT_IF_CONTENDED: Duration = Duration::from_millis(10);
/// How long a busy process keeps its turn although another waits. Each change of turns costs some flushes.
const MAX_CONTENDED_TURN: Duration = Duration::from_millis(200);
/// How long a process stays out after its turn, for those that wait to get in.
const PAUSE_BETWEEN_TURNS: Duration = Duration::from_millis(10);

#[derive(Debug, Clone)]
pub(crate) struct SharedStore(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    state: Mutex<State>,
    /// Locked while the file is being opened or closed.
    transition: Mutex<()>,
}

#[derive(Debug, Default)]
struct State {
    /// The open store, while this process has the turn. Each call under way has a clone.
    turn: Option<Arc<Turn>>,
    last_call_at: Option<Instant>,
    closed_at: Option<Instant>,
    /// The message for the user about the last call that failed.
    failure: Option<String>,
    has_damaged_view: bool,
}

/// The store while it is open.
#[derive(Debug)]
struct Turn {
    store: RedbStore,
    // It is declared after the store, so that it is freed only once the file is closed.
    _lock: TurnLock,
}

impl SharedStore {
    /// The store in the file at `path`. It touches no file, and starts no thread, before its first call.
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(Arc::new(Inner { path, state: Mutex::default(), transition: Mutex::default() }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    /// Takes the message of the last call that failed, which says why, and what to do about it.
    pub(crate) fn take_failure(&self) -> Option<String> {
        self.0.state().failure.take()
    }

    /// Whether a call has met damage in the view, since this was last asked. The view is a copy of the runs in columns,
    /// so it can be made anew.
    pub(crate) fn take_view_damage(&self) -> bool {
        std::mem::take(&mut self.0.state().has_damaged_view)
    }

    /// Closes the file, unless a call is under way. A process that ends without this loses nothing.
    pub(crate) fn close(&self) {
        // With no turn there is nothing to close, and a thread that waits for one may hold `transition` for long.
        if self.0.state().turn.is_some() {
            self.0.close_if_unused();
        }
    }

    /// The open store. It waits for this process's turn if need be.
    async fn turn(&self) -> Result<Arc<Turn>, StoreError> {
        if let Some(turn) = self.0.current_turn() {
            return Ok(turn);
        }
        let inner = Arc::clone(&self.0);
        match tokio::task::spawn_blocking(move || inner.take_turn()).await.map_err(StoreError::unavailable)? {
            Ok(turn) => Ok(turn),
            Err(message) => {
                self.0.state().failure = Some(message.clone());
                Err(StoreError::unavailable(message))
            }
        }
    }

    /// Notes the time of a call, and any failure in its `result`.
    fn note_call<T>(&self, result: Result<T, StoreError>) -> Result<T, StoreError> {
        let mut state = self.0.state();
        state.last_call_at = Some(Instant::now());
        if let Err(error) = &result {
            state.has_damaged_view |= error.damaged_key().is_some_and(|key| key.table().name() == "view_chunks");
            let advice = match error.kind() {
                StoreErrorKind::Corrupt => ADVICE_IF_DAMAGED,
                _ => "Check that its disk has room and can be written. What it holds is safe",
            };
            state.failure = Some(format!("{}: {error}. {advice}", self.0.path.display()));
        }
        result
    }
}

impl Inner {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn current_turn(&self) -> Option<Arc<Turn>> {
        self.state().turn.clone()
    }

    /// Waits for the turn, opens the file, and starts the thread that will close it. An error is a message for the
    /// user.
    fn take_turn(self: Arc<Self>) -> Result<Arc<Turn>, String> {
        let _transition = self.transition.lock().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have opened the file while this one waited.
        if let Some(turn) = self.current_turn() {
            return Ok(turn);
        }
        // A process that has just had a turn pauses, so that those which wait get the lock first.
        let closed_at = self.state().closed_at;
        if let Some(closed_at) = closed_at {
            thread::sleep(PAUSE_BETWEEN_TURNS.saturating_sub(closed_at.elapsed()));
        }

        let (lock, waiters) = self.wait_for_lock()?;
        let turn = Arc::new(Turn { store: file::open_or_create(&self.path)?, _lock: lock });

        let inner = Arc::clone(&self);
        thread::Builder::new()
            .name("store-turn".to_owned())
            .spawn(move || inner.end_turn_when_due(&waiters))
            .map_err(|cause| format!("cannot start a thread: {cause}"))?;

        let mut state = self.state();
        state.turn = Some(Arc::clone(&turn));
        state.last_call_at = Some(Instant::now());
        Ok(turn)
    }

    fn wait_for_lock(&self) -> Result<(TurnLock, Waiters), String> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let cannot_write = |cause: io::Error| {
            let folder = folder.display();
            format!("cannot write in {folder}: {cause}. Make room or allow it. Another --state-dir would begin anew")
        };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(cannot_write)?;

        let waiters = Waiters::open(&self.path).map_err(cannot_write)?;
        match TurnLock::acquire(&self.path, &waiters).map_err(cannot_write)? {
            Some(lock) => Ok((lock, waiters)),
            None => Err(format!(
                "another loupe-runs has held {} for {} s. If one is suspended, as by Ctrl-Z, resume or end it",
                self.path.display(),
                LOCK_TIMEOUT.as_secs()
            )),
        }
    }

    /// Closes the file once it is idle, or once another process has waited long enough.
    fn end_turn_when_due(&self, waiters: &Waiters) {
        // `take_turn` has put the turn in the state by the time that it frees this lock.
        drop(self.transition.lock());
        let began = Instant::now();
        loop {
            thread::sleep(CHECK_INTERVAL);
            let idle_for = self.state().last_call_at.map_or(Duration::ZERO, |at| at.elapsed());
            let may_give_way = began.elapsed() > MAX_CONTENDED_TURN || idle_for > IDLE_TIMEOUT_IF_CONTENDED;
            let is_due = (may_give_way && waiters.any()) || idle_for > IDLE_TIMEOUT;
            if is_due && self.close_if_unused() {
                return;
            }
        }
    }

    /// Closes the file, unless a call is under way. Returns whether it is closed now.
    fn close_if_unused(&self) -> bool {
        let _transition = self.transition.lock().unwrap_or_else(PoisonError::into_inner);
        let mut state = self.state();
        // Each call under way holds a clone of the turn.
        if state.turn.as_ref().is_some_and(|turn| Arc::strong_count(turn) > 1) {
            return false;
        }
        let turn = state.turn.take();
        // The state is not kept locked while the file closes.
        drop(state);
        drop(turn);
        self.state().closed_at = Some(Instant::now());
        true
    }
}

#[async_trait]
impl Store for SharedStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.note_call(self.turn().await?.store.get(keys).await)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.note_call(self.turn().await?.store.scan(scan).await)
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.note_call(self.turn().await?.store.commit(changes).await)
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        let turn = self.turn().await?;
        let snapshot = self.note_call(turn.store.snapshot().await)?;
        Ok(Snapshot::new(SnapshotOfTurn { snapshot, _turn: turn }))
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.note_call(self.turn().await?.store.erase_deleted().await)
    }
}

/// A snapshot that keeps the file open for as long as it is read.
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
