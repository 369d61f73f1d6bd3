//! Closing the runs that their bridge no longer holds: by its inventory, or by a time-out once it has fallen silent.
//!
//! An *inventory* is a bridge's list of all of its open runs. A bridge is *quiet* once it has sent no heartbeat for the
//! quiet period.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    future::ready,
    time::Duration,
};

use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::Bridges;
use crate::{
    Person, Result,
    engine::liveness::{self, TIME_OUTS_PER_PASS},
    record::{Bridge, Flags, Run},
    report::Inventory,
    service::{CONCURRENCY, Pass, Runs, damage, tx::Abort},
    store::{Index, Key, Scan, StoreError},
    value::{AccountId, BridgeId, ProjectId, State, Timestamp},
};

impl Bridges<'_> {
    /// Compares the open and timed-out runs of a bridge of `person`, in the `reachable` projects that they report to,
    /// with what the bridge says that it holds. A run that it does not name is lost, and a timed-out one that it names
    /// is open again. Returns how many runs changed.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// runs.report_state(&project, key, &StateReport::builder(bridge, card, State::Queued, runs.now()).build()?).await?;
    ///
    /// // The bridge comes back from a crash, and holds nothing.
    /// runs.bridges().inventory(project.owner, bridge, &Inventory::new(), &[project.id]).await?;
    /// assert_eq!(runs.run(&project, key).await?.state, State::Lost);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. Each run is a commit of its own, so some may have changed.
    pub async fn inventory(
        self,
        person: impl Into<Person>,
        bridge: BridgeId,
        inventory: &Inventory,
        reachable: &[ProjectId],
    ) -> Result<u64> {
        let person = person.into();
        let is_candidate = |run: &Run| {
            run.state.may_be_on_bridge() && reachable.contains(&run.project) && run.belongs_to(&person, person.account)
        };
        let unsettled = self.runs.unsettled_runs(person.account, bridge);
        let candidates = unsettled.try_filter(|run| ready(is_candidate(run))).try_collect().await?;
        self.runs.change_each(candidates, |candidate| self.runs.reconcile(candidate, inventory)).await
    }
}

impl Runs {
    /// The time-out pass: marks as `timed-out` the open runs whose bridge is quiet and that send no progress, at most
    /// the 500 that arrived first, and returns how many. Run it each minute. It also closes the runs of
    /// [telemetry](crate::Reports::telemetry) that have fallen silent, which do not count as timed out.
    ///
    /// After a start, wait one [quiet period](Flags::quiet_period) before the first pass. No heartbeat could arrive
    /// while the host was down, so every bridge looks quiet. [`passes`](Self::passes) sees to that.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let ten_minutes_on = runs.with_clock(now.plus_seconds(600));
    /// assert_eq!(ten_minutes_on.time_out_runs().await?, 1);
    /// assert_eq!(ten_minutes_on.run(&project, key).await?.state, State::TimedOut);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. The next pass takes the runs that this one left.
    pub async fn time_out_runs(&self) -> Result<u64> {
        let quiet_period = self.stored_flags().await?.quiet_period();
        // No heartbeat could be stored during an outage, so a live bridge may still look quiet.
        if self.health.had_outage_within(quiet_period) {
            return Ok(0);
        }
        let candidates = self.quiet_runs(quiet_period).await?;
        let count = self.change_each(candidates, |candidate| self.time_out(candidate, quiet_period)).await?;
        metrics::counter!("loupe_runs_time_outs_total").increment(count);
        self.pass_succeeded(Pass::TimeOut);
        Ok(count)
    }

    /// Whether any of the first few open runs has been due for a time-out for longer than `grace`.
    pub(crate) async fn has_quiet_run(&self, flags: &Flags, grace: Duration) -> Result<bool> {
        const SAMPLE_SIZE: usize = 64;

        let now = self.this_second();
        let quiet_period = flags.quiet_period() + grace;
        let mut bridges = BridgeCache::new();
        let mut open = self.walk_undamaged::<Run>(all_open_runs().limited_to(SAMPLE_SIZE)).take(SAMPLE_SIZE);
        while let Some(mut run) = open.try_next().await? {
            if now.since(run.record.received_at) > grace
                && damage::skip_if_damaged_or_deleted(
                    self.would_time_out(&mut run.record, &mut bridges, quiet_period, now).await,
                )?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The runs of a bridge that an inventory may change, which lie at the two ends of the bridge's index: those that
    /// are under way count as busy until the latest time, and the others until the earliest.
    ///
    /// Both walks begin at once, each with its newest run. A later page or a retry that found newer runs would call
    /// those lost which the bridge accepted after it made its inventory.
    fn unsettled_runs(&self, account: AccountId, bridge: BridgeId) -> impl Stream<Item = Result<Run, StoreError>> {
        let latest_first = Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), bridge.into()]).descending();
        // `i64::MAX` is above every sequence, so the scan has all runs that are indexed under the earliest time.
        let from_the_earliest_time =
            latest_first.clone().starting_after(Some(vec![Timestamp::MIN.into(), i64::MAX.into()]));

