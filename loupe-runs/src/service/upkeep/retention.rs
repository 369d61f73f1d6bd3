//! The retention sweep.

use std::future::ready;

use futures_util::{StreamExt, TryStreamExt};

use crate::service::{
    Pass, Runs, damage,
    reports::calls_of,
    tx::{Abort, Tx},
};
use crate::{
    Result,
    engine::liveness::is_forgotten,
    record::{Bridge, Command, Facts, Record, Run, SweptKey},
    store::{Column, Index, Key, Scan, Stored, Table},
    value::{Count, Timestamp},
};

/// How many runs the sweep takes at once. It shares each commit with the reports, and must outpace the runs that they bring.
const SWEEP_WIDTH: usize = 96;
const RUNS_BETWEEN_FOLDS: u64 = 4096;

impl Runs {
    /// The retention sweep: deletes the runs that arrived before the retention window, open ones too, and returns how
    /// many, telling `progress` that count as it grows. Run it each hour.
    ///
    /// History, output, tool calls, requests and commands go with a run. Its [`Facts`] stay, so spend and experiments do not change,
    /// and so does its key, so that a late report of it is known as a repeat.
    /// Idle pins, old host samples and bridges that were not seen for a year go too, and a deletion that was cut short
    /// is finished. It ends with a [fold](Self::fold).
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let next_year = runs.with_clock(now.plus_seconds(365 * 86_400));
    /// assert_eq!(next_year.purge_expired(|so_far| println!("{so_far} runs swept")).await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. The next sweep goes on where this one ended.
    pub async fn purge_expired(&self, mut progress: impl FnMut(u64)) -> Result<u64> {
        // A deletion may fail for want of the room that the sweep is about to make.
        let finished = self.upkeep().finish_deletions().await;
        let cutoff = self.stored_flags().await?.retention_cutoff(self.this_second());

        // A run's id sorts by its time of arrival.
        let expired = self.walk_sound::<Run>(Scan::new(Index::RUNS_BY_ID, []));
        let expired = expired.try_take_while(|found| ready(Ok(found.record.received_at < cutoff))).err_into();
        let sweep = |found: Stored<Run>| async move {
            // As a rule it is still as the walk found it.
            let (project, id) = (found.record.project, found.record.id);
            let afresh = || async move {
                let Some(found) = self.run_by_id(project, id).await? else { return Ok(0) };
                self.sweep(found).await
            };
            damage::step(match self.sweep(found).await {
                Ok(swept) => Ok(swept),
                Err(Abort::Conflict) => self.retry(afresh).await,
                Err(Abort::Failed(error)) => Err(error),
            })
        };
        let mut swept = std::pin::pin!(expired.map_ok(sweep).try_buffer_unordered(SWEEP_WIDTH));
        let mut count = 0;
        while let Some(more) = swept.try_next().await? {
            count += more;
            metrics::counter!("loupe_runs_swept_runs_total").increment(more);
            progress(count);
            if more > 0 && count.is_multiple_of(RUNS_BETWEEN_FOLDS) {
                self.fold_now().await?;
            }
        }
        // Swept text leaves the view only so.
        self.fold_now().await?;

        self.purge_older(Index::PINS_BY_AGE, Column::UPDATED_AT, cutoff).await?;
        self.purge_older(Index::SAMPLES_BY_AGE, Column::SAMPLED_AT, cutoff).await?;
        self.purge_older(Index::ALERTS_BY_AGE, Column::RAISED_AT, cutoff).await?;
        self.purge_bridges().await?;
        finished?;
        self.pass_succeeded(Pass::Sweep);
        Ok(count)
    }

    async fn seal_calls(&self, expired: &Run) -> Result<(), Abort> {
        let mut tx = self.begin_in_project(expired.project);
        if let Some(mut run) = tx.run_by_id(expired.project, expired.id).await? {
            run.detail.calls_are_sealed = true;
            tx.put(run);
        }
        tx.commit(()).await
    }

    async fn sweep(&self, found: Stored<Run>) -> Result<u64, Abort> {
        let mut tx = self.begin_in_project(found.record.project);
        let (facts, sequence) = self.take_away(&mut tx, found).await?;
        tx.restore(facts, sequence);
        tx.commit(1).await
    }

    /// Makes `tx` delete a run with all that hangs on it. Returns its facts and its sequence, which `tx` must restore.
    pub(crate) async fn take_away(&self, tx: &mut Tx<'_>, found: Stored<Run>) -> Result<(Facts, i64), Abort> {
        let sequence = found.sequence;
        let mut run = tx.adopt(found);
        tx.end_progress(&mut run).await?;

        // There can be any number of calls, so they go first, in steps.
        if run.detail.calls_are_sealed {
            self.erase(calls_of(run.project, run.id)).await?;
        } else if run.calls.is_some() {
            self.seal_calls(&run).await?;
            return Err(Abort::Conflict);
        }
        tx.delete_requests(&run);
        self.erase_output(tx, run.identity()).await?;
        if run.detail.dependents > Count::ZERO {
            let mut commands =
                self.walk::<Command>(Scan::new(Index::COMMANDS_BY_RUN, [run.project.into(), run.id.into()]));
            while let Some(command) = commands.try_next().await?.map(|found| tx.adopt(found)) {
                tx.delete(Key::command(command.account, command.bridge, command.id));
            }
            let mut children = self.walk::<Run>(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()]));
            while let Some(mut child) = children.try_next().await?.map(|found| tx.adopt(found)) {
                child.detail.continues = None;
                tx.put(child);
            }
        }
        if let Some(claim) = run.last_claim() {
            tx.claims.push((run.project, claim));
        }
        tx.delete(run.store_key());
        tx.put(SweptKey { of: run.identity(), run: run.id });
        Ok((run.facts, sequence))
    }

    async fn purge_bridges(&self) -> Result<()> {
        let (now, mut bridges) = (self.this_second(), self.walk_sound::<Bridge>(Scan::new(Table::BRIDGES.key(), [])));
        while let Some(found) = bridges.try_next().await?.map(|found| found.record) {
            let forget = || async {
                let (mut tx, key) = (self.begin(), Key::bridge(&found.person(), found.id));
                if tx.get(key.clone()).await?.is_some_and(|bridge| is_forgotten(&bridge, now)) {
                    tx.delete(key);
                }
                tx.commit(()).await
            };
            if is_forgotten(&found, now) {
                self.retry(forget).await?;
            }
        }
        Ok(())
    }

    /// Deletes the records of `index` whose `age` is before `cutoff`. One that is refreshed meanwhile stays.
    async fn purge_older(&self, index: Index, age: Column, cutoff: Timestamp) -> Result<()> {
        let step = || async {
            let mut tx = self.begin();
            let old = self.walk_sound::<Record>(Scan::new(index, []));
            let mut old =
                old.try_take_while(|stored| ready(Ok(stored.record.value(age) < Some(cutoff.into())))).take(32);
            let mut deleted = false;
            while let Some(stored) = old.try_next().await? {
                let record: Record = tx.adopt(stored);
                tx.delete(record.key());
                deleted = true;
            }
            tx.commit(deleted).await
        };
        while self.retry(step).await? {}
        Ok(())
    }
}
