//! Noticing that a job is missed, and that it runs again.

use std::{collections::BTreeMap, future::ready};

use futures_util::{TryStreamExt, future::BoxFuture};

use super::Jobs;
use crate::{
    Result,
    engine::jobs::JobStart,
    record::{ExpectedJob, Uptime},
    service::{CONCURRENCY, Pass, damage, tx::Tx},
    store::{Index, Key, Scan, StoreError, Table},
    value::{ProjectId, Timestamp},
};

impl Jobs<'_> {
    /// The check of jobs: raises `job.missed` and an alert for each job that is missed, and returns how many. Each
    /// comes once, however many replicas run it. It reads no job that is not overdue.
    ///
    /// This call goes by the clock alone. [`passes`](crate::Runs::passes) also knows when the host was down, and skips
    /// the due times of an outage, since their runs may wait in a spool.
    ///
    /// # Errors
    /// The store failed. The next pass finds what this one left.
    pub async fn check(self) -> Result<u64> {
        self.check_since(Timestamp::MIN).await
    }

    /// The check of a replica that has been up `since` a moment. It adds that time to the stored uptime of all
    /// replicas, and skips the due times at which none was up.
    pub(crate) async fn check_after_outage(self, since: Timestamp) -> Result<u64> {
        let first_job = Scan::new(Table::JOBS.key(), []).limited_to(1);
        if self.runs.walk_undamaged::<ExpectedJob>(first_job).try_next().await?.is_none() {
            // With no job to watch, the uptime is not worth a commit.
            return self.check().await;
        }

        let extend_uptime = || async {
            let mut tx = self.runs.begin();
            let uptime = Uptime::extended(tx.get(Key::uptime()).await?, since, tx.now);
            tx.put(uptime);
            tx.commit(uptime).await
        };
        let uptime = self.runs.retry(extend_uptime).await?;
        self.check_since(uptime.since).await
    }

    /// Raises the misses among the due times after `up_since`, and returns how many.
    async fn check_since(self, up_since: Timestamp) -> Result<u64> {
        let now = self.runs.this_second();
        // As a rule no job is overdue, so the first page is small. The walk reads on where it must.
        let by_deadline = self.runs.walk_undamaged::<ExpectedJob>(Scan::new(Index::JOBS_BY_DEADLINE, []).limited_to(8));
        let overdue = by_deadline.try_take_while(|job| ready(Ok(job.record.deadline() < now))).err_into();
        let mut checks =
            overdue.map_ok(|job| self.raise_if_missed(job.record, up_since)).try_buffer_unordered(CONCURRENCY);

        let mut count = 0;
        while let Some(is_missed) = checks.try_next().await? {
            if is_missed {
                count += 1;
            }
        }
        metrics::counter!("loupe_runs_job_misses_total").increment(count);
        self.runs.pass_succeeded(Pass::CheckJobs);
        Ok(count)
    }

    /// Reads an overdue job again, and raises its miss if it has one. Returns whether it has raised one.
    async fn raise_if_missed(self, overdue: ExpectedJob, up_since: Timestamp) -> Result<bool> {
        let attempt = || async {
            let mut tx = self.runs.begin_in_project(overdue.project);
            let Some(mut job) = tx.get::<ExpectedJob>(Key::job(overdue.project, &overdue.name)).await? else {
                return Ok(false);
            };
            let Some(missed) = job.check(up_since, tx.now) else { return Ok(false) };
            tx.queue_alerts(job.project, &missed);
            tx.queue_event(job.project, missed);
            tx.put(job);
            tx.commit(true).await
        };
        damage::skip_if_damaged_or_deleted(self.runs.retry(attempt).await)
    }
}

impl Tx<'_> {
    /// Moves the due times of the expected jobs whose runs have started, and raises the recoveries that follow.
    ///
    /// The future is boxed, since it is part of the future of every commit, and most commits do not need it.
    pub(crate) fn write_job_starts(
        &mut self,
        starts: Vec<(ProjectId, JobStart)>,
    ) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let mut latest_starts = BTreeMap::<Key, Timestamp>::new();
            for (project, JobStart { job, at }) in starts {
                let latest = latest_starts.entry(Key::job(project, &job)).or_insert(at);
                *latest = at.max(*latest);
            }

            for (key, start) in latest_starts {
                let Some(mut job) = self.get::<ExpectedJob>(key).await? else { continue };
                if let Some(recovered) = job.record_start(start, self.now) {
                    self.queue_alerts(job.project, &recovered);
                    self.queue_event(job.project, recovered);
                }
                self.put(job);
            }
            Ok(())
        })
    }
}
