//! The check of a service's health, which also names the passes that nobody runs.
//!
//! A pass may run on another replica or from a cron, so the check looks in the store for work that is long past due.

use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::{
    Upkeep,
    health::{CHECK_TIMEOUT, check_timed_out},
};
use crate::{
    Pass, Result, Runs,
    record::{Command, Content, QueuedEvent, Run, Unfolded},
    store::{Index, Scan, StoreError, Table},
};

/// How long work must have been due before its pass is named. Most passes run each minute or more often.
const GRACE_SECONDS: i64 = 3600;
/// How long the sweep's work must have been due. It runs only each hour.
const SWEEP_GRACE_SECONDS: i64 = 86_400;

/// The state of a service whose store answers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use = "it names the passes that nobody runs"]
#[non_exhaustive]
pub struct Health {
    /// The passes whose work has waited for over an hour; for the sweep, over a day. As a rule the host has not spawned
    /// its [passes](Runs::passes). After a long outage they are named until each has run again, so take no replica out
    /// of service for this.
    pub overdue_passes: Vec<Pass>,
}

impl Upkeep<'_> {
    /// Succeeds if the store reads and writes now, and names the passes that are overdue. It answers within 3 seconds.
    ///
    /// ```
    /// # use loupe_runs::{Pass, Project, Runs, report::StateReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (now, card) = (runs.now(), Subject::card(SubjectId::random(), 42.try_into()?));
    /// let queued = StateReport::builder(BridgeId::named("build-1"), card, State::Queued, now).build()?;
    /// runs.report_state(&project, RunKey::named("job-7"), &queued).await?;
    ///
    /// let a_month_on = runs.with_clock(now.plus_seconds(30 * 86_400));
    /// assert_eq!(a_month_on.upkeep().check_health().await?.overdue_passes, [Pass::TimeOut]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed, or is slower than that.
    pub async fn check_health(self) -> Result<Health> {
        let deadline = Instant::now() + CHECK_TIMEOUT;
        self.runs.check_store().await?;
        let Ok(overdue) = timeout_at(deadline, self.runs.overdue_passes()).await else {
            return Err(check_timed_out().into());
        };
        Ok(Health { overdue_passes: overdue? })
    }
}

impl Runs {
    async fn overdue_passes(&self) -> Result<Vec<Pass>> {
        let flags = self.flags().await?;
        let cutoff = self.this_second().plus_seconds(-GRACE_SECONDS);
        let sweep_cutoff = flags.retention_cutoff(self.this_second()).plus_seconds(-SWEEP_GRACE_SECONDS);

        let mut overdue = Vec::new();
        // The fold deletes a note once it has copied the note's run into the view, so an old note shows that none runs.
        if let Some(note) = self.first::<Unfolded>(Table::UNFOLDED.key()).await?
            && note.at < cutoff
        {
            overdue.push(Pass::Fold);
        }
        if self.has_quiet_run(&flags, Duration::from_secs(GRACE_SECONDS.unsigned_abs())).await? {
            overdue.push(Pass::TimeOut);
        }
        if let Some(command) = self.first::<Command>(Index::COMMANDS_BY_EXPIRY).await?
            && command.expires_at < cutoff
        {
            overdue.push(Pass::ExpireCommands);
        }
        // A run's id sorts by its time of arrival, so this is the oldest run that the retention sweep has left.
        if let Some(run) = self.first::<Run>(Index::RUNS_BY_ID).await?
            && run.received_at < sweep_cutoff
        {
            overdue.push(Pass::Sweep);
        }
        // An event that has failed was tried, so its pass runs.
        if let Some(event) = self.first::<QueuedEvent>(Index::EVENTS_BY_AGE).await?
            && event.failures == 0
            && event.raised_at < cutoff
        {
            overdue.push(Pass::DeliverEvents);
        }
        Ok(overdue)
    }

    /// The first record of an index that is not damaged. It does not log damage: the passes do, and checks are
    /// frequent.
    async fn first<T: Content>(&self, index: Index) -> Result<Option<T>, StoreError> {
        let mut rows = self.walk::<T>(Scan::new(index, []).limited_to(1));
        while let Some(row) = rows.next().await {
            match row {
                Ok(stored) => return Ok(Some(stored.record)),
                Err(error) if error.damaged_key().is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
