//! Gathering the metrics that a run takes from its surroundings.

use std::future::ready;

use futures_util::{TryStreamExt, future::try_join};

use super::{
    CONCURRENCY, Runs,
    tx::{Tx, unless_deleted},
};
use crate::{
    Project, Result,
    engine::measure::{LoadMeter, overlaps},
    record::{Bridge, BridgeSample, Run},
    store::{Index, Key, Rows, Scan, StoreError, Stored, Table},
    value::{AccountId, BridgeId, Count, Timestamp},
};

impl Runs {
    /// Counts the concurrent runs of each run of `project` afresh, and recomputes its host values and bucket times.
    /// Returns how many runs it looked at, and tells `progress` that count as it grows.
    ///
    /// The facts of swept runs stay as they are, and so do host values whose samples are gone.
    pub async fn rebuild_facts(&self, project: &Project, mut progress: impl FnMut(u64)) -> Result<u64> {
        let rebuild = |found: Stored<Run>| async move {
            let rebuilt = self.retry(|| async {
                let mut tx = self.begin_in(project.id, project.owner);
                let Some(mut run) = tx.get::<Run>(found.record.store_key()).await? else { return Ok(0) };
                (run.concurrent_runs, run.buckets) = (None, None);
                self.measure_once(&mut tx, &mut run).await?;
                self.fill_bucket_times(project, &mut run).await?;
                tx.put(run);
                tx.commit(1).await
            });
            unless_deleted(rebuilt.await)
        };
        let runs = self.walk(Scan::new(Index::RUNS_BY_PROJECT, [project.id.into()])).err_into();
        let mut rebuilt = std::pin::pin!(runs.map_ok(rebuild).try_buffer_unordered(CONCURRENCY));
        let mut count = 0;
        while let Some(more) = rebuilt.try_next().await? {
            count += more;
            progress(count);
        }
        Ok(count)
    }

    /// Measures a run that has both its start and its end for the first time.
    pub(super) async fn measure_once(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let (Some(bridge), Some(span), None) = (run.bridge, run.span(), run.concurrent_runs) else { return Ok(()) };
        let id = run.id;
        // Times are whole seconds, and a run that ended as this one started does not count.
        let others = self.runs_busy_since(run.owner, bridge, span.0.plus_seconds(1));
        let count = others.try_fold(1, |count, other| {
            ready(Ok(count + u64::from(other.record.id != id && overlaps(&other.record, span))))
        });
        let (count, ()) = try_join(count, self.measure_host(tx, run)).await?;
        run.concurrent_runs = Some(Count::new(count));
        Ok(())
    }

    /// Samples are stored together with their bridge. Reading the bridge first therefore makes a sample that lands
    /// before the commit a conflict, and one that lands after it finds the run ended.
    pub(super) async fn measure_host(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let (Some(id), Some((start, end))) = (run.bridge, run.span()) else { return Ok(()) };
        let bridge = tx.get::<Bridge>(Key::bridge(run.owner, id)).await?;
        if bridge.and_then(|bridge| bridge.last_sampled_at) < Some(start) {
            return Ok(());
        }
        let mut samples =
            self.walk::<BridgeSample>(Scan::new(Table::SAMPLES.key(), [run.owner.into(), id.into()]).since(start));
        let mut meter = LoadMeter::default();
        while let Some(row) = samples.try_next().await?.filter(|row| row.record.sample.sampled_at <= end) {
            meter.add(&row.record.sample);
        }
        meter.settle(run);
        Ok(())
    }

    /// The runs of a bridge that ended at `since` or later, and then those that are open or timed out.
    pub(super) fn runs_busy_since(&self, account: AccountId, bridge: BridgeId, since: Timestamp) -> Rows<Stored<Run>> {
        self.walk(Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), bridge.into()]).since(since))
    }
}
