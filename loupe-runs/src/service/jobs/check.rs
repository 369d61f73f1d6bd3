//! Noticing that a job is missed, and that it runs again.

use std::{collections::BTreeMap, future::ready};

use futures_util::{TryStreamExt, future::BoxFuture};

use super::Jobs;
use crate::service::{
    CONCURRENCY, Pass, damage,
    tx::{Tx, unless_deleted},
};
use crate::{
    Result,
    engine::jobs::JobStart,
    record::{ExpectedJob, Uptime},
    store::{Index, Key, Scan, StoreError, Table},
    value::{ProjectId, Timestamp},
};

impl Jobs<'_> {
    /// The pass: raises `job.missed` and an alert for each job that is missed, and returns how many. Each comes once,
    /// however many replicas run it. It reads no job that is not overdue.
    ///
    /// This call goes by the clock alone. [`passes`](crate::Runs::passes) also knows when the host was down, and lets the due
    /// times of an outage go by, since their runs may wait in a spool.
    ///
    /// # Errors
    /// The store failed. The next pass finds what this one left.
    pub async fn check(self) -> Result<u64> {
        self.check_since(Timestamp::MIN).await
    }

    /// The pass of a replica that has been up `since` a moment. What other replicas have noted of their time counts too.
    pub(crate) async fn check_after_outage(self, since: Timestamp) -> Result<u64> {
        let any_job =
            self.runs.walk_sound::<ExpectedJob>(Scan::new(Table::JOBS.key(), []).limited_to(1)).try_next().await?;
        if any_job.is_none() {
            return self.check().await;
        }
        let note_uptime = || async {
            let mut tx = self.runs.begin();
            let uptime = Uptime::with(tx.get(Key::uptime()).await?, since, tx.now);
            tx.put(uptime);
            tx.commit(uptime).await
        };
        self.check_since(self.runs.retry(note_uptime).await?.since).await
    }

    async fn check_since(self, up_since: Timestamp) -> Result<u64> {
        let now = self.runs.this_second();
        let by_deadline = self.runs.walk_sound::<ExpectedJob>(Scan::new(Index::JOBS_BY_DEADLINE, []).limited_to(8));
        let overdue = by_deadline.try_take_while(|found| ready(Ok(found.record.deadline() < now))).err_into();
        let raised = overdue.map_ok(|found| self.raise_if_missed(found.record, up_since));
        let count = raised.try_buffer_unordered(CONCURRENCY).try_fold(0, |count, more| ready(Ok(count + more))).await?;
        metrics::counter!("loupe_runs_job_misses_total").increment(count);
        self.runs.pass_succeeded(Pass::CheckJobs);
        Ok(count)
    }

    async fn raise_if_missed(self, found: ExpectedJob, up_since: Timestamp) -> Result<u64> {
        let raise = || async {
            let mut tx = self.runs.begin_in_project(found.project);
            let Some(mut job) = tx.get::<ExpectedJob>(Key::job(found.project, &found.name)).await? else {
                return Ok(0);
            };
            let Some(missed) = job.check(up_since, tx.now) else { return Ok(0) };
            tx.alert(job.project, &missed);
            tx.raise(job.project, missed);
            tx.put(job);
            tx.commit(1).await
        };
        damage::step(unless_deleted(self.runs.retry(raise).await))
    }
}

impl Tx<'_> {
    /// Tells the expected jobs of their runs' starts. It is boxed, since each commit may call it and most do not.
    pub(crate) fn note_job_starts(
        &mut self,
        starts: Vec<(ProjectId, JobStart)>,
    ) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let mut latest = BTreeMap::<Key, Timestamp>::new();
            for (project, JobStart { job, at }) in starts {
                latest.entry(Key::job(project, &job)).and_modify(|held| *held = at.max(*held)).or_insert(at);
            }
            for (key, start) in latest {
                let Some(mut job) = self.get::<ExpectedJob>(key).await? else { continue };
                if let Some(recovered) = job.take_start(start, self.now) {
                    self.alert(job.project, &recovered);
                    self.raise(job.project, recovered);
                }
                self.put(job);
            }
            Ok(())
        })
    }
}
