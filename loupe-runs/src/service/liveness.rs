//! The run inventory and the time-out pass.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    future::ready,
};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    CONCURRENCY, Runs,
    tx::{Abort, unless_deleted},
};
use crate::{
    Result,
    engine::liveness::{self, TIME_OUTS_PER_PASS},
    record::{Bridge, Flags, Run},
    report::Inventory,
    store::{Index, Key, Scan},
    value::{AccountId, BridgeId, ProjectId, State, Timestamp},
};

impl Runs {
    /// Compares the open and timed-out runs of a bridge with what it says that it holds. A run that it does not name
    /// is lost, and a timed-out one that it names is open again. Returns how many runs changed.
    pub async fn report_inventory(&self, account: AccountId, bridge: BridgeId, inventory: &Inventory) -> Result<u64> {
        // The candidates come from this one read. A retry that looked again would find runs which the bridge accepted
        // after it made the list, and call them lost.
        let unsettled = self.runs_busy_since(account, bridge, Timestamp::MAX);
        let candidates: Vec<Run> = unsettled.map_ok(|found| found.record).try_collect().await?;
        self.for_each_alone(candidates, |found| async move {
            let mut tx = self.begin_within(found.project);
            let Some(mut run) = tx.get::<Run>(found.key).await? else { return Ok(false) };
            let changed = liveness::reconcile(&mut run, inventory, tx.now);
            tx.put(run);
            tx.commit(changed).await
        })
        .await
    }

    /// The time-out pass: marks as `timed-out` the open runs whose bridge is quiet, at most the 500 that arrived
    /// first, and returns how many. Run it each minute.
    ///
    /// After a start, wait one [quiet period](Flags::quiet_period) before the first pass. No heartbeat could arrive
    /// while the host was down, so every bridge looks quiet.
    pub async fn time_out_runs(&self) -> Result<u64> {
        let flags = &*self.stored_flags().await?;
        let count = self.for_each_alone(self.quiet_runs(flags).await?, |found| async move {
            let mut tx = self.begin_within(found.project);
            let Some(mut run) = tx.get::<Run>(found.key).await? else { return Ok(false) };
            // Read in the transaction, so that a heartbeat which lands meanwhile wins.
            let bridge = tx.bridge_of(&run).await?;
            let timed_out = liveness::time_out(&mut run, bridge.as_ref(), flags, tx.now);
            tx.put(run);
            tx.commit(timed_out).await
        });
        let count = count.await?;
        metrics::counter!("loupe_runs_time_outs_total").increment(count);
        self.pass_succeeded("time-out-worker-runs");
        Ok(count)
    }

    async fn quiet_runs(&self, flags: &Flags) -> Result<Vec<Run>> {
        let now = self.this_second();
        let mut bridges = HashMap::<_, Option<Bridge>>::new();
        let mut by_arrival = BTreeMap::new();
        let mut open = self.walk::<Run>(Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into()]));
        while let Some(mut found) = open.try_next().await? {
            let Some(bridge) = found.record.bridge else { continue };
            let bridge = match bridges.entry((found.record.owner, bridge)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.get(Key::bridge(found.record.owner, bridge)).await?),
            };
            if liveness::time_out(&mut found.record, bridge.as_ref(), flags, now) {
                by_arrival.insert(found.sequence, found.record);
            }
            if by_arrival.len() > TIME_OUTS_PER_PASS {
                by_arrival.pop_last();
            }
        }
        Ok(by_arrival.into_values().collect())
    }

    /// Commits and retries the change of each run alone, so that one busy run holds up no other. Counts the changes.
    async fn for_each_alone<F>(&self, runs: Vec<Run>, attempt: impl Fn(Found) -> F) -> Result<u64>
    where
        F: Future<Output = Result<bool, Abort>>,
    {
        let attempt = &attempt;
        let changes = stream::iter(runs).map(|run| async move {
            let found = || Found { key: run.store_key(), project: run.project };
            unless_deleted(self.retry(|| attempt(found())).await)
        });
        changes.buffer_unordered(CONCURRENCY).try_fold(0, |count, changed| ready(Ok(count + u64::from(changed)))).await
    }
}

/// Where to find a candidate again.
struct Found {
    key: Key,
    project: ProjectId,
}
