//! Committing to the open file: straight to it as a rule, and through the [log](crate::log) while the store is busy.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use loupe_runs::store::Commit;
use redb::{Database, Durability, WriteTransaction};

use crate::{
    disk::{Disk, Part},
    error::{Fault, contained},
    format::{META, META_FREED_BYTES},
    log::{Log, Position},
    page_sums::PageSums,
    pending::Pending,
    queue::Answer,
    request::{self, Request},
    transaction::{self, RecentPlaces},
};

/// After this long without a commit the store is idle, and its file holds everything without a log.
pub(crate) const IDLE_AFTER: Duration = Duration::from_millis(100);
/// So many commits without an idle moment make the store busy.
const BUSY_AFTER_COMMITS: u32 = 8;

pub(crate) struct Committer {
    pub(crate) database: Database,
    /// `None` where the host takes the file on trust.
    pub(crate) sums: Option<PageSums>,
    disk: Arc<dyn Disk>,
    /// It is kept from one busy spell to the next, since making one costs two flushes.
    log: Option<Log>,
    /// Whether the last durable commit names a log.
    needs_log: bool,
    commits_in_a_row: u32,
    committed_at: Instant,
    recent_places: RecentPlaces,
}

/// What a commit has done.
pub(crate) struct Committed {
    pub(crate) answers: Vec<Answer>,
    /// What is pending now. `None` where nothing was written.
    pub(crate) pending: Option<Pending>,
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
            committed_at: Instant::now(),
            recent_places: RecentPlaces::default(),
        }
    }

    /// Applies `requests` durably. After an error the file must be closed.
    pub(crate) fn commit(
        &mut self,
        pending: &Pending,
        requests: Vec<Request>,
        may_log: bool,
    ) -> Result<Committed, Fault> {
        let has_changes: Vec<bool> = requests.iter().map(|request| !request.changes.is_empty()).collect();
        let frame = match &self.log {
            Some(log) if self.needs_log && log.has_room_for(&requests) => Some(request::to_bytes(&requests)?),
            _ => None,
        };
        let mut write = self.database.begin_write()?;
        let (answers, pending) = transaction::apply(&write, pending, &mut self.recent_places, requests)?;
        let mut outcomes = has_changes.into_iter().zip(&answers);
        if !outcomes.any(|(has_changes, answer)| has_changes && matches!(answer, Ok(Commit::Applied))) {
            write.abort()?;
            return Ok(Committed { answers, pending: None });
        }

        if let (Some(log), Some(frame)) = (&mut self.log, frame) {
            Position::record(Some(log.position_after_a_frame()), &write)?;
            write.set_durability(Durability::None)?;
            // The commit comes first, so that the log holds no request that redb has refused.
            write.commit()?;
            log.append(&frame)?;
        } else {
            let is_busy = self.count_commit() >= BUSY_AFTER_COMMITS;
            self.checkpoint(write, may_log && is_busy)?;
        }
        self.committed_at = Instant::now();
        Ok(Committed { answers, pending: Some(pending) })
    }

    pub(crate) fn needs_log(&self) -> bool {
        self.needs_log
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.committed_at.elapsed() >= IDLE_AFTER
    }

    /// Makes the file hold everything by itself. After an error it must be closed.
    pub(crate) fn do_without_log(&mut self) -> Result<(), Fault> {
        if self.needs_log {
            self.commits_in_a_row = 0;
            self.checkpoint(self.database.begin_write()?, false)?;
        }
        Ok(())
    }

    /// [Does without the log](Self::do_without_log), and deletes it with all that it held.
    pub(crate) fn remove_log(&mut self) -> Result<(), Fault> {
        self.do_without_log()?;
        self.log = None;
        Ok(self.disk.remove(Part::Log)?)
    }

    /// Starts the count of freed bytes afresh. As a checkpoint, it also saves the page sums that a start has learned.
    pub(crate) fn note_measured(&mut self) -> Result<(), Fault> {
        let write = self.database.begin_write()?;
        write.open_table(META)?.remove(META_FREED_BYTES)?;
        self.checkpoint(write, false)
    }

    /// Where this fails, the next start finds the log.
    pub(crate) fn close(mut self) {
        if let Err(fault) = contained(|| self.remove_log()) {
            tracing::warn!("the store keeps its log: {}", loupe_runs::store::StoreError::from(fault));
        }
    }

    /// Returns how many commits there have been without an idle moment.
    fn count_commit(&mut self) -> u32 {
        if self.is_idle() && !self.needs_log {
            self.commits_in_a_row = 0;
        }
        self.commits_in_a_row = self.commits_in_a_row.saturating_add(1);
        self.commits_in_a_row
    }

    /// Commits `write` durably. Those that follow go through the log if `then_log`.
    fn checkpoint(&mut self, mut write: WriteTransaction, then_log: bool) -> Result<(), Fault> {
        // A log that a start has replayed is needed until this commit ends, so a new one cannot take its place yet.
        if then_log && self.log.is_none() && !self.needs_log {
            // Without a log commits are only slower, as in a folder that cannot be written.
            self.log = Log::create(&*self.disk).ok();
            if self.log.is_none() {
                self.commits_in_a_row = 0;
            }
        }
        let log = if then_log { self.log.as_mut() } else { None };
        Position::record(log.as_deref().map(Log::position), &write)?;
        // With one phase, redb takes damage in the last commit before a crash for a torn write, and drops that commit.
        write.set_two_phase_commit(true);
        write.set_quick_repair(self.sums.as_ref().is_none_or(PageSums::are_saved));
        write.commit()?;
        self.needs_log = log.is_some();
        if let Some(log) = log {
            log.rewind();
        }
        Ok(())
    }
}