        let not_under_way = self.walk_undamaged::<Run>(from_the_earliest_time);
        let under_way = self
            .walk_undamaged::<Run>(latest_first)
            .try_take_while(|run| ready(Ok(run.record.busy_until() == Some(Timestamp::MAX))));
        stream::select(not_under_way, under_way).map_ok(|run| run.record)
    }

    /// Brings one run into line with its bridge's inventory. Returns whether it has changed.
    async fn reconcile(&self, candidate: Candidate, inventory: &Inventory) -> Result<bool, Abort> {
        let mut tx = self.begin_in_project(candidate.project);
        let Some(mut run) = tx.get::<Run>(candidate.key).await? else { return Ok(false) };
        let has_changed = liveness::reconcile(&mut run, inventory, tx.now);
        if has_changed {
            tx.copy_progress(&mut run).await?;
        }
        tx.put(run);
        tx.commit(has_changed).await
    }

    /// Closes one run if it is still quiet. Returns whether it has timed out.
    async fn time_out(&self, candidate: Candidate, quiet_period: Duration) -> Result<bool, Abort> {
        let mut tx = self.begin_in_project(candidate.project);
        let Some(mut run) = tx.get::<Run>(candidate.key).await? else { return Ok(false) };
        // Both are read in the transaction, so that a heartbeat or progress which lands meanwhile wins.
        let bridge = tx.bridge_of(&run, run.owner).await?;
        let progress = tx.progress_of(&run).await?;

        let is_closed = liveness::time_out(&mut run, bridge.as_ref(), progress.as_ref(), quiet_period, tx.now);
        if is_closed {
            tx.copy_progress(&mut run).await?;
        }
        let has_timed_out = is_closed && run.state == State::TimedOut;
        tx.put(run);
        tx.commit(has_timed_out).await
    }

    /// The open runs that are due for a time-out: as many as one pass takes, of those that arrived first.
    async fn quiet_runs(&self, quiet_period: Duration) -> Result<Vec<Run>> {
        let now = self.this_second();
        let mut bridges = BridgeCache::new();
        let mut by_arrival = BTreeMap::new();
        let mut open = self.walk_undamaged::<Run>(all_open_runs());
        while let Some(mut run) = open.try_next().await? {
            if damage::skip_if_damaged_or_deleted(
                self.would_time_out(&mut run.record, &mut bridges, quiet_period, now).await,
            )? {
                by_arrival.insert(run.sequence, run.record);
            }
            if by_arrival.len() > TIME_OUTS_PER_PASS {
                by_arrival.pop_last();
            }
        }
        Ok(by_arrival.into_values().collect())
    }

    /// Tries the time-out on a copy of a run, which it may change. It reads the run's progress only if its bridge is
    /// quiet.
    async fn would_time_out(
        &self,
        run: &mut Run,
        bridges: &mut BridgeCache,
        quiet_period: Duration,
        now: Timestamp,
    ) -> Result<bool> {
        let Some(id) = run.bridge else { return Ok(false) };
        let bridge = match bridges.entry((run.possible_reporters(run.owner), id)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.begin().bridge_of(run, run.owner).await?),
        };
        if let Some(bridge) = bridge
            && !liveness::is_quiet(bridge.last_seen_at, quiet_period, now)
        {
            return Ok(false);
        }
        let progress = self.get(Key::progress(run.identity())).await?;
        Ok(liveness::time_out(run, bridge.as_ref(), progress.as_ref(), quiet_period, now))
    }

    /// Runs `attempt` for each run in a transaction of its own, so that one busy run holds up no other. Returns how
    /// many of the attempts have answered `true`.
    async fn change_each<F>(&self, runs: Vec<Run>, attempt: impl Fn(Candidate) -> F) -> Result<u64>
    where
        F: Future<Output = Result<bool, Abort>>,
    {
        let attempt = &attempt;
        let mut changes =
            stream::iter(runs)
                .map(|run| async move {
                    damage::skip_if_damaged_or_deleted(self.retry(|| attempt(Candidate::of(&run))).await)
                })
                .buffer_unordered(CONCURRENCY);

        let mut count = 0;
        while let Some(has_changed) = changes.try_next().await? {
            if has_changed {
                count += 1;
            }
        }
        Ok(count)
    }
}

/// The bridges that a pass has read, by the persons who may own each and its id.
type BridgeCache = HashMap<(Vec<Person>, BridgeId), Option<Bridge>>;

/// Where a transaction finds a run that a scan has picked out.
struct Candidate {
    key: Key,
    project: ProjectId,
}

impl Candidate {
    fn of(run: &Run) -> Self {
        Self { key: run.store_key(), project: run.project }
    }
}

/// The open runs of all projects.
fn all_open_runs() -> Scan {
    Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into()])
}
