//! Measuring every run of a project again.

use std::{
    collections::{HashMap, hash_map::Entry},
    future::ready,
};

use futures_util::{TryStreamExt, future::try_join_all};

use super::Upkeep;
use crate::service::{CONCURRENCY, Runs, damage, tx::Abort};
use crate::{
    Project, Result,
    engine::measure::{Activity, Timeline},
    record::Run,
    store::{Index, Scan},
    value::{AccountId, BridgeId, Timestamp},
};

/// Each bridge's runs are read once, where reading them for each run would take quadratic time.
type Timelines = HashMap<(AccountId, BridgeId), Timeline>;

impl Upkeep<'_> {
    /// Counts the concurrent runs of each run of `project` afresh, and recomputes its host values and bucket times. Then
    /// it makes the project's derived view anew.
    /// Returns how many runs it looked at, and tells `progress` that count as it grows.
    ///
    /// The facts of swept runs stay as they are, and so do host values whose samples are gone. It holds about 40 bytes
    /// for each run of the project's bridges.
    ///
    /// # Errors
    /// The store failed. The runs before that are rebuilt.
    pub async fn rebuild_facts(self, project: &Project, mut progress: impl FnMut(u64)) -> Result<u64> {
        let runs = self.runs.walk_sound::<Run>(Scan::new(Index::RUNS_BY_PROJECT, [project.id.into()]));
        let mut chunks = runs.map_ok(|found| found.record).try_chunks(CONCURRENCY);
        let (mut timelines, mut count) = (Timelines::new(), 0);
        while let Some(chunk) = chunks.try_next().await.map_err(|failed| failed.1)? {
            for (account, bridge) in chunk.iter().filter_map(bridge_of) {
                if let Entry::Vacant(unread) = timelines.entry((account, bridge)) {
                    let all = self.runs.runs_busy_between(account, bridge, Timestamp::MIN, Timestamp::MAX);
                    let activities = all.try_filter_map(|found| ready(Ok(Activity::of(&found.record))));
                    unread.insert(Timeline::new(activities.try_collect().await?));
                }
            }
            let timelines = &timelines;
            let rebuilt = chunk.iter().map(|run| async move {
                damage::step(self.runs.retry(|| self.runs.rebuild(project, run, timelines)).await)
            });
            count += try_join_all(rebuilt).await?.iter().sum::<u64>();
            progress(count);
        }
        damage::step(self.runs.rebuild_view(project.id).await)?;
        Ok(count)
    }
}

impl Runs {
    async fn rebuild(&self, project: &Project, found: &Run, timelines: &Timelines) -> Result<u64, Abort> {
        let mut tx = self.begin_as_owner(project);
        let Some(mut run) = tx.get::<Run>(found.store_key()).await? else { return Ok(0) };
        let recounted = bridge_of(&run).and_then(|bridge| timelines.get(&bridge)?.concurrent_runs(&run));
        run.concurrent_runs = recounted.or(run.concurrent_runs);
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
