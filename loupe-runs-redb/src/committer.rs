//! Committing to the open file: straight to it as a rule, and through the [log](crate::log) while the store is busy.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use loupe_runs::store::{Commit, StoreError};
use redb::{Database, Durability, WriteTransaction};

use crate::{
    disk::{Disk, FileKind},
    error::{Fault, catch_panic},
    format::{META, META_FREED_BYTES},
    log::{Log, LogPosition},
    page_sums::PageSums,
    pending::Pending,
    request::{self, Answer, Request},
    transaction::{self, Applied, PrefixCache},
};

/// After this long without a commit the store is idle, and its file holds everything without a log.
pub(crate) const IDLE_AFTER: Duration = Duration::from_millis(100);
/// This many commits without an idle moment make the store busy.
const BUSY_AFTER_COMMITS: u32 = 8;

/// The open file, and its log.
pub(crate) struct Committer {
    pub(crate) database: Database,
    /// `None` where the file's pages go unchecked.
    pub(crate) sums: Option<PageSums>,
    disk: Arc<dyn Disk>,
    /// The log is kept from one busy spell to the next, since making one costs two flushes.
    log: Option<Log>,
    /// Whether the file's last durable commit names a log, so that later commits may be in that log alone.
    needs_log: bool,
    /// The number of commits since the store was last idle, leaving out those that went through the log.
    commits_in_a_row: u32,
    last_commit_at: Instant,
    prefix_cache: PrefixCache,
}

/// What a commit has done.
pub(crate) struct Committed {
    /// One answer for each request.
    pub(crate) answers: Vec<Answer>,
    /// The index changes that are pending now; `None` where nothing was written.
    pub(crate) pending: Option<Pending>,
}

/// Where the commits after a checkpoint go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    File,
    Log,
}

impl Committer {
    pub(crate) fn new(database: Database, sums: Option<PageSums>, disk: Arc<dyn Disk>, needs_log: bool) -> Self {
        Self {
            database,
            sums,
            disk,
            log: None,
            needs_log,
            commits_in_a_row: 0,
            last_commit_at: Instant::now(),
            prefix_cache: PrefixCache::default(),
        }
    }

    /// Applies `requests` durably. Only with `may_log` does a busy store go on through its log. After an error the file
    /// must be closed.
    pub(crate) fn commit(
        &mut self,
        pending: &Pending,
        requests: Vec<Request>,
        may_log: bool,
    ) -> Result<Committed, Fault> {
        // Applying the requests uses them up, so this comes first.
        let has_changes: Vec<bool> = requests.iter().map(|request| !request.changes.is_empty()).collect();
        let frame_body = match &self.log {
            Some(log) if self.needs_log && log.has_room_for(&requests) => Some(request::to_bytes(&requests)?),
            _ => None,
        };

        let mut write = self.database.begin_write()?;
        let Applied { answers, pending } = transaction::apply(&write, pending, &mut self.prefix_cache, requests)?;
        let has_written = answers
            .iter()
            .zip(has_changes)
            .any(|(answer, has_changes)| has_changes && matches!(answer, Ok(Commit::Applied)));
        if !has_written {
            write.abort()?;
            return Ok(Committed { answers, pending: None });
        }

        if let (Some(log), Some(body)) = (&mut self.log, frame_body) {
            LogPosition::store(Some(log.position_after_next_frame()), &write)?;
            write.set_durability(Durability::None)?;
            // The commit comes first, so that the log holds no request that redb has refused.
            write.commit()?;
            log.append(&body)?;
        } else {
            self.count_commit();
            let is_busy = self.commits_in_a_row >= BUSY_AFTER_COMMITS;
            self.checkpoint(write, if may_log && is_busy { Destination::Log } else { Destination::File })?;
        }
        self.last_commit_at = Instant::now();
        Ok(Committed { answers, pending: Some(pending) })
    }

    pub(crate) fn needs_log(&self) -> bool {
        self.needs_log
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.last_commit_at.elapsed() >= IDLE_AFTER
    }

    /// Makes the file hold all commits by itself, so that it needs no log. After an error it must be closed.
    pub(crate) fn checkpoint_log(&mut self) -> Result<(), Fault> {
        if self.needs_log {
            self.commits_in_a_row = 0;
            self.checkpoint(self.database.begin_write()?, Destination::File)?;
        }
        Ok(())
    }

    /// [Checkpoints the log](Self::checkpoint_log), and deletes it.
    pub(crate) fn remove_log(&mut self) -> Result<(), Fault> {
        self.checkpoint_log()?;
        self.log = None;
        Ok(self.disk.remove(FileKind::Log)?)
    }

    /// Starts the count of freed bytes afresh. That is a checkpoint, so it also saves the page sums that a start has
    /// learned.
    pub(crate) fn reset_freed_bytes(&mut self) -> Result<(), Fault> {
        let write = self.database.begin_write()?;
        write.open_table(META)?.remove(META_FREED_BYTES)?;
        self.checkpoint(write, Destination::File)
    }

    /// Closes the file, and removes its log. Where that fails, the next start finds the log.
    pub(crate) fn close(mut self) {
        if let Err(fault) = catch_panic(|| self.remove_log()) {
            tracing::warn!("the store keeps its log: {}", StoreError::from(fault));
        }
    }

    fn count_commit(&mut self) {
        if self.is_idle() && !self.needs_log {
            self.commits_in_a_row = 0;
        }
        self.commits_in_a_row = self.commits_in_a_row.saturating_add(1);
    }

    /// Commits `write` durably to the file, and sets where the `next` commits go.
    fn checkpoint(&mut self, mut write: WriteTransaction, next: Destination) -> Result<(), Fault> {
        // A log that a start has replayed is needed until this commit ends, so a new one cannot take its place yet.
        if next == Destination::Log && self.log.is_none() && !self.needs_log {
            match Log::create(&*self.disk) {
                Ok(log) => self.log = Some(log),
                // Without a log, as in a folder that cannot be written, commits are only slower.
                Err(_) => self.commits_in_a_row = 0,
            }
        }
        let log = match next {
            Destination::Log => self.log.as_mut(),
            Destination::File => None,
        };
        LogPosition::store(log.as_deref().map(Log::position), &write)?;

        // With one phase, redb takes damage in the last commit before a crash for a torn write, and drops that commit.
        write.set_two_phase_commit(true);
        // Saving what a quick repair needs pays off only where the next start does not read the whole file.
        write.set_quick_repair(self.sums.as_ref().is_none_or(PageSums::are_saved));
        write.commit()?;

        self.needs_log = log.is_some();
        if let Some(log) = log {
            log.rewind();
        }
        Ok(())
    }
}
