//! Gathering the metrics that a run takes from its surroundings.

use std::future::ready;

use futures_util::{TryStreamExt, future::try_join};

use super::{Runs, tx::Tx};
use crate::{
    engine::measure::{Activity, LoadMeter},
    record::{Bridge, BridgeSample, Run},
    store::{Index, Key, Rows, Scan, StoreError, Stored, Table},
    value::{AccountId, BridgeId, Count, Timestamp},
};

impl Runs {
    /// Measures a run that has both its start and its end for the first time.
    pub(super) async fn measure_once(&self, tx: &mut Tx<'_>, run: &mut Run) -> Result<(), StoreError> {
        let (Some(bridge), Some((start, _)), None) = (run.bridge, run.span(), run.concurrent_runs) else {
            return Ok(());
        };
        let Some(own) = Activity::of(run) else { return Ok(()) };
        // Times are whole seconds, and a run that ended as this one started does not count.
        let others = self.runs_busy_since(run.owner, bridge, start.plus_seconds(1));
        let count = others.try_fold(1, |count, other| {
            ready(Ok(count + u64::from(Activity::of(&other.record).is_some_and(|other| own.overlaps(&other)))))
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
        let mut samples = self
            .walk_sound::<BridgeSample>(Scan::new(Table::SAMPLES.key(), [run.owner.into(), id.into()]).since(start));
        let mut meter = LoadMeter::default();
        while let Some(row) = samples.try_next().await?.filter(|row| row.record.sample.sampled_at <= end) {
            meter.add(&row.record.sample);
        }
        meter.settle(run);
        Ok(())
    }

    /// The runs of a bridge that ended at `since` or later, and then those that are open or timed out. A damaged one
    /// is left out: it would keep every later run of the bridge from closing.
    pub(super) fn runs_busy_since(&self, account: AccountId, bridge: BridgeId, since: Timestamp) -> Rows<Stored<Run>> {
        self.walk_sound(Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), bridge.into()]).since(since))
    }
}
