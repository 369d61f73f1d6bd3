//! Taking heartbeats, and the samples of their machine's load that they bring.

use futures_util::TryStreamExt;

use super::Bridges;
use crate::{
    Person, Result,
    answer::HeartbeatAnswer,
    engine,
    record::{Bridge, BridgeCommand, BridgeSample, Command, HostSample, Owner, Run},
    report::Heartbeat,
    service::{
        CONCURRENCY, Runs,
        tx::{Tx, unless_deleted},
    },
    store::{Index, Key, Scan, Store, StoreError},
    value::{AccountId, BridgeId, ProjectId, Timestamp},
};

impl Bridges<'_> {
    /// Takes a heartbeat of a bridge of `person`, who may report to the projects `reachable`.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::Heartbeat, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let beat = Heartbeat::new(vec![project.id], "1.4.0".parse()?);
    /// let answer = runs.bridges().heartbeat(project.owner, BridgeId::named("build-1"), &beat, &[project.id]).await?;
    ///
    /// assert!(answer.commands.is_empty());
    /// assert!(runs.bridges().list(&project).await?[0].live);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`AccountDeleted`](crate::Error::AccountDeleted), or the store failed.
    pub async fn heartbeat(
        self,
        person: impl Into<Person>,
        bridge: BridgeId,
        beat: &Heartbeat,
        reachable: &[ProjectId],
    ) -> Result<HeartbeatAnswer> {
        let person = &person.into();
        let account = person.account;
        let now = self.runs.this_second();
        let samples = engine::heartbeat::samples_to_keep(beat, &*self.runs.flags().await?, now);
        let sample_keys: Vec<_> = samples.iter().map(|sample| Key::sample(person, bridge, sample.sampled_at)).collect();

        let attempt = || async {
            let mut tx = self.runs.begin();
            tx.require(Owner::Account(account));
            let before = tx.bridge_of_person(person, bridge).await?;
            let mut record = engine::heartbeat::apply(before, person, bridge, beat, reachable, tx.now);

            // The samples are read outside the transaction. That is safe: whoever adds one also counts it in the
            // bridge's record, so this commit would conflict and be retried.
            for (sample, stored) in samples.iter().zip(self.runs.store.get(&sample_keys).await?) {
                if stored.is_none() {
                    record.count_sample(sample.sampled_at);
                    tx.put(BridgeSample { account, user: person.user.clone(), bridge, sample: sample.clone() });
                }
            }
            let is_pause_requested = record.pause_requested;
            tx.put(record);
            // The commit hands its argument back as the attempt's result.
            tx.commit(is_pause_requested).await
        };
        let paused = self.runs.retry(attempt).await?;

        // This includes samples that were stored already, since this may be the retry of a heartbeat that got no
        // further.
        self.runs.remeasure_runs_with(account, bridge, &samples).await?;
        let commands = self.pending_commands(person, bridge, reachable, now).await?;
        Ok(HeartbeatAnswer { paused, commands })
    }

    /// The commands that wait for a bridge of `person` and have not expired by `now`, the oldest first.
    async fn pending_commands(
        self,
        person: &Person,
        bridge: BridgeId,
        reachable: &[ProjectId],
        now: Timestamp,
    ) -> Result<Vec<BridgeCommand>> {
        let unexpired =
            Scan::new(Index::COMMANDS_BY_BRIDGE, [person.account.into(), bridge.into()]).since(now.plus_seconds(1));
        let mut commands = Vec::new();
        for command in self.runs.in_order_of_creation::<Command>(unexpired).await? {
            // The project may have changed hands since the command was given.
            if reachable.contains(&command.project) && self.runs.is_meant_for(&command, person).await? {
                commands.push(command.into());
            }
        }
        Ok(commands)
    }
}

impl Runs {
    /// Updates the host values of the ended runs that any of `samples`, which are in order of time, falls in.
    async fn remeasure_runs_with(&self, account: AccountId, bridge: BridgeId, samples: &[HostSample]) -> Result<()> {
        let (Some(first), Some(last)) = (samples.first(), samples.last()) else { return Ok(()) };
        self.runs_busy_between(account, bridge, first.sampled_at, last.sampled_at)
            .err_into()
            .try_for_each_concurrent(CONCURRENCY, |run| self.remeasure_if_sampled(run.record, samples))
            .await
    }

    /// Measures the load of an ended run's machine again, if one of `samples` was taken within the run.
    async fn remeasure_if_sampled(&self, candidate: Run, samples: &[HostSample]) -> Result<()> {
        let Some((start, end)) = candidate.span() else { return Ok(()) };
        if !samples.iter().any(|sample| (start..=end).contains(&sample.sampled_at)) {
            return Ok(());
        }
        let attempt = || async {
            let mut tx = self.begin_in_project(candidate.project);
            if let Some(mut run) = tx.get::<Run>(candidate.store_key()).await? {
                self.measure_host(&mut tx, &mut run).await?;
                tx.put(run);
            }
            tx.commit(()).await
        };
        unless_deleted(self.retry(attempt).await)
    }
}

impl Tx<'_> {
    /// The record that a heartbeat of `person` updates. An earlier format stored a bridge, with its pause and its name,
    /// under the account alone. Such a record stands in until the person has one of their own.
    async fn bridge_of_person(&mut self, person: &Person, id: BridgeId) -> Result<Option<Bridge>, StoreError> {
        if let Some(own) = self.get(Key::bridge(person, id)).await? {
            return Ok(Some(own));
        }
        let of_account = self.get::<Bridge>(Key::bridge(&person.account.into(), id)).await?;
        Ok(of_account.filter(|bridge| bridge.is_unclaimed))
    }
}
