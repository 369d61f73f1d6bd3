//! The retention sweep, which deletes the detail of old runs and keeps their *facts*: what sums need.
//!
//! The view has a copy of the runs' text, which only a *fold*, its periodic update, removes.

use std::{future::ready, pin::pin};

use futures_util::{StreamExt, TryStreamExt};

use crate::{
    Result,
    engine::liveness::is_forgotten,
    record::{Bridge, Record, Run},
    service::{Pass, Runs, damage, tx::Abort},
    store::{Column, Index, Key, Scan, Stored, Table},
    value::Timestamp,
};

/// How many runs the sweep works on at once. It shares each of the store's commits with the reports, and must remove
/// runs faster than they bring new ones.
const SWEEP_CONCURRENCY: usize = 96;
/// How many old pins, samples or alerts one commit deletes.
const PURGES_PER_COMMIT: usize = 32;
const RUNS_BETWEEN_FOLDS: u64 = 4096;

impl Runs {
    /// The retention sweep: deletes the runs that arrived before the retention window, open ones too, and returns how
    /// many, telling `progress` that count as it grows. Run it each hour.
    ///
    /// History, output, tool calls, requests and commands go with a run. Its [`Facts`](crate::record::Facts) stay, so
    /// spend and experiments do not change. Its key stays too, so that a late report of it is known as a repeat.
    ///
    /// Idle pins, old host samples and bridges that were not seen for a year go too, and a deletion that was cut short
    /// is finished. It ends with a [fold](Self::fold).
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let next_year = runs.with_clock(now.plus_seconds(365 * 86_400));
    /// assert_eq!(next_year.purge_expired(|so_far| println!("{so_far} runs swept")).await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. The next sweep goes on where this one ended.
    pub async fn purge_expired(&self, progress: impl FnMut(u64)) -> Result<u64> {
        // Its error waits until the end: a deletion may fail for want of the disk space that the sweep is about to
        // free.
        let finished_deletions = self.upkeep().finish_deletions().await;
        let cutoff = self.stored_flags().await?.retention_cutoff(self.this_second());

        let count = self.sweep_runs(cutoff, progress).await?;
        // Only a fold takes the text of swept runs out of the view.
        self.fold_now().await?;

        self.purge_older(Index::PINS_BY_AGE, Column::UPDATED_AT, cutoff).await?;
        self.purge_older(Index::SAMPLES_BY_AGE, Column::SAMPLED_AT, cutoff).await?;
        self.purge_older(Index::ALERTS_BY_AGE, Column::RAISED_AT, cutoff).await?;
        self.purge_bridges().await?;

        finished_deletions?;
        self.pass_succeeded(Pass::Sweep);
        Ok(count)
    }

    /// Sweeps the runs that arrived before `cutoff`, and returns how many.
    async fn sweep_runs(&self, cutoff: Timestamp, mut progress: impl FnMut(u64)) -> Result<u64> {
        // A run's id sorts by its time of arrival.
        let by_arrival = self.walk_undamaged::<Run>(Scan::new(Index::RUNS_BY_ID, []));
        let expired = by_arrival.try_take_while(|run| ready(Ok(run.record.received_at < cutoff))).err_into();
        let sweeps =
            expired.map_ok(|run| async { damage::skip_if_damaged_or_deleted(self.sweep_with_retries(run).await) });
        let mut sweeps = pin!(sweeps.try_buffer_unordered(SWEEP_CONCURRENCY));

        let mut count = 0;
        while let Some(swept) = sweeps.try_next().await? {
            count += swept;
            metrics::counter!("loupe_runs_swept_runs_total").increment(swept);
            progress(count);
            // Each question reads whole the runs that are changed and not yet folded, so they must not pile up.
            if swept > 0 && count.is_multiple_of(RUNS_BETWEEN_FOLDS) {
                self.fold_now().await?;
            }
        }
        Ok(count)
    }

    /// Sweeps one run. Returns 1, or 0 where it is gone already.
    async fn sweep_with_retries(&self, run: Stored<Run>) -> Result<u64> {
        let project = run.record.project;
        let id = run.record.id;
        // As a rule the run is still as the scan found it, so the first attempt does not read it again.
        match self.sweep(run).await {
            Ok(swept) => return Ok(swept),
            Err(Abort::Failed(error)) => return Err(error),
            Err(Abort::Conflict) => {}
        }

        let attempt = || async {
            let Some(run) = self.run_by_id(project, id).await? else { return Ok(0) };
            self.sweep(run).await
        };
        self.retry(attempt).await
    }

    /// One attempt at sweeping a run, whose facts stay as they are. Returns 1, which is the count of runs swept.
    async fn sweep(&self, run: Stored<Run>) -> Result<u64, Abort> {
        let mut tx = self.begin_in_project(run.record.project);
        tx.reduce_to_facts(run, |_facts| ()).await?;
        tx.commit(1).await
    }

    /// Deletes the bridges that are gone for good. One that is heard of meanwhile stays.
    async fn purge_bridges(&self) -> Result<()> {
        let now = self.this_second();
        let mut bridges = self.walk_undamaged::<Bridge>(Scan::new(Table::BRIDGES.key(), []));
        while let Some(Stored { record: listed, .. }) = bridges.try_next().await? {
            if !is_forgotten(&listed, now) {
                continue;
            }
            let attempt = || async {
                let mut tx = self.begin();
                let key = Key::bridge(&listed.person(), listed.id);
                if let Some(bridge) = tx.get(key.clone()).await?
                    && is_forgotten(&bridge, now)
                {
                    tx.delete(key);
                }
                tx.commit(()).await
            };
            self.retry(attempt).await?;
        }
        Ok(())
    }

    /// Deletes the records of `index` whose `age` is before `cutoff`. One that is refreshed meanwhile stays.
    async fn purge_older(&self, index: Index, age: Column, cutoff: Timestamp) -> Result<()> {
        let purge_some = || async {
            let mut tx = self.begin();
            let mut oldest = self.walk_undamaged::<Record>(Scan::new(index, [])).take(PURGES_PER_COMMIT);
            while let Some(stored) = oldest.try_next().await?
                && stored.record.value(age) < Some(cutoff.into())
            {
                let record: Record = tx.adopt(stored);
                tx.delete(record.key());
            }
            let has_deleted_any = tx.has_writes();
            tx.commit(has_deleted_any).await
        };
        // Each commit deletes a few, until one finds none.
        while self.retry(purge_some).await? {}
        Ok(())
    }
}
