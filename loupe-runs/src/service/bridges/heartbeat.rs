//! Taking heartbeats and their host samples.

use futures_util::{TryStreamExt, future::try_join_all};

use super::Bridges;
use crate::service::{CONCURRENCY, Runs, tx::unless_deleted};
use crate::{
    Person, Project, Result,
    answer::{BridgeStatus, HeartbeatAnswer},
    engine,
    record::{Bridge, BridgeSample, Command, Flags, HostSample, Owner, Run},
    report::Heartbeat,
    store::{Index, Key, Scan, Store, StoreError, Stored, Table},
    value::{AccountId, BridgeId, ProjectId},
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

        let paused = self.runs.retry(|| async {
            let mut tx = self.runs.begin();
            tx.require(Owner::Account(account));
            let mut held = tx.get::<Bridge>(Key::bridge(person, bridge)).await?;
            if held.is_none() {
                // Its pause and its name may be stored as an earlier format had them.
                held = tx.get::<Bridge>(Key::bridge(&account.into(), bridge)).await?.filter(|held| held.is_unclaimed);
            }
            let mut row = engine::heartbeat::apply(held, person, bridge, beat, reachable, tx.now);
            // The bridge's guard covers its samples: each new one changes the bridge.
            for (sample, stored) in samples.iter().zip(self.runs.store.get(&sample_keys).await?) {
                if stored.is_none() {
                    row.count_sample(sample.sampled_at);
                    tx.put(BridgeSample { account, user: person.user.clone(), bridge, sample: sample.clone() });
                }
            }
            let paused = row.pause_requested;
            tx.put(row);
            tx.commit(paused).await
        });
        let paused = paused.await?;
        // Also for samples that were stored already: this may be the retry of a heartbeat that got no further.
        self.runs.remeasure_around(account, bridge, &samples).await?;

        let waiting = Scan::new(Index::COMMANDS_BY_BRIDGE, [account.into(), bridge.into()]).since(now.plus_seconds(1));
        let mut commands = Vec::new();
        for command in self.runs.in_order_of_creation::<Command>(waiting).await? {
            // A project may have changed hands since one was asked for.
            if reachable.contains(&command.project) && self.runs.is_meant_for(&command, person).await? {
                commands.push(command.into());
            }
        }
        Ok(HeartbeatAnswer { paused, commands })
    }

    /// The bridges of the owner and of the members that follow the project, in the order of their first heartbeats. A
    /// caller who may not read all runs gets only their own.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn list(self, project: &Project) -> Result<Vec<BridgeStatus>> {
        self.runs.ensure_not_deleted(project).await?;
        let flags = self.runs.flags().await?;
        let bridges = self.runs.readable_bridges(project).await?;
        Ok(bridges.into_iter().map(|bridge| self.runs.status_of(bridge, &flags)).collect())
    }
}

impl Runs {
    /// Those that follow the project, as far as its caller may read them.
    pub(crate) async fn readable_bridges(&self, project: &Project) -> Result<Vec<Bridge>, StoreError> {
        let mut bridges = self.bridges_around(project).await?;
        bridges.retain(|bridge| bridge.projects.contains(&project.id));
        bridges.retain(|bridge| project.may_read_all() || bridge.person() == project.person());
        Ok(bridges)
    }

    /// All bridges of the accounts that may report to the project, in the order of their first heartbeats.
    pub(crate) async fn bridges_around(&self, project: &Project) -> Result<Vec<Bridge>, StoreError> {
        let mut accounts = [&[project.owner, project.person().account][..], &project.members].concat();
        accounts.sort_unstable();
        accounts.dedup();
        let of_account = |account: AccountId| {
            self.walk::<Bridge>(Scan::new(Table::BRIDGES.key(), [account.into()])).try_collect::<Vec<_>>()
        };
        let mut all: Vec<_> = try_join_all(accounts.into_iter().map(of_account)).await?.into_iter().flatten().collect();
        all.sort_by_key(|found| found.sequence);
        let mut bridges = all.into_iter().map(|found| found.record).collect();
        engine::heartbeat::drop_claimed(&mut bridges);
        Ok(bridges)
    }

    /// Whether a command that was sent to a bridge of `person`'s account is about a run of theirs.
    pub(crate) async fn is_meant_for(&self, command: &Command, person: &Person) -> Result<bool, StoreError> {
        let run = self.run_by_id(command.project, command.run).await?;
        Ok(run.is_some_and(|run| run.record.belongs_to(person, command.account)))
    }

    pub(crate) fn status_of(&self, bridge: Bridge, flags: &Flags) -> BridgeStatus {
        let live = !engine::liveness::is_quiet(bridge.last_seen_at, flags.quiet_period(), self.this_second());
        BridgeStatus::new(bridge, live)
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
