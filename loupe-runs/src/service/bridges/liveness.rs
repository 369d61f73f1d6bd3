//! The run inventory and the time-out pass.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    future::ready,
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Bridges;
use crate::service::{CONCURRENCY, Pass, Runs, damage, tx::Abort};
use crate::{
    Person, Result,
    engine::liveness::{self, TIME_OUTS_PER_PASS},
    record::{Bridge, Flags, Run},
    report::Inventory,
    store::{Index, Key, Scan},
    value::{BridgeId, ProjectId, State, Timestamp},
};

impl Bridges<'_> {
    /// Compares the open and timed-out runs of a bridge of `person`, in the `reachable` projects that they report to, with
    /// what the bridge says that it holds. A run that it does not name is lost, and a timed-out one that it names is open
    /// again. Returns how many runs changed.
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
        let account = person.account;
        // The candidates come from these two walks, begun at once, each newest first. A later page or a retry that found
        // newer runs would call those lost which the bridge accepted after it made the list.
        let held = |before: Option<Timestamp>| {
            let scan = Scan::new(Index::RUNS_BY_BRIDGE, [account.into(), bridge.into()]).descending();
            let runs =
                self.runs.walk_sound::<Run>(scan.starting_after(before.map(|time| vec![time.into(), i64::MAX.into()])));
            let unsettled = move |run: &Run| ready(Ok(before.is_some() || run.busy_until() == Some(Timestamp::MAX)));
            runs.map_ok(|found| found.record).try_take_while(unsettled)
        };
        let all = stream::select(held(Some(Timestamp::MIN)), held(None));
        let is_candidate =
            |run: &Run| run.state.may_be_held() && reachable.contains(&run.project) && run.belongs_to(&person, account);
        let candidates = all.try_filter(|run| ready(is_candidate(run))).try_collect().await?;
        self.runs
            .for_each_alone(candidates, |found| async move {
                let mut tx = self.runs.begin_in_project(found.project);
                let Some(mut run) = tx.get::<Run>(found.key).await? else { return Ok(false) };
                let changed = liveness::reconcile(&mut run, inventory, tx.now);
                if changed {
                    tx.keep_progress(&mut run).await?;
                }
                tx.put(run);
                tx.commit(changed).await
            })
            .await
    }
}

impl Runs {
    /// The time-out pass: marks as `timed-out` the open runs whose bridge is quiet and that send no progress, at most the
    /// 500 that arrived first, and returns how many. Run it each minute. It also closes the runs of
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
        if self.health.had_outage_within(quiet_period) {
            return Ok(0);
        }
        let count = self.for_each_alone(self.quiet_runs(quiet_period).await?, |found| async move {
            let mut tx = self.begin_in_project(found.project);
            let Some(mut run) = tx.get::<Run>(found.key).await? else { return Ok(false) };
            // Read in the transaction, so that a heartbeat or progress which lands meanwhile wins.
            let (bridge, progress) = (tx.bridge_of(&run, run.owner).await?, tx.progress_of(&run).await?);
            let is_closed = liveness::time_out(&mut run, bridge.as_ref(), progress.as_ref(), quiet_period, tx.now);
            if is_closed {
                tx.keep_progress(&mut run).await?;
            }
            let timed_out = is_closed && run.state == State::TimedOut;
            tx.put(run);
            tx.commit(timed_out).await
        });
        let count = count.await?;
        metrics::counter!("loupe_runs_time_outs_total").increment(count);
        self.pass_succeeded(Pass::TimeOut);
        Ok(count)
    }

    async fn quiet_runs(&self, quiet_period: Duration) -> Result<Vec<Run>> {
        let now = self.this_second();
        let mut bridges = KnownBridges::new();
        let mut by_arrival = BTreeMap::new();
        let mut open = self.walk_sound::<Run>(Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into()]));
        while let Some(mut found) = open.try_next().await? {
            if damage::step(self.is_quiet(&mut found.record, &mut bridges, quiet_period, now).await)? {
                by_arrival.insert(found.sequence, found.record);
            }
            if by_arrival.len() > TIME_OUTS_PER_PASS {
                by_arrival.pop_last();
            }
        }
        Ok(by_arrival.into_values().collect())
    }

    /// Whether any of the first few open runs has been due for a time-out for longer than `grace`.
    pub(crate) async fn has_quiet_run(&self, flags: &Flags, grace: Duration) -> Result<bool> {
        const LOOKED_AT: usize = 64;

        let (now, quiet_period) = (self.this_second(), flags.quiet_period() + grace);
        let mut bridges = KnownBridges::new();
        let scan = Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into()]).limited_to(LOOKED_AT);
        let mut open = self.walk_sound::<Run>(scan).take(LOOKED_AT);
        while let Some(mut found) = open.try_next().await? {
            if now.since(found.record.received_at) > grace
                && damage::step(self.is_quiet(&mut found.record, &mut bridges, quiet_period, now).await)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries the time-out on a copy of a run. Its progress is read only where its bridge does not vouch for it.
    async fn is_quiet(
        &self,
        run: &mut Run,
        bridges: &mut KnownBridges,
        quiet_period: Duration,
        now: Timestamp,
    ) -> Result<bool> {
        let Some(bridge) = run.bridge else { return Ok(false) };
        let bridge = match bridges.entry((run.possible_reporters(run.owner), bridge)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.begin().bridge_of(run, run.owner).await?),
        };
        if bridge.as_ref().is_some_and(|bridge| !liveness::is_quiet(bridge.last_seen_at, quiet_period, now)) {
            return Ok(false);
        }
        let progress = self.get(Key::progress(run.identity())).await?;
        Ok(liveness::time_out(run, bridge.as_ref(), progress.as_ref(), quiet_period, now))
    }

    /// Commits and retries the change of each run alone, so that one busy run holds up no other. Counts the changes.
    async fn for_each_alone<F>(&self, runs: Vec<Run>, attempt: impl Fn(Candidate) -> F) -> Result<u64>
    where
        F: Future<Output = Result<bool, Abort>>,
    {
        let attempt = &attempt;
        let changes = stream::iter(runs).map(|run| async move {
            let found = || Candidate { key: run.store_key(), project: run.project };
            damage::step(self.retry(|| attempt(found())).await)
        });
        changes.buffer_unordered(CONCURRENCY).try_fold(0, |count, changed| ready(Ok(count + u64::from(changed)))).await
    }
}

type KnownBridges = HashMap<(Vec<Person>, BridgeId), Option<Bridge>>;

/// Where to find a candidate again.
struct Candidate {
    key: Key,
    project: ProjectId,
}
