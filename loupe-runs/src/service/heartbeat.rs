//! Taking heartbeats and their host samples.

use futures_util::TryStreamExt;

use super::{CONCURRENCY, Runs, tx::unless_deleted};
use crate::{
    Result, engine,
    record::{BridgeSample, Command, HostSample, Owner, Run},
    report::Heartbeat,
    store::{Index, Key, Scan, Stored},
    value::{AccountId, BridgeId, ProjectId},
};

/// What a bridge learns from its heartbeat.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeartbeatAnswer {
    /// Whether a person asked it to take no new work.
    pub paused: bool,
    /// The commands that wait for it and have not run out of time, oldest first.
    pub commands: Vec<Command>,
}

impl Runs {
    /// Takes a heartbeat of a bridge of `account`, which owns the projects `owned`.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::Heartbeat, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let beat = Heartbeat::new(vec![project.id], "1.4.0".parse()?);
    /// let answer = runs.heartbeat(project.owner, BridgeId::random(), &beat, &[project.id]).await?;
    ///
    /// assert!(answer.commands.is_empty());
    /// assert!(runs.bridges(&project).await?[0].live);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`AccountDeleted`](crate::Error::AccountDeleted), or the store failed.
    pub async fn heartbeat(
        &self,
        account: AccountId,
        bridge: BridgeId,
        beat: &Heartbeat,
        owned: &[ProjectId],
    ) -> Result<HeartbeatAnswer> {
        let now = self.this_second();
        let samples = engine::heartbeat::samples_to_keep(beat, &*self.flags().await?, now);
        let sample_keys: Vec<_> =
            samples.iter().map(|sample| Key::sample(account, bridge, sample.sampled_at)).collect();

        let paused = self.retry(|| async {
            let mut tx = self.begin();
            tx.require(Owner::Account(account));
            let held = tx.get(Key::bridge(account, bridge)).await?;
            let mut row = engine::heartbeat::apply(held, (account, bridge), beat, owned, tx.now);
            // The bridge's guard covers its samples: each new one changes the bridge.
            for (sample, stored) in samples.iter().zip(self.store.get(&sample_keys).await?) {
                if stored.is_none() {
                    row.count_sample(sample.sampled_at);
                    tx.put(BridgeSample { account, bridge, sample: sample.clone() });
                }
            }
            let paused = row.pause_requested;
            tx.put(row);
            tx.commit(paused).await
        });
        let paused = paused.await?;
        // Also for samples that were stored already: this may be the retry of a heartbeat that got no further.
        self.remeasure_around(account, bridge, &samples).await?;

        let waiting = Scan::new(Index::COMMANDS_BY_BRIDGE, [account.into(), bridge.into()]).since(now.plus_seconds(1));
        let mut commands: Vec<Command> = self.in_order_of_creation(waiting).await?;
        // A project may have changed hands since one was asked for.
        commands.retain(|command| owned.contains(&command.project));
        Ok(HeartbeatAnswer { paused, commands })
    }

    /// Updates the host values of the ended runs that any of `samples`, which are in order of time, falls in.
    async fn remeasure_around(&self, account: AccountId, bridge: BridgeId, samples: &[HostSample]) -> Result<()> {
        let [first, ..] = samples else { return Ok(()) };
        let remeasure = |Stored { record: found, .. }: Stored<Run>| async move {
            let has_sample = |(start, end)| samples.iter().any(|sample| (start..=end).contains(&sample.sampled_at));
            if !found.span().is_some_and(has_sample) {
                return Ok(());
            }
            let remeasured = self.retry(|| async {
                let mut tx = self.begin_in_project(found.project);
                if let Some(mut run) = tx.get::<Run>(found.store_key()).await? {
                    self.measure_host(&mut tx, &mut run).await?;
                    tx.put(run);
                }
                tx.commit(()).await
            });
            unless_deleted(remeasured.await)
        };
        self.runs_busy_between(account, bridge, first.sampled_at, samples.last().unwrap_or(first).sampled_at)
            .err_into()
            .try_for_each_concurrent(CONCURRENCY, remeasure)
            .await
    }
}
