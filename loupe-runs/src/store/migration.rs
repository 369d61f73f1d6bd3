//! Bringing the records of an earlier format up to date, on any store.
//!
//! A store only adds and drops tables (see [`Upgrade`](super::Upgrade)), and most old records need nothing more, since
//! they decode as today's. The migration looks at every run once, and rewrites those that format 1 left
//! [`Unmigrated`]. Each step commits its runs together with a note of how far it has got, so a kill loses nothing, and
//! the next start goes on from there. Several replicas may be at it at once: the note's guard lets one step through.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{sync::Mutex, time::Instant};

use super::{
    ChangeSet, Commit, FORMAT, Guard, Index, Key, Scan, Snapshot, Store, StoreError, StoreErrorKind, Stored, Table,
    Value, Write, check::ensure_finished, walk,
};
use crate::record::{Content, Kind, Migration, Record, Run, RunToolCall, Unmigrated, count_by_tool};

/// How many runs are in memory at a time, and in one commit.
const RUNS_A_STEP: usize = 256;
/// How many runs have their tool calls read at a time.
const CONCURRENCY: usize = 16;
const LOG_EVERY: Duration = Duration::from_secs(5);

/// A store that is migrated before its first use, so that no host can forget that.
pub(crate) struct MigratingStore {
    store: Box<dyn Store>,
    is_ready: AtomicBool,
    /// Held by the one caller that migrates. If that is dropped, the next goes on.
    turn: Mutex<()>,
}

impl MigratingStore {
    pub(crate) fn new(store: impl Store) -> Arc<Self> {
        Arc::new(Self { store: Box::new(store), is_ready: AtomicBool::new(false), turn: Mutex::new(()) })
    }

    /// Tells `progress` how many runs were looked at, as that count grows.
    pub(crate) async fn make_ready(&self, progress: impl FnMut(u64)) -> Result<(), StoreError> {
        let _turn = self.turn.lock().await;
        if self.is_ready.load(Ordering::Acquire) {
            return Ok(());
        }
        ensure_finished(&*self.store).await?;
        match migrate(&*self.store, progress).await {
            // A snapshot is read as it is.
            Err(error) if error.kind() == StoreErrorKind::ReadOnly => {}
            migrated => migrated?,
        }
        self.is_ready.store(true, Ordering::Release);
        Ok(())
    }

    async fn ready(&self) -> Result<&dyn Store, StoreError> {
        if !self.is_ready.load(Ordering::Acquire) {
            // Boxed, so that every later call has a small future.
            Box::pin(self.make_ready(|_| ())).await?;
        }
        Ok(&*self.store)
    }
}

#[async_trait]
impl Store for MigratingStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.ready().await?.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.ready().await?.scan(scan).await
    }

    async fn scan_each(&self, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
        self.ready().await?.scan_each(scans).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.ready().await?.commit(changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.ready().await?.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        self.ready().await?.erase_deleted().await
    }

    fn guess(&self, keys: &[Key]) -> Option<Vec<Option<Stored>>> {
        if self.is_ready.load(Ordering::Acquire) { self.store.guess(keys) } else { None }
    }
}

/// The note of a store that holds nothing to migrate.
pub(super) fn finished() -> Migration {
    Migration { format: FORMAT, after: None, runs: 0, is_finished: true }
}

pub(super) async fn migrate(store: &dyn Store, mut progress: impl FnMut(u64)) -> Result<(), StoreError> {
    let mut logged_at = Instant::now();
    loop {
        let held = store.get(&[Key::migration()]).await?.pop().flatten();
        let guard = Guard { key: Key::migration(), version: held.as_ref().map(|held| held.version) };
        let mut note = match held.map(Stored::downcast::<Migration>).transpose()? {
            Some(held) if held.record.format == FORMAT => held.record,
            _ => Migration { is_finished: false, ..finished() },
        };
        if note.is_finished {
            return Ok(());
        }

        let mut changes = step(store, &mut note).await?;
        changes.guards.push(guard);
        changes.writes.push(Write::Put(note.into_record()));
        if store.commit(changes).await? == Commit::Applied {
            progress(note.runs);
        }
        if logged_at.elapsed() >= LOG_EVERY {
            tracing::info!(runs = note.runs, "migrating the store to format {FORMAT}");
            logged_at = Instant::now();
        }
    }
}

/// Moves `note` past the next few runs, and returns the changes that they need.
async fn step(store: &dyn Store, note: &mut Migration) -> Result<ChangeSet, StoreError> {
    let after = note.after.map(|(project, sequence)| vec![project.into(), sequence.into()]);
    let scan = Scan::new(Index::RUNS_BY_PROJECT, []).starting_after(after).limited_to(RUNS_A_STEP);
    let rows: Vec<_> = walk::<Record>(store, scan.clone()).take(RUNS_A_STEP).collect().await;
    note.is_finished = rows.len() < RUNS_A_STEP;
    note.runs += rows.len() as u64;

    let mut changes = ChangeSet::default();
    let mut old_runs = Vec::new();
    for row in rows {
        let position = match row {
            Ok(stored) => {
                let position = scan.position_of(&stored);
                if let Kind::Unmigrated(old) = stored.record.0 {
                    changes.guards.push(Guard { key: old.run.store_key(), version: Some(stored.version) });
                    old_runs.push(*old);
                }
                position
            }
            Err(error) => Some(pass_over(error)?),
        };
        let Some(&[Value::Uuid(project), Value::Integer(sequence)]) = position.as_deref() else {
            return Err(StoreError::corrupt(format!("`{}` holds a record that is no run", scan.index().name())));
        };
        note.after = Some((project.into(), sequence));
    }
    let mut runs = stream::iter(old_runs).map(|old| with_tallies(store, old)).buffered(CONCURRENCY);
    while let Some(run) = runs.try_next().await? {
        changes.writes.push(Write::Put(run.into_record()));
    }
    Ok(changes)
}

/// Format 1 kept no tallies by tool, so they are counted from the run's calls.
async fn with_tallies(store: &dyn Store, old: Unmigrated) -> Result<Run, StoreError> {
    let mut run = old.run;
    if run.calls.is_some() && run.tools.is_empty() {
        let mut calls =
            walk::<RunToolCall>(store, Scan::new(Table::TOOL_CALLS.key(), [run.project.into(), run.id.into()]));
        while let Some(row) = calls.next().await {
            match row {
                Ok(stored) => count_by_tool(&mut run.tools, &stored.record.call),
                Err(error) => drop(pass_over(error)?),
            }
        }
    }
    Ok(run)
}

/// One damaged record stays as it is, and does not keep the store from opening. Returns its position.
fn pass_over(error: StoreError) -> Result<Vec<Value>, StoreError> {
    let Some(position) = error.damaged_position() else { return Err(error) };
    tracing::error!("{error}; the migration goes on without it");
    Ok(position.to_vec())
}
