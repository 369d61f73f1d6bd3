//! Gathering the metrics that a run takes from its surroundings.

use std::{future::ready, sync::Arc};

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, future::try_join};

use crate::service::{Runs, damage::skip_damaged, tx::Tx};
use crate::{
    engine::measure::{Activity, LoadMeter},
    record::{BridgeSample, Run},
    store::{FirstPages, Index, Rows, Scan, Store, StoreError, Stored, Table, bridge_id_of_brief_runs, walk_from},
    value::{AccountId, BridgeId, Count, Timestamp},
};

impl Runs {
    /// Measures a run that has both its start and its end, unless that was done before: how many runs its bridge had at
    /// the same time, and the load of its machine.
    pub(crate) async fn measure_once(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        if run.ended_at.is_none() || run.concurrent_runs.is_some() {
            return Ok(());
        }
        let Some(bridge) = run.bridge else { return Ok(()) };
        let Some(activity) = Activity::of(run) else { return Ok(()) };

        let counting = self.count_overlaps((run.bridge_account(), bridge), &activity);
        let (other_runs, ()) = try_join(counting, self.measure_host(tx, run)).await?;
        run.concurrent_runs = Some(Count::new(1 + other_runs as u64));
        Ok(())
    }

    /// Gives an ended run the load of its machine, from the host samples within its time.
    ///
    /// Samples are stored together with their bridge. Reading the bridge first therefore makes a sample that lands
    /// before the commit a conflict, and one that lands after it finds the run ended.
    pub(crate) async fn measure_host(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let Some((start, end)) = run.span() else { return Ok(()) };
        let Some(bridge) = tx.bridge_of(run, run.owner).await? else { return Ok(()) };
        if bridge.last_sampled_at < Some(start) {
            return Ok(());
        }
        let of_the_bridge = [bridge.account.into(), bridge.person().stored_id_of(bridge.id).into()];
        let mut samples =
            self.walk_undamaged::<BridgeSample>(Scan::new(Table::SAMPLES.key(), of_the_bridge).since(start));
        let mut meter = LoadMeter::default();
        while let Some(row) = samples.try_next().await? {
            if row.record.sample.sampled_at > end {
                break;
            }
            meter.add(&row.record.sample);
        }
        meter.store_on(run);
        Ok(())
    }

    /// The runs of a bridge that were under way between two times, and maybe others. A run that ends meanwhile may come
    /// twice.
    ///
    /// A damaged run is left out: it would keep every later run of the bridge from closing.
    pub(crate) fn runs_busy_between(
        &self,
        account: AccountId,
        bridge: BridgeId,
        first: Timestamp,
        last: Timestamp,
    ) -> Rows<Stored<Run>> {
        let lane = |lane: BridgeId| Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), lane.into()]).limited_to(8);
        // The index has two lanes for a bridge, each in the order of the runs' ends: one of its open and its long runs,
        // and one of its brief runs. A run that ends moves to an earlier place in the first lane, or over to the
        // second. The walks go in that same direction, so no run passes them unseen.
        let long_lane = lane(bridge).descending();
        let brief_lane = lane(bridge_id_of_brief_runs(bridge)).since(first);
        // A brief run that ends later than this has started after `last`.
        let latest_end = Some(last.plus_seconds(Run::BRIEF_SECONDS));

        let store: Arc<dyn Store> = self.store.clone();
        let both_lanes = async move {
            let first_pages = Arc::new(FirstPages::read(&*store, vec![long_lane.clone(), brief_lane.clone()]).await?);
            let walk = |scan| skip_damaged(walk_from::<Run>(Arc::clone(&store), scan, Some(Arc::clone(&first_pages))));
            let long = walk(long_lane).try_take_while(move |run| ready(Ok(run.record.busy_until() >= Some(first))));
            let brief = walk(brief_lane).try_take_while(move |run| ready(Ok(run.record.ended_at <= latest_end)));
            Ok::<_, StoreError>(long.chain(brief))
        };
        both_lanes.try_flatten_stream().try_filter(move |run| ready(run.record.bridge == Some(bridge))).boxed()
    }
}
