//! Measuring every run of a project again.

use std::{
    collections::{HashMap, hash_map::Entry},
    future::ready,
};

use futures_util::{TryStreamExt, future::try_join_all};

use super::Upkeep;
use crate::{
    Project, Result,
    engine::measure::{Activity, Timeline},
    record::Run,
    service::{CONCURRENCY, Runs, damage, tx::Abort},
    store::{Index, Scan, StoreError},
    value::{AccountId, BridgeId, Timestamp},
};

/// The timeline of each bridge, which is read once. Reading it for each run would take quadratic time.
type Timelines = HashMap<(AccountId, BridgeId), Timeline>;

impl Upkeep<'_> {
    /// Counts the concurrent runs of each run of `project` afresh, and recomputes its host values and bucket times.
    /// Then it makes the project's derived view anew. Returns how many runs it looked at, and tells `progress` that
    /// count as it grows.
    ///
    /// The facts of swept runs stay as they are, and so do host values whose samples are gone. It holds about 40 bytes
    /// for each run of the project's bridges.
    ///
    /// # Errors
    /// The store failed. The runs before that are rebuilt.
    pub async fn rebuild_facts(self, project: &Project, mut progress: impl FnMut(u64)) -> Result<u64> {
        let runs = self.runs;
        let of_project = runs.walk_undamaged::<Run>(Scan::new(Index::RUNS_BY_PROJECT, [project.id.into()]));
        let mut batches = of_project.map_ok(|run| run.record).try_chunks(CONCURRENCY);

        let mut timelines = Timelines::new();
        let mut count = 0;
        while let Some(batch) = batches.try_next().await.map_err(|failed| failed.1)? {
            for (account, bridge) in batch.iter().filter_map(bridge_of) {
                if let Entry::Vacant(entry) = timelines.entry((account, bridge)) {
                    entry.insert(runs.timeline_of(account, bridge).await?);
                }
            }

            let timelines = &timelines;
            let rebuilds = batch.iter().map(|run| async move {
                damage::skip_if_damaged_or_deleted(runs.retry(|| runs.rebuild(project, run, timelines)).await)
            });
            count += try_join_all(rebuilds).await?.iter().sum::<u64>();
            progress(count);
        }

        damage::skip_if_damaged_or_deleted(runs.rebuild_view(project.id).await)?;
        Ok(count)
    }
}

impl Runs {
    /// When each run of a bridge was under way.
    async fn timeline_of(&self, account: AccountId, bridge: BridgeId) -> Result<Timeline, StoreError> {
        let all = self.runs_busy_between(account, bridge, Timestamp::MIN, Timestamp::MAX);
        let activities = all.try_filter_map(|run| ready(Ok(Activity::of(&run.record))));
        Ok(Timeline::new(activities.try_collect().await?))
    }

    /// Measures one run again. Returns 1, or 0 where the run is gone.
    async fn rebuild(&self, project: &Project, listed: &Run, timelines: &Timelines) -> Result<u64, Abort> {
        let mut tx = self.begin_as_owner(project);
        let Some(mut run) = tx.get::<Run>(listed.store_key()).await? else { return Ok(0) };
        if let Some(bridge) = bridge_of(&run)
            && let Some(timeline) = timelines.get(&bridge)
            && let Some(count) = timeline.concurrent_runs(&run)
        {
            run.concurrent_runs = Some(count);
        }

        // Clearing the cached times of its tool calls makes them be computed afresh.
        run.detail.buckets = None;
        self.measure_host(&mut tx, &mut run).await?;
        self.fill_bucket_times(project, &mut run).await?;
        tx.put(run);
        tx.commit(1).await
    }
}

fn bridge_of(run: &Run) -> Option<(AccountId, BridgeId)> {
    Some((run.bridge_account(), run.bridge?))
}
