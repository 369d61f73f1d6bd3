//! Bringing the records of an earlier format up to date, on any store.
//!
//! A store only adds and drops tables (see [`Upgrade`](super::Upgrade)), and most old records need nothing more, since
//! they decode as today's. The migration looks at every run once, and rewrites those that format 1 left
//! [`Unmigrated`]. Each step commits its runs together with a note of how far it has got, so a kill loses nothing, and
//! the next start goes on from there. Several replicas may migrate at once: a step commits only if the note is as it
//! was read, so only one gets through.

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
    Value, Write, ensure_no_unfinished_copy, walk,
};
use crate::record::{Content, Kind, Migration, Record, Run, RunToolCall, Unmigrated, count_by_tool};

/// How many runs are in memory at a time, and in one commit.
const RUNS_PER_STEP: usize = 256;
/// How many runs have their tool calls read at a time.
const CONCURRENCY: usize = 16;
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// A store that is migrated before its first use, so that no host can forget that.
pub(crate) struct MigratingStore {
    store: Box<dyn Store>,
    is_ready: AtomicBool,
    /// The one caller that migrates holds this. If that caller's future is dropped, the next caller goes on.
    migration_lock: Mutex<()>,
}

impl MigratingStore {
    pub(crate) fn new(store: impl Store) -> Arc<Self> {
        Arc::new(Self { store: Box::new(store), is_ready: AtomicBool::new(false), migration_lock: Mutex::new(()) })
    }

    /// Migrates the store, unless that is done. It tells `progress` how many runs were looked at, as that count grows.
    pub(crate) async fn make_ready(&self, progress: impl FnMut(u64)) -> Result<(), StoreError> {
        let _guard = self.migration_lock.lock().await;
        if self.is_ready.load(Ordering::Acquire) {
            return Ok(());
        }
        ensure_no_unfinished_copy(&*self.store).await?;
        match migrate(&*self.store, progress).await {
            Ok(()) => {}
            // A snapshot is read as it is.
            Err(error) if error.kind() == StoreErrorKind::ReadOnly => {}
            Err(error) => return Err(error),
        }
        self.is_ready.store(true, Ordering::Release);
        Ok(())
    }

    /// The inner store, once it is migrated.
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
pub(super) fn finished_note() -> Migration {
    Migration { format: FORMAT, after: None, runs: 0, is_finished: true }
}

/// Takes steps until the stored note says that the migration is finished.
pub(super) async fn migrate(store: &dyn Store, mut progress: impl FnMut(u64)) -> Result<(), StoreError> {
    let mut logged_at = Instant::now();
    loop {
        let (mut note, guard) = read_note(store).await?;
        if note.is_finished {
            return Ok(());
        }

        let mut changes = step(store, &mut note).await?;
        changes.guards.push(guard);
        changes.writes.push(Write::Put(note.into_record()));
        if store.commit(changes).await? == Commit::Applied {
            progress(note.runs);
        }
        if logged_at.elapsed() >= LOG_INTERVAL {
            tracing::info!(runs = note.runs, "migrating the store to format {FORMAT}");
            logged_at = Instant::now();
        }
    }
}

/// The note of how far the migration to today's format has got, and a guard that holds while that note is unchanged.
async fn read_note(store: &dyn Store) -> Result<(Migration, Guard), StoreError> {
    let mut note = Migration { is_finished: false, ..finished_note() };
    let mut guard = Guard { key: Key::migration(), version: None };
    if let Some(stored) = store.get(&[Key::migration()]).await?.pop().flatten() {
        let stored = stored.downcast::<Migration>()?;
        guard.version = Some(stored.version);
        // The note of a migration to an earlier format says nothing of this one, which then begins afresh.
        if stored.record.format == FORMAT {
            note = stored.record;
        }
    }
    Ok((note, guard))
}

/// Moves `note` past the next few runs, and returns the changes that they need.
async fn step(store: &dyn Store, note: &mut Migration) -> Result<ChangeSet, StoreError> {
    let after = note.after.map(|(project, sequence)| vec![project.into(), sequence.into()]);
    let scan = Scan::new(Index::RUNS_BY_PROJECT, []).starting_after(after).limited_to(RUNS_PER_STEP);
    let rows: Vec<_> = walk::<Record>(store, scan.clone()).take(RUNS_PER_STEP).collect().await;
    note.is_finished = rows.len() < RUNS_PER_STEP;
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
            Err(error) => Some(skip_damaged(error)?),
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
        let scan = Scan::new(Table::TOOL_CALLS.key(), [run.project.into(), run.id.into()]);
        let mut calls = walk::<RunToolCall>(store, scan);
        while let Some(row) = calls.next().await {
            match row {
                Ok(stored) => count_by_tool(&mut run.tools, &stored.record.call),
                Err(error) => {
                    skip_damaged(error)?;
                }
            }
        }
    }
    Ok(run)
}

/// Logs a damaged record and returns its position, so that it does not keep the store from opening. Any other error is
/// returned.
fn skip_damaged(error: StoreError) -> Result<Vec<Value>, StoreError> {
    let Some(position) = error.damaged_position() else { return Err(error) };
    tracing::error!("{error}; the migration goes on without it");
    Ok(position.to_vec())
}
