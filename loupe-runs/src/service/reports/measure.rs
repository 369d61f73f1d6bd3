//! Gathering the metrics that a run takes from its surroundings.

use std::{collections::HashSet, future::ready};

use futures_util::{StreamExt, TryStreamExt, future::try_join, stream};

use crate::service::{Runs, tx::Tx};
use crate::{
    engine::measure::{Activity, LoadMeter},
    record::{Bridge, BridgeSample, Run},
    store::{Index, Key, Rows, Scan, StoreError, Stored, Table, lane_of_brief_runs},
    value::{AccountId, BridgeId, Count, Timestamp},
};

impl Runs {
    /// Measures a run that has both its start and its end for the first time.
    pub(crate) async fn measure_once(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let ended = Activity::of(run).filter(|_| run.ended_at.is_some());
        let (Some(bridge), Some(own), None) = (run.bridge, ended, run.concurrent_runs) else { return Ok(()) };
        // Times are whole seconds, and a run that ended as this one started does not count.
        let others = self.runs_busy_between(run.owner, bridge, own.start.plus_seconds(1), own.end);
        let others =
            others.try_filter_map(|other| ready(Ok(Activity::of(&other.record).filter(|it| own.overlaps(it)))));
        let others = others.map_ok(|other| other.run).try_collect::<HashSet<_>>();
        let (others, ()) = try_join(others, self.measure_host(tx, run)).await?;
        run.concurrent_runs = Some(Count::new(1 + others.len() as u64));
        Ok(())
    }

    /// Samples are stored together with their bridge. Reading the bridge first therefore makes a sample that lands
    /// before the commit a conflict, and one that lands after it finds the run ended.
    pub(crate) async fn measure_host(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let (Some(id), Some((start, end))) = (run.bridge, run.span()) else { return Ok(()) };
        let bridge = tx.get::<Bridge>(Key::bridge(run.owner, id)).await?;
        if bridge.and_then(|bridge| bridge.last_sampled_at) < Some(start) {
            return Ok(());
        }
        let mut samples = self
            .walk_sound::<BridgeSample>(Scan::new(Table::SAMPLES.key(), [run.owner.into(), id.into()]).since(start));
        let mut meter = LoadMeter::default();
        while let Some(row) = samples.try_next().await?.filter(|row| row.record.sample.sampled_at <= end) {
            meter.add(&row.record.sample);
        }
        meter.settle(run);
        Ok(())
    }

    /// At least the runs of a bridge that were under way between two times. One that ends meanwhile may come twice.
    ///
    /// A damaged one is left out: it would keep every later run of the bridge from closing.
    pub(crate) fn runs_busy_between(
        &self,
        account: AccountId,
        bridge: BridgeId,
        first: Timestamp,
        last: Timestamp,
    ) -> Rows<Stored<Run>> {
        let lane = |lane: BridgeId| {
            self.walk_sound::<Run>(
                Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), lane.into()]).since(first).limited_to(8),
            )
        };
        let latest_end = Some(last.plus_seconds(Run::BRIEF_SECONDS));
        let brief =
            lane(lane_of_brief_runs(bridge)).try_take_while(move |run| ready(Ok(run.record.ended_at <= latest_end)));
        stream::select(lane(bridge), brief).try_filter(move |run| ready(run.record.bridge == Some(bridge))).boxed()
    }
}
